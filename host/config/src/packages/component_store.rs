//! A content-addressed store for pinned plugins, with each file named after its SHA-256.
//!
//! A file is fully written and synced before any lock file refers to it, so a failed install leaves
//! the old pin working. Several lock files share the directory, so nothing is removed from it.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{Package, digest, read};
use crate::text;
use crate::{Home, Pin, home, private};

pub struct ComponentStore(PathBuf);

impl ComponentStore {
    pub fn new(home: &Home) -> Self {
        Self(home.data.join("packages"))
    }

    pub fn open(&self, name: &str, pin: &Pin) -> Result<Package> {
        let path = self.path(&pin.sha256);
        ensure!(path.exists(), "{} is not on this machine; run `mortise plugin sync`", pin.version);
        let bytes = read(&path)?;
        let found = digest(&bytes);
        ensure!(
            found == pin.sha256,
            "its stored copy has the SHA-256 {found}, and is pinned to {}; \
             run `mortise plugin sync` to fetch it again",
            pin.sha256
        );
        let package = Package::stored(&bytes, found, name, path)?;
        ensure!(
            package.manifest.version == pin.version,
            "mortise.lock calls it {}, and the pinned bytes are version {}",
            pin.version,
            package.manifest.version
        );
        Ok(package)
    }

    pub fn keep(&self, package: &Package) -> Result<()> {
        self.create()?;
        home::replace(&self.path(&package.digest), &package.bytes()?)
    }

    /// Takes the file lock that guards updates to `mortise.lock`. The OS releases it if the process
    /// dies.
    pub fn lock_updates(&self) -> Result<File> {
        self.create()?;
        let path = self.0.join(".turn");
        let taken = File::create(&path).and_then(|file| file.lock().map(|()| file));
        taken.with_context(|| format!("cannot lock {}", path.display()))
    }

    /// Returns the files whose content does not match the digest in their name, pinned or not.
    pub fn damaged(&self) -> Vec<PathBuf> {
        let paths = self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_damaged = |path: &PathBuf| {
            let name = path.file_stem().and_then(|it| it.to_str()).filter(|it| text::is_digest(it));
            name.is_some_and(|name| !read(path).is_ok_and(|bytes| digest(&bytes) == name))
        };
        paths.filter(is_damaged).collect()
    }

    pub fn path(&self, digest: &str) -> PathBuf {
        self.0.join(format!("{digest}.wasm"))
    }

    fn create(&self) -> Result<()> {
        private::create_directory(&self.0)
            .with_context(|| format!("cannot make {}", self.0.display()))
    }
}
