let
  unlock = name: {
    profile = "storage";
    command = [ "cryptsetup" "open" "--key-file=-" "/dev/disk/by-partlabel/${name}" name ];
    stopCommand = [ "cryptsetup" "close" name ];
    stdinCredential = { name = "pool-key"; path = "/var/lib/keys/pool"; };
  };

  # A step that stays done, and that a rebuild does not undo under its users.
  step = needs: {
    requires = needs;
    after = needs;
    restartIfChanged = false;
    serviceConfig = { Type = "oneshot"; RemainAfterExit = true; };
  };
in
{
  boot.supportedFilesystems = [ "btrfs" ];

  services.hermex = {
    enable = true;
    profiles.storage.require = [ "btrfs" "cryptsetup" "mount" "umount" ];
    wrappers.btrfs.profile = "storage";

    units.pool-unlock-a = unlock "pool-a";
    units.pool-unlock-b = unlock "pool-b";
    units.pool = {
      profile = "storage";
      command = [ "mount" "--mkdir" "-o" "device=/dev/mapper/pool-b" "/dev/mapper/pool-a" "/pool" ];
      stopCommand = [ "umount" "/pool" ];
    };
    units.pool-scrub = {
      profile = "storage";
      command = [ "btrfs" "scrub" "start" "-B" "/pool" ];
      inhibit = "sleep";
      startAt = "monthly";
    };
  };

  systemd.services = {
    pool-unlock-a = step [ "dev-disk-by\\x2dpartlabel-pool\\x2da.device" ];
    pool-unlock-b = step [ "dev-disk-by\\x2dpartlabel-pool\\x2db.device" ];
    pool = step [ "pool-unlock-a.service" "pool-unlock-b.service" ] // {
      wantedBy = [ "multi-user.target" ];
    };
    pool-scrub = {
      requires = [ "pool.service" ];
      after = [ "pool.service" ];
      serviceConfig.Type = "oneshot";
    };
  };
  systemd.timers.pool-scrub.timerConfig.Persistent = true;
}
