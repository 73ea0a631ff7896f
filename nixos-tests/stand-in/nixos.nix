# The stand-in's `pkgs.nixos`: nixpkgs' real module system over the NixOS
# options that hermex and its tests write to, and no others.
{ pkgs, module }:
let
  inherit (pkgs) lib;
  inherit (lib) types;

  option = type: default: lib.mkOption { inherit type default; };
  strings = option (types.listOf types.str) [ ];
  named = module: option (types.attrsOf (types.submodule module)) { };

  # Strict in its values, like NixOS's, so that a cycle shows up here too.
  section = option (types.attrsOf (
    types.oneOf [
      types.bool
      types.int
      types.str
      (types.listOf types.str)
    ]
  )) { };

  unit =
    extra:
    lib.genAttrs [ "after" "before" "requires" "wantedBy" ] (_: strings)
    // {
      description = option types.singleLineStr "";
    }
    // extra;

  options = {
    assertions = option (types.listOf types.unspecified) [ ];
    environment.etc = named { options.source = lib.mkOption { type = types.path; }; };
    environment.systemPackages = option (types.listOf types.package) [ ];
    systemd.services = named {
      options = unit {
        environment = option (types.attrsOf types.str) { };
        restartIfChanged = option types.bool true;
        serviceConfig = section;
      };
      config.environment.PATH = "/usr/bin";
    };
    systemd.sockets = named { options = unit { socketConfig = section; }; };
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
