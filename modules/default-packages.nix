# What services.hermex.packages starts with.
pkgs: {
  inherit (pkgs)
    btrfs-progs
    coreutils
    cryptsetup
    util-linux
    ;
}
