# The scenarios' system for the Debian guest, on the imitation of nixpkgs.
{ imitation, withModuleSystem }:
let
  inherit (builtins)
    isAttrs
    isList
    mapAttrs
    zipAttrsWith
    ;

  pkgs = import (imitation + "/pkgs.nix") { };
  hermex = pkgs.callPackage ../../modules/package.nix { };
  inherit (import ../configuration.nix { inherit hermex pkgs; }) base variants;
  existing = import ../existing.nix { inherit pkgs; };
  systemd = import (imitation + "/systemd.nix") { inherit pkgs; };

  throughModule = pkgs.nixos {
    imports = [
      ../../modules/nixos.nix
      base
      existing
    ];
    specialisation = mapAttrs (_: configuration: { inherit configuration; }) variants;
  };

  # Without nixpkgs' lib: the same generator, with no types, defaults or assertions.
  combine = zipAttrsWith (
    _: values:
    let
      first = builtins.head values;
    in
    if builtins.any isList values then
      builtins.concatMap (value: if isList value then value else [ value ]) values
    else if isAttrs first && !(first ? outPath) then
      combine values
    else
      first
  );
  expand = mapAttrs (
    name: service:
    combine [
      service
      {
        environment.PATH = systemd.searchPath (service.path or [ ]);
        serviceConfig = systemd.fromScripts name service;
      }
    ]
  );
  direct =
    variant: specialisations:
    let
      written = combine [
        variant
        base
        existing
        { services.hermex.packages = import ../../modules/default-packages.nix pkgs; }
      ];
      generated = import ../../modules/system.nix {
        inherit pkgs;
        systemd = units;
        cfg = written.services.hermex;
      };
      merged = combine [
        written
        generated
      ];
      units = merged.systemd // {
        package = pkgs.systemd;
        services = expand merged.systemd.services;
        user.services = expand merged.systemd.user.services;
      };
      folder = manager: own: {
        source = generated.finish."systemd/${manager}" (systemd.folder manager units.packages own);
      };
    in
    import (imitation + "/toplevel.nix") {
      inherit pkgs specialisations;
      config = combine [
        merged
        {
          environment.etc."systemd/system" = folder "system" units;
          environment.etc."systemd/user" = folder "user" units.user;
        }
      ];
    };
in
if withModuleSystem then
  throughModule.toplevel
else
  direct { } (mapAttrs (_: variant: direct variant { }) variants)
