//! Compiled components on disk.
//!
//! A file here is native code, so the directory is the owner's alone, and each file's name ends
//! in a checksum of its content. Files appear by rename and never change: if the process dies,
//! or two compile at once, a reader sees a whole file or none.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use twox_hash::XxHash3_64;
use wasmtime::Engine;
use wasmtime::component::Component;

use mortise_config::Home;
use mortise_config::packages::Package;
use mortise_config::private;

/// Cache entries older than this are removed whenever a new one is written.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

pub fn directory(home: &Home) -> PathBuf {
    home.cache.join("compiled")
}

/// Returns the files whose content did not match their names.
pub fn remove_damaged_code(home: &Home) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory(home)).into_iter().flatten().flatten().map(|it| it.path());
    let is_damaged = |path: &PathBuf| {
        let name = path.to_string_lossy();
        name.ends_with(".cwasm")
            && checksum(path).is_ok_and(|it| !name.ends_with(&file_name("", it)))
    };
    paths.filter(is_damaged).filter(|path| fs::remove_file(path).is_ok()).collect()
}

pub fn load(engine: &Engine, directory: &Path, package: &Package) -> Result<Component> {
    let compile = || anyhow::Ok(engine.precompile_component(&package.bytes()?)?);
    let uncached = |code: &[u8], error: anyhow::Error| {
        tracing::warn!("cannot keep compiled plugins in {}: {error:#}", directory.display());
        // SAFETY: this engine has just compiled it.
        Ok(unsafe { Component::deserialize(engine, code) }?)
    };
    if let Err(error) = private::create_directory(directory) {
        return uncached(&compile()?, error.into());
    }

    let mut hasher = XxHash3_64::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    let key = format!("{}-{:016x}", package.digest, hasher.finish());
    if let Some(component) = find(engine, directory, &key) {
        return Ok(component);
    }

    // Several agents often start at once. The lock lets one compile while the rest reuse its
    // result.
    let lock_file = File::create(directory.join(format!("{key}.lock")));
    if lock_file.as_ref().is_ok_and(|lock_file| lock_file.lock().is_ok())
        && let Some(component) = find(engine, directory, &key)
    {
        return Ok(component);
    }
    let code = compile()?;
    keep(engine, directory, &key, &code).or_else(|error| uncached(&code, error))
}

fn file_name(key: &str, checksum: u64) -> String {
    format!("{key}-{checksum:016x}.cwasm")
}

/// Loads a cached component, and removes any corrupt file that it finds.
fn find(engine: &Engine, directory: &Path, key: &str) -> Option<Component> {
    fs::read_dir(directory).ok()?.flatten().find_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        if !name.starts_with(key) || !name.ends_with(".cwasm") {
            return None;
        }
        let path = entry.path();
        if checksum(&path).is_ok_and(|checksum| name == file_name(key, checksum))
            // SAFETY: only this user can write here, and the content is what was written.
            && let Ok(component) = unsafe { open(engine, &path) }
        {
            return Some(component);
        }
        let _ = fs::remove_file(path);
        None
    })
}

fn checksum(path: &Path) -> std::io::Result<u64> {
    let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
    let mut hasher = XxHash3_64::new();
    while let chunk @ [_, ..] = file.fill_buf()? {
        let length = chunk.len();
        hasher.write(chunk);
        file.consume(length);
    }
    Ok(hasher.finish())
}

fn keep(engine: &Engine, directory: &Path, key: &str, code: &[u8]) -> Result<Component> {
    for entry in fs::read_dir(directory)?.flatten() {
        let age =
            entry.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age.is_some_and(|age| age > MAX_AGE) {
            let _ = fs::remove_file(entry.path());
        }
    }
    let path = directory.join(file_name(key, XxHash3_64::oneshot(code)));
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(code)?;
    file.persist(&path)?;
    // SAFETY: this engine has just compiled it, and only this user can write here.
    unsafe { open(engine, &path) }
}

/// On Windows the file is read, since a mapped one cannot be removed, and Wine cannot run it.
///
/// # Safety
/// The file must hold what this engine has compiled.
unsafe fn open(engine: &Engine, path: &Path) -> Result<Component> {
    // SAFETY: the caller vouches for the content.
    Ok(unsafe {
        match cfg!(windows) {
            true => Component::deserialize(engine, fs::read(path)?),
            false => Component::deserialize_file(engine, path),
        }
    }?)
}
