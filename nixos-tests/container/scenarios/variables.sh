# shellcheck shell=bash disable=SC2154
# A variable that a service would miss gets a warning from `hermex unit` under strict, and is passed under service.

# warns UNIT PATTERN
warns() {
  wrap "$1" --profile strict
  has "the warnings" "$(grep '^hermex: warning: ' <<<"$output")" "$2"
}

# passes UNIT VARIABLE...: the unit records its environment. The name API_KEY is denied.
passes() {
  local variable
  systemctl start "$1"
  seen=$(recorded "$1")
  for variable in "${@:2}"; do
    has "the environment" "$seen" "^$variable\$"
  done
  lacks "the environment" "$seen" '^API_KEY='
}

# checks NAME SETUP WARNING TEST: SETUP sets $unit.
checks() {
  check "$1: a warning under strict" under_strict "$2" "$3"
  check "$1: passed under service" under_service "$2" "$4"
}
under_strict() { "$1"; warns "$unit" "$2"; }
under_service() { "$1"; wrap "$unit" --profile service --deny API_KEY; "$2"; }

initdb_unit() {
  unit=initdb
  service initdb Type=oneshot User=postgres RuntimeDirectory=initdb \
    'ExecStart=/usr/lib/postgresql/17/bin/initdb --no-sync /run/initdb/data'
}
makes_utf8() {
  systemctl start initdb
  eventually journal_has initdb '^Success'
  has "what initdb says" "$(journal --unit initdb)" 'database encoding .* "UTF8"'
}

manager_has_a_proxy() {
  unit=client
  afterwards systemctl daemon-reload
  write /etc/systemd/system.conf.d/test.conf '[Manager]' \
    'DefaultEnvironment=HTTPS_PROXY=http://127.0.0.1:3128 SITE=north API_KEY=made-up'
  service client Type=oneshot 'ExecStart=/tests/record client'
  systemctl daemon-reload
}
gets_the_proxy() { passes client HTTPS_PROXY=http://127.0.0.1:3128 SITE=north; }

# The variables that alice's manager gives her services.
users_variables() {
  systemctl start user@1000
  XDG_RUNTIME_DIR=/run/user/1000 setpriv --reuid=alice --regid=alice --clear-groups systemctl --user show-environment | sort
  systemctl stop user@1000
}
users_manager() {
  unit=user@
  afterwards halt user@1000
  systemctl daemon-reload
  unwrapped=$(users_variables)
}
user_has_the_same() { same "the variables of a user's services" "$(users_variables)" "$unwrapped"; }

late_file() {
  unit=late
  afterwards rm -f /run/late.env
  service late Type=oneshot "$@" EnvironmentFile=-/run/late.env 'ExecStart=/tests/record late'
}
late_file_of_a_user() { late_file User=alice; }
# MariaDB's unit does this.
late_file_from_a_step() { late_file User=alice "ExecStartPre=+/bin/sh -c 'umask 077; echo POSITION=7 >/run/late.env'"; }
appears() {
  printf '%s\n' POSITION=7 API_KEY=made-up >/run/late.env
  chmod "${1-644}" /run/late.env
  passes late POSITION=7
}
appears_for_root() { appears 600; }
is_written() { passes late POSITION=7; }

checks "the locale for initdb" initdb_unit 'LANG|locale' makes_utf8
checks "DefaultEnvironment=" manager_has_a_proxy HTTPS_PROXY gets_the_proxy
checks "user@.service" users_manager 'XDG_RUNTIME_DIR|PAMName=' user_has_the_same
checks "an env file that appears later" late_file EnvironmentFile= appears
checks "a later env file that only root can read" late_file_of_a_user EnvironmentFile= appears_for_root
checks "an env file that an earlier step writes" late_file_from_a_step EnvironmentFile= is_written
