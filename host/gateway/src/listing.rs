//! Which tools a caller may call, which of them a client is shown, and under what names.

use std::sync::Arc;

use mortise_manifest::{Alias, Exposure, Role};

use super::{Catalog, Plugin, Tool};
use mortise_config::ToolSet;
use mortise_config::text;

impl Plugin {
    /// Explains why the plugin is disabled and how to enable it. Returns `None` if it is enabled.
    pub fn disabled_reason(&self) -> Option<String> {
        let (name, manifest) = (self.name(), self.manifest());
        let needs_server = manifest.capabilities.servers.as_ref().filter(|it| it.required);
        let key = match needs_server.filter(|_| !self.network.has_servers()) {
            Some(servers) => match servers.address.first() {
                Some(address) => &address.setting,
                None => return Some(format!("{name} is off: give it a server in mortise.toml")),
            },
            None => manifest.requires.iter().find(|key| !self.settings.is_on(key))?,
        };
        let setting = manifest.settings.iter().find(|setting| setting.key == *key);
        let variable = setting.and_then(|it| it.env.first()).map(|it| format!("${it}, or "));
        Some(format!(
            "{name} is off: to use it, set {}`{key}` under [plugins.{name}.settings] in mortise.toml",
            variable.unwrap_or_default()
        ))
    }

    pub fn is_in_use(&self) -> bool {
        self.disabled_reason().is_none()
    }
}

impl Tool {
    /// Whether the tool is known to be read-only. A third party's annotation is not trusted. A
    /// saved script's is enforced when it runs.
    pub fn is_known_read_only(&self) -> bool {
        let spec = self.spec();
        spec.annotations.read_only
            && (self.plugin.program.package.is_bundled()
                || self.plugin.permissions.grants.trusts_read_only(&spec.name))
    }

    pub fn min_role(&self) -> Role {
        let implied = if self.is_known_read_only() { Role::Readonly } else { Role::Developer };
        self.spec().role.map_or(implied, |declared| declared.max(implied))
    }

    pub fn description(&self) -> &str {
        let Plugin { settings, .. } = &*self.plugin;
        let when = self.plugin.manifest().brief_when.as_ref();
        let is_brief = when.is_some_and(|it| settings.value(&it.setting) == Some(&it.value));
        self.spec().brief.as_ref().filter(|_| is_brief).unwrap_or(&self.spec().description)
    }

    fn is_for_clients(&self) -> bool {
        !matches!(self.spec().exposure, Exposure::Scripts | Exposure::Plugins | Exposure::Host)
    }
}

impl Catalog {
    pub fn plugins_in_use(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.plugins().filter(|plugin| plugin.is_in_use())
    }

    /// Returns the tools that a client or a user may call, in a stable order.
    pub fn callable(&self) -> impl Iterator<Item = &Tool> {
        self.usable().filter(|tool| tool.is_for_clients())
    }

    /// Returns the tools that a script or a plugin can be granted.
    pub fn usable(&self) -> impl Iterator<Item = &Tool> {
        let is_usable =
            |tool: &&Tool| tool.spec().exposure != Exposure::Host && tool.plugin.is_in_use();
        self.tools.iter().filter(is_usable)
    }

    pub fn callable_tool(&self, name: &str) -> Result<&Tool, String> {
        choose(name, self.find(name).filter(|it| it.is_for_clients()), self.callable())
    }

    pub fn usable_tool(&self, name: &str) -> Result<&Tool, String> {
        let found = self.find(name).filter(|tool| tool.spec().exposure != Exposure::Host);
        choose(name, found, self.usable())
    }

    /// Returns the tools that a client is shown. Other callable tools can still be called by name.
    pub fn listed(&self) -> impl Iterator<Item = &Tool> {
        let set = self.script_tool().map_or(ToolSet::Direct, |_| self.tool_set);
        let has_code_mode = self.script_tool().is_some();
        self.callable().filter(move |tool| match tool.spec().exposure {
            Exposure::Listed => set != ToolSet::Code,
            Exposure::BehindCodeMode => set == ToolSet::Direct,
            _ => set != ToolSet::Direct || !has_code_mode,
        })
    }

    /// The aliases under which tools are listed.
    pub fn renames(&self) -> impl Iterator<Item = &Alias> {
        self.plugins_in_use().flat_map(|it| &it.manifest().aliases).filter(|alias| alias.listed)
    }

    /// Replaces each tool name in `text` with the alias under which it is listed.
    pub fn apply_aliases(&self, text: &str) -> String {
        let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let renames: Vec<_> = self.renames().collect();
        let mut reworded = String::with_capacity(text.len());
        for piece in text.split_inclusive(|it| !is_word(it)) {
            let word = piece.trim_end_matches(|it| !is_word(it));
            let alias = renames.iter().find(|alias| alias.tool == word);
            reworded += alias.map_or(word, |alias| &alias.name);
            reworded += &piece[word.len()..];
        }
        reworded
    }

    /// The tool that runs scripts, if there is a code mode.
    pub fn script_tool(&self) -> Option<&Tool> {
        let mut bundled = self.plugins().filter(|it| it.program.package.has_bundled_name);
        bundled.find_map(|plugin| self.find(plugin.manifest().script_tool.as_ref()?))
    }
}

fn choose<'a>(
    name: &str,
    found: Option<&'a Tool>,
    known: impl Iterator<Item = &'a Tool>,
) -> Result<&'a Tool, String> {
    let Some(tool) = found else {
        let hint = text::suggest(name, known.map(|tool| tool.spec().name.as_str()));
        return Err(format!("there is no tool `{}`; {hint}", text::prefix(name, 100)));
    };
    tool.plugin.disabled_reason().map_or(Ok(tool), Err)
}
