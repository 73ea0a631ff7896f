# What services.hermex adds to a system, worked out without the module system so
# that Nix alone can test it. nixos.nix adds types, merging and assertions.
{
  pkgs,
  cfg,
  # The system's final options of that name.
  systemd,
}:
let
  inherit (builtins)
    any
    attrNames
    attrValues
    concatMap
    filter
    foldl'
    hasContext
    head
    isString
    mapAttrs
    match
    split
    substring
    tail
    ;
  inherit (import ./manifest.nix) binOutput needed reached;
  inherit (import ./profiles.nix)
    isShielded
    isWrapped
    layers
    ofService
    passesDeclared
    ;
  inherit (import ./render.nix)
    escapeSpecifiers
    execLine
    inForce
    withSpecifiers
    ;

  builders = import ./builders.nix {
    inherit pkgs;
    hermex = cfg.package;
    native = cfg.validationPackage or cfg.package;
  };

  packages = filter (package: package != null) (attrValues cfg.packages);
  orElse = fallback: value: if value == null then fallback else value;
  without = unwanted: set: removeAttrs set (filter (name: unwanted set.${name}) (attrNames set));
  optional = condition: list: if condition then list else [ ];
  flag =
    name: value:
    optional (value != null) [
      name
      value
    ];
  isBare = program: isString program && match "[^/]+" program != null;
  withoutHash = name: builtins.elemAt (match "([0-9a-z]{32}-)?(.*)" name) 1;

  # A package in the program's place means its main program.
  withProgram =
    argv:
    let
      first = head argv;
      program =
        if first ? meta.mainProgram then
          "${binOutput first}/bin/${first.meta.mainProgram}"
        else if first ? outPath then
          "${first}"
        else
          first;
    in
    [ program ] ++ tail argv;

  # The build can look for a bare name, and for a path in a package that it depends on.
  isBuilt = program: isString program && hasContext program && match "${builtins.storeDir}/.*" program != null;
  secretPrograms =
    table:
    map (source: head source.command) (
      filter (source: source.command or null != null) (attrValues (table.secrets or { }))
    );

  # Each unit and wrapper gets only the profiles that it needs, so that a
  # change to another profile does not restart it.
  ownManifest =
    {
      option,
      name,
      profile,
      among ? cfg.profiles,
      commands ? [ ],
      path ? [ ],
    }:
    let
      selected = orElse "default" profile;
      profiles = needed among selected;
      programs =
        filter (program: isBare program || isBuilt program) (map head commands)
        ++ filter isBuilt (concatMap secretPrograms (attrValues profiles));
      requiring = table: table // { require = table.require or [ ] ++ programs; };
    in
    builders.manifest {
      name = "hermex-${builtins.replaceStrings [ "@" "\\" ":" ] [ "_" "_" "_" ] name}";
      origin = "${option}.${name}, its profile, or services.hermex.packages";
      settings =
        if profiles ? ${selected} then
          {
            inherit packages path;
            profiles = profiles // {
              ${selected} = requiring profiles.${selected};
            };
          }
        else
          requiring { inherit packages path; };
    };

  tablesOf = profile: attrValues (reached cfg.profiles (orElse "default" profile));

  wrapper =
    name:
    {
      profile ? null,
      command ? [ name ],
    }:
    let
      argv = withProgram command;
      leavesStore = any (table: table.setuidWrappers or false || table.path or [ ] != [ ]) (tablesOf profile);
    in
    builders.wrapCommand {
      inherit name profile;
      command = argv;
      manifest = ownManifest {
        option = "services.hermex.wrappers";
        inherit name profile;
        commands = [ argv ];
      };
      # A build cannot see folders outside the store, so it must not settle the lookup.
      allowStatic = !(leavesStore && isBare (head argv));
    };

  # systemd ignores SIGPIPE unless told not to, and Go's runtime loses that.
  ignoresSigpipe =
    name:
    let
      value = systemd.services.${name}.serviceConfig.IgnoreSIGPIPE or true;
    in
    value != false && builtins.match "0|[nN][oO]?|[fF]([aA][lL][sS][eE])?|[oO][fF][fF]" (toString value) == null;

  # The flags that pass the variables which a finished service declares. Its PATH stays the profile's.
  allowDeclared =
    service:
    concatMap (flag "--allow") (
      filter (name: name != "PATH" && match "[A-Za-z_][A-Za-z0-9_]*" name != null) (
        attrNames (without isNull service.environment)
      )
    )
    ++ concatMap (file: flag "--allow-from" { specifier = if substring 0 1 file == "-" then substring 1 (-1) file else file; }) (
      inForce (service.serviceConfig.EnvironmentFile or [ ])
    );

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
      start = withProgram command;
      stop = withProgram stopCommand;
      manifest = ownManifest {
        option = "services.hermex.units";
        inherit name profile;
        commands = [ start ] ++ optional (stopCommand != null) [ stop ];
      };
      hasSecret = key: table: any (source: source.${key} or null != null) (attrValues (table.secrets or { }));
      readsFiles = any (table: hasSecret "file" table || table.env_file or [ ] != [ ]) (tablesOf profile);
      readsCredentials = readsFiles || any (hasSecret "credential") (tablesOf profile);
      applied = layers cfg.profiles profile;

      # Otherwise the shield would keep that step from signalling the service.
      control = optional (isShielded applied) [ "--may-signal" ];

      # In a list, the line is not forced while serviceConfig is being merged,
      # so it may depend on the finished service.
      line = flags: argv: [
        (execLine (
          [
            "${cfg.package}/bin/hermex"
            "run"
          ]
          ++ flag "--manifest" manifest
          ++ flag "--profile" profile
          ++ flag "--ignore-signal" (if ignoresSigpipe name then "PIPE" else null)
          ++ optional readsFiles [ "--via-credentials" ]
          ++ optional (passesDeclared applied) (allowDeclared systemd.services.${name})
          ++ flags
          ++ [ "--" ]
          ++ argv
        ))
      ];
    in
    {
      environment = mapAttrs (_: withSpecifiers) environment;
      serviceConfig = without isNull {
        ExecStart = line (
          flag "--stdin-credential" (stdinCredential.name or null) ++ flag "--inhibit" inhibit
        ) start;
        ExecStop =
          if stopCommand == null then null else line (control ++ optional readsCredentials [ "--optional-credentials" ]) stop;
        # Otherwise the journal would credit every program's output to hermex.
        SyslogIdentifier = withoutHash (baseNameOf (withSpecifiers (head start)));
        LoadCredential =
          if stdinCredential.path or null == null then
            null
          else
            [ (escapeSpecifiers "${stdinCredential.name}:${stdinCredential.path}") ];
      };
    };

  timer = name: unit: {
    # Only an instance of a template can be started.
    wantedBy = optional (match ".*@" name == null) [ "timers.target" ];
    timerConfig.OnCalendar = unit.startAt;
  };

  # The folders of a service's own PATH, which still depend on its packages.
  ownPath =
    service:
    let
      text = "${orElse "" (service.environment.PATH or null)}";
    in
    map (folder: substring 0 0 text + folder) (
      filter (folder: isString folder && match "/[^%]*" folder != null) (split ":" text)
    );

  # The arguments of `hermex unit` for each service that it has to wrap or to check.
  dropIns =
    option: services: units: flags:
    let
      dropIn =
        name:
        let
          inherit (ofService cfg.profiles name services.${name}) profile profiles;
          manifest = ownManifest {
            inherit name option profile;
            among = profiles;
            path = ownPath services.${name};
          };
        in
        if !services.${name}.enable or true then
          [ ]
        else if isWrapped (services.${name} or { }) then
          [
            {
              inherit name;
              origin = "${option}.${name}, or its profile";
              flags = flags ++ flag "--manifest" manifest ++ flag "--profile" profile;
            }
          ]
        else
          optional (units ? ${name}) [
            {
              inherit name;
              origin = "services.hermex.units.${name}, its profile, or ${option}.${name}";
              flags = [ "--wrapped-only" ];
            }
          ];
    in
    # In reverse, so that an instance is wrapped before its template.
    foldl' (later: name: dropIn name ++ later) [ ] (attrNames (services // units));

  withDropIns =
    services: units:
    if services == [ ] then
      units
    else
      builders.withDropIns {
        inherit services units;
        searchPath = "${systemd.package}/bin";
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

  # By their name in /etc, the functions that add hermex's drop-ins to the finished folders of units.
  finish = {
    "systemd/system" = withDropIns (dropIns "systemd.services" systemd.services cfg.units [ ]);
    "systemd/user" = withDropIns (dropIns "systemd.user.services" systemd.user.services { } [ "--user" ]);
  };
}
