{
  description = "Start a program with exactly the environment declared for it";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-26.05";

  outputs =
    { self, nixpkgs }:
    let
      forEachSystem =
        f:
        builtins.mapAttrs (system: _: f system nixpkgs.legacyPackages.${system}) {
          x86_64-linux = null;
          aarch64-linux = null;
        };

      package = pkgs: pkgs.callPackage ./modules/package.nix { hermexCommit = self.rev or self.dirtyRev or ""; };
    in
    {
      packages = forEachSystem (
        _: pkgs: rec {
          hermex = package pkgs;
          default = hermex;
        }
      );

      apps = forEachSystem (
        system: _: {
          default = {
            type = "app";
            program = "${self.packages.${system}.hermex}/bin/hermex";
            meta.description = "Start a program with exactly the environment declared for it";
          };
        }
      );

      nixosModules.default =
        { lib, pkgs, ... }:
        {
          key = "hermex-flake";
          imports = [ ./modules/nixos.nix ];
          # This one knows its commit. It beats the option's default, and yields to a mkDefault.
          services.hermex.package = lib.mkOverride 1400 (package pkgs);
        };

      overlays.default = final: prev: { hermex = package final; };

      lib = import ./modules/lib.nix;

      devShells = forEachSystem (
        _: pkgs: {
          default = pkgs.mkShell {
            packages = [
              pkgs.actionlint
              pkgs.execline
              pkgs.go
              pkgs.golangci-lint
              pkgs.shellcheck
            ];
          };
        }
      );

      formatter = forEachSystem (_: pkgs: pkgs.nixfmt-tree);

      checks = forEachSystem (_: pkgs: import ./nixos-tests { inherit pkgs self; });
    };
}
