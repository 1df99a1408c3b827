//! Which of other programs' databases a plugin may read. SQLite opens by path, so only the
//! manifest and the operator name one, and never the guest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::connection::Target;
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_config::home;
use mortise_files::Privacy;
use mortise_permissions::Permissions;

pub fn find(plugin: &Arc<Permissions>, privacy: &Privacy) -> Result<Vec<Target>> {
    let mut targets: Vec<Target> = Vec::new();
    for grant in &plugin.grants.databases {
        for shown in grant.paths() {
            let check = |path: PathBuf| match grant.covers(&path) {
                true => privacy.check(&path).map(|()| path),
                false => privacy.check(&path).and(Err(plugin.grants.deny_database(true, &path))),
            };
            let path = match existing_file(&shown).and_then(|it| it.map(check).transpose()) {
                Ok(Some(path)) => path,
                Err(error) if !grant.is_optional => return Err(error),
                _ => continue,
            };
            if targets.iter().all(|known| known.path != path) {
                let (shown, tables) = (shown.display().to_string(), Some(grant.tables.clone()));
                targets.push(Target {
                    plugin: plugin.clone(),
                    path,
                    shown,
                    tables,
                    is_archive: false,
                });
            }
        }
    }
    Ok(targets)
}

/// Returns the real path of a regular file. Opening a FIFO would block forever.
fn existing_file(path: &Path) -> Result<Option<PathBuf>> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    match home::canonicalize(path) {
        Ok(real) if real.is_file() => Ok(Some(real)),
        Ok(_) => Err(Error::invalid(format_args!("{} is not a regular file", path.display()))),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) => Err(Error::failed(format_args!("{}: {error}", path.display()))),
    }
}

pub fn unknown(plugin: &Permissions, path: &str) -> Error {
    if plugin.grants.databases.iter().any(|grant| grant.path == Path::new(path)) {
        return Error::new(ErrorKind::NotFound, format_args!("{path} does not exist"));
    }
    plugin.grants.deny_database(false, Path::new(path))
}
