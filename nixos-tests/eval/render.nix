# Tests of the rendering that need only Nix.
let
  inherit (builtins) fromTOML listToAttrs tryEval;
  inherit (import ../../modules/render.nix)
    escapeSpecifiers
    execLine
    shellWords
    toTOML
    ;
  inherit (import ../../modules/manifest.nix) needed reached toText;
  inherit (import ../../modules/profiles.nix) layers;

  awkward = import ./awkward.nix;
  case = got: want: { inherit got want; };
  roundTrip = table: case (fromTOML (toTOML table)) table;
  manifest = settings: removeAttrs (fromTOML (toText settings)) [ "version" ];

  single = {
    outPath = "/single";
  };
  split = {
    outPath = "/split-dev";
    bin.outPath = "/split-bin";
    out.outPath = "/split-out";
  };
  file = builtins.toFile "file" "";

  fetching = {
    named.secrets.A = {
      command = [ "vault" ];
      profile = "vault";
    };
    unnamed.secrets.A.command = [ "pass" ];
    user.use = [ "named" ];
    plain.secrets.A.file = "/key";
    vault.use = [ "mounting" ];
    mounting.setuidWrappers = true;
    keyring.use = [ "keyring" ];
  };
  renders = table: (tryEval (toText { profiles.a = table; })).success;
in
import ./expect.nix (import ./guard.nix // {
  "the manual shows the tested examples" =
    case
      (builtins.concatLists (
        builtins.filter builtins.isList (
          builtins.split "```nix\n([^`]*)```" (builtins.readFile ../../docs/guides/nix.md)
        )
      ))
      [
        (builtins.readFile ../examples/system/flake.nix)
        (builtins.readFile ../examples/existing.nix)
        (builtins.readFile ../examples/backup.nix)
        (builtins.readFile ../examples/agent.nix)
      ];

  "the guest runs the manual's recipe for a credential" =
    case
      (builtins.elemAt (builtins.split "```ini\n([^`]*)```" (builtins.readFile ../../docs/reference/systemd.md)) 3)
      [ (builtins.readFile ../scenarios/recipe.service) ];

  "TOML: awkward values" = roundTrip { values = awkward; };
  "TOML: awkward keys and table names" = roundTrip (
    listToAttrs (
      map (name: {
        inherit name;
        value.${name} = name;
      }) awkward
    )
  );
  "TOML: layout" =
    case
      (toTOML {
        z = -1;
        a.empty = { };
        a."b.c" = {
          on = true;
          list = [ 3 ];
        };
      })
      ''
        z = -1

        [a."b.c"]
        list = [3]
        on = true

        [a.empty]
      '';
  "TOML: DEL is escaped" = case (toTOML { a = builtins.fromJSON ''"\u007f"''; }) "a = \"\\u007f\"\n";
  "TOML: a float" = roundTrip { a = 0.5; };
  "TOML: null is refused" = case (tryEval (toTOML { a = null; })).success false;

  "store paths stay dependencies" = case (map builtins.getContext [
    (toTOML { a = [ file ]; })
    (execLine [ file ])
    (shellWords [ file ])
  ]) (builtins.genList (_: builtins.getContext file) 3);

  "ExecStart: specifiers and variables" = case (execLine [
    "/bin/x"
    "100% %n"
    "$A \${B}"
  ]) (''"/bin/x" "100%% %%n" "$$A $$'' + ''{B}"'');
  "ExecStart: quotes, separators and control characters" = case (execLine [
    "a \"b\" 'c'"
    ""
    ";"
    "end\\"
    "1\n2\t${builtins.fromJSON ''"\u001b"''}é"
  ]) ''"a \"b\" 'c'" "" ";" "end\\" "1\n2\t\u001bé"'';
  "Environment: only % is special" = case (escapeSpecifiers "%n $A") "%%n $A";
  "shell words" = case (shellWords [
    "it's"
    "$A"
  ]) "'it'\\''s' '$A'";

  "manifest: nothing declared" = case (toText { }) "version = 1\n";
  "manifest: path, then bin and sbin of the right outputs" =
    case
      (manifest {
        path = [ "/first" ];
        packages = [
          single
          split
          (removeAttrs split [ "bin" ])
          (split // { outputSpecified = true; })
        ];
      }).path
      (
        [ "/first" ]
        ++ builtins.concatMap (root: [ "${root}/bin" "${root}/sbin" ]) [
          "/single"
          "/split-bin"
          "/split-out"
          "/split-dev"
        ]
      );
  "manifest: a time zone gets its database" =
    case
      (manifest {
        zoneinfo = "/zones";
        profiles = {
          named.set.TZ = "Europe/Berlin";
          passed.allow = [ "TZ" ];
          utc.set.TZ = "UTC";
          own.set.TZDIR = "/own";
          using = {
            use = [ "own" ];
            set.TZ = "Europe/Berlin";
          };
        };
      }).profiles
      {
        named.set = {
          TZ = "Europe/Berlin";
          TZDIR = "/zones";
        };
        passed.allow = [
          "TZ"
          "TZDIR"
        ];
        utc.set.TZ = "UTC";
        own.set.TZDIR = "/own";
        using = {
          use = [ "own" ];
          set.TZ = "Europe/Berlin";
        };
      };
  "manifest: what is unset is left out" =
    case
      (manifest {
        profiles.a = {
          allow = [ ];
          packages = [ ];
          timeout = null;
          limit.memory = null;
          context.prefix = null;
          ignore_case = false;
          set.EMPTY = "";
        };
        profiles.b = { };
      })
      {
        profiles.a = {
          ignore_case = false;
          set.EMPTY = "";
        };
        profiles.b = { };
      };
  "manifest: an empty commands, context or network is not" =
    let
      settings.profiles.a = {
        commands = [ ];
        context = { };
        network = [ ];
      };
    in
    case (manifest settings) settings;
  "manifest: setuid wrappers come first, through use too" =
    case
      (builtins.mapAttrs (_: profile: builtins.head profile.path)
        (manifest {
          profiles = {
            asks.setuidWrappers = true;
            asks.packages = [ single ];
            uses.use = [ "asks" ];
            uses.path = [ "/own" ];
            other.packages = [ single ];
          };
        }).profiles
      )
      {
        asks = "/run/wrappers/bin";
        uses = "/run/wrappers/bin";
        other = "/single/bin";
      };
  "manifest: a secret with no source is left for hermex to refuse" =
    case (manifest { profiles.a.secrets.A.file = null; }).profiles.a { secrets.A = { }; };
  "manifest: a secret's file may be a string, and not a path literal" =
    case
      (map
        (table: [
          (renders (table "/key"))
          (renders (table ./expect.nix))
        ])
        [
          (key: { secrets.A = key; })
          (key: { secrets.A.file = key; })
          (key: { secrets.A.env_file = key; })
          (key: { env_file = [ key ]; })
        ]
      )
      (builtins.genList (_: [ true false ]) 4);
  "manifest: a command's setuid profile does not make its caller setuid" =
    case
      (builtins.filter (name: (manifest { profiles = fetching; }).profiles.${name} ? path) (
        builtins.attrNames fetching
      ))
      [
        "mounting"
        "vault"
      ];
  "needed: a command's profile, and what that uses" =
    case (map (name: toString (builtins.attrNames (needed fetching name))) [ "user" "unnamed" "plain" ])
      [
        "mounting named user vault"
        "keyring unnamed"
        "plain"
      ];
  "reached: skips built-in names and survives a cycle" = case (builtins.attrNames (
    reached {
      a.use = [ "b" ];
      b.use = [
        "a"
        "tls"
      ];
      c = { };
    } "a"
  )) [ "a" "b" ];
  "layers: hermex's order, with own and built-in namesakes and a cycle" =
    case
      (map (layer: (if layer.isOwn then "own " else "") + layer.name) (
        layers {
          a.use = [ "utf8" "tz" "service" "utf8" "b" ];
          b.use = [ "a" ];
          service.use = [ "service" ];
          tls = { };
        } "a"
      ))
      [ "systemd" "proxy" "tls" "tz" "service" "own service" "utf8" "own b" "own a" ];
})
