{
  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-26.05";
  inputs.hermex.url = "git+file:///path/to/hermex";
  inputs.hermex.inputs.nixpkgs.follows = "nixpkgs";

  outputs = { nixpkgs, hermex, ... }: {
    nixosConfigurations.server = nixpkgs.lib.nixosSystem {
      modules = [ hermex.nixosModules.default ./configuration.nix ];
    };
  };
}
