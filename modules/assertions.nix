# What the module can tell about a configuration before anything is built.
{
  lib,
  cfg,
  systemd,
  generated,
  enableIsSet,
}:
let
  inherit (import ./manifest.nix) needed reached;

  assertion = option: holds: problem: {
    assertion = holds;
    message = "${option}: ${problem}";
  };
  check = option: assertion "services.hermex.${option}";
  checkEach = checks: set: lib.concatLists (lib.mapAttrsToList checks set);

  matches = pattern: text: builtins.match pattern text != null;
  plainName = "[A-Za-z0-9_][A-Za-z0-9_.-]*";
  nameRule = "use only letters, digits, \"_\", \"-\" and \".\" in the name, and start with none of the last two.";
  checkName = kind: name: check "${kind}.${name}" (matches plainName name) nameRule;
  checkProgram =
    option: command:
    check option (
      command == null || !lib.isString (lib.head command) || matches "[^/]+|/.+" (lib.head command)
    ) "the program must be a bare name or an absolute path.";
  inStore = path: path != null && lib.hasPrefix "${builtins.storeDir}/" path;

  builtInFolder = ../wrapper/internal/profile/builtin;
  builtIn = map (lib.removeSuffix ".toml") (
    lib.filter (lib.hasSuffix ".toml") (lib.attrNames (builtins.readDir builtInFolder))
  );
  # A profile of the module wins over any other built-in one, so that a new one breaks nobody.
  reserved = lib.filter lib.isString (
    builtins.split "[[:space:]]+" (builtins.readFile (builtInFolder + "/reserved.txt"))
  );
  profileAssertion =
    option: name:
    assertion option (name == null || cfg.profiles ? ${name} || lib.elem name builtIn)
      "\"${toString name}\" is neither in services.hermex.profiles nor built in. The profiles are: ${
        toString (lib.unique (lib.attrNames cfg.profiles ++ builtIn))
      }.";
  checkProfile = option: profileAssertion "services.hermex.${option}";

  secretChecks =
    profile: name: source:
    map
      (
        key:
        check "profiles.${profile}.secrets.${name}.${key}" (!inStore source.${key})
          "lies in the Nix store, which every user can read. Keep the secret outside, as sops-nix and agenix do."
      )
      [
        "file"
        "env_file"
      ];

  profileChecks =
    name: profile:
    map (checkProfile "profiles.${name}.use") profile.use
    ++ checkEach (secretChecks name) profile.secrets
    ++ [
      (checkName "profiles" name)
      (check "profiles.${name}" (
        !lib.elem name reserved
      ) "this name is reserved for the built-in profile; choose another, and put this one in its `use`.")
      (check "profiles.${name}.use" (
        !lib.elem name profile.use || lib.elem name builtIn
      ) "a profile's own name means the built-in profile here, and there is none of that name.")
      (check "profiles.${name}.path" (lib.all (matches "/[^:]*") profile.path)
        "each entry must be one absolute folder."
      )
    ];

  wrapperChecks = name: wrapper: [
    (checkName "wrappers" name)
    (checkProfile "wrappers.${name}.profile" wrapper.profile)
    (checkProgram "wrappers.${name}.command" wrapper.command)
  ];

  # An empty line takes those before it away.
  inForce = lines: lib.foldl' (kept: line: if line == "" then [ ] else kept ++ [ line ]) [ ] (lib.toList lines);

  unitChecks =
    name: unit:
    let
      secret = unit.stdinCredential.path or null;
      start = services: inForce services.${name}.serviceConfig.ExecStart;
    in
    [
      (check "units.${name}" (matches "${plainName}(@[A-Za-z0-9_.:\\-]*)?" name)
        "${nameRule} A template's name ends in \"@\"."
      )
      (checkProfile "units.${name}.profile" unit.profile)
      (checkProgram "units.${name}.command" unit.command)
      (checkProgram "units.${name}.stopCommand" unit.stopCommand)
      (check "units.${name}.stdinCredential.path" (
        secret == null || (lib.hasPrefix "/" secret && !inStore secret)
      ) "must be an absolute path outside the Nix store, which every user can read.")
      (check "units.${name}" (start systemd.services == start generated.systemd.services)
        "another definition gives this service an ExecStart, which would run without hermex. To put an existing service behind hermex, remove this unit and set systemd.services.${name}.hermex.profile."
      )
    ];

  wrapped = lib.filterAttrs (_: service: service.hermex.profile != null);
  serviceChecks =
    option: name: service:
    [
      (assertion "${option}.${name}.hermex.profile" cfg.enable "needs services.hermex.enable = true.")
      (profileAssertion "${option}.${name}.hermex.profile" service.hermex.profile)
    ];

  # The names and patterns of variables that a profile speaks of, with the profiles that it needs.
  mentioned =
    profile:
    let
      own = lib.attrValues (needed cfg.profiles profile);
      sources = lib.concatMap (table: lib.attrValues table.secrets) own;
      fromBuiltIn =
        name:
        let
          table = lib.importTOML (builtInFolder + "/${name}.toml");
        in
        lib.optionals (lib.elem name builtIn) (
          lib.optional (name == "inherit") "*" ++ table.allow or [ ] ++ lib.concatMap fromBuiltIn (table.use or [ ])
        );
      helpers = map (source: lib.defaultTo "keyring" source.profile) (lib.filter (source: source.command != null) sources);
    in
    [ "PATH" ]
    ++ lib.concatMap (table: table.allow ++ table.need ++ table.deny ++ lib.attrNames (table.set // table.secrets)) own
    ++ lib.remove null (map (source: source.env) sources)
    ++ lib.concatMap fromBuiltIn ([ profile ] ++ helpers ++ lib.concatMap (table: table.use) own);

  # This finds the variables that no rule speaks of. The build's log also has those that a guard skips.
  dropped =
    option: profile: service:
    let
      patterns = map (
        rule: lib.concatMapStringsSep ".*" lib.escapeRegex (lib.splitString "*" (lib.toUpper rule))
      ) (mentioned (lib.defaultTo "default" profile));
      names = lib.filter (name: !lib.any (pattern: matches pattern (lib.toUpper name)) patterns) (
        lib.attrNames (lib.filterAttrs (_: value: value != null) service.environment)
      );
    in
    lib.optional (service.enable && names != [ ])
      "${option}.environment: its hermex profile drops ${toString names}. Put each name in the profile's allow to pass it, or in its deny to end this warning.";
  serviceWarnings = option: name: service: dropped "${option}.${name}" service.hermex.profile service;

  warning = option: holds: text: lib.optional holds "services.hermex.${option}: ${text}";

  unitWarnings =
    name: unit:
    let
      sources = lib.concatMap (table: lib.attrValues table.secrets) (
        lib.attrValues (reached cfg.profiles (lib.defaultTo "default" unit.profile))
      );
    in
    dropped "services.hermex.units.${name}" unit.profile systemd.services.${name}
    ++ unusedNamesake "units" name unit
    ++ warning "units.${name}" (lib.hasSuffix ".service" name)
      "this becomes ${name}.service. Leave the suffix out of the name."
    ++ warning "units.${name}" (lib.hasInfix "@" name && lib.any (source: matches ".*%[iI].*" (toString source.file)) sources)
      "a secret's file in its profile has %i, which systemd does not fill in there. For a secret per instance, use a credential, and load it with serviceConfig.LoadCredential.";

  unusedNamesake =
    kind: name: command:
    warning "${kind}.${name}" (command.profile == null && name != "default" && cfg.profiles ? ${name})
      "it names no profile, so it does not run under profiles.${name}. Set its profile.";

  forWrapped =
    f:
    checkEach (f "systemd.services") (wrapped systemd.services)
    ++ checkEach (f "systemd.user.services") (wrapped systemd.user.services);
in
{
  assertions =
    forWrapped serviceChecks
    ++ lib.optionals cfg.enable (
      checkEach profileChecks cfg.profiles
      ++ checkEach wrapperChecks cfg.wrappers
      ++ checkEach unitChecks cfg.units
    );

  warnings =
    if cfg.enable then
      forWrapped serviceWarnings ++ checkEach unitWarnings cfg.units ++ checkEach (unusedNamesake "wrappers") cfg.wrappers
    else
      lib.concatMap (
        kind: warning kind (!enableIsSet && cfg.${kind} != { }) "this has no effect without services.hermex.enable = true."
      ) [ "profiles" "units" "wrappers" ];
}
