# shellcheck shell=bash disable=SC2154
# A unit's child sees exactly PATH and LC_ALL=C; the unit's variables reach hermex.

# shellcheck disable=SC2016
awkward='100% %n $HOME ${HOME} "double" '\''single'\'' back\slash'$'\ttab\nnewline é ;'
entries() { sort --zero-terminated | tr '\0' '|'; }
allowed="LC_ALL=C|PATH=$clean_path|UNIT_ONLY=$awkward|"

step "the child's whole environment"
same "the child's environment" "$(run_unit show-env | sort)" "$clean_env"
lacks "the journal" "$(journal --since "@$started" --identifier env)" canary-preload

step "the unit has its own variables, and hermex can pass one on"
unit_environment=$(property show-env Environment)
for entry in "${hostile[@]}"; do
  has "the unit's environment" "$unit_environment" "$entry"
done
same "with one name allowed" "$(run_unit show-allowed | entries)" "$allowed"

step "a profile with the name of a built-in one wins, and can use it"
same "the child's environment" "$(run_unit show-own-git | sort)" \
  "CANARY_API_KEY=canary-api"$'\nGIT_DIR=/srv/repository\n'"$clean_env"

step "arguments arrive as written"
same "the arguments" "$(run_unit show-args)" "[$awkward][][;]"

step "wrappers clear too"
constant=$(command -v constant-env)
allowing=$(command -v allowing-env)
same "a constant profile's wrapper" "$(head -c4 "$constant")" $'\x7fELF'
same "another profile's wrapper" "$(head -c2 "$allowing")" '#!'
same "the static wrapper" "$(in_unit "$constant" | sort)" "$clean_env"
same "the script wrapper" "$(env -i "${hostile[@]}" "UNIT_ONLY=$awkward" "$allowing" | entries)" "$allowed"
