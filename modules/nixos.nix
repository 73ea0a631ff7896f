{
  config,
  lib,
  options,
  pkgs,
  ...
}:
let
  inherit (lib) literalExpression mkOption types;

  cfg = config.services.hermex;

  generated = import ./system.nix {
    inherit cfg pkgs;
    inherit (config) systemd;
  };
  commandOptions = import ./command-options.nix { inherit lib; };

  # The module system joins these declarations with those of NixOS.
  extending = module: mkOption { type = types.attrsOf (types.submodule module); };

  serviceProfile = types.submodule {
    imports = [ ./profile-options.nix ];
    options.profile = mkOption {
      type = types.nullOr (types.either types.str (types.listOf types.str));
      default = null;
      example = [
        "service"
        "web"
      ];
      description = ''
        A profile of {option}`services.hermex.profiles` or a built-in one, or a
        list of them, applied in order.
      '';
    };
  };
  # Most services set nothing, and they share one evaluation of the defaults.
  unset = (lib.evalModules { modules = serviceProfile.getSubModules; }).config;

  serviceOptions =
    { options, ... }:
    {
      options.hermex = mkOption {
        type = serviceProfile;
        default = { };
        apply = value: if options.hermex.definitions == [ { } ] then unset else value;
        description = ''
          With a `profile` or any other key, every command of the service starts
          through hermex. The keys are those of a profile, and apply after the
          named profiles, or else after the profile `default`.
        '';
      };
    };

  # A service's commands can come from any module, a package or systemd itself,
  # and reading them in order to set them would recurse. Only the finished
  # folder of units has them all, so hermex's drop-ins are added to that.
  etcOptions =
    { name, ... }:
    {
      options.source = mkOption {
        apply = source: if generated.finish ? ${name} && cfg.enable then generated.finish.${name} source else source;
      };
    };

  prioritize = key: priority: lib.mapAttrs (name: if name == key then priority else lib.id);
  withPriorities = _: service: {
    # NixOS gives every service a PATH at normal priority.
    environment = prioritize "PATH" lib.mkForce service.environment;
    serviceConfig = prioritize "SyslogIdentifier" lib.mkDefault service.serviceConfig;
  };
in
{
  options.systemd.services = extending serviceOptions;
  options.systemd.user.services = extending serviceOptions;
  options.environment.etc = extending etcOptions;

  options.services.hermex = {
    enable = lib.mkEnableOption "hermex, which starts programs with exactly their declared environment";

    package = mkOption {
      type = types.package;
      default = pkgs.callPackage ./package.nix { };
      defaultText = lib.literalMD "hermex, built from this flake with the system's `pkgs`";
      description = "The hermex package.";
    };

    validationPackage = mkOption {
      type = types.package;
      default =
        if pkgs.stdenv.buildPlatform.system == pkgs.stdenv.hostPlatform.system then
          cfg.package
        else
          pkgs.buildPackages.callPackage ./package.nix { };
      defaultText = lib.literalMD "`package`, or in a cross build this flake's hermex for the build platform";
      description = "The hermex that runs during the build, to check manifests and to write wrappers and drop-ins.";
    };

    packages = mkOption {
      type = types.attrsOf (types.nullOr types.package);
      default = { };
      example = literalExpression "{ sed = pkgs.gnused; btrfs-progs = null; }";
      description = ''
        The packages on every profile's PATH, in the order of their names.
        `btrfs-progs`, `coreutils`, `cryptsetup` and `util-linux` are there from
        the start: set one to replace it, or to null to remove it.
      '';
    };

    profiles = mkOption {
      type = types.attrsOf (types.submodule ./profile-options.nix);
      default = { };
      description = "The profiles of {file}`/etc/hermex/manifest.toml`.";
    };

    wrappers = mkOption {
      type = types.attrsOf (types.submodule commandOptions.wrapper);
      default = { };
      example.smartctl.profile = "storage";
      description = "Programs to put on the system's PATH, each started under a profile.";
    };

    units = mkOption {
      type = types.attrsOf (types.submodule commandOptions.unit);
      default = { };
      description = ''
        Services started through hermex. Each becomes
        {option}`systemd.services.<name>`, where you set the rest of its options.
      '';
    };
  };

  config = lib.mkMerge [
    {
      inherit
        (import ./assertions.nix {
          inherit cfg generated lib;
          inherit (config) i18n systemd;
          enableIsSet = options.services.hermex.enable.highestPrio < (lib.mkOptionDefault null).priority;
        })
        assertions
        warnings
        ;
    }
    (lib.mkIf cfg.enable {
      services.hermex.packages = lib.mapAttrs (_: lib.mkDefault) (import ./default-packages.nix pkgs);

      environment.etc = generated.environment.etc;
      environment.systemPackages = generated.environment.systemPackages;
      systemd.services = lib.mapAttrs withPriorities generated.systemd.services;
      systemd.timers = generated.systemd.timers;
    })
  ];
}
