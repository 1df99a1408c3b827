//! Prefixes a plugin's tool names, so that it can be loaded beside another with the same names.

use anyhow::{Result, ensure};

use super::Package;
use crate::text::is_plain_name;

impl Package {
    /// Adds the prefix. Resources, aliases and script bindings cannot be renamed, so they are
    /// dropped.
    pub fn with_prefix(mut self, prefix: &str) -> Result<Self> {
        ensure!(is_plain_name(prefix, "_"), "a prefix is made of a-z, 0-9 and _");
        let prefix = format!("{}_", prefix.trim_end_matches('_'));
        let manifest = &mut self.manifest;
        let hooks = [
            &mut manifest.index_tool,
            &mut manifest.idle_tool,
            &mut manifest.forget_tool,
            &mut manifest.completion_tool,
            &mut manifest.status_tool,
        ];
        let names = (manifest.tools.iter_mut().map(|tool| &mut tool.name))
            .chain(manifest.prompts.iter_mut().flat_map(|it| [&mut it.name, &mut it.tool]))
            .chain(hooks.into_iter().flatten());
        names.for_each(|name| name.insert_str(0, &prefix));

        manifest.rates_setting = None;
        manifest.resources.clear();
        manifest.aliases.clear();
        manifest.programs.clear();
        (manifest.bindings, manifest.script_tool, manifest.instructions_tool) = (None, None, None);
        if let Some(instructions) = &mut manifest.instructions {
            instructions.insert_str(0, &format!("For the tools that start with {prefix}: "));
        }
        Ok(Self { prefix, ..self })
    }

    /// Returns a tool's name without the prefix, as the component knows it.
    pub fn own_name<'a>(&self, tool: &'a str) -> &'a str {
        tool.strip_prefix(&self.prefix).unwrap_or(tool)
    }
}
