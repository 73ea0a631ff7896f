# The options of services.hermex.profiles.<name> and of a service's `hermex`: a
# profile's manifest keys, spelled as in the manifest, and two that only Nix has.
{ lib, ... }:
let
  inherit (lib) mkOption types;
  inherit (import ./types.nix { inherit lib; }) folder secretFile secretSource;

  list =
    type: example: description:
    mkOption {
      type = types.listOf type;
      default = [ ];
      inherit example description;
    };
  strings = list types.str;
  optional =
    type: example: description:
    mkOption {
      type = types.nullOr type;
      default = null;
      inherit example description;
    };
  string = optional types.str;
  duration = optional (types.either types.str types.numbers.nonnegative);
  file = secretFile types.str;

  sourceOptions.options = {
    file = optional file "/run/secrets/aws" "The file whose content is the secret.";
    credential = string "restic-password" "The systemd credential that is the secret.";
    env = string "OTHER_NAME" "The caller's variable that is the secret.";
    env_file = optional file "/run/secrets/tokens.env" "An env file that has a variable of the secret's name.";
    command = optional (types.nonEmptyListOf types.str) [
      "gh"
      "auth"
      "token"
    ] "A program that prints the secret, and its arguments.";
    profile = string "keyring" "The profile that `command` runs under. With null, it is `keyring`.";
    as = optional (types.enum [
      "file"
    ]) "file" "With `file`, the variable holds a path to the secret in place of the secret.";
    hosts = optional (types.nonEmptyListOf types.str) [
      "api.github.com"
      "*.example.org:8443"
    ] "The hosts whose HTTPS requests get the secret. The program itself then gets only a stand-in.";
    optional = optional types.bool true "Whether the program starts without the secret if its source is absent. A `command` cannot be optional.";
  };
in
{
  options = {
    packages = list types.package (lib.literalExpression "[ pkgs.restic ]") ''
      Packages whose `bin` and `sbin` go on this profile's PATH, in order, after
      `path` and before {option}`services.hermex.packages`.
    '';
    setuidWrappers = mkOption {
      type = types.bool;
      default = false;
      description = ''
        Whether {file}`/run/wrappers/bin`, which holds the setuid programs, comes
        first on the PATH of this profile and of those that use it.
      '';
    };

    use = strings [ "utf8" "tls" ] "Other profiles, applied first, in order.";
    path = list folder [ "/opt/vendor/bin" ] "Absolute folders to put on PATH.";
    inherit_path = optional types.bool true "Whether the caller's PATH follows the profile's folders.";
    require = strings [ "btrfs" ] "Programs that must be on PATH, or the system does not build.";
    allow = strings [ "HOME" "RESTIC_*" ] "Names or patterns of variables taken from the caller.";
    need = strings [ "HOME" ] "Names of variables taken from the caller, without which nothing starts.";
    deny = strings [ "RESTIC_CACHE_DIR" ] "Names or patterns never taken from the caller.";
    settable = strings [ "RUST_LOG" ] "Names or patterns that an untrusted caller may set.";
    set = mkOption {
      type = types.attrsOf (
        types.oneOf [
          types.str
          types.int
          types.bool
          (types.addCheck types.package lib.isDerivation)
        ]
      );
      default = { };
      example.TZ = "UTC";
      description = "Variables to set; a derivation means its path. They go into the world-readable Nix store: no secrets.";
    };
    env_file = list file [ "/etc/backup.env" ] "Env files, read at each launch, whose variables are all set.";
    secrets = mkOption {
      type = types.attrsOf (secretSource ''{ file = "/run/secrets/token"; }'' sourceOptions);
      default = { };
      example = {
        AWS_SECRET_ACCESS_KEY.file = "/run/secrets/aws";
        RESTIC_PASSWORD_FILE = {
          credential = "restic-password";
          as = "file";
        };
      };
      description = ''
        Variables whose values are fetched at each launch. Each has exactly one
        of `file`, `credential`, `env`, `env_file` and `command`.
      '';
    };
    redact = optional types.bool true "Whether secrets are taken out of the program's output.";
    hide = strings [ "~/Documents" "secrets/*.pem" ] "Paths and patterns that the program cannot read.";
    read_only = strings [ "~/.npmrc" ] "Paths and patterns that the program can read and not change.";
    writable = strings [ "~/.gradle" ] "Paths and patterns that it can change, inside those two kinds.";
    watch = strings [ ".envrc" ] "Paths and patterns that it may change, and whose change is named at the end.";
    network = optional (types.listOf types.str) [
      "s3.example.org"
      "localhost:5432"
    ] "The only hosts that the program can reach. The empty list is nowhere.";
    publish = optional (types.either (types.listOf types.port) (types.enum [ "all" ])) [
      3000
    ] "Under `network`, the ports of the program's loopback that the host's loopback leads to.";
    nested = optional types.bool true "Whether the program may make namespaces, for a sandbox of its own.";
    record = optional (types.either types.bool types.str) "/var/log/agent/record.jsonl" ''
      A file to which a record of each launch is appended. With `true`, it goes
      to the user's state folder, where `hermex log` finds it.
    '';
    locale = string "C.UTF-8" "The value of `LC_ALL`; `inherit` pins none.";
    ignore_case = optional types.bool true "Whether names of variables match in any case.";
    commands = optional (types.nonEmptyListOf types.str) [
      "restic"
    ] "The only programs that may be started.";

    dir = string "/srv" "The program's working directory.";
    argv0 = optional (types.enum [
      "inherit"
    ]) "inherit" "With `inherit`, a wrapper passes on the name that it was called by.";
    keep_fd = mkOption {
      type = types.either (types.listOf types.ints.unsigned) (types.enum [ "all" ]);
      default = [ ];
      example = [ 7 ];
      description = "Descriptors to leave open, besides the standard three; `all` closes none.";
    };
    stdin_file = optional file "/run/keys/pool" "A file to give the program as its standard input.";
    stdin_credential = string "pool-key" "A systemd credential to give as standard input.";
    timeout = duration "2h" "How long the program may run. A number means seconds.";
    kill_after = duration 10 "How long after SIGTERM a time-out sends SIGKILL. A number means seconds.";
    leftovers = optional (types.enum [
      "end"
      "wait"
      "keep"
    ]) "wait" "What becomes of the processes that the program leaves running at its exit.";
    ignore_signal = strings [ "PIPE" ] "Signals that the program starts with ignored.";
    inhibit = string "sleep:idle" "What logind holds off while the program runs.";
    home = optional (types.strMatching "scratch|private(:[A-Za-z0-9_-][A-Za-z0-9_.-]*)?") "private" ''
      `scratch` gives the program a HOME and TMPDIR that are removed afterwards.
      `private` or `private:NAME` gives it a lasting home of its own.
    '';
    shield = optional (types.enum [
      "off"
      "auto"
      "required"
    ]) "required" "Whether the program is kept from reading other processes through {file}`/proc`.";
    runner = optional (types.enum [
      "direct"
      "systemd"
    ]) "systemd" "`systemd` runs the program in a transient scope, which `limit` needs.";

    limit = {
      memory = string "1G" "The most memory that the program's scope may use.";
      tasks = optional types.ints.positive 64 "The most processes and threads in the scope.";
      cpu = string "50%" "The scope's share of one processor.";
    };

    context = {
      prefix = string "HERMEX" "The prefix of the context variables.";
      home = string "/var/lib/agent" "Overrides the context variable `HOME`.";
      config = string "/etc/agent.toml" "Overrides the context variable `CONFIG`.";
      workspace = string "/srv/work" "Overrides the context variable `AGENT_WORKSPACE`.";
      service_name = string "agent" "Overrides the context variable `SERVICE_NAME`.";
    };
  };
}
