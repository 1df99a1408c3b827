//! `mortise completions` and `mortise schema`. Both work even if `mortise.toml` is invalid.

use std::path::Path;

use anyhow::Result;
use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use mortise_manifest::{Exposure, Manifest};

use super::Arguments;
use mortise_config::packages::Package;
use mortise_config::packages::mounts;
use mortise_config::{Config, schema};
use mortise_terminal::output;

pub fn completions(shell: Shell, config: Option<&Path>) -> Result<()> {
    let plugins = plugins(config);
    let tools = plugins.iter().flat_map(|(_, manifest)| &manifest.tools);
    let callable = tools.filter(|it| {
        !matches!(it.exposure, Exposure::Scripts | Exposure::Plugins | Exposure::Host)
    });
    let names = PossibleValuesParser::new(callable.map(|tool| tool.name.clone()));
    let offer = |command: clap::Command, id: &str| {
        command.mut_args(|it| if it.get_id() == id { it.value_parser(names.clone()) } else { it })
    };
    let mut command = Arguments::command()
        .mut_subcommand("tools", |it| offer(it, "name"))
        .mut_subcommand("call", |it| offer(it, "tool"));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "mortise", &mut script);
    output::print(&String::from_utf8(script)?)
}

pub fn schema(config: Option<&Path>) -> Result<()> {
    let plugins = plugins(config);
    let plugins = plugins.iter().map(|(name, manifest)| (name.as_str(), manifest));
    output::print(&format!("{:#}", schema::schema(plugins)))
}

fn plugins(config: Option<&Path>) -> Vec<(String, Manifest)> {
    let Ok(config) = Config::load(config).map_err(|it| tracing::warn!("{it:#}")) else {
        return Package::bundled().map(|it| (it.manifest.name.clone(), it.manifest)).collect();
    };
    mounts::packages(&config).map(|(name, package)| (name, package.manifest)).collect()
}
