#!/usr/bin/env bash
# Packs a built mortise with its docs, and with the licence notices of all that is inside it.
# usage: archive.sh PATH-TO-MORTISE DIRECTORY -p COMPONENT...
set -euo pipefail

mortise=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
shift 2
cd "$(dirname "$0")/.."

name="$("$mortise" --version | tr ' ' -)-$(rustc --print host-tuple)"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
top="$scratch/$name"
mkdir -p "$top/notices"
cp -R "$mortise" README.md CHANGELOG.md LICENSE-* docs wit examples "$top"

crates() { cargo tree --locked --edges normal,no-proc-macro --prefix none --no-dedupe --format '{p}|{l}|{r}' "$@"; }

# A crate of this workspace has its path in brackets.
{ crates -p mortise-mcp && crates --target wasm32-wasip2 "$@"; } | grep -v '^[^|]*(' | grep . | sort -u >"$scratch/crates"
echo 'mortise holds these crates. The folder of each has the notices that it comes with.' >"$top/notices/README"
while IFS='|' read -r crate licence repository; do
    folder=${crate/ v/-}
    echo "$folder: $licence $repository" >>"$top/notices/README"
    sources=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$folder")
    # A crate that bundles a C library has that library's notice further down.
    (cd "${sources[0]}" && find . -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'notice*' \) ! -name '*.rs') |
        while read -r notice; do
            mkdir -p "$top/notices/$folder/$(dirname "$notice")"
            cp "${sources[0]}/$notice" "$top/notices/$folder/$notice"
        done
done <"$scratch/crates"
cp "$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html" "$top/notices/rust-standard-library.html"

tar -C "$scratch" -czf "$output/$name.tar.gz" "$name"
echo "$output/$name.tar.gz"
