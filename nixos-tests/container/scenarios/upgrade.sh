# shellcheck shell=bash disable=SC2154
# A declared service follows its unit, through an upgrade of its package and through an edit.

# shellcheck source=nixos-tests/container/demo.sh
source "$here/demo.sh"

# install_version VERSION SETTING...: builds the package demo and installs it. Its scripts do what debhelper's do.
install_version() {
  local root=demo-$1
  mkdir -p "$root"/{DEBIAN,usr/lib/systemd/system}
  printf '%s\n' 'Package: demo' "Version: $1" 'Architecture: all' 'Maintainer: nobody <nobody@example.org>' \
    'Description: a service to upgrade' >"$root/DEBIAN/control"
  printf '%s\n' '[Service]' "${demo_settings[@]}" "${@:2}" >"$root/usr/lib/systemd/system/demo.service"
  cat >"$root/DEBIAN/postinst" <<'END'
#!/bin/sh -e
systemctl --system daemon-reload
if [ -n "$2" ]; then action=restart; else action=start; fi
deb-systemd-helper enable demo.service
deb-systemd-invoke $action demo.service
END
  cat >"$root/DEBIAN/prerm" <<'END'
#!/bin/sh -e
[ "$1" != remove ] || deb-systemd-invoke stop demo.service
END
  cat >"$root/DEBIAN/postrm" <<'END'
#!/bin/sh -e
[ "$1" != remove ] || systemctl --system daemon-reload
[ "$1" != purge ] || deb-systemd-helper purge demo.service
END
  printf '%s\n' '[Install]' WantedBy=multi-user.target >>"$root/usr/lib/systemd/system/demo.service"
  chmod 755 "$root"/DEBIAN/p*
  dpkg-deb --build "$root"
  dpkg --install "$root.deb"
}

install_first() {
  afterwards dpkg --purge demo
  install_version 1 'ExecStart=/tests/record old sleep infinity'
  ran_unwrapped old
}
install_second() { install_version 2 'ExecStartPre=/tests/record migration' 'ExecStart=/tests/record new sleep infinity'; }

follows_an_upgrade() {
  install_first
  apply_demo
  systemctl restart demo
  ran_wrapped old
  install_second
  ran_wrapped migration
  ran_wrapped new
  [ ! -e /dev/shm/record-old ] || fail "the old command ran too"
  status_is demo current
}

drop_in_goes_stale() {
  install_first
  write "$manifest" "${demo_profile[@]}"
  wrap demo --profile demo
  systemctl restart demo
  ran_wrapped old
  status_is demo current
  install_second
  status_is demo stale
  same "the source" "$(jq -r .source <<<"$entry")" unit
  has "the hint" "$(jq -r .hint <<<"$entry")" 'hermex (unit|services)'
  wrap demo --profile demo
  systemctl restart demo
  ran_wrapped new
  status_is demo current
}

follows_an_edit() {
  demo_unit demo
  apply_demo
  afterwards rm -rf /etc/systemd/system/demo.service.d
  printf '%s\n' '[Service]' Environment=ADDED=1 ExecStart= 'ExecStart=/tests/record edited sleep infinity' \
    'ExecStartPost=/tests/record added' | systemctl edit --stdin demo
  systemctl restart demo
  ran_wrapped added
  ran_wrapped edited
  has "the environment" "$seen" '^ADDED=1$'
  status_is demo current
}

check "after an upgrade the new commands run, wrapped" follows_an_upgrade
check "after an upgrade a drop-in of hermex unit is stale" drop_in_goes_stale
check "after systemctl edit the new commands run, wrapped" follows_an_edit
