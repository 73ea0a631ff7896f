# The imitation's `pkgs.nixos`: nixpkgs' real module system over the NixOS
# options that hermex and its tests write to, and no others.
{ pkgs, module }:
let
  inherit (pkgs) lib;
  inherit (lib) types;

  option = type: default: lib.mkOption { inherit type default; };
  strings = option (types.listOf types.str) [ ];
  named = module: option (types.attrsOf (types.submodule module)) { };

  systemd = import ./systemd.nix { inherit pkgs; };

  # As in NixOS, one list among the definitions makes a list of them all. Other values must be equal.
  section = option (types.attrsOf (
    lib.mkOptionType {
      name = "systemd option";
      merge =
        place: definitions:
        let
          values = lib.getValues definitions;
        in
        if lib.any lib.isList values then lib.concatMap lib.toList values else lib.mergeEqualOption place definitions;
    }
  )) { };

  unit =
    extra:
    lib.genAttrs [ "after" "before" "requires" "wantedBy" ] (_: strings)
    // {
      description = option types.singleLineStr "";
      enable = option types.bool true;
      overrideStrategy = option (types.enum [ "asDropinIfExists" "asDropin" ]) "asDropinIfExists";
    }
    // extra;

  service =
    { config, name, ... }:
    {
      options = unit (
        lib.genAttrs systemd.scriptOptions (_: option types.lines "")
        // {
          environment = option (types.attrsOf (types.nullOr (types.oneOf [ types.str types.path types.package ]))) { };
          path = option (types.listOf (types.either types.package types.str)) [ ];
          restartIfChanged = option types.bool true;
          scriptArgs = option types.str "";
          serviceConfig = section;
        }
      );
      config.environment.PATH = systemd.searchPath config.path;
      config.serviceConfig = systemd.fromScripts name config;
    };

  unitFolders =
    { config, ... }:
    {
      environment.etc."systemd/system".source = systemd.folder "system" config.systemd.packages config.systemd;
      environment.etc."systemd/user".source = systemd.folder "user" config.systemd.packages config.systemd.user;
    };

  options = {
    assertions = option (types.listOf types.unspecified) [ ];
    environment.etc = named { options.source = lib.mkOption { type = types.path; }; };
    environment.systemPackages = option (types.listOf types.package) [ ];
    i18n.defaultLocale = option types.str "en_US.UTF-8";
    warnings = strings;
    systemd.package = option types.package pkgs.systemd;
    systemd.packages = option (types.listOf types.package) [ ];
    systemd.services = named service;
    systemd.user.services = named service;
    systemd.sockets = named { options = unit { socketConfig = section; }; };
    systemd.targets = named { options.wants = strings; };
    systemd.timers = named { options = unit { timerConfig = section; }; };
    specialisation = named { options.configuration = option types.deferredModule { }; };

    # Accepted and ignored: the Debian guest gets these from its image.
    boot.kernel.sysctl = option (types.attrsOf types.int) { };
    boot.supportedFilesystems = strings;
    security.polkit.enable = option types.bool false;
    system.switch.enable = option types.bool false;
    users.users = named {
      options.isNormalUser = option types.bool false;
      options.uid = option types.int 0;
    };
    virtualisation.cores = option types.ints.positive 1;
    virtualisation.emptyDiskImages = option (types.listOf types.ints.positive) [ ];
    virtualisation.qemu.options = strings;
  };

  evaluate =
    modules:
    (lib.evalModules {
      modules = modules ++ [
        { inherit options; }
        unitFolders
        { _module.args.pkgs = pkgs; }
      ];
    });

  toplevel =
    config: specialisations:
    let
      failed = map (a: a.message) (lib.filter (a: !a.assertion) config.assertions);
    in
    lib.throwIf (failed != [ ]) (lib.concatLines failed) (
      import ./toplevel.nix { inherit config pkgs specialisations; }
    );

  system = evaluate [ module ];
  specialised =
    _:
    { configuration }:
    toplevel
      (evaluate [
        module
        configuration
      ]).config
      { };
in
{
  inherit (system) config options;
  toplevel = toplevel system.config (lib.mapAttrs specialised system.config.specialisation);
}
