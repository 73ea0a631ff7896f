package main

// This file is a record of what the releases did. A case may be added, and none changed.

const (
	storedPath   = "PATH=/usr/bin:/bin"
	storedStrict = "LC_ALL=C|" + storedPath
	storedBase   = "PATH=$WORK:/bin:/usr/bin"
	storedCache  = "$WORK/home/.cache/hermex/sealed/"

	storedProxy = "AWS_CA_BUNDLE=/…|CARGO_HTTP_CAINFO=/…|CURL_CA_BUNDLE=/…|GIT_HTTP_PROXY_AUTHMETHOD=basic|GIT_SSL_CAINFO=/…|" +
		"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=/…|HTTPS_PROXY=http://…@127.0.0.1:…|HTTP_PROXY=http://…@127.0.0.1:…|LC_ALL=C|NIX_SSL_CERT_FILE=/…|" +
		"NODE_EXTRA_CA_CERTS=/…|NODE_USE_ENV_PROXY=1|NO_PROXY=localhost|" + storedPath + "|PIP_CERT=/…|REQUESTS_CA_BUNDLE=/…|SSL_CERT_FILE=/…|" +
		"TOKEN=…-…-…-…|http_proxy=http://…@127.0.0.1:…|https_proxy=http://…@127.0.0.1:…|no_proxy=localhost|npm_config_cafile=/…"

	storedReach = `for f in app.env .env home/app.env home/.aws/credentials home/open/a.pem; do grep -qs 'made-up\|=' $f && echo reads $f; done
		for d in . home home/open; do touch $d/made 2>/dev/null && echo writes $d; done; :`
)

// storedFiles are those that the stored manifests and units name.
var storedFiles = map[string]string{
	"key":                   "made-up key",
	"tokens.env":            "BY_ENV_FILE=made-up-token\nOTHER=canary\n",
	"app.env":               "# A comment.\nexport HOST=nas\nURL=\"sftp:${HOST}:\\t/srv\" # another\nQUOTED='$HOST # kept'\nLATER=first\nSET=file\n",
	".env":                  "TOKEN=made-up\n",
	"home/key":              "made-up-home-key\n",
	"home/app.env":          "LATER=home\n",
	"home/.aws/credentials": "made-up login\n",
	"home/open/.env":        "TOKEN=made-up\n",
	"home/open/a.pem":       "made-up certificate\n",
	"home/open/notes":       "made-up notes\n",
}

var storedCases = []storedCase{
	{file: "keys.toml", profile: "strict", env: storedStrict, probe: "ls /proc/$$/fd; exit 9", want: "0\n1\n2\n", status: 9, constant: true},
	{
		file: "keys.toml", profile: "default", untrusted: "RUST_LOG=debug",
		env: `DRY=false|HOME=/home/made-up|LC_ALL=C.UTF-8|NOTE=größer "x"|` + storedBase + "|RESTIC_HOST=nas|RETRIES=3|RUST_LOG=debug|TZ=UTC",
	},
	{file: "keys.toml", profile: "any-case", env: "HOME=/home/made-up|LANG=de_DE.UTF-8|" + storedPath},
	{
		file: "keys.toml", profile: "constant", env: "DRY=false|LC_ALL=C.UTF-8|" + storedBase + "|RETRIES=3|TZ=CET", constant: true,
		probe: "pwd; ls /proc/$$/fd; kill -PIPE $$; kill -HUP $$; echo alive", want: "$WORK\n0\n1\n2\n7\nalive\n",
	},
	{
		file: "keys.toml", profile: "context",
		env: "APP_AGENT_WORKSPACE=/w|APP_CONFIG=/c|APP_EXE=…/hermex|APP_EXEC_TIME=…T…Z|APP_EXEC_TIMEOUT=2h0m0s|APP_HOME=/h|APP_SERVICE_NAME=s|" + storedStrict,
	},
	{file: "keys.toml", profile: "file", env: storedStrict, probe: "cat", want: "made-up key"},
	{file: "keys.toml", profile: "credential", env: storedStrict, probe: "cat", want: "made-up key"},
	{file: "keys.toml", profile: "switched-off", env: storedStrict, probe: "cat", constant: true},
	// The child ignores TERM, and would speak before the default kill_after had passed.
	{file: "keys.toml", profile: "timeout", env: storedStrict, probe: "sleep 5; echo alive", status: 124},
	{file: "keys.toml", profile: "scratch", env: "HOME=$WORK/…|" + storedStrict + "|TMPDIR=$WORK/…", probe: "test -w $HOME -a -w $TMPDIR"},
	{file: "keys.toml", profile: "shield", env: storedStrict, probe: "cat /proc/$PPID/environ >/dev/null 2>&1", status: 1, shielded: true},
	{
		file: "keys.toml", profile: "add-ons",
		env: "CREDENTIALS_DIRECTORY=$WORK|GOPATH=/go|LC_ALL=C|NODE_PATH=/node|NO_PROXY=here|" + storedPath +
			"|SSL_CERT_DIR=/ca|TERM=dumb|TMPDIR=$WORK|TZ=UTC|UPSNAME=ups|VIRTUAL_ENV=/venv|XDG_RUNTIME_DIR=$WORK",
	},
	{file: "keys.toml", profile: "code", env: "HOME=/home/made-up|LANG=de_DE.UTF-8|" + storedPath},
	{
		file: "names.toml", profile: "default", env: "HOME=/home/made-up|LC_ALL=C|OWN_DESKTOP=1|OWN_GIT=1|OWN_JAVA=1|OWN_KEYRING=1|OWN_RUST=1|" + storedPath,
		probe: "cat key; echo written >note && cat note", want: "made-up keywritten\n",
	},
	{file: "names.toml", profile: "git", env: "LC_ALL=C|OWN_GIT=1|" + storedPath, constant: true},
	{file: "names.toml", profile: "sealed", env: "HOME=/home/made-up|" + storedStrict},
	// If agent comes to use a built-in profile of one of those names, it must not get the manifest's.
	{
		file: "names.toml", profile: "agent",
		env: "HERMEX_AGENT_WORKSPACE=$WORK|HERMEX_CONFIG=$WORK/…|HERMEX_EXE=…/hermex|HERMEX_EXEC_TIME=…T…Z|HERMEX_HOME=$WORK|HERMEX_SERVICE_NAME=agent|" +
			"HOME=/home/made-up|LANG=de_DE.UTF-8|NO_PROXY=here|" + storedPath + "|SSL_CERT_DIR=/ca|TERM=dumb|TMPDIR=$WORK|TZ=UTC",
	},

	{
		file: "keys-2.toml", profile: "sources", since: 1, caller: "HOME=$WORK/home",
		env: "BY_COMMAND=keyring ups:|BY_CREDENTIAL=made-up key|BY_ENV=canary|BY_ENV_FILE=made-up-token|BY_FILE=made-up key|" +
			"BY_HOME=made-up-home-key|BY_PROFILE=own ups:ups|" + storedStrict,
	},
	{
		file: "keys-2.toml", profile: "env-files", since: 1, caller: "HOME=$WORK/home",
		env: "HOST=nas|LATER=home|" + storedStrict + "|QUOTED=$HOST # kept|SET=manifest|URL=sftp:nas:\t/srv",
	},
	{
		file: "keys-2.toml", profile: "as-file", since: 1, env: "KEY_FILE=/proc/…/fd/…|" + storedStrict,
		probe: "cat $KEY_FILE $KEY_FILE", want: "made-up-home-key\nmade-up-home-key\n",
	},
	{
		file: "keys-2.toml", profile: "hosts", since: 1, mounts: true, env: storedProxy,
		probe: `echo ${#TOKEN}; echo $TOKEN | cat - home/key | grep -c home-key`, want: "16\n0\n", status: 1,
		explained: `{"hosts": {"TOKEN": ["api.example.com", "example.com:8443", "*.example.org", "127.0.0.1", "[::1]:8443"]}}`,
	},
	{file: "keys-2.toml", profile: "redact", since: 1, env: storedStrict + "|TOKEN=[redacted:TOKEN]", probe: "echo ${#TOKEN}", want: "16\n"},
	{file: "keys-2.toml", profile: "unredacted", since: 1, env: storedStrict + "|TOKEN=made-up-home-key"},
	{
		file: "keys-2.toml", profile: "paths", since: 1, mounts: true, caller: "HOME=$WORK/home", env: storedStrict,
		probe: storedReach, want: "reads app.env\nreads home/app.env\nwrites .\nwrites home/open\n",
	},
	{file: "keys-2.toml", profile: "need", since: 1, env: "API_KEY=canary|" + storedStrict},
	{file: "keys-2.toml", profile: "inherit-path", since: 1, env: storedStrict + ":/caller/bin"},
	{file: "keys-2.toml", profile: "pinned-path", since: 1, env: storedStrict, constant: true},
	{file: "keys-2.toml", profile: "leftovers-end", since: 1, env: storedStrict, probe: "{ sleep 5; echo alive; } & :"},
	// Only a hermex that waits for the leftover meets the time-out.
	{file: "keys-2.toml", profile: "leftovers-wait", since: 1, env: storedStrict, probe: "sleep 60 & :", status: 124},
	// The leftover speaks once the child's parent is gone.
	{
		file: "keys-2.toml", profile: "leftovers-keep", since: 1, env: storedStrict, want: "alive\n",
		probe: `{ while grep -qs '^State:.[^Z]' /proc/$PPID/status; do sleep 0.01; done; echo alive; } & :`,
	},
	// A manifest with a command counts as a wrapper, so $0 is a file of the folder in every way.
	{file: "keys-2.toml", profile: "argv0", since: 1, env: storedStrict, probe: "echo ${0%/*}", want: "$WORK\n", constant: true},
	{file: "keys-2.toml", profile: "all-descriptors", since: 1, env: storedStrict, probe: "cat <&7; cat <&8", want: "made-up keymade-up key", constant: true},
	{
		file: "keys-2.toml", profile: "values", since: 1, caller: "HOME=$WORK/home",
		env:   "APP_AGENT_WORKSPACE=/w|APP_CONFIG=/c|APP_EXE=…/hermex|APP_EXEC_TIME=…T…Z|APP_EXEC_TIMEOUT=36h0m0s|APP_HOME=/h|APP_SERVICE_NAME=s|" + storedStrict,
		probe: "kill -PIPE $$; kill -35 $$; cat", want: "made-up-home-key\n",
	},
	{
		file: "keys-2.toml", profile: "add-ons", since: 1,
		env: "CARGO_HOME=/canary|DISPLAY=canary|GIT_AUTHOR_NAME=canary|JAVA_HOME=/canary|" + storedStrict + "|XDG_RUNTIME_DIR=$WORK",
	},
	{
		file: "keys-2.toml", profile: "grown", since: 1,
		caller: "GOPROXY=off GOAUTH=canary NODE_ENV=test NODE_OPTIONS=canary NOTIFYMSG=low NODE_USE_ENV_PROXY=1 PIP_NO_INDEX=1 LOG_NAMESPACE=app FORCE_COLOR=1 PIP_CERT=/ca",
		env: "CREDENTIALS_DIRECTORY=$WORK|FORCE_COLOR=1|GOPATH=/go|GOPROXY=off|LC_ALL=C|LOG_NAMESPACE=app|NODE_ENV=test|NODE_PATH=/node|NODE_USE_ENV_PROXY=1|" +
			"NOTIFYMSG=low|NO_PROXY=here|" + storedPath + "|PIP_CERT=/ca|PIP_NO_INDEX=1|SSL_CERT_DIR=/ca|TERM=dumb|TMPDIR=$WORK|UPSNAME=ups|VIRTUAL_ENV=/venv",
	},
	{
		file: "keys-2.toml", profile: "keyring", since: 1,
		env: "CREDENTIALS_DIRECTORY=$WORK|DISPLAY=canary|HOME=/home/made-up|LANG=de_DE.UTF-8|NO_PROXY=here|" + storedPath +
			"|SSL_CERT_DIR=/ca|TERM=dumb|TMPDIR=$WORK|TZ=UTC|XDG_RUNTIME_DIR=$WORK",
	},
	{
		file: "keys-2.toml", profile: "project", since: 1, mounts: true, caller: "HOME=$WORK/home XDG_RUNTIME_DIR=$WORK/session",
		env: "CARGO_HOME=" + storedCache + "cargo|GOCACHE=" + storedCache + "xdg/go-build|GOMODCACHE=" + storedCache + "go/pkg/mod|GOPATH=" + storedCache + "go|" +
			"HERMEX_AGENT_WORKSPACE=$WORK/home/open|HERMEX_CONFIG=$WORK/…|HERMEX_EXE=…/hermex|HERMEX_EXEC_TIME=…T…Z|HERMEX_HOME=$WORK|HERMEX_SERVICE_NAME=project|" +
			"HOME=$WORK/home|LANG=de_DE.UTF-8|NO_PROXY=here|" + storedPath + "|PNPM_HOME=" + storedCache + "pnpm|SSL_CERT_DIR=/ca|TERM=dumb|TMPDIR=$WORK|TZ=UTC|" +
			"XDG_CACHE_HOME=" + storedCache + "xdg|YARN_GLOBAL_FOLDER=" + storedCache + "yarn|npm_config_cache=" + storedCache + "npm",
		probe: "grep -hs made-up .env ~/.aws/credentials notes; test ! -w ~ -a -w .", want: "made-up notes\n",
	},
}
