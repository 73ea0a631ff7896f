# What the module can tell about a configuration before anything is built.
{
  lib,
  cfg,
  i18n,
  systemd,
  generated,
  enableIsSet,
}:
let
  inherit (import ./guard.nix) secretWarnings;
  inherit (import ./profiles.nix)
    builtIn
    hasKeys
    isWrapped
    lastOf
    layers
    named
    ofService
    passesDeclared
    reserved
    ;
  inherit (import ./render.nix) inForce;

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

  profileAssertion =
    option: name:
    assertion option (name == null || cfg.profiles ? ${name} || builtIn ? ${name})
      "\"${toString name}\" is neither in services.hermex.profiles nor built in. The profiles are: ${
        toString (lib.unique (lib.attrNames cfg.profiles ++ lib.attrNames builtIn))
      }.";
  checkProfile = option: profileAssertion "services.hermex.${option}";

  secretChecks =
    option: name: source:
    map
      (
        key:
        assertion "${option}.secrets.${name}.${key}" (!inStore source.${key})
          "lies in the Nix store, which every user can read. Keep the secret outside, as sops-nix and agenix do."
      )
      [
        "file"
        "env_file"
      ];

  # For the keys of a profile, wherever they are written.
  keyChecks =
    option: table:
    map (profileAssertion "${option}.use") table.use
    ++ checkEach (secretChecks option) table.secrets
    ++ [ (assertion "${option}.path" (lib.all (matches "/[^:]*") table.path) "each entry must be one absolute folder.") ];

  profileChecks =
    name: profile:
    keyChecks "services.hermex.profiles.${name}" profile
    ++ [
      (checkName "profiles" name)
      (check "profiles.${name}" (
        !lib.elem name reserved
      ) "this name is reserved for the built-in profile; choose another, and put this one in its `use`.")
      (check "profiles.${name}.use" (
        !lib.elem name profile.use || builtIn ? ${name}
      ) "a profile's own name means the built-in profile here, and there is none of that name.")
    ];

  wrapperChecks = name: wrapper: [
    (checkName "wrappers" name)
    (checkProfile "wrappers.${name}.profile" wrapper.profile)
    (checkProgram "wrappers.${name}.command" wrapper.command)
  ];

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

  serviceChecks =
    option: _:
    { hermex, ... }:
    [
      (assertion "${option}.hermex${lib.optionalString (named hermex != [ ]) ".profile"}" cfg.enable
        "needs services.hermex.enable = true."
      )
    ]
    ++ map (profileAssertion "${option}.hermex.profile") (named hermex)
    ++ keyChecks "${option}.hermex" hermex;

  # These take the profiles that apply, as `layers` gives them.
  listOf = key: lib.concatMap ({ table, ... }: table.${key} or [ ]);
  namesOf = key: lib.concatMap ({ table, ... }: lib.attrNames (table.${key} or { }));
  sourcesOf = lib.concatMap ({ table, ... }: lib.attrValues (table.secrets or { }));

  covers =
    rules: name:
    lib.any (
      rule: matches (lib.concatMapStringsSep ".*" lib.escapeRegex (lib.splitString "*" (lib.toUpper rule))) (lib.toUpper name)
    ) rules;

  # The names and patterns of variables that some profiles speak of, with those of their secrets' commands.
  mentioned =
    applied:
    let
      helpers = map (source: lib.defaultTo "keyring" source.profile) (
        lib.filter (source: source.command != null) (sourcesOf applied)
      );
      all = applied ++ lib.concatMap (layers cfg.profiles) helpers;
    in
    [ "PATH" ]
    ++ lib.optional (lib.any (layer: layer.name == "inherit") all) "*"
    ++ lib.concatMap (key: listOf key all) [ "allow" "need" "deny" ]
    ++ lib.concatMap (key: namesOf key all) [ "set" "secrets" ]
    ++ lib.remove null (map (source: source.env) (sourcesOf all));

  warningAt = option: holds: text: lib.optional holds "${option}: ${text}";
  warning = option: warningAt "services.hermex.${option}";

  # This finds the variables that no rule speaks of. The build's log also has those that a guard skips.
  dropped =
    option: applied: service:
    let
      isMentioned = covers (mentioned applied);
      names = lib.attrNames (lib.filterAttrs (name: value: value != null && !isMentioned name) service.environment);
    in
    warningAt "${option}.environment" (service.enable && !passesDeclared applied && names != [ ])
      "its hermex profile drops ${toString names}. Put each name in the profile's allow to pass it, or in its deny to end this warning.";

  lostLocale =
    option: applied:
    let
      own = lib.filter (layer: layer.isOwn) applied;
      isChosen = lastOf "locale" own != null || lib.elem "LC_ALL" (namesOf "set" own) || covers (listOf "deny" own) "LANG";
    in
    warningAt "${option}.hermex"
      (!lib.elem i18n.defaultLocale [ "C" "POSIX" ] && lib.elem (lastOf "locale" applied) [ null "C" ] && !isChosen)
      "the service gets LC_ALL=C and loses the system's locale, ${i18n.defaultLocale}. For example, initdb then makes an SQL_ASCII database. Add the built-in profile \"service\" to keep the locale, or choose one with the key locale; locale = \"C\" ends this warning.";

  literalInstance =
    option: name: applied:
    warningAt option (lib.hasInfix "@" name && lib.any (source: matches ".*%[iI].*" (toString source.file)) (sourcesOf applied))
      "a secret's file in its profile has %i, which systemd does not fill in there. For a secret per instance, use a credential, and load it with serviceConfig.LoadCredential.";

  serviceWarnings =
    option: name: service:
    let
      inherit (ofService cfg.profiles name service) profile profiles;
      applied = layers profiles profile;
    in
    secretWarnings "${option}.hermex.set" service.hermex.set
    ++ dropped option applied service
    ++ lib.optionals service.enable (lostLocale option applied ++ literalInstance "${option}.hermex" name applied);

  # The specifiers for a unit's name, and those for a folder where a slash follows. The others are more often a format.
  literalSpecifiers =
    option: words:
    let
      inWord = word: lib.filter lib.isList (builtins.split "%%|(%[fiIjJnNpP])|(%[CdEhLStTV])/" word);
      found = lib.remove null (lib.flatten (map inWord (lib.filter lib.isString words)));
      first = lib.head found;
    in
    warning option (found != [ ])
      "systemd does not fill in ${first} in a plain string. Write that word as { specifier = \"…${first}…\"; }, with %${first} if you mean the text itself.";

  unitWarnings =
    name: unit:
    let
      option = "services.hermex.units.${name}";
      applied = layers cfg.profiles unit.profile;
    in
    dropped option applied systemd.services.${name}
    ++ secretWarnings "${option}.environment" unit.environment
    ++ unusedNamesake "units" name unit
    ++ warning "units.${name}" (lib.hasSuffix ".service" name)
      "this becomes ${name}.service. Leave the suffix out of the name."
    ++ warningAt "systemd.services.${name}.hermex" (hasKeys systemd.services.${name}.hermex)
      "these keys do not apply to the commands of ${option}. Put them in a profile, and name that in ${option}.profile."
    ++ literalInstance option name applied
    ++ lib.optionals (lib.hasInfix "@" name) (
      literalSpecifiers "units.${name}.command" unit.command
      ++ literalSpecifiers "units.${name}.stopCommand" (lib.defaultTo [ ] unit.stopCommand)
      ++ checkEach (variable: value: literalSpecifiers "units.${name}.environment.${variable}" [ value ]) unit.environment
    );

  profileWarnings = name: profile: secretWarnings "services.hermex.profiles.${name}.set" profile.set;

  unusedNamesake =
    kind: name: command:
    warning "${kind}.${name}" (command.profile == null && name != "default" && cfg.profiles ? ${name})
      "it names no profile, so it does not run under profiles.${name}. Set its profile.";

  wrapped = lib.mapAttrs (_: lib.filterAttrs (_: isWrapped)) {
    "systemd.services" = systemd.services;
    "systemd.user.services" = systemd.user.services;
  };
  forWrapped = f: checkEach (option: checkEach (name: f "${option}.${name}" name)) wrapped;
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
      checkEach profileWarnings cfg.profiles
      ++ forWrapped serviceWarnings
      ++ checkEach unitWarnings cfg.units
      ++ checkEach (unusedNamesake "wrappers") cfg.wrappers
    else
      lib.concatMap (
        kind: warning kind (!enableIsSet && cfg.${kind} != { }) "this has no effect without services.hermex.enable = true."
      ) [ "profiles" "units" "wrappers" ];
}
