{ pkgs, hermex }:
hermex.lib.wrap pkgs {
  package = pkgs.codex;
  profile = {
    use = [ "codex" ];
    inherit_path = true;
    read_only = [ "~/.codex/AGENTS.md" ];
  };
}
