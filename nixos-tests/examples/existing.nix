{
  services.grafana.enable = true;
  services.nginx.enable = true;
  services.hermex.enable = true;

  # A built-in profile, and a key for this service alone.
  systemd.services.grafana.hermex = {
    profile = "service";
    secrets.GF_SECURITY_ADMIN_PASSWORD.file = "/run/secrets/grafana";
  };

  # A profile of your own, which several services can share.
  services.hermex.profiles.web = { use = [ "service" ]; set.TZ = "Europe/Berlin"; };
  systemd.services.nginx.hermex.profile = "web";
}
