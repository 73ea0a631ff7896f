{ pkgs, hermex }:
hermex.lib.wrap pkgs {
  package = pkgs.btrfs-progs;
  programs = [ "btrfs" ];
  profile = {
    packages = [ pkgs.util-linux ];
    require = [ "mount" ];
    set.TZ = "UTC";
  };
}
