//! Flags, variables and `mortise.toml`, resolved once into values that cannot be invalid.

mod connection;
pub mod file;
pub mod format;
mod grants;
pub mod home;
mod keychain;
mod limits;
pub mod load_errors;
mod lock;
mod mistakes;
pub mod packages;
mod patterns;
pub mod private;
mod project;
pub mod schema;
mod signers;
pub mod sources;
pub mod team;
pub mod text;
pub mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub use connection::{Connection, Secret};
use file::File;
pub use file::{PluginSection, ToolSet, merge_limits};
pub use grants::{Grant, Grants};
pub use home::Home;
pub use keychain::KeychainEntry;
pub use limits::Limits;
pub use lock::{Lock, Pin, Pinned};
pub use patterns::Patterns;
pub use project::Project;
pub use signers::Signers;

/// The default wait for a job. It leaves a plugin time to return a partial answer within 20
/// seconds.
const JOB_WAIT_SECONDS: f64 = 18.0;
const STALL_SECONDS: f64 = 300.0;

#[derive(Clone)]
pub struct Config {
    pub home: Home,
    /// The path of the `mortise.toml` in use, which need not exist.
    pub file: PathBuf,
    pub structured: bool,
    pub tool_set: ToolSet,
    /// Where the saved scripts are.
    pub script_directories: Vec<PathBuf>,
    /// How long a call to the server waits for a job, measured from the start of the call.
    pub job_wait_timeout: Duration,
    /// How long a job may go without reporting progress.
    pub stall_timeout: Duration,
    /// Where the user's own grammars are.
    pub grammar_directory: Option<PathBuf>,
    /// Each plugin's section, with its paths made absolute.
    pub plugins: BTreeMap<String, PluginSection>,
    pub pins: BTreeMap<String, Pinned>,
    pub signers: Signers,
    pub project: Option<Project>,
    /// The plugin sections of an untrusted project. They can only remove permissions.
    pub narrowing: BTreeMap<String, PluginSection>,
    /// The components passed to `serve --dev`.
    pub in_development: Vec<PathBuf>,
    /// Whether anything that differs from the lock file is an error.
    pub is_locked: bool,
    /// Whether the host serves several users.
    pub is_shared: bool,
    /// Whether to ignore environment variables in plugin settings, so that the files alone can be
    /// validated.
    pub ignores_variables: bool,
    pub http: team::Http,
    pub audit: team::Audit,
}

impl Config {
    /// Reads the file that `--config` names, or else the user's, and then the project's.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let home = Home::locate()?;
        let Some(named) = named else { return Self::read(home.config.join(file::NAME), home) };
        let path = std::path::absolute(home::expand_tilde(named))?;
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        Self::read(if path.is_dir() { path.join(file::NAME) } else { path }, home)
    }

    /// Reads the configuration files again, keeping the command-line flags.
    pub fn reloaded(&self) -> Result<Self> {
        Ok(Self {
            tool_set: self.tool_set,
            in_development: self.in_development.clone(),
            is_locked: self.is_locked,
            is_shared: self.is_shared,
            ..Self::read(self.file.clone(), self.home.clone())?
        })
    }

    /// Reads the `[http]` section again.
    pub fn reloaded_http(&self) -> Result<team::Http> {
        let base = self.file.parent().unwrap_or(&self.file);
        let written = File::parse(&file::read(&self.file)?, base);
        Ok(written.with_context(|| self.file.display().to_string())?.http)
    }

    /// Returns the configuration that would result if the user's file contained `bytes`.
    pub fn rewritten(&self, bytes: &[u8]) -> Result<Self> {
        Self::parse(self.file.clone(), bytes, self.home.clone())
    }

    fn read(path: PathBuf, home: Home) -> Result<Self> {
        let bytes = file::read(&path)?;
        Self::parse(path, &bytes, home)
    }

    fn parse(path: PathBuf, bytes: &[u8], home: Home) -> Result<Self> {
        let base = path.parent().unwrap_or(&path);
        let mut written = File::parse(bytes, base).with_context(|| path.display().to_string())?;
        ensure!(
            written.sources.is_none() || base != home.config,
            "{}: [sources] belongs in a mortise.toml at the top of the project",
            path.display()
        );
        let lock_file = base.join(lock::FILE_NAME);
        let mut pins = lock::pins(&lock_file, &file::read(&lock_file)?)?;
        let (mut script_directories, mut narrowing) = (vec![base.join("scripts")], BTreeMap::new());
        let mut location = path.display().to_string();

        let found = Project::find(&path, &home).map(|directory| Project::load(directory, &home));
        let (project, own) = found.transpose()?.unzip();
        match project.as_ref().zip(own) {
            Some((project, own)) if project.is_trusted => {
                written = own.merged_over(written);
                pins.extend(lock::pins(&project.lock_file(), &project.lock_bytes)?);
                script_directories.push(project.scripts());
                location += &format!(" or {}", project.directory.join(file::NAME).display());
            }
            Some((_, own)) => narrowing = own.plugins,
            None => {}
        }
        let config = Self::resolve(home, path, written).context(location)?;
        Ok(Self { script_directories, pins, project, narrowing, ..config })
    }

    fn resolve(home: Home, path: PathBuf, written: File) -> Result<Self> {
        let signers = Signers::resolve(&written)?;
        let grammar_directory = match variables::get(variables::GRAMMAR_DIR) {
            Some(named) => Some(std::path::absolute(home::expand_tilde(Path::new(&named)))?),
            None => written.grammars.directory,
        };
        let code_mode = variables::get(variables::CODE_MODE).unwrap_or_default().to_lowercase();
        let is_direct = !matches!(&*code_mode, "" | "true" | "yes" | "on" | "1");
        Ok(Self {
            home,
            tool_set: if is_direct {
                ToolSet::Direct
            } else {
                written.serve.tools.unwrap_or_default()
            },
            script_directories: Vec::new(),
            file: path,
            grammar_directory,
            structured: written.serve.structured.unwrap_or_default(),
            job_wait_timeout: seconds(
                "patience_seconds",
                written.jobs.patience_seconds,
                JOB_WAIT_SECONDS,
            )?,
            stall_timeout: seconds("stall_seconds", written.jobs.stall_seconds, STALL_SECONDS)?,
            plugins: written.plugins,
            pins: BTreeMap::new(),
            signers,
            project: None,
            narrowing: BTreeMap::new(),
            in_development: Vec::new(),
            is_locked: false,
            is_shared: false,
            ignores_variables: false,
            http: written.http,
            audit: written.audit.with_environment()?,
        })
    }

    /// Returns the path of the user's lock file, as opposed to a project's.
    pub fn lock_file(&self) -> PathBuf {
        self.file.with_file_name(lock::FILE_NAME)
    }

    pub fn has_untrusted_pins(&self) -> bool {
        self.project.as_ref().is_some_and(|it| !it.is_trusted && !it.lock_bytes.is_empty())
    }

    /// Returns the paths that no grant may expose: the host's own files, the code that it loads,
    /// and its secrets and certificates.
    pub fn private_paths(&self) -> Vec<PathBuf> {
        let Home { config, data, cache } = &self.home;
        let plugins = self.plugins.values().filter_map(|plugin| plugin.path.as_ref());
        let connections =
            self.plugins.values().flat_map(|it| it.servers.values().chain([&it.http]));
        let credentials =
            connections.flat_map(|it| [&it.password_file, &it.token_file, &it.ca_file]).flatten();

        [config, data, cache, &self.file]
            .into_iter()
            .chain(plugins)
            .chain(credentials)
            .chain(&self.grammar_directory)
            .chain(&self.in_development)
            .chain(self.http.tokens.values().filter_map(|it| it.token_file.as_ref()))
            .chain(&self.http.state_key_file)
            .chain(&self.audit.file)
            .map(|it| home::real(it))
            .chain([home::real(&self.lock_file())])
            .collect()
    }
}

fn seconds(key: &str, written: Option<f64>, default: f64) -> Result<Duration> {
    let seconds = written.unwrap_or(default);
    ensure!((0.0..=86_400.0).contains(&seconds), "[jobs] {key} must be from 0 to 86400");
    Ok(Duration::from_secs_f64(seconds))
}
