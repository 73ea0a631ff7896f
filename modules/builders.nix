# The derivations behind the library and the module: checked manifests,
# wrappers and drop-ins.
{
  pkgs,
  hermex ? pkgs.callPackage ./package.nix { },
  # The hermex that runs during the build.
  native ?
    if pkgs.stdenv.buildPlatform.system == pkgs.stdenv.hostPlatform.system then
      hermex
    else
      pkgs.buildPackages.callPackage ./package.nix { },
}:
let
  inherit (import ./manifest.nix) binOutput toText;
  inherit (import ./render.nix) shellWords;
  inherit (pkgs.stdenv) hostPlatform;

  staticArchs = {
    x86_64-linux = "amd64";
    aarch64-linux = "arm64";
  };

  runWrapScript =
    {
      name,
      manifest,
      profile ? null,
      allowStatic ? true,
      meta,
    }:
    argv:
    pkgs.runCommand name
      {
        inherit manifest meta;
        hermex = "${native}/bin/hermex";
        launcher = "${hermex}/bin/hermex";
        profile = toString profile;
        staticArch = if allowStatic then staticArchs.${hostPlatform.system} or "" else "";
      }
      ''
        source ${./wrap.sh}
        ${shellWords argv}
      '';
in
rec {
  # `origin` says, in the log of a failed build, where the settings were written.
  manifest =
    {
      name,
      origin,
      settings,
    }:
    pkgs.writeTextFile {
      name = "${name}.toml";
      text = toText (settings // { zoneinfo = "${pkgs.tzdata}/share/zoneinfo"; });
      checkPhase = ''
        if ! ${native}/bin/hermex check --manifest "$target"; then
          echo ${shellWords [ "hermex: hint: fix ${origin}" ]} >&2
          exit 1
        fi
      '';
    };

  # A copy of a folder of units, with a drop-in for each of `services`.
  withDropIns =
    {
      units,
      services,
      searchPath,
    }:
    pkgs.runCommand "hermex-units"
      {
        inherit searchPath units;
        hermex = "${native}/bin/hermex";
        launcher = "${hermex}/bin/hermex";
        preferLocalBuild = true;
        allowSubstitutes = false;
      }
      (
        builtins.concatStringsSep "\n" (
          [ "source ${./drop-in.sh}" ]
          ++ map (
            service:
            shellWords (
              [
                "hermexDropIn"
                "${service.name}.service"
                service.origin
              ]
              ++ service.flags
            )
          ) services
        )
      );

  # A package with one program, `name`, that starts `command`.
  wrapCommand =
    {
      name,
      command,
      manifest,
      profile,
      allowStatic,
    }:
    runWrapScript
      {
        name = "hermex-wrapper-${name}";
        inherit manifest profile allowStatic;
        # Wins over the unwrapped program if both are installed.
        meta.priority = -10;
      }
      (
        [
          "hermexWrapCommand"
          name
        ]
        ++ command
      );

  wrapPackage =
    {
      package,
      programs ? [ ],
      profile ? { },
    }:
    let
      documented = map (output: package.${output}) (
        builtins.filter (output: package ? ${output}) [
          "bin"
          "man"
          "out"
        ]
      );
    in
    runWrapScript
      {
        name = "${package.name}-hermex";
        manifest = manifest {
          name = "hermex-${package.name}";
          origin = "the profile given to wrap for ${package.name}";
          settings = {
            packages = [ package ];
            profiles.default = profile;
          };
        };
        meta = builtins.intersectAttrs {
          description = null;
          homepage = null;
          license = null;
          mainProgram = null;
        } (package.meta or { });
      }
      (
        [
          "hermexWrapPackage"
          (binOutput package)
          (toString documented)
        ]
        ++ programs
      );
}
