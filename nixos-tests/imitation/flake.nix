{
  description = "A small imitation of nixpkgs, for testing hermex where the real one is out of reach";

  outputs =
    { self }:
    {
      legacyPackages = {
        x86_64-linux = import ./pkgs.nix { system = "x86_64-linux"; };
        aarch64-linux = import ./pkgs.nix { system = "aarch64-linux"; };
      };
    };
}
