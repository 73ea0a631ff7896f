# shellcheck shell=bash disable=SC2154
# A credential reaches stdin byte for byte.

# More than a pipe holds, with the bytes that text handling would damage.
{ printf '\n\0 \r\n' && head -c 200000 /dev/urandom && printf '\0\n\n'; } >bytes
for unit in show-secret show-secret-supervised; do
  same "$unit" "$(run_unit $unit | sha256sum)" "$(sha256sum <bytes)"
done

step "a credential that the unit lacks"
exits 125 in_unit --property="LoadCredential=other:$state/bytes" "$hermex" run --stdin-credential pool-key cat
has "the refusal" "$output" '^hermex: .*pool-key'
