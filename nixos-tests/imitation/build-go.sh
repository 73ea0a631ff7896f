# shellcheck shell=bash disable=SC2154
# The imitation's buildGoModule: the host's Go, offline, with the host's caches.
export PATH=$goRoot/bin:$PATH HOME=$TMPDIR GOPROXY=off GOTOOLCHAIN=local GOFLAGS=-buildvcs=false
runHook() { eval "${!1-}"; }
for hook in $nativeBuildInputs; do
  # shellcheck source=/dev/null
  source "$hook"
done

cd "$src" || exit
for package in $subPackages; do
  go build -trimpath -ldflags "$ldflags" -o "$out/bin/" "./$package"
done
runHook checkPhase
runHook postInstall
