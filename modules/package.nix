{
  bash,
  btrfs-progs,
  buildGoModule,
  buildPackages,
  coreutils,
  cryptsetup,
  execline,
  installShellFiles,
  lib,
  stdenv,
  util-linux,
  writeText,

  # The flake passes its own, since the source in the store has no history.
  hermexCommit ? "",
}:
let
  version = builtins.replaceStrings [ "\n" ] [ "" ] (builtins.readFile ../cmd/internal/cli/version.txt);
  cli = "github.com/hermex-dev/hermex/cmd/internal/cli";

  sources = "go\\.(mod|sum)|(cmd|wrapper|docs/man|nixos-tests/probe)(/.*)?|docs|nixos-tests";
  relative = builtins.substring (builtins.stringLength (toString ../.) + 1) (-1);

  # What applies when neither --manifest nor /etc/hermex/manifest.toml does.
  manifest = writeText "hermex-packaged.toml" (
    (import ./manifest.nix).toText {
      packages = [
        btrfs-progs
        coreutils
        cryptsetup
        util-linux
        bash # for --sh
        execline # for --execline
      ];
      require = [
        "btrfs"
        "cryptsetup"
        "env"
        "execlineb"
        "mount"
        "sh"
      ];
    }
  );

  runnable =
    if stdenv.buildPlatform.system == stdenv.hostPlatform.system then
      "$out"
    else
      buildPackages.callPackage ./package.nix { };
in
buildGoModule {
  pname = "hermex";
  inherit version;

  src = builtins.path {
    name = "source";
    path = ../.;
    filter = path: _: builtins.match sources (relative path) != null;
  };
  vendorHash = "sha256-5nF/N5mZK8mBdjqcLdjUEOHmgLilUOe3F+XNXZeSztY=";

  # Every program, since hermex looks for its helpers beside itself.
  subPackages = map (name: "cmd/${name}") (
    builtins.filter (name: builtins.pathExists ../cmd/${name}/main.go) (builtins.attrNames (builtins.readDir ../cmd))
  );
  env.CGO_ENABLED = 0;
  ldflags = [
    "-s"
    "-w"
    "-X ${cli}.commit=${hermexCommit}"
    "-X ${cli}.packagedManifest=${manifest}"
  ];

  nativeBuildInputs = [ installShellFiles ];

  # The other tests start programs from /usr/bin, which a build does not have.
  checkPhase = ''
    runHook preCheck
    go test ./wrapper/policy/... ./wrapper/internal/profile/...
    runHook postCheck
  '';

  postInstall = ''
    ${runnable}/bin/hermex check --manifest ${manifest}
    installManPage docs/man/*.[15]
    installShellCompletion --cmd hermex \
      --bash <(${runnable}/bin/hermex completion bash) \
      --fish <(${runnable}/bin/hermex completion fish) \
      --zsh <(${runnable}/bin/hermex completion zsh)
  '';

  meta = {
    description = "Start a program with exactly the environment declared for it";
    mainProgram = "hermex";
    platforms = lib.platforms.linux;
  };
}
