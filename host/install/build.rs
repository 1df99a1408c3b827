//! Lists the files that `mortise plugin new` writes: the templates, the contract and the SDK.

use std::path::Path;
use std::{env, fs};

use anyhow::Result;

const EMBEDDED: [&str; 3] = ["host/install/templates", "wit", "plugins/sdk"];

/// Build artifacts that running a template in place leaves behind.
const BUILD_ARTIFACTS: [&str; 3] = ["__pycache__", "node_modules", "target"];

/// Writes a Rust slice of each file's path in the workspace, and its text.
fn main() -> Result<()> {
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let mut rows = Vec::new();
    for path in EMBEDDED {
        println!("cargo::rerun-if-changed={}", workspace.join(path).display());
        add(&workspace, path, &mut rows)?;
    }
    rows.sort();
    let table = Path::new(&env::var("OUT_DIR")?).join("templates.rs");
    Ok(fs::write(table, format!("&[{}]", rows.concat()))?)
}

fn add(workspace: &Path, relative: &str, rows: &mut Vec<String>) -> Result<()> {
    let path = workspace.join(relative);
    if path.is_file() {
        rows.push(format!("({relative:?}, include_str!({path:?})),\n"));
        return Ok(());
    }
    for entry in path.read_dir()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !BUILD_ARTIFACTS.contains(&name.as_str()) {
            add(workspace, &format!("{relative}/{name}"), rows)?;
        }
    }
    Ok(())
}
