#!/bin/sh
# fuzz/run.sh SECONDS [TARGET…] fuzzes each target for that long, and fails if any finds something.
set -eu
cd "$(dirname "$0")/.."

seconds=${1:?usage: fuzz/run.sh SECONDS [TARGET…]}
shift
# shellcheck disable=SC2046 # The names hold no spaces.
[ $# -gt 0 ] || set -- $(cargo fuzz list)
work=${CARGO_TARGET_DIR:-$PWD/target}/fuzz

# Each of these prints one seed a line, in base64.
files() { for file in "$@"; do base64 <"$file" | tr -d '\n' && echo; done; }
lines() { jq -Rr '@base64'; }
# The strings in Rust source, of which the tests' inputs are most.
strings_in() { grep -hoE '"([^"\\]|\\.){4,}"' "$@" | jq -Rr 'fromjson? | @base64'; }

seeds() {
    case $1 in
    c | preprocessor)
        files examples/firmware/*.c examples/firmware/*/*.[ch] grammars/suite/samples/*.cpp grammars/suite/samples/*.cs
        grep -hoE '"[^"]*[;#][^"]*"' grammars/c/tests/outline.rs grammars/assembly/tests/outline.rs \
            plugins/crag-graph/frontend/tests/frontend/units.rs plugins/crag-graph/tests/graph/expansion.rs | jq -Rr 'fromjson? | gsub(" / "; "\n") | @base64'
        ;;
    cmake)
        grep -hE '\(.*\)' plugins/crag-graph/tests/graph/sdks.rs | jq -Rr 'gsub(" / "; "\n") | @base64'
        printf '\fdependencies: {a/b: ^1, c: {path: ., require: no, rules: [if: target != x]}}\n' | lines
        ;;
    conditions) strings_in plugins/crag-graph/conditions/tests/*.rs ;;
    configs)
        files examples/firmware/configs/* examples/firmware/Makefile examples/firmware/include/*.h
        strings_in plugins/config/*/tests/*.rs
        printf '%s\n' '[{"directory": "/b", "file": "a.c", "command": "cc -DA=1 -I../i -include c.h a.c"}]' | lines
        ;;
    cursors)
        printf '%s\n' 20@c0ffee '["file",[1,9]]' '["directory",20]' '["search",[2,{}]]' \
            '["search",[2,{"default":[0,25,1,false]}]]' | lines
        ;;
    kbuild)
        files examples/firmware/Makefile examples/firmware/*/Makefile
        strings_in plugins/crag-graph/kbuild/tests/kbuild/*.rs
        jq -nr --rawfile sub examples/firmware/radio/Makefile --rawfile options examples/firmware/Kconfig \
            '[$sub, "core-y += sub/ box/\ninclude rules.mk", $options, "core-y += arch/x86/", "obj-y += c.o",
              "KBUILD_CFLAGS += -DA", "INSERT", "//kbuild:lib-y += a.o"] | join("\f") | @base64'
        ;;
    kconfig)
        files examples/firmware/Kconfig
        grep -hoE '(config|choice|menu) .*' plugins/crag-graph/kconfig/tests/kconfig/language.rs | jq -Rr 'gsub(" / "; "\n") | @base64'
        ;;
    manifests)
        files examples/scripts/*
        strings_in host/gateway/src/scripts/header.rs
        # A whole manifest may be longer than an input.
        jq -r '(del(.tools), {contract, world, name, version, description} + (.tools[]? | {tools: [.]})) | @base64' \
            plugins/*/manifest.json plugins/config/*/manifest.json grammars/c/manifest.json
        ;;
    pages) jq -r '.body // empty | @base64' tests/e2e/opengrok/recorded/*.jsonl ;;
    queries) strings_in plugins/history/src/search/*.rs plugins/history/src/text/redact/*.rs plugins/opengrok/src/search/*.rs ;;
    sessions)
        find tests/data/agents/*/*/ -type f ! -name '*.sql' | while read -r file; do
            path=${file#tests/data/agents/*/*/}
            case $file in */gemini/*) path=.gemini/$path ;; esac
            # A whole transcript may be longer than an input.
            for skipped in 0 4 8 16; do
                { echo "$path" && tail -n "+$skipped" "$file" | head -c 8000; } | base64 | tr -d '\n' && echo
            done
        done
        ;;
    workspace)
        for file in grammars/suite/samples/*; do
            { echo "--- ${file##*/}" && cat "$file"; } | base64 | tr -d '\n' && echo
        done
        cat plugins/crag-graph/tests/graph/*.rs plugins/crag-graph/tests/graph/scoped/*.rs |
            jq -Rrs 'scan("r#\"([^\\x00]*?)\"#|\"(--- [^\"]*)\"") | add | gsub(" / "; "\n") | @base64'
        ;;
    *) echo "there is no target $1; choose from: $(cargo fuzz list | tr '\n' ' ')" >&2 && return 1 ;;
    esac
}

failed=
for target in "$@"; do
    encoded=$(seeds "$target")
    rm -rf "$work/seeds/$target"
    mkdir -p "$work/seeds/$target" "$work/corpus/$target" "$work/artifacts/$target"
    printf '%s\n' "$encoded" | sort -u | nl | while read -r number seed; do
        printf '%s' "$seed" | base64 -d >"$work/seeds/$target/$number"
    done
    # Sanitizers need nightly, and the parsers are safe Rust.
    cargo fuzz run --sanitizer none --target-dir "$work/build" "$target" \
        "$work/corpus/$target" "$work/seeds/$target" -- \
        -max_total_time="$seconds" -max_len=8192 -timeout=10 -dict="fuzz/dictionaries/$target.dict" \
        -artifact_prefix="$work/artifacts/$target/" || failed="$failed $target"
done

if [ -n "$failed" ]; then
    echo "these failed:$failed; any inputs are in $work/artifacts" >&2
    exit 1
fi
