# The flake's `lib`. docs/reference/nix.md describes both functions.
let
  inherit (import ./guard.nix) secretWarnings;

  # Gives `result`, after a warning for each secret in the `set` of these profiles.
  checked =
    option: profiles: result:
    builtins.foldl' (value: text: (builtins.warn or builtins.trace) "hermex: ${text}" value) result (
      builtins.concatMap (name: secretWarnings "${option}${name}.set" (profiles.${name}.set or { })) (
        builtins.attrNames profiles
      )
    );
in
{
  # pkgs -> { packages ? [ ], <manifest keys> } -> a checked manifest file
  manifest =
    pkgs: settings:
    checked "profiles." (settings.profiles or { }) (
      (import ./builders.nix { inherit pkgs; }).manifest {
        name = "hermex-manifest";
        origin = "the settings given to manifest";
        inherit settings;
      }
    );

  # pkgs -> { package, programs ? <all>, profile ? { } } -> a package of wrappers
  wrap =
    pkgs: arguments:
    checked "" { profile = arguments.profile or { }; } ((import ./builders.nix { inherit pkgs; }).wrapPackage arguments);
}
