//! The grants that an author has given to builds under development. They are kept in the format of
//! a lock file, but belong to a path, whatever bytes are there.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::ComponentStore;
use crate::{Home, Lock, Pin, file, home};

fn record(home: &Home) -> PathBuf {
    home.data.join("development.lock")
}

fn read(home: &Home) -> Result<Lock> {
    Lock::parse(&file::read(&record(home))?).with_context(|| record(home).display().to_string())
}

fn source(component: &Path) -> String {
    home::with_slashes(&home::real(component))
}

/// What the author has allowed the plugin of this name at this path.
pub fn consent(home: &Home, name: &str, component: &Path) -> Result<Option<Pin>> {
    Ok(read(home)?.plugins.remove(name).filter(|pin| pin.source == source(component)))
}

pub fn remember(home: &Home, name: &str, component: &Path, pin: Pin) -> Result<()> {
    let _lock = ComponentStore::new(home).lock_updates()?;
    let mut lock = read(home)?;
    lock.plugins.insert(name.to_owned(), Pin { source: source(component), ..pin });
    home::replace(&record(home), lock.to_text()?.as_bytes())
}
