# shellcheck shell=bash disable=SC2154
# The imitation's installShellFiles, for the forms that package.nix uses.
installManPage() {
  local page
  for page; do
    install -Dm644 -t "$out/share/man/man${page##*.}" "$page"
  done
}

installShellCompletion() {
  local name file
  while [ $# -gt 0 ]; do
    case $1 in
      --cmd) name=$2 && shift 2 && continue ;;
      --bash) file=bash-completion/completions/$name.bash ;;
      --fish) file=fish/vendor_completions.d/$name.fish ;;
      --zsh) file=zsh/site-functions/_$name ;;
      *) return 1 ;;
    esac
    mkdir -p "$out/share/${file%/*}"
    cat "$2" >"$out/share/$file"
    test -s "$out/share/$file"
    shift 2
  done
}
