# What .ci/nix builds on the imitation, beyond the flake's checks.
{ imitation }:
let
  inherit (import ../../modules/lib.nix) manifest wrap;

  pkgs = import (imitation + "/pkgs.nix") { };
  cross = import (imitation + "/pkgs.nix") {
    system = "aarch64-linux";
    buildSystem = "x86_64-linux";
  };

  system = systemOn pkgs;
  systemOn =
    platform: module:
    (platform.nixos {
      imports = [
        ../../modules/nixos.nix
        module
      ];
      services.hermex.enable = true;
    }).toplevel;

  # A unit with these options, under the profile default.
  unitWith =
    unit: profile: serviceConfig:
    system {
      services.hermex.profiles.default = profile;
      services.hermex.units.job = { command = [ "true" ]; } // unit;
      systemd.services.job = { inherit serviceConfig; };
    };

  # It has no arguments where it runs unwrapped, and then leaves the network alone.
  agent = pkgs.writeShellScriptBin "codex" ''
    echo "key=$OPENAI_API_KEY other=$CANARY_API_KEY home=$(ls -A ~ | grep -x -e notes -e login) arguments=$*"
    touch ~/login
    [ $# = 0 ] || echo >/dev/tcp/unlisted.test/443
  '';

  tokenFile = builtins.toFile "token" "canary-token";

  # What the manual's examples take from sops-nix and from NixOS's own modules.
  others =
    { config, lib, ... }:
    {
      options.sops.secrets = lib.mkOption {
        type = lib.types.attrsOf (
          lib.types.submodule ({ name, ... }: { options.path = lib.mkOption { default = "/run/secrets/${name}"; }; })
        );
      };
      options.services.nginx.enable = lib.mkEnableOption "nginx";
      options.services.grafana.enable = lib.mkEnableOption "Grafana";
      config.systemd.services.grafana = lib.mkIf config.services.grafana.enable { script = "true"; };
      config.systemd.services.nginx = lib.mkIf config.services.nginx.enable {
        preStart = "true";
        serviceConfig.ExecStart = "${pkgs.coreutils}/bin/true";
      };
    };
in
{
  package = pkgs.callPackage ../../modules/package.nix { };
  library = import ./library.nix { inherit pkgs; };
  libraryExample = import ../examples/wrapped.nix {
    inherit pkgs;
    hermex.lib = import ../../modules/lib.nix;
  };

  inherit agent;
  agentExample = import ../examples/agent.nix {
    pkgs = pkgs // { codex = agent; };
    hermex.lib = import ../../modules/lib.nix;
  };

  crossStatic = wrap cross { package = cross.coreutils; };
  crossScript = wrap cross {
    package = cross.coreutils;
    profile.allow = [ "XDG_*" ]; # A static wrapper cannot hold a pattern.
  };

  missingRequire = manifest pkgs {
    packages = [ pkgs.coreutils ];
    require = [ "sed" ];
  };
  misspelledKey = manifest pkgs { profiles.a.alow = [ "HOME" ]; };
  missingProgram = wrap pkgs {
    package = pkgs.coreutils;
    programs = [ "sed" ];
  };

  # The rest need nixpkgs' lib.
  readmeExample =
    let
      parts = builtins.split "```nix\n([^`]*)```" (builtins.readFile ../../README.md);
    in
    system (import (builtins.toFile "readme.nix" (builtins.head (builtins.elemAt parts 1))));
  manualExamples =
    ((import ../examples/system/flake.nix).outputs {
      hermex = (import ../../flake.nix).outputs { self = { }; nixpkgs = { }; };
      nixpkgs.lib.nixosSystem = { modules }: pkgs.nixos { imports = modules ++ [ others ]; };
    }).nixosConfigurations.server.toplevel;
  crossService = systemOn cross {
    systemd.services.job = {
      hermex.profile = "strict";
      serviceConfig.ExecStart = "systemctl --version";
    };
  };
  misspelledLock = unitWith { inhibit = "slep"; } { } { };
  misspelledProgram = unitWith { command = [ "${pkgs.coreutils}/bin/treu" ]; } { } { };
  deafNotify = unitWith { } { } { Type = "notify"; };
  timedForking = unitWith { } { timeout = 60; } { Type = "forking"; };
  networkedForking = unitWith { } { network = [ ]; } { Type = "forking"; };
  recordedForking = unitWith { } { record = true; } { Type = "forking"; };
  optionalSecret = unitWith { } { secrets.A = { file = "/run/secrets/a"; optional = true; }; } { };
  packagedStart = system {
    services.hermex.units.job.command = [ "true" ];
    systemd.packages = [
      (pkgs.runCommand "job" { } ''
        mkdir -p $out/lib/systemd/system
        printf '[Service]\nType=oneshot\nExecStart=/bin/true\n' >$out/lib/systemd/system/job.service
      '')
    ];
  };
  confinedService = system {
    systemd.services.job = {
      hermex.profile = "strict";
      script = "true";
      serviceConfig.RootDirectory = "/srv";
    };
  };
  missingUnitCommand = system { services.hermex.units.alert.command = [ "sed" ]; };
  missingProfileRequire = system { services.hermex.profiles.alerts.require = [ "sed" ]; };
  missingSource = system { services.hermex.profiles.alerts.secrets.TOKEN = { }; };

  # What a plain submodule does with a path, and then the options that must not.
  pathAsModule = system { services.hermex.profiles.a = tokenFile; };
  pathAsSecret = system { services.hermex.profiles.a.secrets.A = tokenFile; };
  pathAsCredential = unitWith { stdinCredential = tokenFile; } { } { };
  pathLiteral = system { services.hermex.profiles.a.secrets.A.file = ./expect.nix; };
  packageAsFolder = system { services.hermex.profiles.a.path = [ pkgs.jq ]; };

  secretCommand = system {
    services.hermex.profiles = {
      default.secrets.TOKEN.command = [
        "/bin/sh"
        "-c"
        "echo $WORD"
      ];
      keyring.use = [
        "keyring"
        "store"
      ];
      store.set.WORD = "canary";
    };
    services.hermex.wrappers.env = { };
  };

  setuidWrapper = system {
    services.hermex.profiles.default.setuidWrappers = true;
    services.hermex.wrappers.mount = { };
  };

  # A profile for each option's own example, so that hermex checks them all.
  everyKey =
    let
      inherit (pkgs) lib;
      inherit (import ../../modules/profile-options.nix { inherit lib; }) options;
      keys = removeAttrs options [
        "packages"
        "setuidWrappers"
      ];
      example = option: option.example or (lib.mapAttrs (_: example) option);

      # A secret for each of its own options, with the source that the option needs.
      source = removeAttrs (options.secrets.type.getSubOptions [ ]) [ "_module" ];
      beside = {
        as.file = source.file.example;
        hosts.file = source.file.example;
        optional.file = source.file.example;
        profile.command = source.command.example;
      };
      sources.secrets = lib.mapAttrs (key: option: beside.${key} or { } // { ${key} = option.example; }) source;
    in
    system {
      services.hermex.profiles =
        lib.mapAttrs (key: option: { runner = "systemd"; } // { ${key} = example option; }) keys
        // {
          inherit sources;
          publish = {
            network = [ ];
            publish = options.publish.example;
          };
        };
    };
}
