package lab

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// clientSite is an ordinary user's, unless only root can reach one of the tools.
func clientSite(t *testing.T, tools ...string) *site {
	t.Helper()
	t.Parallel()
	s := newSite(t)
	for _, tool := range tools {
		if testkit.Need(t, tool); s.sh("command -v "+tool).Run() != nil {
			s = newRootSite(t)
		}
	}
	for _, name := range []string{"GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT"} {
		s.environ = append(s.environ, name+"="+s.home+"/ca.pem")
	}
	return s
}

func skipSlowClient(t *testing.T) {
	testkit.Slow(t)
	if testkit.Racing() {
		t.Skip("git and curl take the same ways through the proxy")
	}
}

// sh runs without hermex.
func (s *site) sh(script string) *exec.Cmd { return s.command(testkit.Need(s.t, "sh"), "-ec", script) }

func (s *site) prepare(script string) {
	s.t.Helper()
	if o := outcomeOf(s.sh(script)); o.status != 0 {
		s.t.Fatalf("%s: %+v", script, o)
	}
}

// refuses wants the script to fail with the client's words for a refusal, which are not those for a time-out.
func (s *site) refuses(flags, script string, h *host, entry, words string) {
	s.t.Helper()
	before := h.accepted.Load()
	o := s.run(flags, script)
	if o.status == 0 || !strings.Contains(o.stderr, words) || !strings.Contains(o.stderr, "hermex: warning: the network refused "+entry+"\n") {
		s.t.Errorf("%s: %s\ngot %+v, want %q and a refusal of %s", flags, script, o, words, entry)
	}
	if h.accepted.Load() != before {
		s.t.Errorf("%s: %s has reached its host", flags, script)
	}
}

// needs runs a script with another host listed, and then with its own.
func (s *site) needs(h *host, flags, script, words, stdout string) {
	s.t.Helper()
	s.refuses(flags+" --network other."+h.domain(), script, h, h.name, words)
	s.expect(flags+" --network "+h.name, script, stdout)
}

// needsPort also tries the bare name, which does not open that port.
func (s *site) needsPort(h *host, port int, flags, script, words, stdout string) {
	s.t.Helper()
	s.refuses(flags+" --network other."+h.domain(), script, h, h.name, words)
	s.refuses(flags+" --network "+h.name, script, h, h.at(port), "Connection refused")
	s.expect(flags+" --network "+h.at(port), script, stdout)
}

// withAndWithoutPrivate gives a test the flags for a child with a home.
func withAndWithoutPrivate(t *testing.T, test func(t *testing.T, flags string)) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) { test(t, "--allow HOME") })
	t.Run("private", func(t *testing.T) { test(t, "-p private") })
}

// files serves content by its path.
func files(contentType string, content map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		if content[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, content[r.URL.Path])
	}
}

// daemon runs a server as the made-up account lab. PostgreSQL refuses root, and sshd an account with no shell.
// It takes its processes and its shared memory with it when it is killed.
func (s *site) daemon(argv ...string) *exec.Cmd {
	return s.command(testkit.Find("bwrap"), append([]string{
		"--dev-bind", "/", "/", "--ro-bind", s.home + "/passwd", "/etc/passwd", "--tmpfs", "/dev/shm",
		"--unshare-user", "--uid", "1000", "--gid", "1000", "--unshare-pid", "--unshare-ipc", "--die-with-parent",
	}, argv...)...)
}

func daemonSite(t *testing.T, tools ...string) *site {
	s := clientSite(t, append(tools, "bwrap")...)
	s.write("passwd", "lab:x:1000:1000::"+s.home+":"+testkit.Need(t, "sh")+"\n")
	return s
}

func TestCurlWithHTTP2(t *testing.T) {
	s := clientSite(t, "curl")
	h := newHost(t, "web").serve(443, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, r.Proto) })
	s.needs(h, "", "curl -sS --http2 'https://"+h.name+"/[1-3]'", "Could not resolve host", strings.Repeat("HTTP/2.0\n", 3))
	if n := h.accepted.Load(); n != 1 {
		t.Errorf("three requests took %d connections", n)
	}
}

// pushAndClone pushes more than one packet holds, and gets it back.
func pushAndClone(url string) string {
	return `set -e; git clone -q ` + url + ` one; head -c 500000 /dev/urandom >one/large; git -C one add large
		git -C one -c user.name=me -c user.email=me@example.org commit -qm large; git -C one push -q
		git clone -q ` + url + ` two; cmp one/large two/large; git -C two log --format=%s`
}

const bareRepository = `cd; git init -q first; git -C first -c user.name=me -c user.email=me@example.org commit -qm first --allow-empty
	git clone -q --bare first r.git`

func TestGitOverHTTPS(t *testing.T) {
	withAndWithoutPrivate(t, func(t *testing.T, flags string) {
		s, server := clientSite(t, "git"), newRootSite(t)
		server.prepare(bareRepository)
		backend := &cgi.Handler{Path: testkit.Need(t, "git"), Args: []string{"http-backend"}}
		backend.Env = []string{"GIT_PROJECT_ROOT=" + server.home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me", "PATH=" + testkit.Path}
		h := newHost(t, "forge").serve(443, backend.ServeHTTP)
		s.needs(h, flags, pushAndClone("https://"+h.name+"/r.git"), "Could not resolve host", "large\nfirst\n")
	})
}

func TestGitOverSSH(t *testing.T) {
	withAndWithoutPrivate(t, func(t *testing.T, flags string) {
		s, sshd, h := daemonSite(t, "git", "ssh", "ssh-keygen"), testkit.Need(t, "sshd"), newHost(t, "forge")
		s.prepare(`ssh-keygen -qt ed25519 -N '' -f key; ssh-keygen -qt ed25519 -N '' -f ~/host
			echo "` + h.name + ` $(cat ~/host.pub)" >known; ` + bareRepository)
		s.write("project/config", fmt.Sprintf("BatchMode yes\nIdentityFile %s/key\nUserKnownHostsFile %[1]s/known\nKexAlgorithms curve25519-sha256\n", s.project))
		config := s.write("sshd", fmt.Sprintf("HostKey %s/host\nAuthorizedKeysFile %s/key.pub\nStrictModes no\n", s.home, s.project))
		h.serveTCP(22, func(conn *net.TCPConn) {
			socket := must(conn.File())
			defer socket.Close()
			cmd := s.daemon(sshd, "-i", "-f", config, "-E", os.DevNull)
			cmd.Stdin, cmd.Stdout = socket, socket
			_ = cmd.Run() // the client tells
		})
		script := `export GIT_SSH_COMMAND="ssh -F $PWD/config"; ` + pushAndClone("lab@"+h.name+":r.git")
		s.needsPort(h, 22, flags, script, "Could not resolve hostname", "large\nfirst\n")
	})
}

func TestNpmInstalls(t *testing.T) {
	skipSlowClient(t)
	withAndWithoutPrivate(t, func(t *testing.T, flags string) {
		s, h := clientSite(t, "npm", "node", "tar"), newHost(t, "registry")
		s.prepare(`echo {} >package.json; cd; mkdir package; echo '{"name": "tiny", "version": "1.0.0"}' >package/package.json
			echo 'console.log("imported")' >package/index.js; tar czf tiny.tgz package`)
		h.serve(443, files("application/json", map[string]string{
			"/tiny": `{"name": "tiny", "dist-tags": {"latest": "1.0.0"},
				"versions": {"1.0.0": {"name": "tiny", "version": "1.0.0", "dist": {"tarball": "https://` + h.name + `/tiny.tgz"}}}}`,
			"/tiny.tgz": string(must(os.ReadFile(s.home + "/tiny.tgz"))),
		}))
		// npm's own retries take 70 seconds, even for a name that does not exist. A machine's npmrc may name another CA.
		script := `npm install --fetch-retries 0 --cafile "$SSL_CERT_FILE" --no-audit --no-update-notifier --registry https://` + h.name +
			` tiny >/dev/null && node -e 'require("tiny")'`
		s.needs(h, flags, script, "ENOTFOUND", "imported\n")
	})
}

func TestNodeFetches(t *testing.T) {
	skipSlowClient(t)
	s, h := clientSite(t, "node"), newHost(t, "api").serve(443, welcome)
	script := `node --no-warnings -e 'fetch("https://` + h.name + `").then(r => r.text()).then(text => process.stdout.write(text))'`
	s.needs(h, "", script, "ENOTFOUND", "welcome\n")
}

func TestPipInstalls(t *testing.T) {
	skipSlowClient(t)
	const python, wheel = "/usr/bin/python3", "tiny-1.0-py3-none-any.whl" // a version manager's shim needs the real home
	s := clientSite(t, python)
	if s.command(python, "-c", "import pip").Run() != nil {
		testkit.Lacks(t, "pip for "+python)
	}
	h := newHost(t, "index").serve(443, files("text/html", map[string]string{
		"/tiny/": `<!DOCTYPE html><a href="/` + wheel + `">` + wheel + `</a>`, "/" + wheel: testkit.Wheel(),
	}))
	// pip pauses before each retry, whatever has failed, and gives the cause only there.
	script := "PIP_CONFIG_FILE=/dev/null " + python + " -m pip install -q --retries 1 --disable-pip-version-check --root-user-action ignore" +
		" --target . --index-url https://" + h.name + " tiny && " + python + " -c 'import tiny'"
	s.needs(h, "--allow HOME", script, "Name or service not known", "imported\n")
}

func TestGoDownloadsAModule(t *testing.T) {
	skipSlowClient(t)
	const module, declaration = "example.org/tiny", "module example.org/tiny\n"
	s := clientSite(t, "go")
	h := newHost(t, "modules").serve(443, files("text/plain", map[string]string{
		"/" + module + "/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
		"/" + module + "/@v/v1.0.0.mod":  declaration,
		"/" + module + "/@v/v1.0.0.zip":  testkit.Zip(map[string]string{module + "@v1.0.0/go.mod": declaration}),
	}))
	s.write(".config/go/telemetry/mode", "off") // otherwise go leaves a process behind that writes to the home
	script := "GOPROXY=https://" + h.name + " GOSUMDB=off go mod download -modcacherw " + module + "@v1.0.0 && cat ~/go/pkg/mod/" + module + "@v1.0.0/go.mod"
	s.needs(h, "--allow HOME", script, "no such host", declaration)
}

const javaClient = `import java.io.*; import java.net.*; import java.net.http.*; import java.security.*; import javax.net.ssl.*;
class Client {
	public static void main(String[] args) throws Exception {
		if (args.length == 2) {
			new Socket(args[0], Integer.parseInt(args[1])).getInputStream().transferTo(System.out);
			return;
		}
		var roots = KeyStore.getInstance("JKS");
		roots.load(null);
		var file = new FileInputStream(System.getenv("SSL_CERT_FILE"));
		roots.setCertificateEntry("lab", java.security.cert.CertificateFactory.getInstance("X.509").generateCertificate(file));
		var trust = TrustManagerFactory.getInstance("PKIX");
		trust.init(roots);
		var tls = SSLContext.getInstance("TLS");
		tls.init(null, trust.getTrustManagers(), null);
		var request = HttpRequest.newBuilder(URI.create(args[0])).build();
		System.out.print(HttpClient.newBuilder().sslContext(tls).build().send(request, HttpResponse.BodyHandlers.ofString()).body());
		System.exit(0); // the client's thread would delay the end
	}
}`

func TestTheJVM(t *testing.T) {
	skipSlowClient(t)
	s := clientSite(t, "java", "javac")
	h := newHost(t, "api").serve(443, welcome).serveTCP(9092, func(conn *net.TCPConn) { fmt.Fprintln(conn, "greeting") })
	s.write("project/Client.java", javaClient)
	s.prepare("javac -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData Client.java")
	const java = "java -XX:TieredStopAtLevel=1 -XX:-UsePerfData Client "
	s.needs(h, "", java+"https://"+h.name, "UnresolvedAddressException", "welcome\n")
	s.needsPort(h, 9092, "", java+h.name+" 9092", "UnknownHostException", "greeting\n")
}

// postgresTool also looks where Debian keeps a server's programs.
func postgresTool(t *testing.T, name string) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); found != nil {
		return found[len(found)-1]
	}
	return testkit.Need(t, name)
}

func TestPsql(t *testing.T) {
	skipSlowClient(t)
	s, h := daemonSite(t), newHost(t, "database")
	psql := postgresTool(t, "psql") + " -XAt -U lab -d postgres -c 'select current_user' -h "
	if o := outcomeOf(s.daemon(postgresTool(t, "initdb"), "--no-sync", "data")); o.status != 0 {
		t.Fatalf("%+v", o)
	}
	s.write("project/data/pg_hba.conf", "host all lab all trust\n")
	server := s.daemon(postgresTool(t, "postgres"), "-D", "data", "-h", h.ip.String(), "-k", "", "-F")
	server.Stderr = io.Discard // through a pipe, so that Wait waits for each of its processes
	s.must(server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	testkit.Eventually(t, "PostgreSQL answers", func() bool { return s.sh(psql+h.name).Run() == nil })
	s.needsPort(h, 5432, "--allow HOME", psql+h.name, "could not translate host name", "lab\n")
}
