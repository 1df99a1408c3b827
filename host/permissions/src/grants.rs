//! What a plugin may do: what its manifest asks for and the operator grants.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use mortise_manifest::Capabilities;

use super::SourceGrant;
use super::{Error, ErrorKind, Result, Settings};
use mortise_config as config;
use mortise_config::packages::Package;
use mortise_config::{Grant, home};

pub struct Grants {
    pub(crate) plugin: String,
    asked: Capabilities,
    /// The directories that path arguments may point into, or `None` for no restriction.
    workspaces: Option<Vec<PathBuf>>,
    referenced_files: bool,
    /// The granted directories, which are opened for every call.
    pub directories: Vec<Directory>,
    pub databases: Vec<SourceGrant>,
    /// The environment variables that may set the plugin's settings. `None` allows all that the
    /// manifest names.
    env: Option<Vec<String>>,
    /// Patterns of URLs.
    pub urls: Vec<String>,
    servers: bool,
    store: bool,
    jobs: bool,
    parsers: bool,
    tools: Vec<String>,
    /// The tools whose read-only annotation the operator trusts.
    read_only: Vec<String>,
}

pub struct Directory {
    pub path: PathBuf,
    /// The path as the manifest requests it, with no symlink resolved.
    pub requested: PathBuf,
    /// The granted directory that `path` must be opened through.
    pub within: PathBuf,
    pub is_writable: bool,
}

impl Grants {
    pub fn resolve(plugin: &str, package: &Package, section: &config::PluginSection) -> Self {
        let written = &section.grants;
        let (asked, is_bundled) = (package.manifest.capabilities.clone(), package.is_bundled());
        fn or_default<T: Clone>(list: &Option<Vec<T>>, is_open: bool) -> Option<Vec<T>> {
            list.clone().or((!is_open).then(Vec::new))
        }
        // On Windows, `/` would otherwise mean only the current drive.
        let workspaces = or_default(&written.workspaces, is_bundled)
            .filter(|all| !cfg!(windows) || all.iter().all(|it| it != Path::new("/")));
        Self {
            plugin: plugin.to_owned(),
            workspaces: workspaces.map(|it| it.iter().map(|path| home::real(path)).collect()),
            referenced_files: written.referenced_files.unwrap_or(is_bundled),
            directories: Vec::new(),
            databases: Vec::new(),
            env: or_default(&written.env, is_bundled),
            urls: or_default(&written.http, is_bundled).unwrap_or_else(|| asked.http.clone()),
            servers: written.servers.unwrap_or(is_bundled || !section.servers.is_empty()),
            store: written.store.unwrap_or(is_bundled),
            jobs: written.jobs.unwrap_or(is_bundled),
            parsers: written.parsers.unwrap_or(is_bundled),
            tools: or_default(&written.tools, is_bundled).unwrap_or_else(|| asked.tools.clone()),
            read_only: written.read_only.clone().unwrap_or_default(),
            asked,
        }
    }

    /// Adds the grants whose paths depend on settings. This is a second step, since reading
    /// settings needs the `env` grant.
    pub fn locate(
        &mut self,
        package: &Package,
        written: &config::Grants,
        settings: &Settings,
    ) -> anyhow::Result<()> {
        for request in std::mem::take(&mut self.asked.files) {
            for path in settings.expand_all(&request.path).iter().filter_map(|it| it.to_str()) {
                let (path, writable) = (path.to_owned(), request.writable);
                self.asked.files.push(mortise_manifest::DirectoryRequest { path, writable });
            }
        }
        self.directories = directories(&self.asked, written, package.is_bundled());
        for request in &self.asked.databases {
            self.databases.extend(SourceGrant::resolve(
                request,
                settings,
                written,
                package.is_bundled(),
            )?);
        }
        Ok(())
    }

    /// The granted directory that holds the real path `path`, or none if anywhere is allowed.
    /// `directory` is the one to suggest granting.
    pub fn workspace_for(&self, path: &Path, directory: &Path) -> Result<Option<&Path>> {
        let granted =
            self.workspaces.as_ref().map(|all| all.iter().find(|it| path.starts_with(it)));
        match granted {
            None if self.asked.workspaces => Ok(None),
            Some(Some(granted)) if self.asked.workspaces => Ok(Some(granted)),
            _ => Err(self.denial(
                self.asked.workspaces,
                format_args!("be handed {}", path.display()),
                format_args!("workspaces = [{directory:?}]"),
            )),
        }
    }

    /// Whether `workspaces` covers the real path `path`.
    pub fn covers_workspace(&self, path: &Path) -> bool {
        self.workspaces.as_ref().is_none_or(|all| all.iter().any(|it| path.starts_with(it)))
    }

    pub fn asks_for_workspaces(&self) -> bool {
        self.asked.workspaces
    }

    pub fn asks_for_referenced_files(&self) -> bool {
        self.asked.referenced_files
    }

    pub fn check_referenced_files(&self) -> Result<()> {
        self.check(
            self.asked.referenced_files,
            self.referenced_files,
            "read files that no argument names",
            "referenced_files = true",
        )
    }

    /// Like `workspace_for`, for a path that the plugin `named` itself and that resolves to `real`.
    /// A denial does not reveal a symlink's target.
    pub fn workspace_for_reference(&self, real: &Path, named: &Path) -> Result<Option<&Path>> {
        let Some(workspaces) = &self.workspaces else { return Ok(None) };
        let granted = workspaces.iter().find(|it| real.starts_with(it));
        granted.map(|it| Some(it.as_path())).ok_or_else(|| {
            let action = format_args!("read {}", named.display());
            self.denial(true, action, "workspaces = [\"THE DIRECTORY THAT HOLDS IT\"]")
        })
    }

    pub fn deny_directory(&self, path: &str, to_write: bool) -> Error {
        let (verb, key) = if to_write { ("write in", "writable_files") } else { ("read", "files") };
        let is_asked = self.asked.files.iter().any(|request| {
            (request.writable || !to_write)
                && (request.path == "*" || requested(&request.path) == requested(path))
        });
        self.denial(is_asked, format_args!("{verb} {path}"), format_args!("{key} = [{path:?}]"))
    }

    pub fn deny_database(&self, is_asked: bool, path: &Path) -> Error {
        self.denial(
            is_asked,
            format_args!("read {}", path.display()),
            format_args!("databases = [{path:?}]"),
        )
    }

    pub fn deny_table(&self, table: &str) -> Error {
        let is_asked =
            self.asked.databases.iter().any(|request| request.tables.iter().any(|it| it == table));
        self.denial(
            is_asked,
            format_args!("read the table {table}"),
            format_args!("tables = [{table:?}]"),
        )
    }

    pub fn check_variable(&self, name: &str) -> Result<()> {
        let is_granted = self.env.as_ref().is_none_or(|names| names.iter().any(|it| it == name));
        self.check(true, is_granted, format_args!("read ${name}"), format_args!("env = [{name:?}]"))
    }

    /// The variables that the operator has granted by name.
    pub fn variables(&self) -> &[String] {
        self.env.as_deref().unwrap_or_default()
    }

    pub fn deny_url(&self, is_asked: bool, url: &str, origin: &str) -> Error {
        self.denial(is_asked, format_args!("reach {url}"), format_args!("http = [{origin:?}]"))
    }

    pub fn check_servers(&self) -> Result<()> {
        self.check(self.asked.servers.is_some(), self.servers, "reach a server", "servers = true")
    }

    pub fn lacks_files(&self) -> String {
        self.denial(true, "read any file", "files = [\"DIRECTORY\"]").message
    }

    pub fn lacks_server(&self, name: &str) -> String {
        let plugin = &self.plugin;
        format!(
            "{plugin} has no server named {name}\n\
             to give it one, add to mortise.toml under [plugins.{plugin}.servers.{name}]: url = \"ADDRESS\""
        )
    }

    pub fn check_store(&self) -> Result<()> {
        self.check(self.asked.store, self.store, "keep a store", "store = true")
    }

    pub fn check_jobs(&self) -> Result<()> {
        self.check(self.asked.jobs, self.jobs, "run background jobs", "jobs = true")
    }

    pub fn check_parsers(&self) -> Result<()> {
        self.check(self.asked.parsers, self.parsers, "run parsers", "parsers = true")
    }

    /// Returns the grants that are both requested and given, except for variables and tables.
    pub fn effective(&self) -> BTreeSet<Grant> {
        let path = |key, path: &Path| Grant::of(key, path.to_string_lossy());
        let mut all = BTreeSet::new();
        match &self.workspaces {
            _ if !self.asked.workspaces && !self.asked.referenced_files => {}
            Some(granted) => all.extend(granted.iter().map(|it| path("workspaces", it))),
            None => all.extend([Grant::of("workspaces", "/")]),
        }
        for Directory { path: directory, is_writable, .. } in &self.directories {
            all.insert(path(if *is_writable { "writable_files" } else { "files" }, directory));
        }
        all.extend(self.databases.iter().filter_map(|it| Some(path("databases", it.location()?))));
        let urls = self.urls.iter().filter(|_| !self.asked.http.is_empty());
        all.extend(urls.map(|url| Grant::of("http", url)));
        let tools = self.tools.iter().chain(&self.asked.tools);
        all.extend(tools.filter(|it| self.check_tool(it).is_ok()).map(|it| Grant::of("tools", it)));
        let switches = [
            ("referenced_files", self.check_referenced_files()),
            ("servers", self.check_servers()),
            ("store", self.check_store()),
            ("jobs", self.check_jobs()),
            ("parsers", self.check_parsers()),
        ];
        all.extend(switches.iter().filter(|it| it.1.is_ok()).map(|it| Grant::switch(it.0)));
        all
    }

    pub fn trusts_read_only(&self, tool: &str) -> bool {
        self.read_only.iter().any(|name| name == "*" || name == tool)
    }

    pub fn check_tool(&self, tool: &str) -> Result<()> {
        let covers = |names: &[String]| names.iter().any(|name| is_named_by(tool, name));
        let (is_asked, is_granted) = (covers(&self.asked.tools), covers(&self.tools));
        self.check(
            is_asked,
            is_granted,
            format_args!("call {tool}"),
            format_args!("tools = [{tool:?}]"),
        )
    }

    /// Whether the manifest asks for a tool in particular, and not only as one of all.
    pub fn names_tool(&self, tool: &str) -> bool {
        self.asked.tools.iter().any(|name| name != "*" && is_named_by(tool, name))
    }

    fn check(
        &self,
        is_asked: bool,
        is_granted: bool,
        action: impl Display,
        line: impl Display,
    ) -> Result<()> {
        if is_asked && is_granted { Ok(()) } else { Err(self.denial(is_asked, action, line)) }
    }

    fn denial(&self, is_asked: bool, action: impl Display, line: impl Display) -> Error {
        let plugin = &self.plugin;
        let message = if is_asked {
            format!(
                "{plugin} may not {action}\n\
                 to allow it, add to mortise.toml under [plugins.{plugin}.grants]: {line}"
            )
        } else {
            format!("{plugin} may not {action}: its manifest does not ask for that")
        };
        Error::new(ErrorKind::Denied, message)
    }
}

/// A pattern is a tool's name, or `*` and the end of one.
fn is_named_by(tool: &str, pattern: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == tool, |ending| tool.ends_with(ending))
}

fn requested(path: &str) -> PathBuf {
    home::real(Path::new(path))
}

/// Resolves the granted directories. Writable ones come first, so that they win over a read-only
/// grant of the same path.
fn directories(asked: &Capabilities, written: &config::Grants, is_bundled: bool) -> Vec<Directory> {
    let is_open = is_bundled && written.files.is_none() && written.writable_files.is_none();
    let granted: Vec<_> = [(&written.writable_files, true), (&written.files, false)]
        .into_iter()
        .flat_map(|(paths, is_writable)| {
            paths.iter().flatten().map(move |it| (it, home::real(it), is_writable))
        })
        .collect();

    let mut directories = Vec::new();
    for request in &asked.files {
        let wanted = (request.path != "*").then(|| requested(&request.path));
        if is_open && let Some(path) = &wanted {
            directories.push(Directory {
                path: path.clone(),
                within: path.clone(),
                requested: PathBuf::from(&request.path),
                is_writable: request.writable,
            });
        }
        for (named, within, is_writable) in &granted {
            let path = wanted.as_ref().unwrap_or(within);
            if path.starts_with(within) {
                let is_writable = *is_writable && request.writable;
                directories.push(Directory {
                    path: path.clone(),
                    within: within.clone(),
                    requested: if wanted.is_some() {
                        PathBuf::from(&request.path)
                    } else {
                        named.components().collect()
                    },
                    is_writable,
                });
            }
        }
    }
    directories.sort_by_key(|directory| !directory.is_writable);
    directories
}
