//! `mortise plugin`: adding, pinning and updating plugins, and writing and publishing one.

mod author;
mod development;
mod grant_flag;
mod install;
mod lock_update;
mod outdated;
mod pins;
mod review;
mod sources;
mod templates;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::templates::{Kind, Language};
pub use development::Development;
use mortise_config::Config;
pub use outdated::has_file_changed;
pub use pins::source_of;

#[derive(Subcommand)]
pub enum Command {
    /// Show a plugin's tools and requests, and pin it with your consent
    Add(Add),
    /// List the plugins, with where each comes from
    List {
        #[arg(long)]
        json: bool,
    },
    /// Show a plugin's tools and requests, without running it
    Inspect {
        /// A name from `plugin list`, or anything that `plugin add` takes
        plugin: String,
        /// Print its manifest
        #[arg(long)]
        json: bool,
    },
    /// Show what has changed in a newer version, and pin it with your consent
    Update(Update),
    /// List the pins for which there is a newer version
    Outdated {
        #[arg(long)]
        json: bool,
    },
    /// Go back to the pin before the last update, with no connection
    Rollback { name: String },
    /// Remove a pin. The plugin's data is kept
    Remove { name: String },
    /// Fetch whatever mortise.lock names and this machine lacks
    Sync,
    /// Check every stored byte against its digest and signature
    Verify,
    /// Write a project for a new plugin
    New {
        name: String,
        #[arg(long, value_enum, default_value = "rust")]
        lang: Language,
        #[arg(long, value_enum, default_value = "tool")]
        kind: Kind,
    },
    /// Put a manifest into a component
    Pack {
        component: PathBuf,
        #[arg(long, value_name = "FILE", default_value = "manifest.json")]
        manifest: PathBuf,
        /// Write here, and leave the component as it is
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Make a minisign key, and print its public half
    Keygen {
        #[command(flatten)]
        key: Key,
        /// Keep the secret key unencrypted, as for CI
        #[arg(long)]
        no_password: bool,
    },
    /// Sign a component, into COMPONENT.minisig
    Sign {
        component: PathBuf,
        #[command(flatten)]
        key: Key,
    },
    /// Publish a component and its signature to an OCI registry
    Push {
        component: PathBuf,
        /// REGISTRY/REPOSITORY, with :TAG if that is not the manifest's version
        reference: String,
        /// Replace a version that is already there
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct Add {
    /// A file, an https address, or REGISTRY/REPOSITORY with :VERSION or @RANGE
    source: String,
    /// Pin it under this name, in place of its own
    #[arg(long = "as", visible_alias = "name", value_name = "NAME")]
    name: Option<String>,
    /// Put this before the names of its tools
    #[arg(long)]
    prefix: Option<String>,
    /// Take the place of the bundled or pinned plugin of that name
    #[arg(long)]
    replace: bool,
    /// Pin it in this project's mortise.lock
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    terms: ConsentOptions,
}

#[derive(Args)]
pub struct Update {
    /// By default, all that are pinned
    name: Option<String>,
    /// Move to this version, range or source
    #[arg(long, requires = "name")]
    to: Option<String>,
    #[command(flatten)]
    terms: ConsentOptions,
}

#[derive(Args)]
pub struct ConsentOptions {
    /// Require this signer: a name from [signers], a public key, or its file
    #[arg(long, value_name = "KEY")]
    signer: Option<String>,
    /// Also grant this, such as workspaces=~/src
    #[arg(long = "grant", value_name = "KEY=VALUE")]
    grants: Vec<String>,
    /// Vouch that it is a bundled plugin from another release, so that it keeps its roles and grants
    #[arg(long)]
    as_bundled: bool,
    /// Accept the grants that are shown
    #[arg(short, long)]
    yes: bool,
}

#[derive(Args)]
pub struct Key {
    /// The secret key, by default signing.key in the configuration directory
    #[arg(long = "key", value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Key {
    fn path(self, config: &Config) -> PathBuf {
        self.file.unwrap_or_else(|| config.home.config.join("signing.key"))
    }
}

pub async fn run(command: Command, config: Config) -> Result<()> {
    match command {
        Command::Add(add) => install::add(&config, add).await,
        Command::Update(update) => install::update(config, update).await,
        Command::List { json } => pins::list(&config, json),
        Command::Inspect { plugin, json } => pins::inspect(&config, &plugin, json).await,
        Command::Outdated { json } => outdated::run(&config, json).await,
        Command::Rollback { name } => pins::rollback(&config, &name),
        Command::Remove { name } => pins::remove(&config, &name),
        Command::Sync => pins::sync(&config).await,
        Command::Verify => pins::verify(&config),
        Command::New { name, lang, kind } => author::new(&name, lang, kind),
        Command::Pack { component, manifest, output } => {
            author::pack(&config, &component, &manifest, output.as_ref().unwrap_or(&component))
                .await
        }
        Command::Keygen { key, no_password } => author::keygen(&key.path(&config), !no_password),
        Command::Sign { component, key } => author::sign(&component, &key.path(&config)),
        Command::Push { component, reference, force } => {
            author::push(&config, &component, &reference, force).await
        }
    }
}
