//! Loads the user's grammar directory, and warns about any other files in it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use mortise_manifest::World;
use wasmparser::Parser;

use super::Package;
use crate::load_errors;
use crate::load_errors::Remedy;
use crate::variables;

/// The maximum number of file names in one warning.
const MAX_LISTED_FILES: usize = 3;

/// The grammars in `directory`, by the names in their manifests.
pub fn grammars(directory: &Path) -> BTreeMap<String, Package> {
    let mut grammars = BTreeMap::new();
    let mut paths: Vec<_> = match fs::read_dir(directory) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(error) => {
            let message = format!(
                "cannot read the grammar directory {}: {error}; the bundled grammars are used",
                directory.display()
            );
            load_errors::report(message, Remedy::Setting(variables::name(variables::GRAMMAR_DIR)));
            return grammars;
        }
    };
    paths.sort();

    let (mut modules, mut others) = (Vec::new(), Vec::new());
    for path in &paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with('.') || path.is_dir() {
            continue;
        }
        let header = header(path);
        if header.is_some_and(|header| Parser::is_core_wasm(&header)) {
            modules.push(name);
        } else if !name.ends_with(".wasm") && !header.is_some_and(|it| Parser::is_component(&it)) {
            others.push(name);
        } else if let Err(error) = add(&mut grammars, path) {
            let message = format!("the grammar {name} is left out: {error:#}");
            load_errors::report(message, Remedy::Remove(vec![path.clone()]));
        }
    }
    let plain = "a plain WebAssembly module, such as tree-sitter builds, is not a mortise grammar; \
                 build a component for the `grammar` world, or remove it to use the bundled one";
    for (names, reason) in [(modules, plain), (others, "only grammar components belong there")] {
        if !names.is_empty() {
            let listed = names[..names.len().min(MAX_LISTED_FILES)].join(", ");
            let more = match names.len().saturating_sub(MAX_LISTED_FILES) {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            let message = format!("skipped {listed}{more} in {}: {reason}", directory.display());
            let files = names.iter().map(|name| directory.join(&**name)).collect();
            load_errors::report(message, Remedy::Remove(files));
        }
    }
    grammars
}

fn add(grammars: &mut BTreeMap<String, Package>, path: &Path) -> Result<()> {
    let package = Package::from_file(path)?;
    package.check()?;
    let name = package.manifest.name.clone();
    ensure!(
        package.manifest.world == World::Grammar,
        "it is another kind of plugin; add it to mortise.toml under [plugins.{name}]"
    );
    ensure!(!grammars.contains_key(&name), "an earlier file there is also named {name}");
    grammars.insert(name, package);
    Ok(())
}

/// Reads the first bytes of a file, so that a large file that is no component is never read in
/// full.
fn header(path: &Path) -> Option<[u8; 8]> {
    let mut header = [0; 8];
    // Opening a FIFO would block forever.
    path.is_file().then(|| File::open(path))?.ok()?.read_exact(&mut header).ok()?;
    Some(header)
}
