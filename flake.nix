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
    in
    {
      packages = forEachSystem (
        _: pkgs: rec {
          hermex = pkgs.callPackage ./modules/package.nix { };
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

      nixosModules.default = import ./modules/nixos.nix;

      overlays.default = final: prev: { hermex = final.callPackage ./modules/package.nix { }; };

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
