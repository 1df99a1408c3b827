//! Reads a component's manifest and digest without compiling it. The build script uses it too.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use mortise_manifest::{CONTRACT, Manifest, SECTION};
use sha2::{Digest, Sha256};
use wasmparser::{Parser, Payload};

const MANIFEST_BYTES: usize = 1 << 20;

/// What can be read from a component without compiling it.
#[derive(Default)]
pub struct Contents {
    /// Where the data of each manifest section is.
    pub manifests: Vec<Range<usize>>,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl Contents {
    pub fn read(component: &[u8]) -> Result<Self> {
        ensure!(
            !Parser::is_core_wasm(component),
            "this is a core module, not a WebAssembly component; build it for wasm32-wasip2"
        );
        ensure!(
            Parser::is_component(component),
            "this is not a WebAssembly component; build it for wasm32-wasip2"
        );
        Self::parse(component).context("the component is damaged or cut short")
    }

    fn parse(component: &[u8]) -> wasmparser::Result<Self> {
        let (mut contents, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(component) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::CustomSection(it) if it.name() == SECTION => {
                    contents.manifests.push(it.data_offset()..it.data_offset() + it.data().len());
                }
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        contents.imports.push(import?.name.name.to_owned());
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        contents.exports.push(export?.name.name.to_owned());
                    }
                }
                _ => {}
            }
        }
        Ok(contents)
    }

    pub fn manifest(&self, component: &[u8]) -> Result<Option<Manifest>> {
        match &self.manifests[..] {
            [] => Ok(None),
            [only] => parse_manifest(&component[only.clone()]).map(Some),
            all => bail!("it must have one custom section named {SECTION}, and has {}", all.len()),
        }
    }
}

pub fn parse_manifest(json: &[u8]) -> Result<Manifest> {
    ensure!(json.len() <= MANIFEST_BYTES, "its manifest is larger than 1 MiB");

    // Check the version first, since a newer contract may have fields that the parser rejects.
    let value: serde_json::Value =
        serde_json::from_slice(json).context("its manifest is not JSON")?;
    let contract = value["contract"].as_str().context("its manifest names no contract")?;
    ensure!(
        is_supported(contract),
        "it needs contract {contract}, and this mortise has {CONTRACT}: upgrade the older of the two"
    );
    serde_json::from_slice(json).context("its manifest is invalid")
}

fn is_supported(contract: &str) -> bool {
    let major_and_minor = |version: &str| {
        let mut parts = version.split('.').map(|part| part.parse::<u32>().ok());
        parts.next().flatten().zip(parts.next().flatten())
    };
    let versions = major_and_minor(contract).zip(major_and_minor(CONTRACT));
    versions.is_some_and(|(needed, ours)| needed.0 == ours.0 && needed.1 <= ours.1)
}

/// SHA-256, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
