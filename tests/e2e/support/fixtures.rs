//! The components of `tests/fixtures/`, and manifests for the probe.

#[path = "../../../host/build/components.rs"]
mod components;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use wasmparser::{Chunk, Parser, Payload};

use super::Sandbox;

/// Everything that the probe asks for, with the workspace as its only directory.
pub const ALL_GRANTS: &str = "grants = { workspaces = ['$TOP/work'], writable_files = ['$TOP/out'], \
                              store = true, jobs = true, parsers = true, tools = ['*'] }\n";

static BUILT: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("components");
    let packages = [
        "fixture-conformance",
        "fixture-echo",
        "fixture-grammar",
        "fixture-plain",
        "fixture-probe",
        "fixture-source",
    ]
    .map(String::from);
    components::build(workspace, &target, components::DEVELOPMENT, &packages).unwrap()
});

pub fn component(name: &str) -> Vec<u8> {
    let path = BUILT.iter().find(|path| path.ends_with(format!("fixture_{name}.wasm")));
    std::fs::read(path.unwrap()).unwrap()
}

/// Where the build has left the bundled plugins.
pub fn bundled_directory() -> PathBuf {
    let components = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("components");
    components.join("wasm32-wasip2").join(components::DEVELOPMENT)
}

pub fn bundled(library: &str) -> Vec<u8> {
    std::fs::read(bundled_directory().join(library).with_extension("wasm")).unwrap()
}

/// The same code with another digest.
pub fn another_build(component: Vec<u8>) -> Vec<u8> {
    [component, section(0, &sized(b"another"))].concat()
}

/// A manifest with the tools `NAME`, `NAME_view` and `NAME_index`, which asks for everything.
pub fn probe_manifest(name: &str) -> Value {
    let path = |mark: Value| json!({"type": "string", "x-mortise-path": mark});
    let file = path(json!({"kind": "file", "relative_to": "directory"}));
    let input = json!({"type": "object", "properties": {
        "steps": {"type": "array", "items": {"type": ["object", "string"]}},
        "file": file,
        "directory": path(json!({"kind": "directory"})),
        "nested": {"type": "array", "items": {"type": "object", "properties": {"file": file}}},
        "depth": {"type": "integer", "minimum": 1, "default": 1, "description": "How far to go."},
        "names": {"type": "array", "items": {"type": "string"}},
        "word": {"type": "string", "pattern": "^(a+)+$"},
    }});
    let fallbacks = json!([{"remembered": "last"}, {"setting": "workspace"}, "current-directory"]);
    let workspace = path(json!({"kind": "directory", "remember": "last", "fallbacks": fallbacks}));
    let output =
        json!({"type": "object", "properties": {"results": {"type": "array", "items": {}}}});
    json!({
        "contract": "1.0.0", "name": name, "version": "1.2.3", "description": "A fixture",
        "world": "tool-plugin",
        "instructions": "Probe with care.",
        "tools": [
            {"name": name, "description": "Runs steps. Any steps.", "input_schema": input,
             "output_schema": output, "annotations": {"read_only": true, "destructive": false}},
            {"name": format!("{name}_view"), "description": "Shows steps.", "input_schema": input,
             "output_schema": output, "has_view": true},
            {"name": format!("{name}_here"), "description": "Finds its workspace.",
             "input_schema": {"type": "object", "properties": {"directory": workspace}}},
            {"name": format!("{name}_index"), "description": "Indexes.", "exposure": "host",
             "input_schema": {"type": "object", "properties": {"directory": workspace, "rebuild": {"type": "boolean"}}}},
        ],
        "index_tool": format!("{name}_index"),
        "settings": [
            {"key": "workspace", "description": "", "kind": "string"},
            {"key": "size", "description": "", "kind": "integer", "env": ["PROBE_SIZE"], "default": 1},
            {"key": "token", "description": "", "kind": "secret"},
        ],
        "capabilities": {
            "workspaces": true, "files": [{"path": "*", "writable": true}], "store": true,
            "workspace_folder": ".probe", "jobs": true, "parsers": true, "tools": ["*"],
        },
    })
}

/// The component with `manifest` in place of any that it has.
pub fn with_manifest(mut component: Vec<u8>, manifest: &Value) -> Vec<u8> {
    let name = mortise_manifest::SECTION.as_bytes();
    if let Some(old) = component.windows(name.len()).position(|window| window == name) {
        component[old] = b'_';
    }
    component.extend(section(0, &[&sized(name), manifest.to_string().as_bytes()].concat()));
    component
}

/// The component with one more core module, instantiated, whose sections have these ids and
/// contents. Rust cannot write a start function or a second memory.
pub fn with_module(mut component: Vec<u8>, sections: &[(u8, &[u8])]) -> Vec<u8> {
    let (mut parser, mut rest, mut modules) = (Parser::new(0), &component[..], 0);
    while !rest.is_empty() {
        let Chunk::Parsed { consumed, payload } = parser.parse(rest, true).unwrap() else {
            unreachable!()
        };
        modules += usize::from(matches!(payload, Payload::ModuleSection { .. }));
        let nested = match payload {
            Payload::ModuleSection { unchecked_range, .. }
            | Payload::ComponentSection { unchecked_range, .. } => unchecked_range.len(),
            _ => 0,
        };
        rest = &rest[consumed + nested..];
    }
    let mut module = b"\0asm\x01\0\0\0".to_vec();
    module.extend(sections.iter().flat_map(|(id, content)| section(*id, content)));
    component.extend(section(1, &module));
    component.extend(section(2, &[1, 0, modules as u8, 0]));
    component
}

fn section(id: u8, content: &[u8]) -> Vec<u8> {
    [vec![id], sized(content)].concat()
}

/// The bytes after their length in LEB128.
fn sized(bytes: &[u8]) -> Vec<u8> {
    let (mut length, mut encoded) = (bytes.len(), Vec::new());
    while length >= 0x80 {
        encoded.push(length as u8 | 0x80);
        length >>= 7;
    }
    [&encoded[..], &[length as u8], bytes].concat()
}

impl Sandbox {
    /// A sandbox with the plugin `probe`. `lines` go under `[plugins.probe]`.
    pub fn with_probe(lines: &str) -> Self {
        let sandbox = Self::new();
        std::fs::create_dir(sandbox.path("out")).unwrap();
        sandbox.install(
            "probe",
            &with_manifest(component("probe"), &probe_manifest("probe")),
            lines,
        );
        sandbox
    }

    /// Adds the plugin `warm`: a second probe, whose instance is kept between calls.
    pub fn add_warm_probe(&self, lines: &str) -> &Self {
        let mut manifest = probe_manifest("warm");
        manifest["keep_warm"] = true.into();
        self.install("warm", &with_manifest(component("probe"), &manifest), lines)
    }
}
