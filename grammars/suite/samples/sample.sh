#!/bin/sh
. "$(dirname "$0")/lib.sh"

# Removes what is left.
clean_up() { rm -rf "$scratch"; }

function log::info {
    echo "$(stamp) $*"
}

trap clean_up EXIT
if is_ready; then retry 3 copy_files | log::info; fi
