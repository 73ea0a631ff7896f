# Tests of services.hermex that need only evaluation.
{ pkgs }:
let
  inherit (pkgs) lib;

  evaluate =
    module:
    pkgs.nixos {
      imports = [
        ../../modules/nixos.nix
        module
      ];
    };
  configure = settings: (evaluate { services.hermex = settings // { enable = true; }; }).config;
  case = got: want: { inherit got want; };

  # The command line with its store paths cut down to their names.
  short =
    lines:
    lib.concatMapStrings (part: if lib.isList part then "" else part) (
      builtins.split "${builtins.storeDir}/([a-z0-9]{32}-hermex-[0-9.]+/bin/|[a-z0-9]{32}-)|\"" (
        toString lines
      )
    );

  blamed =
    config:
    map (failed: lib.head (lib.splitString ":" failed.message)) (
      lib.filter (
        check: !check.assertion && lib.hasInfix ".hermex" (lib.head (lib.splitString ":" check.message))
      ) config.assertions
    );
  blames = settings: option: case (blamed (configure settings)) [ "services.hermex.${option}" ];
  refusesType =
    settings: get:
    case (builtins.tryEval (lib.deepSeq (get (configure settings).services.hermex) true)).success false;

  job = {
    command = [ "env" ];
  };
  serviceOf = settings: (configure settings).systemd.services.job.serviceConfig;
  withSecret = path: {
    units.job = job // {
      stdinCredential = {
        name = "key";
        inherit path;
      };
    };
  };
  restarts =
    change:
    let
      line =
        module:
        (evaluate {
          imports = [ module ];
          services.hermex = {
            enable = true;
            profiles.own.use = [
              "used"
              "git"
            ];
            profiles.used = { };
            units.job = job // {
              profile = "own";
            };
          };
        }).config.systemd.services.job.serviceConfig.ExecStart;
    in
    line { } != line { services.hermex = change; };

  # Whether a unit whose profile has that secret is changed by a change to `profile`.
  follows =
    secret: profile:
    let
      line =
        value:
        (serviceOf {
          profiles = lib.mkMerge [
            {
              default.secrets.TOKEN = secret;
              vault.use = [ "used" ];
              used = { };
            }
            { ${profile}.set.A = value; }
          ];
          units.job = job;
        }).ExecStart;
    in
    line "one" != line "two";
  fromKeyring.command = [ "cat" ];
  fromVault = fromKeyring // {
    profile = "vault";
  };

  # The keys that a profile's options put in a manifest.
  written =
    profiles:
    (builtins.fromTOML (
      (import ../../modules/manifest.nix).toText {
        inherit ((configure { inherit profiles; }).services.hermex) profiles;
      }
    )).profiles;
  passesOn = table: case (written { a = table; }).a table;

  beside = module: settings: (evaluate { imports = [ module ]; services.hermex = settings // { enable = true; }; }).config;
  withStart = line: blamed (beside { systemd.services.job.serviceConfig.ExecStart = line; } { units.job = job; });
  warned = config: lib.filter (lib.hasInfix "hermex") config.warnings;
  warnsOf = settings: case (map (text: lib.head (lib.splitString ":" text)) (warned (evaluate { services.hermex = settings; }).config));
  dropping = profile: warned (configure {
    profiles.default = profile;
    units.job = job // { environment.FOO = "canary"; };
  });
  script = pkgs.writeShellScript "tool" "";

  # A system whose service `a` has this `hermex`.
  wrapping = hermex: profiles: beside { systemd.services.a = { inherit hermex; }; } { inherit profiles; };
  # The profile that `hermex unit` is given for each service, in the folder of that manager.
  wrappedIn =
    manager: config:
    let
      folder = config.environment.etc."systemd/${manager}".source;
    in
    lib.concatLists (lib.filter lib.isList (builtins.split "'--profile' '([^']*)'" (folder.buildCommand or folder.script)));
  wrappedUnder = hermex: profiles: wrappedIn "system" (wrapping hermex profiles);
  # That profile, as the manifest has it.
  ownProfile =
    hermex: profiles:
    let
      config = wrapping hermex profiles;
      own = (import ../../modules/profiles.nix).ofService config.services.hermex.profiles "a" config.systemd.services.a;
    in
    (builtins.fromTOML (
      builtins.unsafeDiscardStringContext ((import ../../modules/manifest.nix).toText { inherit (own) profiles; })
    )).profiles.${own.profile};
  blamesService = hermex: option: case (blamed (wrapping hermex { })) [ "systemd.services.a.hermex.${option}" ];
  warnedAt = config: map (text: lib.head (lib.splitString ":" text)) (warned config);
  losesLocale = hermex: profiles: lib.any (lib.hasInfix "locale") (warned (wrapping hermex profiles));

  # The flags of a unit's line, without those that every line has.
  flagsOf =
    line:
    lib.trim (lib.replaceStrings [ "hermex run --manifest hermex-job.toml" " --ignore-signal PIPE" " -- env" ] [ "" "" "" ] (short line));
  declaring =
    profiles: EnvironmentFile:
    flagsOf
      (beside { systemd.services.job = { environment = { ADDED = "1"; UNSET = null; }; serviceConfig = { inherit EnvironmentFile; }; }; } {
        inherit profiles;
        units.job = job // { environment.OWN = "1"; };
      }).systemd.services.job.serviceConfig.ExecStart;
  stopping = profile: profiles: serviceOf { inherit profiles; units.job = job // { inherit profile; stopCommand = [ "env" ]; }; };
  stopFlags = profile: profiles: flagsOf (stopping profile profiles).ExecStop;

  options = lib.optionAttrSetToDocList {
    inherit ((evaluate { }).options.services) hermex;
    service = ((evaluate { }).options.systemd.services.type.getSubOptions [ ]).hermex;
  };
in
import ./expect.nix {
  "disabled, it adds nothing" =
    let
      inherit (evaluate { services.hermex.units.job = job; }) config;
    in
    case (config.systemd.services ? job || config.environment.etc ? "hermex/manifest.toml") false;

  "a unit's command line" =
    case (short (serviceOf { units.job = job; }).ExecStart)
      "hermex run --manifest hermex-job.toml --ignore-signal PIPE -- env";
  "IgnoreSIGPIPE is followed" =
    case
      (short
        (evaluate {
          services.hermex.enable = true;
          services.hermex.units.job = job;
          systemd.services.job.serviceConfig.IgnoreSIGPIPE = "no";
        }).config.systemd.services.job.serviceConfig.ExecStart
      )
      "hermex run --manifest hermex-job.toml -- env";
  "a unit's environment is literal, and may replace PATH" =
    case
      (lib.getAttrs [ "PATH" "RATE" ]
        (configure {
          units.job = job // {
            environment.PATH = "/own";
            environment.RATE = "5%";
          };
        }).systemd.services.job.environment
      )
      {
        PATH = "/own";
        RATE = "5%%";
      };
  "a credential's path is literal" = case (serviceOf (withSecret "/run/100%")).LoadCredential [
    "key:/run/100%%"
  ];
  "a credential without a path is not loaded" = case (
    serviceOf (withSecret null) ? LoadCredential
  ) false;
  "the journal names the program" =
    case (serviceOf { units.job.command = [ "/bin/true" ]; }).SyslogIdentifier "true";
  "a template, with specifiers and derivations" =
    case
      (short
        (configure {
          units."job@".command = [
            (pkgs.writeShellScriptBin "main" "")
            script
            { specifier = "%f$"; }
            "%f"
          ];
        }).systemd.services."job@".serviceConfig.ExecStart
      )
      "hermex run --manifest hermex-job_.toml --ignore-signal PIPE -- main/bin/main tool %f$$ %%f";
  "the journal names a script without its hash" = case (serviceOf { units.job.command = [ script ]; }).SyslogIdentifier "tool";
  "a template's timer is not started" =
    case (configure { units."job@" = job // { startAt = "daily"; }; }).systemd.timers."job@".wantedBy [ ];
  "a derivation in set" = case (configure { profiles.a.set.TOOL = script; }).services.hermex.profiles.a.set.TOOL.outPath "${script}";
  "a path literal in set" = refusesType { profiles.a.set.A = ./expect.nix; } (cfg: cfg.profiles);

  "another ExecStart" = case (withStart "/bin/true") [ "services.hermex.units.job" ];
  "a forced ExecStart" = case (withStart (lib.mkForce "/bin/true")) [ "services.hermex.units.job" ];
  "a script beside a unit" = case (blamed (beside { systemd.services.job.script = "true"; } { units.job = job; })) [
    "services.hermex.units.job"
  ];
  "an empty ExecStart before the unit's" = case (withStart (lib.mkBefore [ "" ])) [ ];
  "a service's unknown profile" = case (blamed (beside { systemd.user.services.a.hermex.profile = "nope"; } { })) [
    "systemd.user.services.a.hermex.profile"
  ];
  "a service's profile without the module" = case (blamed (evaluate { systemd.services.a.hermex.profile = "tz"; }).config) [
    "systemd.services.a.hermex.profile"
  ];
  "a secret's file in the store" = blames { profiles.a.secrets.A.file = "${script}"; } "profiles.a.secrets.A.file";
  "a secret's env file in the store" = blames { profiles.a.secrets.A.env_file = "${script}"; } "profiles.a.secrets.A.env_file";

  "a dropped variable" = case (dropping { }) [
    "services.hermex.units.job.environment: its hermex profile drops FOO. Put each name in the profile's allow to pass it, or in its deny to end this warning."
  ];
  "one that the profile speaks of" = case (lib.concatMap dropping [
    { allow = [ "F*" ]; }
    { deny = [ "FOO" ]; }
    { use = [ "inherit" ]; }
    { secrets.A.env = "FOO"; }
  ]) [ ];
  "a service's dropped variable" = case (map (lib.hasInfix "drops FOO.") (
    warned (beside { systemd.services.a = { hermex.profile = "agent"; environment = { FOO = "1"; TZ = "UTC"; }; }; } { })
  )) [ true ];

  "one profile is named as it is" = case (lib.concatMap (profile: wrappedUnder { inherit profile; } { }) [ "tz" [ "tz" ] ]) [ "tz" "tz" ];
  "a list, or a key, makes a profile of the service's own" = case (lib.concatMap (hermex: wrappedUnder hermex { }) [
    { profile = [ "tz" "tls" ]; }
    { profile = "tz"; allow = [ "A" ]; }
    { redact = false; }
    { setuidWrappers = true; }
    { limit.tasks = 9; }
    { packages = [ pkgs.jq ]; }
    { secrets.A = { }; }
  ]) (lib.replicate 7 "a.service");
  "nothing set wraps nothing" = case (lib.concatMap (hermex: wrappedUnder hermex { default = { }; }) [
    { }
    { profile = null; }
    { profile = [ ]; hide = [ ]; set = { }; setuidWrappers = false; }
    (lib.mkIf false { hide = [ "/srv" ]; })
  ]) [ ];
  "a service that sets nothing has the defaults" = case (lib.getAttrs [ "hide" "profile" ] (wrapping { } { }).systemd.services.a.hermex) {
    hide = [ ];
    profile = null;
  };
  "keys follow the named profiles" =
    case (ownProfile { profile = [ "service" "web" ]; use = [ "utf8" ]; hide = [ "/srv" ]; secrets.A.file = "/key"; } { web = { }; default = { }; })
      { use = [ "service" "web" "utf8" ]; hide = [ "/srv" ]; secrets.A.file = "/key"; };
  "keys alone follow default" = case (ownProfile { allow = [ "A" ]; } { default = { }; }) { use = [ "default" ]; allow = [ "A" ]; };
  "or else nothing" = case (ownProfile { allow = [ "A" ]; } { }) { allow = [ "A" ]; };
  "a service's packages follow a named profile's setuid folder" =
    case (ownProfile { profile = "mounting"; packages = [ script ]; } { mounting.setuidWrappers = true; }).path
      [ "/run/wrappers/bin" "${script}/bin" "${script}/sbin" ];
  "a service's profile takes no other's name" = case (wrappedUnder { profile = [ "a.service" "tz" ]; } { "a.service" = { }; }) [ "a.service_" ];
  "lists of profiles are joined" =
    case (ownProfile (lib.mkMerge [ { profile = lib.mkAfter [ "tz" ]; } { profile = [ "tls" ]; } ]) { }).use [ "tls" "tz" ];
  "a user's template has keys too" = case (wrappedIn "user" (beside { systemd.user.services."a@".hermex.allow = [ "A" ]; } { })) [ "a_.service" ];
  "a key may read the finished service" =
    case
      (wrappedIn "system" (
        beside ({ config, ... }: { systemd.services.a.hermex.allow = lib.attrNames config.systemd.services.a.environment; }) { }
      ))
      [ "a.service" ];
  "an unknown profile in a list" = blamesService { profile = [ "tz" "nope" ]; } "profile";
  "an unknown profile in a service's use" = blamesService { use = [ "nope" ]; } "use";
  "a service's relative folder" = blamesService { path = [ "bin" ]; } "path";
  "a service's secret in the store" = blamesService { secrets.A.file = "${script}"; } "secrets.A.file";
  "a service's keys without the module" = case (blamed (evaluate { systemd.services.a.hermex.hide = [ "/srv" ]; }).config) [
    "systemd.services.a.hermex"
  ];
  "a service's misspelled key, and its path literal" = case (map (hermex: (builtins.tryEval (lib.deepSeq (wrappedUnder hermex { }) true)).success) [
    { hyde = [ "/srv" ]; }
    { secrets.A.file = ./expect.nix; }
  ]) [ false false ];
  "keys on a unit's service" = case (warnedAt (beside { systemd.services.job.hermex.locale = "C"; } { units.job = job; })) [
    "systemd.services.job.hermex"
  ];
  "a specifier in the secret's file of a wrapped template" =
    case (warnedAt (beside { systemd.services."a@".hermex = { profile = "service"; secrets.A.file = "/keys/%i"; }; } { }))
      [ "systemd.services.a@.hermex" ];

  "which services drop a variable" =
    case
      (map
        ({ hermex, profiles ? { } }: warnedAt (beside { systemd.services.a = { inherit hermex; environment.FOO = "1"; }; } { inherit profiles; }))
        [
          { hermex.profile = "service"; }
          { hermex.profile = [ "tz" "web" ]; profiles.web.use = [ "service" ]; }
          { hermex = { profile = "utf8"; allow = [ "FOO" ]; }; }
          { hermex.profile = "service"; profiles.service.use = [ "utf8" ]; }
        ]
      )
      [ [ ] [ ] [ ] [ "systemd.services.a.environment" ] ];
  "a unit under service drops none" = case (dropping { use = [ "service" ]; }) [ ];
  "a unit under service gets what it declares" =
    case (declaring { default.use = [ "service" ]; } [ "/gone" "" "/etc/job.env" "-/etc/%i.env" ])
      "--allow ADDED --allow OWN --allow-from /etc/job.env --allow-from /etc/%i.env";
  "one env file" = case (declaring { default.use = [ "service" ]; } "-/etc/$job") "--allow ADDED --allow OWN --allow-from /etc/$$job";
  "but not under an own profile of that name" = case (declaring { default.use = [ "service" ]; service = { }; } "/etc/job.env") "";

  "a shielded stop may signal" = case (map (table: stopFlags "a" { a = table; }) [
    { shield = "auto"; }
    { hide = [ "/srv" ]; }
    { read_only = [ "/srv" ]; }
    { writable = [ "/srv" ]; }
    { use = [ "sealed" ]; }
    { home = "private:a"; }
    { secrets.A = { env = "B"; hosts = [ "example.org" ]; }; }
    { network = [ "example.org" ]; }
    { network = [ ]; }
    { record = true; }
    { record = "/var/log/a.jsonl"; }
    { use = [ "codex" ]; }
  ]) (lib.replicate 12 "--profile a --may-signal");
  "no other line does" =
    case
      [
        (flagsOf (stopping "agent" { }).ExecStart)
        (stopFlags null { })
        (stopFlags "a" { a = { use = [ "agent" ]; shield = "off"; }; })
        (stopFlags "a" { a = { use = [ "b" ]; record = false; nested = true; }; b.record = true; })
      ]
      [ "--profile agent" "" "--profile a" "--profile a" ];

  "a secret in set" = case (warned (configure { profiles.a.set = { API_TOKEN = "canary"; RESTIC_PASSWORD_FILE = "/run/x"; }; })) [
    "services.hermex.profiles.a.set.API_TOKEN: this looks like a secret, and goes into the Nix store, which every user can read. Keep it in a file outside the store, and name that in the profile's secrets.API_TOKEN.file."
  ];
  "a token in a service's set" = case (warnedAt (wrapping { profile = "service"; set.A = "ghp_canary0123456789canary"; } { })) [
    "systemd.services.a.hermex.set.A"
  ];
  "a secret in a unit's environment" =
    warnsOf { enable = true; units.job = job // { profile = "service"; environment = { DB_PASSWORD = "canary"; TOOL_KEY = script; }; }; }
      [ "services.hermex.units.job.environment.DB_PASSWORD" ];

  "a plain specifier in a template" = case (warned (configure { units."job@".command = [ "btrfs" "scrub" "start" "%f" ]; })) [
    ''services.hermex.units.job@.command: systemd does not fill in %f in a plain string. Write that word as { specifier = "…%f…"; }, with %%f if you mean the text itself.''
  ];
  "in its other words" =
    warnsOf { enable = true; units."job@" = job // { profile = "service"; stopCommand = [ "rm" "/run/%i.pid" ]; environment.A = "%t/job"; }; }
      [ "services.hermex.units.job@.stopCommand" "services.hermex.units.job@.environment.A" ];
  "a format, a real specifier, or no template" = warnsOf {
    enable = true;
    units."job@".command = [ "date" "+%Y-%m-%d %H:%M 100%" "%%i" { specifier = "%i"; } script ];
    units.job.command = [ "printf" "%f" ];
  } [ ];

  "a lost locale" = case (warned (wrapping { profile = "tz"; } { })) [
    ''systemd.services.a.hermex: the service gets LC_ALL=C and loses the system's locale, en_US.UTF-8. For example, initdb then makes an SQL_ASCII database. Add the built-in profile "service" to keep the locale, or choose one with the key locale; locale = "C" ends this warning.''
  ];
  "also with keys alone, or with strict last" = case (map (hermex: losesLocale hermex { }) [
    { allow = [ "LANG" ]; }
    { profile = [ "service" "strict" ]; }
  ]) [ true true ];
  "a locale that is kept or chosen" = case (map (hermex: losesLocale hermex { plain.locale = "C"; }) [
    { profile = [ "strict" "service" ]; }
    { profile = "utf8"; }
    { profile = "sealed"; }
    { profile = "plain"; }
    { locale = "C"; }
    { deny = [ "LANG" ]; }
    { set.LC_ALL = "C.UTF-8"; }
  ]) (lib.replicate 7 false);
  "no locale to lose" = case (lib.concatMap (module: warned (beside { imports = [ module ]; systemd.services.a.hermex.profile = "tz"; } { })) [
    { i18n.defaultLocale = "C"; }
    { i18n.defaultLocale = "POSIX"; }
    { systemd.services.a.enable = false; }
  ]) [ ];

  "units without enable" = warnsOf { units.job = job; } [ "services.hermex.units" ];
  "units that are switched off" = warnsOf { enable = false; units.job = job; } [ ];
  "a profile that its namesakes do not name" = warnsOf { enable = true; profiles.job = { }; units.job = job; wrappers.job = job; } [
    "services.hermex.units.job"
    "services.hermex.wrappers.job"
  ];
  "a unit that names another" = warnsOf { enable = true; profiles.job = { }; units.job = job // { profile = "strict"; }; } [ ];
  "a unit's name with its suffix" = warnsOf { enable = true; units."job.service" = job; } [ "services.hermex.units.job.service" ];
  "a specifier in a secret's file" = warnsOf { enable = true; profiles.default.secrets.A.file = "/keys/%i"; units."job@" = job; } [
    "services.hermex.units.job@"
  ];

  "no timer without startAt" = case ((configure { units.job = job; }).systemd.timers ? job) false;

  "a change to a used profile restarts" = case (restarts { profiles.used.set.A = "b"; }) true;
  "removing a package restarts" = case (restarts { packages.btrfs-progs = null; }) true;
  "replacing a used built-in profile restarts" = case (restarts { profiles.git.use = [ "git" ]; }) true;
  "a change to another profile does not" = case (restarts { profiles.other.set.A = "b"; }) false;
  "a unit has the profile of a secret's command" = case (follows fromVault "vault") true;
  "a unit has what that profile uses" = case (follows fromVault "used") true;
  "a unit has the module's keyring for a command" = case (follows fromKeyring "keyring") true;
  "but not if the command names a profile" = case (follows fromVault "keyring") false;
  "nor for a secret from a file" = case (follows { file = "/key"; } "keyring") false;

  "a built-in profile is known" = case (blamed (configure { wrappers.env.profile = "utf8"; })) [ ];
  "a unit's unknown profile" = blames { units.job = job // { profile = "nope"; }; } "units.job.profile";
  "a wrapper's unknown profile" = blames { wrappers.env.profile = "nope"; } "wrappers.env.profile";
  "an unknown profile in use" = blames { profiles.a.use = [ "nope" ]; } "profiles.a.use";
  "a reserved name" = blames { profiles.strict = { }; } "profiles.strict";
  "the last reserved name" = blames { profiles.utf8 = { }; } "profiles.utf8";
  "another built-in name" = case (blamed (configure { profiles.git.use = [ "git" ]; })) [ ];
  "a profile that uses itself" = blames { profiles.a.use = [ "a" ]; } "profiles.a.use";
  "the list of reserved names is no profile" = blames {
    profiles.a.use = [ "reserved.txt" ];
  } "profiles.a.use";
  "a bad name" = blames { profiles."a b" = { }; } "profiles.a b";
  "a relative folder" = blames { profiles.a.path = [ "bin" ]; } "profiles.a.path";
  "a relative program" = blames { units.job.command = [ "./x" ]; } "units.job.command";
  "a secret in the store" = blames (withSecret (builtins.toFile "key" "")) "units.job.stdinCredential.path";
  "a secret as a path literal" = refusesType (withSecret ./expect.nix) (cfg: cfg.units);
  "a secret's file as a path literal" = refusesType {
    profiles.a.secrets.A.file = ./expect.nix;
  } (cfg: cfg.profiles);
  "a secret's env file as a path literal" = refusesType {
    profiles.a.secrets.A.env_file = ./expect.nix;
  } (cfg: cfg.profiles);
  "an env file as a path literal" = refusesType { profiles.a.env_file = [ ./expect.nix ]; } (cfg: cfg.profiles);
  "a value in place of a secret's source" = refusesType { profiles.a.secrets.A = "canary"; } (cfg: cfg.profiles);
  "an empty commands" = refusesType { profiles.a.commands = [ ]; } (cfg: cfg.profiles);
  "an empty hosts" = refusesType { profiles.a.secrets.A.hosts = [ ]; } (cfg: cfg.profiles);
  "a misspelled key" = refusesType { profiles.a.alow = [ "A" ]; } (cfg: cfg.profiles);

  "an unknown word for keep_fd" = refusesType { profiles.a.keep_fd = "some"; } (cfg: cfg.profiles);
  "an unknown word for leftovers" = refusesType { profiles.a.leftovers = "kill"; } (cfg: cfg.profiles);
  "a negative duration" = refusesType { profiles.a.timeout = -1; } (cfg: cfg.profiles);

  "keys reach the manifest" = passesOn {
    need = [ "HOME" ];
    inherit_path = false;
    argv0 = "inherit";
    leftovers = "keep";
    keep_fd = [ 7 ];
    timeout = "1d";
  };
  "keys reach it in their other forms" = passesOn {
    keep_fd = "all";
    timeout = 30;
    kill_after = 0.5;
  };
  "a network reaches it" = passesOn {
    network = [ "example.org" ];
    publish = [ 3000 ];
  };
  "an empty network reaches it" = passesOn {
    network = [ ];
    publish = "all";
  };
  "an empty network alone wraps a service" = case (ownProfile { network = [ ]; } { }).network [ ];
  "an empty network beside a named profile counts" = case (wrappedUnder { profile = "tz"; network = [ ]; } { }) [ "a.service" ];
  "nested and record reach it" = passesOn {
    nested = true;
    record = "/var/log/a.jsonl";
  };
  "they reach it when they are turned off" = passesOn {
    nested = false;
    record = false;
  };
  "a number for record" = refusesType { profiles.a.record = 1; } (cfg: cfg.profiles);
  "the agents' profiles are known" = case (blamed (configure {
    profiles.a.use = [ "codex" "claude" "gemini" "opencode" ];
  })) [ ];
  "secrets reach it" = passesOn {
    env_file = [ "~/job.env" ];
    redact = false;
    secrets = {
      A.file = "/key";
      B = { env = "OTHER"; optional = true; };
      C.env_file = "/tokens.env";
      D = fromVault // { hosts = [ "api.example.org" ]; };
      E = {
        credential = "key";
        as = "file";
      };
    };
  };
  "lists of descriptors are joined" =
    case
      (lib.sort lib.lessThan
        (written {
          a = lib.mkMerge [
            { keep_fd = [ 7 ]; }
            { keep_fd = [ 8 ]; }
          ];
        }).a.keep_fd
      )
      [
        7
        8
      ];

  "every option is described" = case (map (option: option.name) (
    lib.filter (option: option.description == null) options
  )) [ ];
}
