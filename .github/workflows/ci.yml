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
        with:
          fetch-depth: 0 # the tests build the released commits
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - run: sudo .ci/packages
      - name: Allow the user namespaces that the tests use
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: go test ./...
      - run: go test -race -timeout 30m ./...

  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the checks of compatibility build the released commits
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - run: sudo .ci/packages
      - run: .ci/lint
      - run: .ci/promises
      - run: .ci/install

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
