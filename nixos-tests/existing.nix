# Services as other modules and packages define them, behind hermex by one line,
# and the units that use templates and credentials. Plain attributes, as in
# configuration.nix.
{ pkgs }:
let
  state = "/run/hermex-test";

  environment = {
    CANARY_API_KEY = "canary-api";
    KEPT = "kept";
    LANG = "de_DE.UTF-8";
    # The loader complains of it in every program that gets it, which shows nginx's environment.
    LD_PRELOAD = "/nonexistent/canary-preload.so";
  };
  output = name: "append:${state}-${name}.out";

  # Prints a word, and the environment that the script was started with. jq is only on the service's own path.
  report = step: ''jq -Rsr '"${step} " + (split("\u0000")[:-1] | sort | join(" "))' /proc/$$/environ'';

  nginxOn =
    name: port:
    "${pkgs.nginx}/bin/nginx -e stderr -c ${pkgs.writeText "${name}.conf" ''
      pid /run/${name}.pid;
      error_log stderr;
      env TZDIR;
      events {}
      http {
        access_log off;
        server { listen 127.0.0.1:${port}; return 200 "worker $pid at $time_iso8601\n"; }
      }
    ''}";
  nginx = nginxOn "web" "8080";
  webPackage =
    pkgs.runCommand "web-unit"
      {
        text = ''
          [Service]
          Type=forking
          PIDFile=/run/web.pid
          ExecStartPre=${nginx} -t -q
          ExecStart=${nginx} \
            -g 'daemon on; master_process on;'
          ExecReload=${nginx} -s reload
          ExecStop=-${nginx} -s quit
          KillMode=mixed
        '';
      }
      ''mkdir -p $out/lib/systemd/system && printf %s "$text" >$out/lib/systemd/system/web.service'';

  withStep = name: {
    path = [ pkgs.jq ];
    preStart = report "pre";
    serviceConfig = {
      Type = "oneshot";
      StandardOutput = output name;
      StandardError = "journal";
    };
  };

  # Prints the token from each place where a service could find it.
  seeker = name: profile: sandbox: {
    hermex = { inherit profile; };
    script = ''echo "$API_TOKEN"; cat ${state}/closed/token /run/credentials/${name}.service/* || true'';
    serviceConfig = sandbox // {
      Type = "oneshot";
      StandardOutput = output name;
      StandardError = "journal";
    };
  };

  # Its env file is written only after the system is built.
  declaring = name: {
    environment.DECLARED = "declared";
    serviceConfig = {
      Type = "oneshot";
      EnvironmentFile = "-${state}/%N.env";
      StandardOutput = output name;
      StandardError = "journal";
    };
  };

  # The imitation's store lies in /var/tmp, which DynamicUser hides.
  dynamic = {
    DynamicUser = true;
    BindReadOnlyPaths = [ builtins.storeDir ];
  };
in
{
  services.hermex = {
    profiles = {
      web.allow = [ "KEPT" ];
      steps = {
        allow = [ "KEPT" ];
        set.GREETER = pkgs.writeShellScript "greeter" "echo hello";
      };
      keyed = {
        env_file = [ "${state}/100%root.env" ];
        secrets.API_TOKEN.file = "${state}/root-only";
        secrets.KEY_FILE = {
          file = "${state}/root-only";
          as = "file";
        };
      };
      held.secrets.API_TOKEN.file = "${state}/closed/token";
      withheld.secrets.API_TOKEN = {
        file = "${state}/closed/token";
        hosts = [ "api.example.org" ];
      };
      shielded.shield = "required";
      berlin.set.TZ = "Europe/Berlin";
    };
    units = {
      "show-instance@".command = [
        (pkgs.writeShellScriptBin "show-instance" ''printf '[%s]' "$@"; echo; cat /proc/$$/environ'')
        { specifier = "%i"; }
        { specifier = "%f/$HOME"; }
        "%i"
      ];
      both = {
        profile = "web";
        command = [ "env" ];
        inherit environment;
      };
      half = {
        profile = "web";
        command = [ "env" ];
        inherit environment;
      };
      show-keyed = {
        profile = "keyed";
        command = [ (pkgs.writeShellScript "show-keyed" ''echo "start $API_TOKEN $(cat "$KEY_FILE") $FROM_FILE"'') ];
        stopCommand = [
          "echo"
          "stop"
        ];
      };
      declared-unit = {
        profile = "service";
        command = [ "env" ];
      };
      signalled = {
        profile = "shielded";
        command = [
          "sleep"
          "infinity"
        ];
        stopCommand = [ (pkgs.writeShellScript "signal" ''kill "$(cat /run/hermex-test/pid)"'') ];
      };
      show-time = {
        profile = "berlin";
        command = [
          "date"
          "--date=@0"
          "+%H %Z"
        ];
      };
    };
  };

  systemd = {
    packages = [ webPackage ];
    services = {
      web = {
        hermex.profile = "web";
        inherit environment;
        path = [ pkgs.jq ];
        preStart = report "pre";
        serviceConfig.StandardOutput = output "web";
        serviceConfig.StandardError = "journal";
      };

      web-hiding = {
        hermex.profile = [ "service" ];
        hermex.hide = [ "${state}/backup" ];
        preStart = "cat ${state}/backup/key || echo hidden";
        serviceConfig = {
          Type = "forking";
          PIDFile = "/run/web-hiding.pid";
          ExecStart = nginxOn "web-hiding" "8081";
          ExecReload = "${nginxOn "web-hiding" "8081"} -s reload";
          ExecStop = "${nginxOn "web-hiding" "8081"} -s quit";
          StandardOutput = output "web-hiding";
          StandardError = "journal";
        };
      };

      declared = declaring "declared" // {
        hermex.profile = [
          "service"
          "berlin"
        ];
        script = "env";
      };
      declared-unit = declaring "declared-unit";
      signalled.serviceConfig.Type = "exec";

      steps = {
        hermex.profile = "steps";
        inherit environment;
        path = [ pkgs.jq ];
        preStart = report "pre";
        script = report "start";
        postStart = report "post";
        preStop = report "stop";
        serviceConfig = {
          Type = "oneshot";
          StandardOutput = output "steps";
          StandardError = "journal";
        };
      };

      "existing@" = {
        hermex.profile = "web";
        inherit environment;
        path = [ pkgs.jq ];
        script = ''echo "$1"; ${report "start"}'';
        scriptArgs = "%i";
        serviceConfig = {
          Type = "oneshot";
          StandardOutput = output "existing";
          StandardError = "journal";
        };
      };

      existing-keyed = {
        hermex.profile = "keyed";
        preStart = ''echo "pre $API_TOKEN"'';
        script = ''echo "start $API_TOKEN $(cat "$KEY_FILE") $FROM_FILE"; cat ${state}/root-only || echo closed'';
        reload = "echo reload";
        preStop = "echo stop";
        serviceConfig = dynamic // {
          Type = "oneshot";
          RemainAfterExit = true;
          StandardOutput = output "existing-keyed";
          StandardError = "journal";
          SystemCallFilter = [
            "@system-service"
            "~@privileged @resources"
          ];
        };
      };

      held = seeker "held" "held" { };
      withheld = seeker "withheld" "withheld" { };
      withheld-dynamic = seeker "withheld-dynamic" "withheld" dynamic;

      # Two units with a step of their own. Only the option puts that behind hermex.
      both = withStep "both" // {
        hermex.profile = "web";
      };
      half = withStep "half";

      "show-instance@".serviceConfig = {
        Type = "oneshot";
        StandardOutput = output "show-instance";
      };
      show-keyed.serviceConfig = dynamic // {
        Type = "oneshot";
        StandardOutput = output "show-keyed";
        StandardError = "journal";
      };
      show-time.serviceConfig = {
        Type = "oneshot";
        StandardOutput = output "show-time";
        InaccessiblePaths = "-/usr/share/zoneinfo"; # where Debian's glibc would look by itself
      };
    };

    user.services.own = {
      hermex.profile = "web";
      inherit environment;
      path = [ pkgs.jq ];
      preStart = report "pre";
      script = report "start";
      serviceConfig = {
        Type = "oneshot";
        StandardOutput = "append:%t/own.out";
        StandardError = "journal";
      };
    };
  };

  environment.etc."hermex-test/greeter".source = pkgs.writeShellScript "greeter" "echo hello";
}
