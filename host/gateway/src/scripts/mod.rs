//! Saved scripts. Each is listed from its header alone, and run by the `script_tool`.

mod header;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mortise_manifest::{Annotations, Exposure};
use serde_json::Value;

use super::{Catalog, Tool};
use mortise_config::load_errors;
use mortise_config::load_errors::Remedy;
use mortise_config::packages::{schema, visible};
use mortise_config::text;

const CHARACTERS: usize = 65_536;
/// The size limit for a script file, allowing four bytes for each character.
pub const SCRIPT_BYTES: u64 = 4 * CHARACTERS as u64;
pub const TOO_LONG: &str = "a script may have at most 65,536 characters";

pub struct Script {
    pub spec: mortise_manifest::Tool,
    pub code: String,
    /// The names of the tools that it may call. One may end in `*`.
    tools: Vec<String>,
}

impl Script {
    pub fn may_call(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| match name.strip_suffix('*') {
            Some(start) => tool.starts_with(start),
            None => name == tool,
        })
    }

    /// Fills in missing arguments with the defaults from the script's header.
    pub(super) fn complete(&self, mut arguments: Value) -> Value {
        for (name, it) in self.spec.input_schema["properties"].as_object().into_iter().flatten() {
            if let Some(default) = it.get("default").filter(|_| arguments.get(name).is_none()) {
                arguments[name] = default.clone();
            }
        }
        arguments
    }

    fn load(path: &Path) -> Result<Self> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.to_lowercase().replace('-', "_");
        ensure!(text::is_plain_name(&name, "_"), "its name must be 1 to 48 of a-z, 0-9, - and _");
        Self::new(name, read(path)?)
    }

    fn new(name: String, code: String) -> Result<Self> {
        ensure!(code.chars().count() <= CHARACTERS, TOO_LONG);
        let header = header::parse(&code)?;
        visible(&header.description)?;
        schema::check_input(&header.input_schema)?;
        let annotations = match header.is_read_only {
            true => Annotations {
                read_only: true,
                destructive: false,
                idempotent: true,
                ..Annotations::default()
            },
            false => Annotations::default(),
        };
        let spec = mortise_manifest::Tool {
            name,
            description: header.description,
            input_schema: header.input_schema,
            output_schema: None,
            has_view: true,
            annotations,
            exposure: Exposure::Listed,
            brief: None,
            role: None,
            calls_per_minute: None,
            needs: Vec::new(),
        };
        Ok(Self { spec, code, tools: header.tools })
    }
}

/// `code` as a tool, if its header says which tools it calls.
pub fn declared(runner: &Tool, code: &str, is_read_only: bool) -> Result<Option<Tool>> {
    if !header::is_declared(code) {
        return Ok(None);
    }
    let mut script = Script::new("this script".to_owned(), code.to_owned())?;
    script.spec.annotations.read_only |= is_read_only;
    Ok(Some(Tool::of_script(runner.plugin.clone(), Arc::new(script))))
}

fn read(path: &Path) -> Result<String> {
    let metadata = fs::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a file");
    ensure!(metadata.len() <= SCRIPT_BYTES, TOO_LONG);
    decode(fs::read(path)?)
}

/// Decodes a script from the encoding that an editor saved it in.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    Ok(mortise_config::file::text(&bytes)?.replace("\r\n", "\n").replace('\r', "\n"))
}

impl Catalog {
    /// Adds each `.js` and `.ts` file in `directory`. One that is broken is reported and left out.
    pub(super) fn add_scripts(&mut self, directory: &Path) {
        let Some(runner) = self.script_tool().map(|tool| tool.plugin.clone()) else { return };
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            (name.ends_with(".js") || name.ends_with(".ts"))
                && !name.starts_with('.')
                && !name.ends_with(".d.ts")
        });
        paths.sort();
        for path in paths {
            let script =
                Script::load(&path).and_then(|script| match self.find(&script.spec.name) {
                    Some(_) => bail!("there is already a tool named {}", script.spec.name),
                    None => Ok(script),
                });
            match script {
                Ok(script) => self.tools.push(Tool::of_script(runner.clone(), Arc::new(script))),
                Err(error) => {
                    let message = format!("the script {} is left out: {error:#}", path.display());
                    load_errors::report(message, Remedy::Edit(path));
                }
            }
        }
    }
}
