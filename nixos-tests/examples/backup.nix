{ config, pkgs, ... }:
{
  sops.secrets.aws-id = { };
  sops.secrets.aws = { };
  sops.secrets.restic = { };

  services.hermex = {
    enable = true;
    profiles.backup = {
      packages = [ pkgs.restic ];
      set.RESTIC_REPOSITORY = "s3:https://s3.example.org/backups";
      set.RESTIC_CACHE_DIR = "/var/cache/backup";
      secrets.AWS_ACCESS_KEY_ID.file = config.sops.secrets.aws-id.path;
      secrets.AWS_SECRET_ACCESS_KEY.file = config.sops.secrets.aws.path;
      secrets.RESTIC_PASSWORD_FILE = { file = config.sops.secrets.restic.path; as = "file"; };
      redact = true;
    };
    units.backup = {
      profile = "backup";
      command = [ "restic" "backup" "/srv" ];
      startAt = "03:00";
    };
  };

  systemd.services.backup.serviceConfig = {
    Type = "oneshot";
    DynamicUser = true;
    CacheDirectory = "backup";
  };
}
