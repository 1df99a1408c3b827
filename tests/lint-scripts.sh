#!/bin/sh
# Formats, lints and type-checks the JavaScript and TypeScript. Usage: lint-scripts.sh DENO SCRATCH
set -eu
deno=$1 scratch=$2
export DENO_NO_UPDATE_CHECK=1 DENO_DIR="$scratch/cache"
engine=plugins/code-mode/src/engine

"$deno" fmt --quiet --check --line-width 120 "$engine" examples/scripts plugins/*/src/bindings.js \
    plugins/*/src/scripting/*.js tests/bench/tokens tests/bench/*/*.cjs dist/launchers/*.js
"$deno" lint --quiet tests/bench/*/*.cjs dist/launchers/*.js
"$deno" check --quiet --check-js dist/launchers/*.js

# Deno takes each file for a module, so each is first put in the form in which it runs.
mkdir -p "$scratch"
rm -f "$scratch"/*.js "$scratch"/*.ts
cp "$engine"/*.js "$engine/types.d.ts" tests/bench/tokens/*.js "$scratch"
cp plugins/memory/src/bindings.js "$scratch/memory.js"
cat plugins/opengrok/src/scripting/*.js >"$scratch/opengrok.js"
for script in examples/scripts/*; do
    { echo 'export function script() {'; cat "$script"; echo '}'; } >"$scratch/${script##*/}"
done
cp plugins/opengrok/src/scripting/api.d.ts "$scratch"

# Functions that only the host calls are not unused, and a file may be one expression.
cat >"$scratch/deno.json" <<'END'
{
  "compilerOptions": {"checkJs": true, "noImplicitAny": false, "lib": ["esnext"], "types": ["./types.d.ts"]},
  "lint": {"rules": {"exclude": ["no-unused-vars"]}},
  "exclude": ["cache"]
}
END
cd "$scratch"
"$deno" lint --quiet
"$deno" check --quiet ./*.js ./*.ts
