# What services.hermex adds to a system, worked out without the module system so
# that Nix alone can test it. nixos.nix adds types, merging and assertions.
{
  pkgs,
  cfg,
  # The system's final systemd.services.
  services,
}:
let
  inherit (builtins)
    any
    attrNames
    attrValues
    elem
    filter
    head
    mapAttrs
    match
    ;
  inherit (import ./manifest.nix) needed reached;
  inherit (import ./render.nix) escapeSpecifiers execLine;

  builders = import ./builders.nix {
    inherit pkgs;
    hermex = cfg.package;
  };

  packages = filter (package: package != null) (attrValues cfg.packages);
  orElse = fallback: value: if value == null then fallback else value;
  without = unwanted: set: removeAttrs set (filter (name: unwanted set.${name}) (attrNames set));
  flag =
    name: value:
    if value == null then
      [ ]
    else
      [
        name
        value
      ];
  isBare = program: match "[^/]+" program != null;

  # Each unit and wrapper gets only the profiles that it needs, so that a
  # change to another profile does not restart it.
  ownManifest =
    kind: name: profile: commands:
    let
      selected = orElse "default" profile;
      profiles = needed cfg.profiles selected;
      programs = filter isBare (map head commands);
      requiring = table: table // { require = table.require or [ ] ++ programs; };
    in
    builders.manifest {
      name = "hermex-${name}";
      origin = "services.hermex.${kind}.${name}, its profile, or services.hermex.packages";
      settings =
        if profiles ? ${selected} then
          {
            inherit packages;
            profiles = profiles // {
              ${selected} = requiring profiles.${selected};
            };
          }
        else
          requiring { inherit packages; };
    };

  wrapper =
    name:
    {
      profile ? null,
      command ? [ name ],
    }:
    let
      used = attrValues (reached cfg.profiles (orElse "default" profile));
      leavesStore = any (table: table.setuidWrappers or false || table.path or [ ] != [ ]) used;
    in
    builders.wrapCommand {
      inherit name command profile;
      manifest = ownManifest "wrappers" name profile [ command ];
      # A build cannot see folders outside the store, so it must not settle the lookup.
      allowStatic = !(leavesStore && isBare (head command));
    };

  # systemd ignores SIGPIPE unless told not to, and Go's runtime loses that.
  ignoresSigpipe =
    name:
    !elem (services.${name}.serviceConfig.IgnoreSIGPIPE or true) [
      false
      0
      "0"
      "false"
      "no"
      "off"
    ];

  service =
    name:
    {
      command,
      stopCommand ? null,
      profile ? null,
      environment ? { },
      stdinCredential ? null,
      inhibit ? null,
      ...
    }:
    let
      commands = filter (argv: argv != null) [
        command
        stopCommand
      ];
      # In a list, the line is not forced while serviceConfig is being merged,
      # so it may depend on IgnoreSIGPIPE.
      line = flags: argv: [
        (execLine (
          [
            "${cfg.package}/bin/hermex"
            "run"
          ]
          ++ flag "--manifest" (ownManifest "units" name profile commands)
          ++ flag "--profile" profile
          ++ flag "--ignore-signal" (if ignoresSigpipe name then "PIPE" else null)
          ++ flags
          ++ [ "--" ]
          ++ argv
        ))
      ];
    in
    {
      environment = mapAttrs (_: escapeSpecifiers) environment;
      serviceConfig = without isNull {
        ExecStart = line (
          flag "--stdin-credential" (stdinCredential.name or null) ++ flag "--inhibit" inhibit
        ) command;
        ExecStop = if stopCommand == null then null else line [ ] stopCommand;
        # Otherwise the journal would credit every program's output to hermex.
        SyslogIdentifier = escapeSpecifiers (baseNameOf (head command));
        LoadCredential =
          if stdinCredential.path or null == null then
            null
          else
            [ (escapeSpecifiers "${stdinCredential.name}:${stdinCredential.path}") ];
      };
    };

  timer = _: unit: {
    wantedBy = [ "timers.target" ];
    timerConfig.OnCalendar = unit.startAt;
  };
in
{
  environment = {
    etc."hermex/manifest.toml".source = builders.manifest {
      name = "hermex-manifest";
      origin = "services.hermex.profiles or services.hermex.packages";
      settings = {
        inherit packages;
        inherit (cfg) profiles;
      };
    };
    systemPackages = [ cfg.package ] ++ attrValues (mapAttrs wrapper cfg.wrappers);
  };
  systemd = {
    services = mapAttrs service cfg.units;
    timers = mapAttrs timer (without (unit: unit.startAt or [ ] == [ ]) cfg.units);
  };
}
