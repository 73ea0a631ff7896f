# shellcheck shell=bash disable=SC2154
# The environment scenario can fail: it does once the profile stops clearing.
# Time limit: 900 seconds.

switch_to control
exits 1 bash "$here/run" environment
has "the failure" "$output" "^FAILED: the child's environment"
has "the failure" "$output" '^CANARY_API_KEY=canary-api$'
