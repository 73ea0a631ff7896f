# The scenarios' system for the Debian guest, on the stand-in for nixpkgs.
{ standIn, withModuleSystem }:
let
  inherit (builtins)
    isAttrs
    isList
    mapAttrs
    zipAttrsWith
    ;

  pkgs = import (standIn + "/pkgs.nix") { };
  hermex = pkgs.callPackage ../../modules/package.nix { };
  inherit (import ../configuration.nix { inherit hermex pkgs; }) base variants;

  throughModule = pkgs.nixos {
    imports = [
      ../../modules/nixos.nix
      base
    ];
    specialisation = mapAttrs (_: configuration: { inherit configuration; }) variants;
  };

  # Without nixpkgs' lib: the same generator, with no types, defaults or assertions.
  combine = zipAttrsWith (
    _: values:
    let
      first = builtins.head values;
    in
    if isList first then
      builtins.concatLists values
    else if isAttrs first && !(first ? outPath) then
      combine values
    else
      first
  );
  direct =
    variant: specialisations:
    let
      written = combine [
        variant
        base
        { services.hermex.packages = import ../../modules/default-packages.nix pkgs; }
      ];
      generated = import ../../modules/system.nix {
        inherit pkgs;
        inherit (written.systemd) services;
        cfg = written.services.hermex;
      };
    in
    import (standIn + "/toplevel.nix") {
      inherit pkgs specialisations;
      config = combine [
        written
        generated
      ];
    };
in
if withModuleSystem then
  throughModule.toplevel
else
  direct { } (mapAttrs (_: variant: direct variant { }) variants)
