# Lays a configuration out like a NixOS system: etc, sw/bin, specialisation and
# bin/switch-to-configuration. Builtins only.
{
  pkgs,
  config,
  specialisations,
}:
let
  inherit (builtins)
    attrValues
    concatStringsSep
    isBool
    isList
    mapAttrs
    toJSON
    ;

  each = f: list: concatStringsSep "" (map f list);
  eachNamed = f: set: concatStringsSep "" (attrValues (mapAttrs f set));

  setting =
    key: value:
    if isList value then
      each (setting key) value
    else
      "${key}=${if isBool value then toJSON value else toString value}\n";

  unitText =
    type: unit:
    "[Unit]\n"
    + eachNamed setting {
      After = unit.after or [ ];
      Before = unit.before or [ ];
      Description = unit.description or "";
      Requires = unit.requires or [ ];
    }
    + {
      service = "[Service]\n";
      socket = "[Socket]\n";
      timer = "[Timer]\n";
    }
    .${type}
    # As on NixOS, the value is quoted and % is left to the author.
    + eachNamed (name: value: setting "Environment" (toJSON "${name}=${value}")) (
      unit.environment or { }
    )
    + eachNamed setting unit."${type}Config";

  link = target: name: "mkdir -p $out/${dirOf name}; ln -s ${target} $out/${name}\n";

  units =
    type:
    eachNamed (
      name: unit:
      let
        file = pkgs.writeText "${name}.${type}" (unitText type unit);
      in
      link file "etc/systemd/system/${name}.${type}"
      + each (target: link "../${name}.${type}" "etc/systemd/system/${target}.wants/${name}.${type}") (
        unit.wantedBy or [ ]
      )
    ) config.systemd."${type}s";
in
pkgs.runCommand "stand-in-system" { } (
  eachNamed (name: file: link file.source "etc/${name}") config.environment.etc
  + each units [
    "service"
    "socket"
    "timer"
  ]
  + eachNamed (name: system: link system "specialisation/${name}") specialisations
  + each (
    package: "mkdir -p $out/sw/bin; ln -s ${package.bin or package}/bin/* $out/sw/bin\n"
  ) config.environment.systemPackages
  + "install -D ${./switch.sh} $out/bin/switch-to-configuration\n"
)
