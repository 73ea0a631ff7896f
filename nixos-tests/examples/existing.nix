{
  services.nginx.enable = true;

  services.hermex.enable = true;
  services.hermex.profiles.web.use = [ "tz" "tls" ];
  systemd.services.nginx.hermex.profile = "web";
}
