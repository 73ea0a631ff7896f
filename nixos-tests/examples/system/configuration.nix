{
  imports = [
    ../existing.nix
    ../backup.nix
    ../template.nix
  ];
}
