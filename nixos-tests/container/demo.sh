# shellcheck shell=bash disable=SC2034
# A small service with a key, and a profile that denies it that key.

demo_profile=('[profiles.demo]' 'use = ["service"]' 'deny = ["API_KEY"]')
demo_settings=(Type=exec 'Environment=API_KEY=made-up MODE=fast')

# demo_unit NAME
demo_unit() { service "$1" "${demo_settings[@]}" "ExecStart=/tests/record $1 sleep infinity"; }

apply_demo() { apply '[services]' 'demo = "demo"' "${demo_profile[@]}"; }

# ran_wrapped STEP: leaves the step's environment in $seen.
ran_wrapped() {
  seen=$(recorded "$1")
  has "the environment of $1" "$seen" '^MODE=fast$'
  lacks "the environment of $1" "$seen" '^API_KEY='
}

ran_unwrapped() { has "the environment of $1" "$(recorded "$1")" '^API_KEY=made-up$'; }

# does_not_start UNIT: its command has not run.
does_not_start() {
  ! systemctl restart "$1" || fail "$1 started"
  same "the main process" "$(property "$1" MainPID)" 0
  [ ! -e "/dev/shm/record-$1" ] || fail "the command of $1 ran"
}
