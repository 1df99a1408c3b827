//! Builds the command with which a client starts mortise, and writes it to the client's entry.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mortise_manifest::{Manifest, SettingKind};
use serde_json::{Map, Value, json};

use super::known::{Shape, variable};
use super::{Files, NAME, find_program};
use mortise_config::{Config, Home, file, home};

/// The variables needed to reach the keychain. Codex forwards only those that it is told to.
const SESSION_VARIABLES: &[&str] =
    if cfg!(target_os = "linux") { &["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"] } else { &[] };

#[derive(Clone)]
pub struct Launch {
    program: String,
    /// The running program, if `program` is a copy of it that set-up makes.
    copy_of: Option<PathBuf>,
    /// The flags that follow `serve`.
    flags: Vec<String>,
    pub variables: Map<String, Value>,
    pub forwarded: Vec<String>,
}

impl Launch {
    /// Builds the command with absolute paths, since an editor started from the desktop lacks the
    /// shell's environment.
    pub fn new<'a>(
        config: &Config,
        only: &[String],
        manifests: impl Iterator<Item = &'a Manifest>,
    ) -> Result<Self> {
        let running = std::env::current_exe().context("cannot find mortise's own file")?;
        // Prefer the symlink on the `PATH`, since a package manager keeps it valid across upgrades.
        let linked = find_program(NAME).filter(|it| home::real(it) == home::real(&running));
        let mut flags = Vec::new();
        if config.file != config.home.config.join(file::NAME) {
            flags.extend(["--config".to_owned(), to_text(&config.file)?]);
        }
        if !only.is_empty() {
            flags.extend(["--only".to_owned(), only.join(",")]);
        }
        let names: &[&str] = match variable("MORTISE_HOME") {
            Some(_) => &["MORTISE_HOME"],
            None => &["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"],
        };
        let mut variables = Map::new();
        for (name, path) in names.iter().filter_map(|&name| Some((name, variable(name)?))) {
            variables.insert(name.to_owned(), to_text(&path)?.into());
        }
        let mut forwarded: Vec<_> = SESSION_VARIABLES.iter().map(|&name| name.to_owned()).collect();
        for (name, is_directory) in manifests.flat_map(data_variables) {
            if let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) {
                let path = variable(name).filter(|_| is_directory).unwrap_or(value.into());
                variables.insert(name.to_owned(), to_text(&path)?.into());
            }
            if !forwarded.iter().any(|known| known == name) {
                forwarded.push(name.to_owned());
            }
        }
        let copy_of = is_in_runner_cache(&running).then(|| running.clone());
        let program =
            copy_of.as_ref().map(|_| Self::kept_copy(&config.home)).or(linked).unwrap_or(running);
        Ok(Self { program: to_text(&program)?, copy_of, flags, variables, forwarded })
    }

    /// Where the program is kept if it was started by `npx` or `uvx`.
    pub fn kept_copy(home: &Home) -> PathBuf {
        home.data.join("bin").join(NAME).with_extension(std::env::consts::EXE_EXTENSION)
    }

    /// Copies the program out of a cache that may be emptied at any time.
    pub fn keep_program(&self) -> Result<()> {
        let (Some(running), copy) = (&self.copy_of, Path::new(&self.program)) else {
            return Ok(());
        };
        let bytes =
            fs::read(running).with_context(|| format!("cannot read {}", running.display()))?;
        if !fs::read(copy).is_ok_and(|old| old == bytes) {
            // Windows can rename a program that is running, but not replace it.
            if cfg!(windows) {
                _ = fs::rename(copy, copy.with_extension("old"));
            }
            home::replace(copy, &bytes)?;
        }
        Ok(fs::set_permissions(copy, running.metadata()?.permissions())?)
    }

    /// Where a program that an entry names is, if anywhere.
    pub fn locate(program: &str) -> Option<PathBuf> {
        let path = home::expand_tilde(Path::new(program));
        if path.is_absolute() { path.is_file().then_some(path) } else { find_program(program) }
    }
}

/// Whether `npx`, `pnpm dlx` or `uvx` has unpacked the program.
fn is_in_runner_cache(program: &Path) -> bool {
    let mut parts = program.iter().filter_map(|it| it.to_str());
    parts.any(|part| matches!(part, "_npx" | "dlx") || part.starts_with("archive-v"))
}

/// The variables that tell a plugin where other programs keep the data that it reads, such as
/// `CODEX_HOME`, and whether each names a directory. No secret is among them.
fn data_variables(manifest: &Manifest) -> Vec<(&str, bool)> {
    let asked = &manifest.capabilities;
    let is_in = |path: &String, key: &str| path.contains(&format!("{{{key}}}"));
    let mut variables = Vec::new();
    for setting in manifest.settings.iter().filter(|it| it.kind == SettingKind::String) {
        let (key, places) = (&setting.key, asked.places.get(&setting.key));
        let is_read = asked.files.iter().any(|it| !it.writable && is_in(&it.path, key));
        let is_database = asked.databases.iter().flat_map(|it| &it.paths).any(|it| is_in(it, key));
        if is_database || (is_read && places.is_some()) {
            variables.extend(setting.env.iter().map(|name| (name.as_str(), places.is_some())));
            let starts = places.into_iter().flatten().filter_map(|it| it.strip_prefix('$'));
            variables.extend(starts.filter_map(|it| Some((it.split('/').next()?, true))));
        }
    }
    variables
}

impl Files {
    /// Adds or updates mortise's entry, keeping its other keys and flags. An entry that uses a
    /// wrapper or HTTP is left alone.
    pub fn register(&mut self, launch: &Launch) -> Result<()> {
        let mut launch = launch.clone();
        let is_new = match self.own_entry() {
            None => true,
            Some(entry) => {
                let Some(flags) = entry.flags() else { return Ok(()) };
                if !entry.starts_mortise() && Launch::locate(&entry.words[0]).is_some() {
                    launch.program.clone_from(&entry.words[0]);
                }
                launch.flags = merge_flags(flags, &launch.flags);
                launch.forwarded.retain(|name| !entry.forwarded.contains(name));
                launch.forwarded.splice(..0, entry.forwarded);
                false
            }
        };
        let (section, document) = (self.client.section, &mut self.documents[0]);
        if document.get(&[section, NAME, "command"]).is_some_and(Value::is_object) {
            return Ok(());
        }
        let entry = write(self.client.shape, launch, is_new);
        if is_new {
            return document.set(&[section, NAME], Some(entry.into()));
        }
        for (key, value) in entry {
            match value {
                Value::Object(variables) => variables.into_iter().try_for_each(|(name, it)| {
                    document.set(&[section, NAME, &key, &name], Some(it))
                })?,
                value => document.set(&[section, NAME, &key], Some(value))?,
            }
        }
        Ok(())
    }
}

/// `given` is pairs of a flag and its value, which take the place of the same flags in `old`.
fn merge_flags(old: &[String], given: &[String]) -> Vec<String> {
    let mut flags = old.to_vec();
    for pair in given.chunks(2) {
        flags.retain(|word| !word.starts_with(&format!("{}=", pair[0])));
        let at = flags.iter().position(|word| *word == pair[0]).unwrap_or(flags.len());
        flags.splice(at..flags.len().min(at + 2), pair.iter().cloned());
    }
    flags
}

fn write(shape: Shape, launch: Launch, is_new: bool) -> Map<String, Value> {
    let Launch { program, flags, variables, forwarded, .. } = launch;
    // Without it, a variable in the client's environment could turn this into an HTTP server.
    let has_transport = flags.iter().any(|it| it == "--stdio" || it.starts_with("--http"));
    let mut arguments = vec!["serve".to_owned()];
    arguments.extend((!has_transport).then(|| "--stdio".to_owned()));
    arguments.extend(flags);
    let mut entry = Map::new();
    let mut add = |key: &str, value: Value, applies: bool| {
        entry.extend(applies.then(|| (key.to_owned(), value)));
    };
    add("type", json!("stdio"), is_new && shape == Shape::Typed);
    add("type", json!("local"), is_new && matches!(shape, Shape::Copilot | Shape::OpenCode));
    let is_one_list = shape == Shape::OpenCode;
    add("command", [vec![program.clone()], arguments.clone()].concat().into(), is_one_list);
    add("command", program.into(), !is_one_list);
    add("args", arguments.into(), !is_one_list);
    add("tools", json!(["*"]), is_new && shape == Shape::Copilot);
    add("env_vars", json!(forwarded), shape == Shape::Codex && !forwarded.is_empty());
    let has_variables = !variables.is_empty();
    add(if is_one_list { "environment" } else { "env" }, variables.into(), has_variables);
    entry
}

fn to_text(path: &Path) -> Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.with_context(|| {
        format!("{} is not UTF-8, so no client's file can name it", path.display())
    })
}
