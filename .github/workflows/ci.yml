name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  go:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - name: Install the programs that the tests start
        run: |
          sudo apt-get update
          sudo apt-get install --no-install-recommends -y bash-completion btrfs-progs bubblewrap cryptsetup-bin \
            execline fish git locales ncurses-bin python3-venv qemu-user zsh
      - name: Allow the user namespaces that the tests use
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: go vet ./...
      - run: go test ./...

  nix:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: cachix/install-nix-action@v31
        with:
          extra_nix_config: |
            system-features = nixos-test benchmark big-parallel kvm
            max-jobs = 2
      - run: nix flake check --print-build-logs
      - run: nix run . -- run cryptsetup --version
