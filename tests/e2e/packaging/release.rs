//! The packages of `./dev dist`, made from this build and installed with no network.

use std::path::Path;

use crate::support::fixtures::bundled_directory;
use crate::support::{Run, Sandbox};

const SCRIPT: &str = r#"
python3 "$ROOT/dist/main.py" "$SYSTEM" --binary "$(command -v mortise)" --plugins "$PLUGINS" --output . >&2
sha256sum --check --quiet SHA256SUMS
export HOME=$PWD/user npm_config_offline=true
tar -xzf mortise-*.tar.gz --strip-components=1 --wildcards '*/mortise' '*/notices/README'
./mortise --version
python3 -m venv venv
venv/bin/pip install --quiet --no-index ./*.whl
venv/bin/mortise --version
venv/bin/mortise-mcp --version
uvx --quiet --offline --from ./*.whl mortise --version
npx --yes "./mortise-mcp-$SYSTEM-$VERSION.tgz" --version
npm install --silent --prefix node "./mortise-mcp-$VERSION.tgz" "./mortise-mcp-$SYSTEM-$VERSION.tgz"
node node/node_modules/mortise-mcp/mortise.js --version
./mortise plugin add memory-*.wasm --replace --yes | grep -q 'as a bundled plugin'
"#;

#[test]
#[ignore = "needs pip, uv and npm"]
fn each_kind_of_package_gives_a_working_mortise() {
    let sandbox = Sandbox::new();
    let mut shell = sandbox.shell(SCRIPT);
    let system = if cfg!(target_arch = "aarch64") { "linux-arm64" } else { "linux-x64" };
    shell.env("ROOT", Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).env("SYSTEM", system);
    shell.env("PLUGINS", bundled_directory()).env("VERSION", env!("CARGO_PKG_VERSION"));
    assert_eq!(
        Run::of(&mut shell).success(),
        concat!("mortise ", env!("CARGO_PKG_VERSION"), "\n").repeat(6)
    );
}

#[test]
fn server_json_has_this_version() {
    let server: serde_json::Value =
        serde_json::from_str(include_str!("../../../server.json")).unwrap();
    assert_eq!(server["version"], env!("CARGO_PKG_VERSION"));
}
