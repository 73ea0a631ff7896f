# The few builders and packages of nixpkgs that hermex uses, made from this
# machine's programs. sandbox.sh copies this folder and adds host.json and, if
# it has one, nixpkgs' real lib.
{
  system ? builtins.currentSystem,
  buildSystem ? system,
}:
let
  host = builtins.fromJSON (builtins.readFile ./host.json);

  runCommand =
    name: attrs: script:
    derivation (
      removeAttrs attrs [ "meta" ]
      // {
        inherit name script;
        system = buildSystem;
        builder = "/bin/bash";
        args = [
          "-euo"
          "pipefail"
          "-c"
          "source \"$scriptPath\""
        ];
        passAsFile = [ "script" ] ++ attrs.passAsFile or [ ];
        PATH = "/usr/bin:/bin";
      }
    )
    // {
      meta = attrs.meta or { };
    };

  # Copies programs, given by their folder under /usr and their name.
  package =
    name: output: programs:
    runCommand name
      {
        inherit programs;
        outputs = [ "out" ] ++ (if output == "out" then [ ] else [ output ]);
      }
      ''
        mkdir -p $out
        for program in $programs; do
          case $program in sbin/nginx) folder=bin ;; sbin/*) folder=sbin ;; *) folder=bin ;; esac
          install -D ${host.programs}/usr/$program ''$${output}/$folder/''${program##*/}
        done
      '';

  unbuildable = name: runCommand name { } "echo 'the imitation has no ${name}' >&2; exit 1";

  pkgs = {
    inherit runCommand;

    lib = import ./lib;
    stdenv = {
      buildPlatform.system = buildSystem;
      hostPlatform.system = system;
    };
    buildPackages = import ./pkgs.nix { system = buildSystem; };

    callPackage =
      file: overrides:
      import file (builtins.intersectAttrs (builtins.functionArgs (import file)) pkgs // overrides);

    writeTextFile =
      {
        name,
        text,
        checkPhase ? "",
      }:
      runCommand name
        {
          inherit text;
          passAsFile = [ "text" ];
        }
        ''
          target=$out
          cp "$textPath" "$target"
          ${checkPhase}
        '';
    writeText = name: text: pkgs.writeTextFile { inherit name text; };

    writeShellScript =
      name: text:
      runCommand name { text = "#!/bin/bash\n${text}\n"; } ''printf %s "$text" >$out && chmod +x $out'';
    writeShellScriptBin =
      name: text:
      runCommand name { meta.mainProgram = name; } "install -D ${pkgs.writeShellScript name text} $out/bin/${name}";

    buildGoModule =
      {
        pname,
        version,
        src,
        vendorHash,
        subPackages,
        env ? { },
        ldflags ? [ ],
        nativeBuildInputs ? [ ],
        doCheck ? true,
        checkPhase ? "",
        postInstall ? "",
        meta ? { },
      }:
      runCommand "${pname}-${version}"
        (
          env
          // host.goEnv
          // {
            inherit
              meta
              nativeBuildInputs
              ldflags
              postInstall
              src
              subPackages
              ;
            inherit (host) goRoot;
            checkPhase = if doCheck && host.runGoTests && system == buildSystem then checkPhase else "";
            GOARCH = if system == "aarch64-linux" then "arm64" else "amd64";
          }
        )
        "source ${./build-go.sh}"
      // {
        inherit vendorHash version;
      };
    installShellFiles = ./install-shell-files.sh;

    mkShell = { packages }: runCommand "shell" { inherit packages; } "touch $out";

    nixos = module: import ./nixos.nix { inherit module pkgs; };

    # Evaluates each machine in full. Booting them is the Debian guest's job.
    testers.runNixOSTest =
      {
        name,
        globalTimeout,
        nodes,
        testScript,
      }:
      pkgs.writeText "${name}-evaluated-not-booted" (
        builtins.unsafeDiscardStringContext (
          testScript + toString (map (node: (pkgs.nixos node).toplevel.drvPath) (builtins.attrValues nodes))
        )
      );

    bash = runCommand "bash" { } "install -D ${host.programs}/usr/bin/bash $out/bin/bash && ln -s bash $out/bin/sh";
    btrfs-progs = package "btrfs-progs" "out" [
      "bin/btrfs"
      "sbin/mkfs.btrfs"
    ];
    coreutils = package "coreutils" "out" (
      map (name: "bin/${name}") [
        "cat"
        "chmod"
        "date"
        "dd"
        "echo"
        "env"
        "ls"
        "printf"
        "sha256sum"
        "sleep"
        "touch"
        "tr"
        "true"
      ]
    );
    cryptsetup = package "cryptsetup" "bin" [ "sbin/cryptsetup" ];
    curl = package "curl" "bin" [ "bin/curl" ];
    ethtool = package "ethtool" "out" [ "sbin/ethtool" ];
    execline = runCommand "execline" { } "install -D /usr/lib/execline/bin/execlineb $out/bin/execlineb";
    git = package "git" "out" [ "bin/git" ];
    jq = package "jq" "bin" [ "bin/jq" ];
    nginx = package "nginx" "out" [ "sbin/nginx" ];
    nut = package "nut" "out" [
      "bin/upsc"
      "lib/nut/dummy-ups"
      "lib/nut/upsd"
    ];
    openssl = package "openssl" "bin" [ "bin/openssl" ];
    restic = package "restic" "out" [ "bin/restic" ];
    smartmontools = package "smartmontools" "out" [ "sbin/smartctl" ];
    socat = package "socat" "out" [ "bin/socat" ];
    systemd = package "systemd" "out" [ "bin/systemctl" ];
    tzdata = runCommand "tzdata" { } "install -Dm644 /usr/share/zoneinfo/Europe/Berlin $out/share/zoneinfo/Europe/Berlin";
    util-linux = package "util-linux" "bin" [
      "bin/findmnt"
      "bin/mount"
      "bin/setsid"
      "bin/umount"
    ];

    actionlint = unbuildable "actionlint";
    go = unbuildable "go";
    golangci-lint = unbuildable "golangci-lint";
    nixfmt-tree = unbuildable "nixfmt-tree";
    shellcheck = unbuildable "shellcheck";
  };
in
pkgs
