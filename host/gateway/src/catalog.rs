//! The plugins that loaded, and their tools. One that is broken is reported and left out.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use jsonschema::Validator;
use mortise_manifest::{Manifest, World};
use serde_json::{Map, Value};

use super::arguments;
use super::scripts::Script;
use crate::runtime::{Program, Runtime};
use mortise_config::Limits;
use mortise_config::Patterns;
use mortise_config::packages;
use mortise_config::packages::mounts;
use mortise_config::packages::mounts::{Candidates, Mount};
use mortise_config::packages::unknown_sections;
use mortise_config::packages::unknown_sections::UnknownSection;
use mortise_config::packages::{Package, schema};
use mortise_config::text;
use mortise_config::{Config, PluginSection, ToolSet};
use mortise_http::Network;
use mortise_http::Sender;
use mortise_permissions::{Grants, Permissions, Settings};

pub struct Plugin {
    pub program: Arc<Program>,
    pub permissions: Arc<Permissions>,
    pub settings: Settings,
    pub network: Arc<Network>,
    /// The file names that a grammar or config parser takes.
    pub patterns: Patterns,
    /// Notified on each call, so that maintenance can wait until the plugin is idle.
    pub(crate) used: tokio::sync::Notify,
}

pub struct Tool {
    pub plugin: Arc<Plugin>,
    index: usize,
    /// Set for a saved script, whose `plugin` is the one that runs it.
    pub(crate) script: Option<Arc<Script>>,
    pub(crate) input_validator: OnceLock<Result<Validator, String>>,
    output_validator: OnceLock<Result<Validator, String>>,
    published_input: OnceLock<Published>,
    published_output: OnceLock<Published>,
}

/// A schema as clients receive it. It is shared between listings, since each session retains its
/// recent replies.
type Published = Arc<Map<String, Value>>;

#[derive(Default)]
pub struct Catalog {
    /// The loaded plugins. The bundled ones come first, so that no other can take their tool names.
    plugins: Vec<Arc<Plugin>>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) tool_set: ToolSet,
    /// The name of each plugin that failed to load, and the reason.
    pub problems: Vec<(String, String)>,
    pub stray_sections: Vec<UnknownSection>,
    /// The secrets and certificates that settings name, also of plugins that `--only` leaves out.
    pub private_files: Vec<PathBuf>,
}

impl Plugin {
    /// Returns the plugin's key in `mortise.toml`.
    pub fn name(&self) -> &str {
        &self.program.name
    }

    pub fn manifest(&self) -> &Manifest {
        &self.program.package.manifest
    }

    pub fn sender(&self) -> Sender {
        Sender { permissions: self.permissions.clone(), network: self.network.clone() }
    }

    pub fn check_output(&self, bytes: usize) -> Result<(), String> {
        let (name, limit) = (self.name(), self.program.limits.output_bytes);
        if bytes <= limit {
            return Ok(());
        }
        Err(format!(
            "{name} returned {bytes} bytes, past its output limit of {} MiB\n\
             ask for less, or raise `output_mb` under [plugins.{name}.limits] in mortise.toml",
            limit >> 20
        ))
    }
}

impl Tool {
    fn new(plugin: Arc<Plugin>, index: usize) -> Self {
        let (input_validator, output_validator, published_input, published_output) =
            Default::default();
        Self {
            plugin,
            index,
            script: None,
            input_validator,
            output_validator,
            published_input,
            published_output,
        }
    }

    pub(crate) fn of_script(runner: Arc<Plugin>, script: Arc<Script>) -> Self {
        Self { script: Some(script), ..Self::new(runner, 0) }
    }

    pub fn spec(&self) -> &mortise_manifest::Tool {
        match &self.script {
            Some(script) => &script.spec,
            None => &self.plugin.manifest().tools[self.index],
        }
    }

    pub fn published_input(&self) -> Published {
        self.published_input
            .get_or_init(|| schema::published(&self.spec().input_schema).into())
            .clone()
    }

    pub fn published_output(&self) -> Option<Published> {
        let output = self.spec().output_schema.as_ref()?;
        Some(self.published_output.get_or_init(|| schema::published(output).into()).clone())
    }

    /// Returns the heading that the tool is listed under: its plugin, or `saved scripts`.
    pub fn group(&self) -> &str {
        if self.script.is_some() { "saved scripts" } else { self.plugin.name() }
    }

    /// Validates a result against the output schema, since some clients throw on a mismatch.
    pub fn check_value(&self, value: &Value) -> Result<(), String> {
        let Some(schema) = &self.spec().output_schema else { return Ok(()) };
        arguments::validate(&self.output_validator, schema, value).map_err(|error| {
            format!("{} is faulty: its value breaks its own schema: {error}", self.plugin.name())
        })
    }
}

impl Catalog {
    pub fn load(
        config: &Config,
        runtime: &Arc<Runtime>,
        only: &[String],
        candidates: &Candidates,
    ) -> Result<Self> {
        let mounts = mounts::all(config, candidates);
        let known: Vec<_> = mounts.iter().map(|(name, _)| name.as_str()).collect();
        if let Some(name) = only.iter().find(|name| !known.contains(&name.as_str())) {
            bail!("--only: there is no plugin `{name}`; {}", text::suggest(name, known));
        }

        let stray_sections = unknown_sections::find(config, &known);
        let mut catalog = Self { tool_set: config.tool_set, stray_sections, ..Self::default() };
        for (name, mount) in mounts {
            let Some(mount) = mount.transpose() else { continue };
            // Grammars and config parsers stay, since the chosen plugins may need them.
            let is_chosen = only.is_empty() || only.contains(&name);
            let added = mount.and_then(|Mount { package, section }| {
                let files = Network::files_named_by_settings(&package.manifest, &section);
                catalog.private_files.extend(files);
                if is_chosen || package.manifest.world != World::ToolPlugin {
                    catalog.add(runtime, &name, package, &section, &config.file)?;
                }
                Ok(())
            });
            catalog.problems.extend(added.err().map(|error| (name, format!("{error:#}"))));
        }
        config.script_directories.iter().for_each(|directory| catalog.add_scripts(directory));
        Ok(catalog)
    }

    /// Loads the catalog as a dry run, without compiling anything.
    pub fn dry_run(config: &Config, candidates: &Candidates) -> Result<Self> {
        Self::load(config, &Runtime::new(config), &[], candidates)
    }

    pub(crate) fn add(
        &mut self,
        runtime: &Arc<Runtime>,
        name: &str,
        package: Package,
        section: &PluginSection,
        config_file: &Path,
    ) -> Result<()> {
        let manifest = &package.manifest;
        let aliases = manifest.aliases.iter().map(|alias| &alias.name);
        for name in manifest.tools.iter().map(|tool| &tool.name).chain(aliases) {
            if let Some(taken) = self.find(name) {
                bail!(
                    "its tool `{name}` has the name of one of {}; give it a prefix",
                    taken.plugin.name()
                );
            }
        }
        let mut grants = Grants::resolve(name, &package, section);
        let location = format!("[plugins.{name}.limits] in {}", config_file.display());
        let limits = Limits::resolve(&package, &section.limits, location)?;
        let settings = Settings::resolve(manifest, section, &grants)?;
        grants.locate(&package, &section.grants, &settings)?;
        let plugin = Arc::new(Plugin {
            network: Network::resolve(name, &package, section, &settings, &grants)?.into(),
            settings,
            patterns: Patterns::new(manifest.reads.as_ref().map_or(&[], |reads| &reads.patterns))?,
            permissions: Arc::new(Permissions {
                grants,
                limits,
                workspace_folder: manifest.capabilities.workspace_folder.clone(),
            }),
            used: tokio::sync::Notify::new(),
            program: Program::new(runtime, name, package, limits),
        });
        let count = plugin.manifest().tools.len();
        self.tools.extend((0..count).map(|index| Tool::new(plugin.clone(), index)));
        self.plugins.push(plugin);
        Ok(())
    }

    pub fn plugins(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.plugins.iter()
    }

    /// Returns the parsers in order of precedence. The user's come first, so that they can override
    /// a bundled one. A replacement for a bundled parser keeps its position.
    pub fn parsers(&self, world: World) -> Vec<Arc<Plugin>> {
        let mut parsers: Vec<_> =
            self.plugins().filter(|it| it.manifest().world == world).cloned().collect();
        parsers.sort_by_key(|parser| packages::is_bundled_name(parser.name()));
        parsers
    }

    pub fn index_tools(&self) -> impl Iterator<Item = &Tool> {
        self.plugins_in_use().filter_map(|plugin| self.find(plugin.manifest().index_tool.as_ref()?))
    }

    /// Finds a tool by name or alias, even if its plugin is disabled.
    pub fn find(&self, name: &str) -> Option<&Tool> {
        let named = |name: &str| self.tools.iter().find(|tool| tool.spec().name == name);
        named(name).or_else(|| {
            let mut aliases = self.plugins().flat_map(|plugin| &plugin.manifest().aliases);
            named(&aliases.find(|alias| alias.name == name)?.tool)
        })
    }
}
