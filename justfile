# `./dev RECIPE` installs what a recipe needs, and then runs it.

set positional-arguments

target := env("CARGO_TARGET_DIR", justfile_directory() / "target")

# The crates that become components, as arguments for cargo.
bundled := `for manifest in plugins/*/manifest.json plugins/config/*/manifest.json grammars/*/manifest.json; do sed -n 's/^name = "\(.*\)"/-p \1/p' "$(dirname "$manifest")/Cargo.toml" | head -n 1; done | tr '\n' ' '`

# The host's crates, which are not built for wasm.
host := `sed -n 's/^name = "\(mortise-.*\)"/--exclude \1/p' host/Cargo.toml host/*/Cargo.toml | tr '\n' ' '`

# Makes a cargo command compile C for wasm as the host's build script does.
with_wasm_cc := "env 'CC_wasm32-wasip2=" + absolute_path(target) + "/components/debug/wasm-cc'"

python := "dist tests/bench/python tests/platforms"

# List the recipes
default:
    @just --list --unsorted

# Build target/release/mortise, with the plugins inside
build:
    cargo build --locked --release -p mortise-mcp

# Build the components alone, into target/components/wasm32-wasip2/plugin
build-plugins: wasm-cc
    {{ with_wasm_cc }} cargo build --locked --lib --profile plugin --target wasm32-wasip2 --target-dir "{{ target }}/components" {{ bundled }}

[private]
wasm-cc:
    cargo build --locked --quiet --target-dir "{{ target }}/components" -p mortise-wasm-cc

# Build the packages of a release into target/dist, for all systems or the named ones
dist *systems:
    python3 dist/main.py "$@"

# Try the Windows build under Wine, and the arm64 one under qemu
platforms: (dist "win32-x64" "linux-arm64")
    python3 tests/platforms/check.py wine "{{ target }}/x86_64-pc-windows-gnu/release/mortise.exe"
    python3 tests/platforms/check.py qemu-aarch64 -L /usr/aarch64-linux-gnu "{{ target }}/aarch64-unknown-linux-gnu/release/mortise"

# Answer one question under two configs, on a small sample tree
demo:
    cargo build --locked -p mortise-mcp
    examples/demo.sh "{{ target }}/debug/mortise"

# Run the tests, or those whose names contain a word. `--include-ignored` adds the slow ones
test *words:
    cargo test --locked --workspace --no-fail-fast -- "$@"

# Connect Claude Code, Codex, Gemini CLI and OpenCode with `mortise setup`, and have each call a tool
clients:
    cargo test --locked --workspace -- --ignored setup::real

# Check formatting, and lint the code for this system, wasm, Windows and macOS, and the scripts
lint: wasm-cc
    cargo fmt --all --check
    cargo fmt --manifest-path fuzz/Cargo.toml --check
    cargo clippy --locked --workspace --all-targets -- -D warnings
    {{ with_wasm_cc }} cargo clippy --locked --workspace {{ host }} --exclude 'grammar-*' --exclude mortise-grammar --lib --target wasm32-wasip2 -- -D warnings
    cargo-zigbuild clippy --locked -p mortise-mcp --target x86_64-pc-windows-gnu --target aarch64-apple-darwin -- -D warnings
    actionlint
    shellcheck dev .ci/run examples/*.sh fuzz/*.sh tests/*.sh tests/tools/debian-source
    tests/lint-scripts.sh "$PWD/.tools/python/bin/deno" "{{ target }}/scripts"
    tests/lint-templates.sh "$PWD/.tools/python/bin" "{{ target }}/templates-lint"
    test -z "$(gofmt -l tests/bench)"
    for program in tests/bench/*/*.go; do go vet "$program" || exit; done
    .tools/python/bin/ruff format --no-cache --check {{ python }}
    .tools/python/bin/ruff check --no-cache {{ python }}
    .tools/python/bin/mypy --strict --cache-dir "{{ target }}/mypy" {{ python }}

# Fuzz all parsers, or the named ones, for some seconds each
fuzz seconds="60" *targets:
    fuzz/run.sh "$@"

# Measure mortise beside its peers, on all topics or the named ones
bench *topics:
    cargo bench --locked -p mortise-mcp --bench bench -- "$@"

# Compile the fixture of a contract that is about to be released. A released one is never rebuilt
freeze version:
    RUSTFLAGS="--remap-path-prefix=$(echo "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*)=crates --remap-path-prefix=$PWD=." CARGO_PROFILE_PLUGIN_OPT_LEVEL=z CARGO_PROFILE_PLUGIN_STRIP=true cargo build --locked --lib --profile plugin --target wasm32-wasip2 --target-dir "{{ target }}/frozen" -p fixture-probe
    cargo run --locked -p mortise-mcp -- plugin pack "{{ target }}/frozen/wasm32-wasip2/plugin/fixture_probe.wasm" --manifest "tests/fixtures/released/$1/manifest.json" --output "tests/fixtures/released/$1/probe.wasm"
