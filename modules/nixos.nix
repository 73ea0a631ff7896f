{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) literalExpression mkOption types;

  cfg = config.services.hermex;

  generated = import ./system.nix {
    inherit cfg pkgs;
    inherit (config.systemd) services;
  };

  argv = types.nonEmptyListOf types.str;

  profileOption = mkOption {
    type = types.nullOr types.str;
    default = null;
    example = "storage";
    description = ''
      A profile of {option}`services.hermex.profiles`, or a built-in one. With
      null, the profile called `default` if there is one, else `strict`.
    '';
  };

  wrapperOptions =
    { name, ... }:
    {
      options = {
        profile = profileOption;
        command = mkOption {
          type = argv;
          default = [ name ];
          defaultText = literalExpression "[ name ]";
          description = "What the wrapper starts. Its own arguments are appended.";
        };
      };
    };

  credentialOptions.options = {
    name = mkOption {
      type = types.strMatching "[A-Za-z0-9_][A-Za-z0-9_.-]*";
      example = "pool-key";
      description = "The name of the systemd credential.";
    };
    path = mkOption {
      # Not types.path: a path literal would be copied into the store.
      type = types.nullOr types.singleLineStr;
      default = null;
      example = "/run/keys/pool";
      description = ''
        The file that systemd loads the credential from. With null, supply it
        yourself, for example through `serviceConfig.LoadCredentialEncrypted`.
      '';
    };
  };

  unitOptions.options = {
    profile = profileOption;
    command = mkOption {
      type = argv;
      example = [
        "btrfs"
        "scrub"
        "start"
        "-B"
        "/pool"
      ];
      description = ''
        The program and its arguments, taken literally. A bare name must be on
        the profile's PATH when the system is built.
      '';
    };
    stopCommand = mkOption {
      type = types.nullOr argv;
      default = null;
      example = [
        "umount"
        "/pool"
      ];
      description = "The unit's `ExecStop`, started under the same profile.";
    };
    environment = mkOption {
      type = types.attrsOf types.str;
      default = { };
      description = ''
        The unit's own variables, taken literally. hermex sees them; the program
        sees those that the profile allows. Every user can read them: no secrets.
      '';
    };
    stdinCredential = mkOption {
      type = types.nullOr (types.submodule credentialOptions);
      default = null;
      description = "A secret that `command` reads from its standard input, byte for byte.";
    };
    inhibit = mkOption {
      type = types.nullOr types.str;
      default = null;
      example = "sleep";
      description = "What logind holds off while `command` runs.";
    };
    startAt = mkOption {
      type = types.coercedTo types.str lib.singleton (types.listOf types.str);
      default = [ ];
      example = "monthly";
      description = "When a timer of the same name starts the unit; see {manpage}`systemd.time(7)`.";
    };
  };

  check = option: assertion: problem: {
    inherit assertion;
    message = "services.hermex.${option}: ${problem}";
  };
  matches = pattern: text: builtins.match pattern text != null;
  checkName =
    kind: name:
    check "${kind}.${name}" (matches "[A-Za-z0-9_][A-Za-z0-9_.-]*" name)
      "use only letters, digits, \"_\", \"-\" and \".\" in the name, and start with none of the last two.";
  checkProgram =
    option: command:
    check option (
      command == null || matches "[^/]+|/.+" (lib.head command)
    ) "the program must be a bare name or an absolute path.";

  builtIn = map (lib.removeSuffix ".toml") (
    lib.filter (lib.hasSuffix ".toml") (lib.attrNames (builtins.readDir ../wrapper/manifest/builtin))
  );
  # A profile of the module wins over any other built-in one, so that a new one breaks nobody.
  reserved = lib.filter lib.isString (
    builtins.split "[[:space:]]+" (builtins.readFile ../wrapper/manifest/builtin/reserved.txt)
  );
  checkProfile =
    option: name:
    check option (name == null || cfg.profiles ? ${name} || lib.elem name builtIn)
      "\"${toString name}\" is neither in services.hermex.profiles nor built in.";

  profileChecks =
    name: profile:
    map (checkProfile "profiles.${name}.use") profile.use
    ++ [
      (checkName "profiles" name)
      (check "profiles.${name}" (
        !lib.elem name reserved
      ) "a built-in profile has this name; choose another, and put this one in its `use`.")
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

  unitChecks =
    name: unit:
    let
      secret = unit.stdinCredential.path or null;
    in
    [
      (checkName "units" name)
      (checkProfile "units.${name}.profile" unit.profile)
      (checkProgram "units.${name}.command" unit.command)
      (checkProgram "units.${name}.stopCommand" unit.stopCommand)
      (check "units.${name}.stdinCredential.path" (
        secret == null || (lib.hasPrefix "/" secret && !lib.hasPrefix "${builtins.storeDir}/" secret)
      ) "must be an absolute path outside the Nix store, which every user can read.")
    ];

  checkEach = checks: set: lib.concatLists (lib.mapAttrsToList checks set);

  prioritize = key: priority: lib.mapAttrs (name: if name == key then priority else lib.id);
  withPriorities = _: service: {
    # NixOS gives every service a PATH at normal priority.
    environment = prioritize "PATH" lib.mkForce service.environment;
    serviceConfig = prioritize "SyslogIdentifier" lib.mkDefault service.serviceConfig;
  };
in
{
  options.services.hermex = {
    enable = lib.mkEnableOption "hermex, which starts programs with exactly their declared environment";

    package = mkOption {
      type = types.package;
      default = pkgs.callPackage ./package.nix { };
      defaultText = lib.literalMD "hermex, built from this flake with the system's `pkgs`";
      description = "The hermex package.";
    };

    packages = mkOption {
      type = types.attrsOf (types.nullOr types.package);
      default = { };
      example = literalExpression "{ sed = pkgs.gnused; btrfs-progs = null; }";
      description = ''
        The packages on every profile's PATH, in the order of their names.
        `btrfs-progs`, `coreutils`, `cryptsetup` and `util-linux` are there from
        the start: set one to replace it, or to null to remove it.
      '';
    };

    profiles = mkOption {
      type = types.attrsOf (types.submodule ./profile-options.nix);
      default = { };
      description = "The profiles of {file}`/etc/hermex/manifest.toml`.";
    };

    wrappers = mkOption {
      type = types.attrsOf (types.submodule wrapperOptions);
      default = { };
      example.smartctl.profile = "storage";
      description = "Programs to put on the system's PATH, each started under a profile.";
    };

    units = mkOption {
      type = types.attrsOf (types.submodule unitOptions);
      default = { };
      description = ''
        Services started through hermex. Each becomes
        {option}`systemd.services.<name>`, where you set the rest of its options.
      '';
    };
  };

  config = lib.mkIf cfg.enable {
    services.hermex.packages = lib.mapAttrs (_: lib.mkDefault) (import ./default-packages.nix pkgs);

    assertions =
      checkEach profileChecks cfg.profiles
      ++ checkEach wrapperChecks cfg.wrappers
      ++ checkEach unitChecks cfg.units;

    environment.etc = generated.environment.etc;
    environment.systemPackages = generated.environment.systemPackages;
    systemd.services = lib.mapAttrs withPriorities generated.systemd.services;
    systemd.timers = generated.systemd.timers;
  };
}
