#!/bin/sh
# Formats, lints and type-checks what `plugin new` writes. Usage: lint-templates.sh TOOLS SCRATCH
set -eu
tools=$1 scratch=$2
export DENO_NO_UPDATE_CHECK=1 DENO_DIR="$scratch/deno"

rustfmt --check --edition 2024 host/install/templates/rust/*/src/lib.rs host/install/templates/rust/common/build.rs
"$tools/deno" fmt --quiet --check --line-width 120 host/install/templates/js/*/*.js
"$tools/deno" lint --quiet host/install/templates/js
"$tools/deno" check --quiet --check-js host/install/templates/js/*/plugin.js
"$tools/ruff" format --no-cache --check host/install/templates/python
"$tools/ruff" check --no-cache host/install/templates/python

for pair in tool:tool-plugin config-parser:config-parser grammar:grammar; do
    bindings="$scratch/${pair%:*}"
    rm -rf "$bindings"
    "$tools/componentize-py" --quiet --wit-path wit --world "${pair#*:}" bindings "$bindings"
    MYPYPATH=$bindings "$tools/mypy" --strict --follow-imports=silent --cache-dir "$bindings/.mypy" \
        "host/install/templates/python/${pair%:*}/plugin.py"
done
