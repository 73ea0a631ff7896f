# The options of services.hermex.units.<name> and services.hermex.wrappers.<name>.
{ lib }:
let
  inherit (lib) literalExpression mkOption types;
  inherit (import ./types.nix { inherit lib; }) secretFile secretSource;

  # Not types.package, which would also take a string and make a derivation of it.
  derivation = lib.mkOptionType {
    name = "derivation";
    check = lib.isDerivation;
    merge = lib.mergeEqualOption;
  };
  specifier = lib.mkOptionType {
    name = "specifier";
    description = ''{ specifier = "…"; }'';
    check = value: lib.isAttrs value && lib.attrNames value == [ "specifier" ] && lib.isString value.specifier;
    merge = lib.mergeEqualOption;
  };
  word = types.either types.str derivation;
  unitWord = types.either word specifier;

  profile = mkOption {
    type = types.nullOr types.str;
    default = null;
    example = "storage";
    description = ''
      A profile of {option}`services.hermex.profiles`, or a built-in one. With
      null, the profile called `default` if there is one, else `strict`.
    '';
  };

  credentialOptions.options = {
    name = mkOption {
      type = types.strMatching "[A-Za-z0-9_][A-Za-z0-9_.-]*";
      example = "pool-key";
      description = "The name of the systemd credential.";
    };
    path = mkOption {
      type = types.nullOr (secretFile types.singleLineStr);
      default = null;
      example = "/run/keys/pool";
      description = ''
        The file that systemd loads the credential from. With null, supply it
        yourself, for example through `serviceConfig.LoadCredentialEncrypted`.
      '';
    };
  };
in
{
  wrapper =
    { name, ... }:
    {
      options = {
        inherit profile;
        command = mkOption {
          type = types.nonEmptyListOf word;
          default = [ name ];
          defaultText = literalExpression "[ name ]";
          description = "What the wrapper starts. Its own arguments are appended.";
        };
      };
    };

  unit.options = {
    inherit profile;
    command = mkOption {
      type = types.nonEmptyListOf unitWord;
      example = [
        "btrfs"
        "scrub"
        "start"
        "-B"
        "/pool"
      ];
      description = ''
        The program and its arguments. A string is taken literally, a derivation
        means its path, and systemd fills in `{ specifier = "%i"; }`. A bare name
        must be on the profile's PATH when the system is built.
      '';
    };
    stopCommand = mkOption {
      type = types.nullOr (types.nonEmptyListOf unitWord);
      default = null;
      example = [
        "umount"
        "/pool"
      ];
      description = "The unit's `ExecStop`, started under the same profile.";
    };
    environment = mkOption {
      type = types.attrsOf unitWord;
      default = { };
      description = ''
        The unit's own variables, written like the words of `command`. hermex sees
        them; the program sees those that the profile allows. Every user can read
        them: no secrets.
      '';
    };
    stdinCredential = mkOption {
      type = types.nullOr (secretSource ''{ name = "key"; path = "/run/keys/pool"; }'' credentialOptions);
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
}
