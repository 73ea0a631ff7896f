# How NixOS turns its systemd options into folders of units. Builtins only, so
# that the guest can do without the module system.
{ pkgs }:
let
  inherit (builtins)
    attrNames
    attrValues
    concatMap
    concatStringsSep
    filter
    isBool
    isList
    listToAttrs
    mapAttrs
    toJSON
    ;

  each = f: list: concatStringsSep "" (map f list);
  eachNamed = f: set: concatStringsSep "" (attrValues (mapAttrs f set));
  storeName = builtins.replaceStrings [ "@" "\\" ":" ] [ "_" "-" "-" ];

  setting =
    key: value:
    if isList value then
      each (setting key) value
    else
      "${key}=${if isBool value then toJSON value else toString value}\n";

  # The value is quoted, % is left to the author, and null leaves the variable out.
  variable = name: value: if value == null then "" else setting "Environment" (toJSON "${name}=${value}");

  body = {
    service =
      unit:
      "[Service]\n"
      + eachNamed variable ({ TZDIR = "${pkgs.tzdata}/share/zoneinfo"; } // unit.environment or { })
      + (if unit.restartIfChanged or true then "" else "X-RestartIfChanged=false\n")
      + eachNamed setting (unit.serviceConfig or { });
    socket = unit: "[Socket]\n" + eachNamed setting unit.socketConfig;
    timer = unit: "[Timer]\n" + eachNamed setting unit.timerConfig;
  };

  text =
    type: unit:
    "[Unit]\n"
    + eachNamed setting {
      After = unit.after or [ ];
      Before = unit.before or [ ];
      Description = filter (line: line != "") [ unit.description or "" ];
      Requires = unit.requires or [ ];
    }
    + body.${type} unit;

  # A unit that a package has too becomes a drop-in for that one.
  place =
    type: name: unit:
    let
      file = "'${name}.${type}'";
      # The file has the unit's own name, or systemd would take the link for an alias.
      written = "${
        pkgs.runCommand "unit-${storeName name}.${type}" {
          text = text type unit;
        } ''mkdir $out && printf %s "$text" >$out/${file}''
      }/${file}";
    in
    (
      if unit.enable or true then
        ''
          if [ -e $out/${file} ] || [ ${unit.overrideStrategy or "asDropinIfExists"} = asDropin ]; then
            mkdir -p $out/${file}.d && ln -s ${written} $out/${file}.d/overrides.conf
          else
            ln -s ${written} $out/${file}
          fi
        ''
      else
        "ln -sfn /dev/null $out/${file}\n"
    )
    + each (target: "mkdir -p $out/${target}.wants && ln -s ../${file} $out/${target}.wants/\n") (unit.wantedBy or [ ]);

  # The scripts of a service, each with its setting and whether that is a list.
  scripts = {
    preStart = { key = "ExecStartPre"; suffix = "pre-start"; value = file: _: [ file ]; };
    script = { key = "ExecStart"; suffix = "start"; value = file: unit: "${file} ${unit.scriptArgs or ""}"; };
    postStart = { key = "ExecStartPost"; suffix = "post-start"; value = file: _: [ file ]; };
    reload = { key = "ExecReload"; suffix = "reload"; value = file: _: file; };
    preStop = { key = "ExecStop"; suffix = "pre-stop"; value = file: _: file; };
    postStop = { key = "ExecStopPost"; suffix = "post-stop"; value = file: _: file; };
  };
in
{
  scriptOptions = attrNames scripts;

  # The part of serviceConfig that a service's scripts come to.
  fromScripts =
    name: unit:
    listToAttrs (
      map (
        option:
        let
          inherit (scripts.${option}) key suffix value;
          program = "${storeName name}-${suffix}";
        in
        {
          name = key;
          value = value "${pkgs.writeShellScriptBin program "set -e\n${unit.${option}}"}/bin/${program}" unit;
        }
      ) (filter (option: unit.${option} or "" != "") (attrNames scripts))
    );

  # A service's PATH: each bin, then each sbin, with NixOS's own packages last.
  searchPath =
    path:
    concatStringsSep ":" (
      concatMap (folder: map (package: "${package.bin or package}/${folder}") (path ++ [ pkgs.coreutils pkgs.systemd ])) [
        "bin"
        "sbin"
      ]
    );

  # /etc/systemd/system or /etc/systemd/user.
  folder =
    manager: packages: units:
    pkgs.runCommand "${manager}-units" { } (
      "mkdir $out\n"
      + each (package: ''
        [ ! -d ${package}/lib/systemd/${manager} ] || cp -rs --no-preserve=mode ${package}/lib/systemd/${manager}/. $out
      '') packages
      + eachNamed (type: _: eachNamed (place type) (units."${type}s" or { })) body
    );
}
