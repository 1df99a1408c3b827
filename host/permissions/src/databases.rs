//! The grant to read another program's SQLite databases.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mortise_manifest::DatabaseRequest;

use crate::Settings;
use mortise_config as config;
use mortise_config::{Patterns, home};

/// One database path that the manifest requests, with settings substituted.
pub struct SourceGrant {
    /// A file, or with `names` a directory.
    pub path: PathBuf,
    names: Option<Patterns>,
    except: Vec<String>,
    /// The paths that the operator has granted, or `None` for no restriction.
    within: Option<Vec<PathBuf>>,
    pub tables: Arc<[String]>,
    pub is_optional: bool,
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
                is_optional: request.optional,
            });
        }
        Ok(grants)
    }

    /// Returns the requested file or directory, or `None` if nothing there is granted.
    pub fn location(&self) -> Option<&Path> {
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

    /// Whether the operator's grant covers this real path.
    pub fn covers(&self, path: &Path) -> bool {
        self.within.as_ref().is_none_or(|all| all.iter().any(|it| path.starts_with(it)))
    }

    /// Returns the database files that currently match.
    pub fn paths(&self) -> Vec<PathBuf> {
        let Some(names) = &self.names else { return vec![self.path.clone()] };
        let entries = self.path.read_dir().into_iter().flatten().flatten();
        let found = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let wanted = found.filter(|name| names.matches(name) && !self.except.contains(name));
        let mut paths: Vec<PathBuf> = wanted.map(|name| self.path.join(name)).collect();
        paths.sort();
        paths
    }
}
