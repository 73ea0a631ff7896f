# Builds with the flake's lib and runs the results.
{ pkgs }:
let
  inherit (import ../../modules/lib.nix) manifest wrap;

  awkward = builtins.concatStringsSep "|" (import ./awkward.nix);

  package =
    pkgs.runCommand "tools-1.0"
      {
        outputs = [
          "out"
          "bin"
          "man"
        ];
      }
      ''
        mkdir -p $bin/{bin,sbin} $man/share/man/man1 $out/share/{applications,zsh/site-functions}
        ln -s ${pkgs.coreutils}/bin/env $bin/bin/env
        ln -s ${pkgs.coreutils}/bin/echo $bin/sbin/echo
        echo page >$man/share/man/man1/env.1
        echo completion >$out/share/zsh/site-functions/_env
        touch $out/share/applications/env.desktop
      '';
in
pkgs.runCommand "hermex-test-library"
  {
    inherit awkward;
    hermex = "${pkgs.callPackage ../../modules/package.nix { }}/bin/hermex";
    tools = package.bin;
    manifest = manifest pkgs {
      packages = [ package ];
      require = [ "echo" ];
      profiles.default.set.TEXT = awkward;
    };
    constant = wrap pkgs {
      inherit package;
      profile.set.TEXT = awkward;
    };
    allowing = wrap pkgs {
      inherit package;
      programs = [ "env" ];
      profile.allow = [ "KEPT" ];
      profile.setuidWrappers = true;
    };
    matching = wrap pkgs {
      inherit package;
      programs = [ "env" ];
      profile.allow = [ "KEP*" ];
    };
  }
  "source ${./library.sh}"
