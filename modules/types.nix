# Option types that answer a likely slip with its fix. Their errors leave the value out, since it may be a secret.
{ lib }:
let
  inherit (lib) types;

  refusing =
    isSlip: advice: type:
    lib.mkOptionType {
      inherit (type)
        description
        descriptionClass
        emptyValue
        getSubModules
        getSubOptions
        name
        nestedTypes
        ;
      check = value: isSlip value || type.check value;
      merge =
        loc: definitions:
        let
          slip = lib.findFirst (definition: isSlip definition.value) null definitions;
        in
        if slip == null then type.merge loc definitions else throw "${lib.showOption loc}, in ${slip.file}: ${advice}";
      substSubModules = modules: refusing isSlip advice (type.substSubModules modules);
    };
in
{
  # The options that say where a secret is. A plain submodule would take the secret's
  # path for a module, and Nix would quote the file in its complaint about the syntax.
  secretSource =
    example: module:
    refusing (value: lib.isStringLike value && !lib.hasSuffix ".nix" (toString value))
      "this takes the place where the secret is kept, as in ${example}."
      (types.submodule module);

  secretFile = refusing lib.isPath "a path literal would be copied into the Nix store, which every user can read. Write the file's absolute path in quotes.";

  folder = refusing lib.isDerivation "this takes folders. Put a package in the profile's packages." types.str;
}
