# The system that the scenarios expect, on NixOS and in the Debian guest. Plain
# attributes, so that it can also be rendered without the module system.
{ pkgs, hermex }:
let
  inherit (builtins) attrValues concatStringsSep mapAttrs;

  state = "/run/hermex-test";

  helpers = pkgs.buildGoModule {
    pname = "hermex-test-helpers";
    inherit (hermex) src vendorHash version;
    subPackages = [
      "nixos-tests/probe"
      "wrapper/example/pool"
    ];
    env.CGO_ENABLED = 0;
    doCheck = false;
  };

  scripts =
    name: programs: line:
    pkgs.runCommand name { inherit programs line; } ''
      mkdir -p $out/bin
      for program in $programs; do
        printf '#!/bin/sh\n%s\n' "$line" >$out/bin/$program
        chmod +x $out/bin/$program
      done
    '';

  decoys =
    scripts "decoys"
      "btrfs cat cryptsetup env ethtool findmnt mkfs.btrfs mount smartctl systemctl umount upsc"
      ''echo "$0" >>${state}/decoy; exit 99'';

  hostile = {
    AWS_SECRET_ACCESS_KEY = "canary-aws";
    AWS_SESSION_TOKEN = "canary-session";
    CANARY_API_KEY = "canary-api";
    LANG = "de_DE.UTF-8";
    LANGUAGE = "de";
    LC_ALL = "de_DE.UTF-8";
    LD_PRELOAD = "/nonexistent/canary-preload.so";
    PATH = "${decoys}/bin";
  };

  # scenarios/environment.sh holds the same text.
  awkward = "100% %n $HOME \${HOME} \"double\" 'single' back\\slash\ttab\nnewline é ;";
  environment = hostile // {
    GIT_DIR = "/srv/repository";
    UNIT_ONLY = awkward;
  };

  key = file: {
    name = "pool-key";
    path = "${state}/${file}";
  };
  words = text: builtins.filter builtins.isString (builtins.split " " text);
  unit = profile: command: {
    inherit profile;
    command = words command;
  };
  cryptsetup =
    keyFile: arguments:
    unit "storage" "cryptsetup --key-file=- ${arguments}" // { stdinCredential = key keyFile; };

  # Units that run to their end, and those that keep running.
  jobs = {
    show-env = unit "clean" "env";
    show-allowed = unit "allowing" "env --null";
    show-guarded = unit "guarded" "env";
    show-own-git = unit "git" "env";
    show-fetched = unit "fetching" "env";
    show-args.command = [
      "printf"
      "[%s]"
      awkward
      ""
      ";"
    ];
    show-signals = unit "clean" "cat /proc/self/status";
    show-signals-supervised = unit "timed" "cat /proc/self/status";
    show-signals-default = unit "clean" "cat /proc/self/status";
    show-secret = unit "clean" "cat" // {
      stdinCredential = key "bytes";
    };
    show-secret-supervised = unit "timed" "cat" // {
      stdinCredential = key "bytes";
    };
    show-version = unit "storage" "cryptsetup --version";
    tick = unit "clean" "env" // {
      startAt = [ "*:*:0/30" ];
    };
    vault-format = cryptsetup "key" "luksFormat -q --pbkdf=pbkdf2 --pbkdf-force-iterations=1000 /dev/vdb";
    vault-wrong-key = cryptsetup "wrong-key" "open /dev/vdb vault";
    vault-open = cryptsetup "key" "open /dev/vdb vault" // {
      inhibit = "sleep";
      stopCommand = words "cryptsetup close vault";
    };
  };
  daemons = {
    alert = unit "clean" "sleep infinity";
    awake = unit "clean" "sleep infinity" // {
      inhibit = "sleep";
    };
    tuned = unit "tuned" "sleep infinity";
    probe-direct = unit "probing" "probe";
    probe-supervised = unit "timed-service" "probe";
    probe-detached = unit "timed-service" "setsid probe";
    probe-scoped = unit "scoped-service" "probe";
    ups-driver = unit "ups" "dummy-ups -F -u root -a dummy";
    ups-server = unit "ups" "upsd -F -u root";
  };

  probe = {
    Type = "notify";
    NotifyAccess = "main";
    WatchdogSec = 20;
    LimitCORE = 0;
  };
  serviceConfigs = {
    probe-direct = probe;
    probe-supervised = probe;
    probe-detached = probe;
    probe-scoped = probe;
    show-signals-default.IgnoreSIGPIPE = false;
    vault-open.RemainAfterExit = true;
  };
  service = type: name: _: {
    serviceConfig = {
      Type = type;
      StandardOutput = "truncate:${state}-${name}.out";
      StandardError = "journal";
    }
    // serviceConfigs.${name} or { };
  };

  lines = name: list: { source = pkgs.writeText name (concatStringsSep "\n" list + "\n"); };
in
{
  base = {
    services.hermex = {
      enable = true;
      package = hermex;
      profiles = {
        clean = { };
        allowing.allow = [
          "UNIT_ONLY"
          "UNUSED_*" # a pattern, so that its wrapper is a script
        ];
        guarded.allow = [ "AWS_*" ];
        # It takes the place of the built-in profile, and builds on it.
        git = {
          use = [ "git" ];
          need = [ "CANARY_API_KEY" ];
          keep_fd = "all";
          timeout = 3600;
          kill_after = 0.5;
        };
        timed.timeout = "1h";
        tuned.set.TEXT = awkward;
        probing = {
          use = [ "systemd" ];
          packages = [ helpers ];
        };
        timed-service.use = [
          "probing"
          "timed"
        ];
        scoped-service = {
          use = [ "probing" ];
          runner = "systemd";
        };
        storage = {
          packages = [ pkgs.systemd ];
          require = words "btrfs cryptsetup findmnt mkfs.btrfs mount systemctl umount";
        };
        hardware.packages = [
          pkgs.ethtool
          pkgs.smartmontools
        ];
        restic = {
          packages = [ pkgs.restic ];
          env_file = [ "${state}/restic.env" ];
          secrets = {
            AWS_SECRET_ACCESS_KEY.file = "${state}/aws.key";
            REPORT_TOKEN.file = "${state}/report.key";
            RESTIC_PASSWORD_FILE = {
              credential = "restic-password";
              as = "file";
            };
          };
          redact = true;
        };
        restic-unredacted = {
          use = [ "restic" ];
          redact = false;
        };
        # The command finds its file only under the profile that it names.
        fetching.secrets.API_TOKEN = {
          command = [
            "/bin/sh"
            "-c"
            ''cat "$VAULT_FILE"''
          ];
          profile = "vault";
        };
        vault.set.VAULT_FILE = "${state}/report.key";
        ups = {
          packages = [ pkgs.nut ];
          set.NUT_CONFPATH = "${state}/nut";
          set.NUT_STATEPATH = "${state}/nut";
        };
      };
      wrappers = {
        smartctl.profile = "hardware";
        constant-env = unit "clean" "env";
        allowing-env = unit "allowing" "env --null";
        fetched-env = unit "fetching" "env";
        wrapped-version = unit "storage" "cryptsetup --version";
      };
      units = mapAttrs (_: unit: unit // { inherit environment; }) (jobs // daemons);
    };

    systemd = {
      services =
        mapAttrs (service "oneshot") jobs
        // mapAttrs (service "exec") daemons
        // {
          # Its profile says nothing of systemd.
          probe-existing = {
            hermex.profile = "clean";
            serviceConfig = probe // {
              ExecStart = "${helpers}/bin/probe";
              StandardOutput = "truncate:${state}-probe-existing.out";
              StandardError = "journal";
            };
          };
          probe-sealed = {
            hermex.profile = "sealed";
            serviceConfig = probe // {
              ExecStart = "${helpers}/bin/probe";
              RuntimeDirectory = "probe-sealed";
              WorkingDirectory = "/run/probe-sealed";
            };
          };
        };
      sockets = {
        probe-sealed.socketConfig.ListenStream = "/run/probe-sealed.sock";
        probe-existing.socketConfig.ListenStream = "/run/probe-existing.sock";
        probe-direct.socketConfig.ListenStream = "/run/probe-direct.sock";
        probe-supervised.socketConfig.ListenStream = "/run/probe-supervised.sock";
        probe-detached.socketConfig.ListenStream = "/run/probe-detached.sock";
        probe-scoped.socketConfig.ListenStream = "/run/probe-scoped.sock";
      };
      timers.tick.timerConfig.AccuracySec = "1s";
    };

    environment.systemPackages = [
      helpers
      pkgs.curl
      pkgs.git
      pkgs.jq
      pkgs.openssl
      pkgs.restic
      pkgs.socat
    ];
    environment.etc = {
      "hermex-test/hostile" = lines "hostile" (
        attrValues (mapAttrs (name: value: "${name}=${value}") hostile)
      );
      # The PATH to expect, spelled out rather than taken from the code under test.
      "hermex-test/path" = lines "path" [
        (concatStringsSep ":" (
          map (output: "${output}/bin:${output}/sbin") [
            pkgs.btrfs-progs
            pkgs.coreutils
            pkgs.cryptsetup.bin
            pkgs.util-linux.bin
          ]
        ))
      ];
    };
  };

  # Specialisations, by the scenario that switches to each.
  variants = {
    control.services.hermex.profiles.clean.use = [ "inherit" ];
    manual = import ./examples/pool.nix;
    nginx.services.hermex.profiles.web.set.TZ = "Europe/Berlin";
    override.services.hermex.packages.cryptsetup =
      scripts "other-cryptsetup" "cryptsetup"
        "echo the other cryptsetup";
    restic.services.hermex.packages.app =
      scripts "app" "app"
        ''echo "token $API_TOKEN"; printf %s "$API_TOKEN" | sha256sum; echo finished'';
    switch.services.hermex.profiles.tuned.set.LEVEL = 2;
  };
}
