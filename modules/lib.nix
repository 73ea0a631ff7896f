# The flake's `lib`. docs/nixos.md describes both functions.
{
  # pkgs -> { packages ? [ ], <manifest keys> } -> a checked manifest file
  manifest =
    pkgs: settings:
    (import ./builders.nix { inherit pkgs; }).manifest {
      name = "hermex-manifest";
      origin = "the settings given to manifest";
      inherit settings;
    };

  # pkgs -> { package, programs ? <all>, profile ? { } } -> a package of wrappers
  wrap = pkgs: (import ./builders.nix { inherit pkgs; }).wrapPackage;
}
