# shellcheck shell=bash disable=SC2154
# NUT, smartctl and ethtool, on emulated devices.

step "NUT"
mkdir -m 700 nut
printf '%s\n' '[dummy]' 'driver = dummy-ups' 'port = ups.dev' >nut/ups.conf
printf '%s\n' 'ups.status: OB LB' 'input.voltage: 229.5' >nut/ups.dev
echo 'LISTEN 127.0.0.1 3493' >nut/upsd.conf
touch nut/upsd.users
chmod 600 nut/*
afterwards systemctl stop ups-server ups-driver
systemctl start ups-driver
eventually test -S nut/dummy-ups-dummy
systemctl start ups-server
on_battery() { [ "$(through ups upsc dummy@127.0.0.1 ups.status)" = "OB LB" ]; }
eventually on_battery
same "the voltage" "$(through ups upsc dummy@127.0.0.1 input.voltage)" 229.5

step "smartctl, through its wrapper on the system's PATH"
eventually test -e /dev/nvme0
exits 0 in_unit "$(command -v smartctl)" --info --health /dev/nvme0
has "smartctl" "$output" '^Serial Number: +hermex-smart$'
has "smartctl" "$output" 'self-assessment test result: PASSED$'
lacks "smartctl" "$output" canary-preload

step "ethtool"
address=$(grep -lx 52:54:00:00:13:90 /sys/class/net/*/address)
card=$(basename "$(dirname "$address")")
for mode in g d; do
  through hardware ethtool --change "$card" wol $mode
  has "ethtool" "$(through hardware ethtool "$card")" "^\sWake-on: $mode$"
done
