# shellcheck shell=bash disable=SC2154
# Declared services are wrapped from the start of a boot.

# shellcheck source=nixos-tests/container/demo.sh
source "$here/demo.sh"

declares() {
  demo_unit demo
  settings nginx key "${demo_settings[1]}" 'ExecStartPost=/tests/record nginx'
  systemctl add-wants multi-user.target demo nginx
  apply '[services]' 'demo = "demo"' 'nginx = "demo"' "${demo_profile[@]}"
  keep
}

are_wrapped() {
  ran_wrapped demo
  ran_wrapped nginx
  has "nginx's answer" "$(curl --silent --max-time 60 http://127.0.0.1/)" nginx
  status_is demo current
}

have_not_started() {
  [ ! -e /dev/shm/record-demo ] || fail "demo ran"
  ! systemctl is-active demo nginx || fail "a service runs"
  has "the journal" "$(journalctl --boot --unit demo --output cat)" hermex
}

case $boot in
1)
  check "two services are declared" declares
  boot_again
  ;;
2)
  check "they are wrapped after a boot" are_wrapped
  rm /usr/bin/hermex
  boot_again
  ;;
3) check "they do not start in a boot without the hermex program" have_not_started ;;
esac
