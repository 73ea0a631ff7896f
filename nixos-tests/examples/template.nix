{
  services.hermex.enable = true;
  services.hermex.units."scrub@" = {
    command = [ "btrfs" "scrub" "start" "-B" { specifier = "%f"; } ];
    startAt = "monthly";
  };
  systemd.services."scrub@".serviceConfig.Type = "oneshot";

  # This scrubs /srv/pool.
  systemd.targets.timers.wants = [ "scrub@srv-pool.timer" ];
}
