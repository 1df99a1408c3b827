//! `mortise call --dev`: runs a build that is not pinned, with the grants that its author accepts.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{grant_flag, review};
use mortise_config::packages::mounts::Candidate;
use mortise_config::packages::requests::{Requests, WILDCARD};
use mortise_config::packages::{Package, development};
use mortise_config::{Config, Grant, Grants, Limits, Pin, home};
use mortise_gateway::stale;
use mortise_terminal::{consent, output};

#[derive(clap::Args)]
#[group(skip)]
pub struct Development {
    /// Run this component without pinning it. A plugin's project directory is built first
    #[arg(long = "dev", value_name = "PATH")]
    pub path: Option<PathBuf>,
    /// Also grant it this, such as files=~/notes
    #[arg(long = "grant", value_name = "KEY=VALUE", requires = "path")]
    grants: Vec<String>,
    /// Accept the grants that it asks for
    #[arg(short, long, requires = "path")]
    yes: bool,
}

impl Development {
    /// Adds the build to `config`. It asks only if the build wants more than it was last given.
    pub async fn load(&self, config: &mut Config) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let path = std::path::absolute(home::expand_tilde(path))?;
        let path = if path.is_dir() { build(&path)? } else { path };
        let (name, Candidate { package, consent, .. }) = Candidate::read(&path, &config.home)?;
        package.check().with_context(|| path.display().to_string())?;
        stale::check(config, &package).await?;

        let before = consent.unwrap_or_default();
        let (mut grants, unnamed) = self.wanted(config, &package)?;
        grants.extend(before.grants.to_set());
        let pin = Pin {
            version: package.manifest.version.clone(),
            sha256: package.digest.clone(),
            grants: Grants::from_set(&grants).context("--grant")?,
            root_is_granted: true,
            limits: Limits::above_defaults(&package),
            ..Pin::default()
        };
        let new = &review::allowances(&pin) - &review::allowances(&before);
        if !new.is_empty() {
            let unnamed = unnamed.into_iter().filter(|key| !pin.grants.has_key(key)).collect();
            let shown =
                review::list(&format!("{name} asks to"), new) + &review::open_requests(unnamed);
            output::note(shown.trim_end());
            consent::ask(&format!("Grant this to each build of {}?", path.display()), self.yes)?;
            development::remember(&config.home, &name, &path, pin)?;
        }
        config.in_development.push(path);
        Ok(())
    }

    /// Returns the grants to ask for, and the keys whose values only the author can name.
    fn wanted(
        &self,
        config: &Config,
        package: &Package,
    ) -> Result<(BTreeSet<Grant>, BTreeSet<&str>)> {
        let section = config.plugins.get(&package.manifest.name).cloned().unwrap_or_default();
        let Requests { mut named, mut open } = Requests::of(&package.manifest, &section.settings);
        let given =
            self.grants.iter().map(|it| grant_flag::parse(it)).collect::<Result<BTreeSet<_>>>()?;
        open.retain(|key| !section.grants.has_key(key) && given.iter().all(|it| it.key != *key));
        if open.remove("workspaces") {
            // With `referenced_files`, the grant is not limited to the paths that the author types.
            let reach = if package.manifest.capabilities.referenced_files { "." } else { "/" };
            named.insert(grant_flag::parse(&format!("workspaces={reach}"))?);
        }
        if open.remove("http") {
            named.insert(Grant::of("http", WILDCARD));
        }
        // A key in mortise.toml wins anyway.
        named.retain(|grant| !section.grants.has_key(&grant.key));
        Ok((&named | &given, open))
    }
}

/// Builds a project of `plugin new`, and returns its component.
fn build(project: &Path) -> Result<PathBuf> {
    let run = |line: &str, stdout: Stdio| {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(project).stdout(stdout).stderr(Stdio::inherit());
        let output = command.output().with_context(|| format!("cannot run `{line}`"))?;
        ensure!(output.status.success(), "`{line}` failed in {}", project.display());
        Ok(output.stdout)
    };
    if project.join("Cargo.toml").is_file() {
        let line = "cargo build --quiet --release --target wasm32-wasip2 --message-format=json-render-diagnostics";
        let printed = run(line, Stdio::piped())?;
        let messages =
            serde_json::Deserializer::from_slice(&printed).into_iter::<Value>().flatten();
        let files = messages.flat_map(|it| it["filenames"].as_array().cloned().unwrap_or_default());
        let components = files
            .filter_map(|it| it.as_str().filter(|it| it.ends_with(".wasm")).map(PathBuf::from));
        return components.last().context("cargo built no component; the crate must be a cdylib");
    }
    let line = match () {
        () if project.join("package.json").is_file() => {
            if cfg!(windows) {
                "npm.cmd run --silent build"
            } else {
                "npm run --silent build"
            }
        }
        () if project.join("Makefile").is_file() => "make --silent",
        () => bail!(
            "{} has no Cargo.toml, package.json or Makefile; name the component's file",
            project.display()
        ),
    };
    run(line, io::stderr().into())?;
    let files = project
        .read_dir()?
        .flatten()
        .filter(|it| it.path().extension().is_some_and(|it| it == "wasm"));
    let newest = files.max_by_key(|it| it.metadata().and_then(|it| it.modified()).ok());
    newest
        .map(|it| it.path())
        .with_context(|| format!("`{line}` left no .wasm file in {}", project.display()))
}
