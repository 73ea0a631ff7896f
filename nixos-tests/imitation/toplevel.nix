# Lays a configuration out like a NixOS system: etc, sw/bin, specialisation and
# bin/switch-to-configuration. Builtins only.
{
  pkgs,
  config,
  specialisations,
}:
let
  inherit (builtins) attrValues concatStringsSep mapAttrs;

  each = f: list: concatStringsSep "" (map f list);
  eachNamed = f: set: concatStringsSep "" (attrValues (mapAttrs f set));

  link = target: name: "mkdir -p $out/${dirOf name}; ln -s ${target} $out/${name}\n";

  # A folder is copied, since the guest merges it into Debian's.
  etc = name: file: ''
    if [ -d ${file.source} ]; then
      mkdir -p $out/etc/${name}; cp -rP --no-preserve=mode ${file.source}/. $out/etc/${name}
    else
      ${link file.source "etc/${name}"}
    fi
  '';
in
pkgs.runCommand "imitation-system" { } (
  eachNamed etc config.environment.etc
  + eachNamed (name: system: link system "specialisation/${name}") specialisations
  + each (
    package: "mkdir -p $out/sw/bin; ln -s ${package.bin or package}/bin/* $out/sw/bin\n"
  ) config.environment.systemPackages
  + ''
    # Every NixOS system has these here, and a scenario gives this folder to a child.
    mkdir -p $out/sw/bin
    ln -s /usr/bin/{bash,systemd-run} $out/sw/bin

    install -D ${./switch.sh} $out/bin/switch-to-configuration

    # What the switch compares, worked out here because the guest is slow.
    cd $out/etc/systemd/system
    shopt -s nullglob
    for unit in *.service; do
      echo "$unit $(cat "$unit" "$unit".d/*.conf | sha256sum)"
    done >$out/services
    cd $out/etc
    find . ! -type d >$out/files
  ''
)
