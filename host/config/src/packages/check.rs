//! Validates a manifest before any of it is used.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use mortise_manifest::{Manifest, Tool, World};

use super::schema;
use crate::text::{is_hidden, is_plain_name};

/// Hidden directories that belong to other programs, where our `.gitignore` would do harm.
const RESERVED_FOLDERS: [&str; 6] = ["git", "github", "gitlab", "hg", "ssh", "svn"];

pub fn manifest(manifest: &Manifest) -> Result<()> {
    ensure!(is_plain_name(&manifest.name, "-"), "its name must be 1 to 48 of a-z, 0-9 and -");
    let prose =
        [&manifest.version, &manifest.description].into_iter().chain(&manifest.instructions);
    prose.map(String::as_str).try_for_each(visible)?;

    if manifest.world == World::ToolPlugin {
        ensure!(manifest.reads.is_none(), "only a grammar or a config parser has `reads`");
    } else {
        let reads = manifest.reads.as_ref().context("its manifest lacks `reads`")?;
        visible(&reads.name)?;
        ensure!(manifest.tools.is_empty(), "only a tool-plugin has tools");
    }

    let mut names = HashSet::new();
    for it in &manifest.tools {
        ensure!(names.insert(&it.name), "it has two tools named {:?}", it.name);
        tool(it).with_context(|| format!("tool {:?}", it.name))?;
    }
    for (field, name) in [("index_tool", &manifest.index_tool), ("idle_tool", &manifest.idle_tool)]
    {
        if let Some(name) = name {
            ensure!(names.contains(name), "its {field} {name:?} is not among its tools");
        }
    }
    for flag in manifest.programs.iter().flat_map(|program| &program.flags) {
        ensure!(
            is_plain_name(&flag.name, "-") && !matches!(&*flag.name, "help" | "version"),
            "{:?} cannot be a flag",
            flag.name
        );
        ensure!(names.contains(&flag.tool), "its flag {:?} calls none of its tools", flag.name);
        visible(&flag.description)?;
    }
    if let Some(folder) = &manifest.capabilities.workspace_folder {
        let name = folder.strip_prefix('.').unwrap_or_default();
        ensure!(
            is_plain_name(name, "-_") && !RESERVED_FOLDERS.contains(&name),
            "its workspace_folder must be a hidden folder of its own, such as .{}",
            manifest.name
        );
    }
    Ok(())
}

fn tool(tool: &Tool) -> Result<()> {
    ensure!(is_plain_name(&tool.name, "_"), "its name must be 1 to 48 of a-z, 0-9 and _");
    visible(&tool.description)?;
    schema::check_input(&tool.input_schema).context("input_schema")?;
    tool.output_schema.iter().try_for_each(schema::check_output).context("output_schema")
}

pub fn visible(text: &str) -> Result<()> {
    // Emoji and scripts such as Persian need zero-width joiners. After ASCII, a joiner can only
    // disguise text.
    let mut joiners = text.match_indices(['\u{200c}', '\u{200d}']);
    let is_disguised =
        joiners.any(|(at, _)| text[..at].chars().next_back().is_none_or(|it| it.is_ascii()));
    ensure!(
        !is_disguised && !text.contains(is_hidden),
        "{text:?} holds a control or invisible character"
    );
    Ok(())
}
