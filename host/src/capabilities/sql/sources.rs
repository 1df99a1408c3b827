//! Which of other programs' databases a plugin may read. SQLite opens by path, so only the
//! manifest and the operator name one, and never the guest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mortise_manifest::DatabaseRequest;

use super::link::Target;
use crate::capabilities::files::{Patterns, Privacy};
use crate::capabilities::{Error, ErrorKind, Result, Settings};
use crate::config::{self, home};
use crate::gateway::Plugin;

/// One path of a request, with its settings put in.
pub struct SourceGrant {
    /// A file, or with `names` a directory.
    path: PathBuf,
    names: Option<Patterns>,
    except: Vec<String>,
    /// What the operator's grant covers. None for anywhere.
    within: Option<Vec<PathBuf>>,
    tables: Arc<[String]>,
}

impl SourceGrant {
    pub fn resolve(
        request: &DatabaseRequest,
        settings: &Settings,
        written: &config::Grants,
        is_bundled: bool,
    ) -> anyhow::Result<Vec<Self>> {
        let is_granted =
            |table: &&String| written.tables.as_ref().map_or(is_bundled, |all| all.contains(table));
        let tables: Arc<[String]> = request.tables.iter().filter(is_granted).cloned().collect();
        let within = written.databases.clone().or((!is_bundled).then(Vec::new));
        let within =
            within.map(|paths| paths.iter().map(|path| home::real(path)).collect::<Vec<_>>());
        let mut grants = Vec::new();
        for template in &request.paths {
            let glob = template.rsplit_once('/').filter(|(_, name)| name.contains('*'));
            let Some(path) = settings.expand(glob.map_or(template, |(directory, _)| directory))
            else {
                continue;
            };
            grants.push(Self {
                path,
                names: glob.map(|(_, name)| Patterns::new(&[name.to_owned()])).transpose()?,
                except: request.except.clone(),
                within: within.clone(),
                tables: tables.clone(),
            });
        }
        Ok(grants)
    }

    /// Its file or directory. None if nothing there is granted.
    pub fn place(&self) -> Option<&Path> {
        let real = home::real(&self.path);
        let Some(within) = &self.within else { return Some(&self.path) };
        let narrower = within.iter().find(|it| it.starts_with(&real));
        within
            .iter()
            .any(|it| real.starts_with(it))
            .then_some(&self.path)
            .or(narrower)
            .map(|it| &**it)
    }

    fn paths(&self) -> Vec<PathBuf> {
        let Some(names) = &self.names else { return vec![self.path.clone()] };
        let entries = self.path.read_dir().into_iter().flatten().flatten();
        let found = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let wanted = found.filter(|name| names.matches(name) && !self.except.contains(name));
        let mut paths: Vec<PathBuf> = wanted.map(|name| self.path.join(name)).collect();
        paths.sort();
        paths
    }
}

pub fn find(plugin: &Arc<Plugin>, privacy: &Privacy) -> Result<Vec<Target>> {
    let mut targets: Vec<Target> = Vec::new();
    for grant in &plugin.grants.databases {
        for shown in grant.paths() {
            let Some(path) = existing_file(&shown)? else { continue };
            privacy.check(&path)?;
            if grant.within.as_ref().is_some_and(|all| !all.iter().any(|it| path.starts_with(it))) {
                return Err(plugin.grants.deny_database(true, &path));
            }
            if targets.iter().all(|known| known.path != path) {
                let (shown, tables) = (shown.display().to_string(), Some(grant.tables.clone()));
                targets.push(Target { plugin: plugin.clone(), path, shown, tables });
            }
        }
    }
    Ok(targets)
}

/// Its real path. Opening a FIFO would never end.
fn existing_file(path: &Path) -> Result<Option<PathBuf>> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    match path.canonicalize() {
        Ok(real) if real.is_file() => Ok(Some(real)),
        Ok(_) => Err(Error::invalid(format_args!("{} is not a regular file", path.display()))),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) => Err(Error::failed(format_args!("{}: {error}", path.display()))),
    }
}

pub fn unknown(plugin: &Plugin, path: &str) -> Error {
    if plugin.grants.databases.iter().any(|grant| grant.path == Path::new(path)) {
        return Error::new(ErrorKind::NotFound, format_args!("{path} does not exist"));
    }
    plugin.grants.deny_database(false, Path::new(path))
}
