//! A file system in memory. A directory exists while it has a file.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{SystemTime, UNIX_EPOCH};

use mortise_text::path;
use serde_json::Value;

use super::{Result, error, manifest, require, settings, with};
use crate::ErrorKind;
pub use crate::bindings::tool::mortise::plugin::files::*;
use crate::manifest::DirectoryRequest;
use crate::testing::{CURRENT_DIRECTORY, HOME};

#[derive(Default)]
pub(crate) struct Disk {
    /// By absolute path.
    files: BTreeMap<String, File>,
    /// The path of each change so far.
    journal: Vec<String>,
    /// The path arguments of the call in flight. Outside a call, any path may be a root.
    pub arguments: Option<Vec<String>>,
}

struct File {
    content: Vec<u8>,
    modified: u64,
    stamp: u64,
}

impl Disk {
    /// Writes a file, or removes it.
    pub fn put(&mut self, path: String, content: Option<Vec<u8>>) {
        self.journal.push(path.clone());
        let age = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let (modified, stamp) = (age.as_millis() as u64, self.journal.len() as u64);
        match content {
            Some(content) => self.files.insert(path, File { content, modified, stamp }),
            None => self.files.remove(&path),
        };
    }

    pub fn content(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(path).map(|file| file.content.clone())
    }

    /// Describes what is at the absolute path `whole`, under the name `path`.
    pub fn entry(&self, whole: &str, path: &str) -> Option<Entry> {
        let path = path.to_owned();
        if let Some(File { content, modified, stamp }) = self.files.get(whole) {
            let (size, modified, stamp) = (content.len() as u64, *modified, *stamp);
            return Some(Entry { path, kind: Kind::File, size, modified, stamp });
        }
        let exists = whole == CURRENT_DIRECTORY || self.below(whole).next().is_some();
        exists.then_some(Entry { path, kind: Kind::Directory, size: 0, modified: 0, stamp: 1 })
    }

    /// The files at or below an absolute path, relative to it.
    fn below<'a>(&'a self, directory: &'a str) -> impl Iterator<Item = String> + 'a {
        self.files.keys().filter_map(move |it| path::relative_to(directory, it))
    }
}

/// Resolves `~` and a relative path.
pub(crate) fn absolute(given: &str) -> String {
    match given.strip_prefix('~') {
        Some(rest) => path::join(HOME, rest.trim_start_matches('/')),
        None => path::join(CURRENT_DIRECTORY, given),
    }
}

/// The paths that a manifest's request stands for.
fn requested(request: &DirectoryRequest) -> Vec<String> {
    let start = request.path.strip_prefix('{').and_then(|it| it.split_once('}'));
    let Some((key, rest)) = start else { return vec![absolute(&request.path)] };
    let values = match settings::value(key) {
        Some(Value::Array(values)) => values,
        value => value.into_iter().collect(),
    };
    values.iter().filter_map(Value::as_str).map(|it| absolute(&format!("{it}{rest}"))).collect()
}

pub(crate) fn check_root(root: &str, to_write: bool) -> Result<()> {
    let Some(arguments) = with(|state| state.files.arguments.clone()) else { return Ok(()) };
    let action = format!("{} {root}", if to_write { "write in" } else { "read" });
    require(action, |asked| {
        let is_named =
            |it: &DirectoryRequest| it.path == "*" || requested(it).contains(&absolute(root));
        asked.files.iter().any(|request| (request.writable || !to_write) && is_named(request))
            || (!to_write && (asked.referenced_files || arguments.iter().any(|it| it == root)))
    })
}

/// Returns the absolute path of `path` in `root`.
fn locate(root: &str, path: &str, to_write: bool) -> Result<String> {
    check_root(root, to_write)?;
    if path.starts_with('/') || path.split('/').any(|part| part == "..") {
        return Err(error(ErrorKind::Denied, format_args!("{path} leads outside its root")));
    }
    Ok(path::join(&absolute(root), path))
}

pub fn roots() -> Vec<String> {
    let asked = manifest().map(|it| it.capabilities.files.clone()).unwrap_or_default();
    let mut roots = with(|state| state.files.arguments.clone()).unwrap_or_default();
    roots.extend(asked.iter().flat_map(requested).filter(|root| stat(root, "").is_ok()));
    roots
}

pub fn stat(root: &str, path: &str) -> Result<Entry> {
    let whole = locate(root, path, false)?;
    with(|state| state.files.entry(&whole, path))
        .ok_or_else(|| error(ErrorKind::NotFound, format_args!("{whole} does not exist")))
}

pub fn read(root: &str, path: &str) -> Result<Vec<u8>> {
    stat(root, path)?;
    let whole = locate(root, path, false)?;
    with(|state| state.files.content(&whole))
        .ok_or_else(|| error(ErrorKind::Invalid, format_args!("{whole} is not a regular file")))
}

pub fn read_range(root: &str, path: &str, start: u64, length: u32) -> Result<Vec<u8>> {
    Ok(read(root, path)?.into_iter().skip(start as usize).take(length as usize).collect())
}

pub fn write(root: &str, path: &str, content: &[u8]) -> Result<()> {
    let is_own_file = manifest().is_some_and(|it| {
        let is_in = |folder: &String| path.starts_with(&format!("{folder}/{}.", it.name));
        it.capabilities.workspace_folder.iter().any(is_in) && path.ends_with(".json")
    });
    let whole = locate(root, path, !is_own_file)?;
    with(|state| state.files.put(whole, Some(content.to_owned())));
    Ok(())
}

pub fn swap(root: &str, path: &str, expected: Option<&[u8]>, content: &[u8]) -> Result<()> {
    let whole = locate(root, path, true)?;
    if with(|state| state.files.content(&whole)).as_deref() != expected {
        return Err(error(ErrorKind::Conflict, format_args!("{path} has changed")));
    }
    write(root, path, content)
}

pub fn remove(root: &str, path: &str) -> Result<()> {
    let whole = locate(root, path, true)?;
    read(root, path)?;
    with(|state| state.files.put(whole, None));
    Ok(())
}

pub fn list_directory(root: &str, path: &str) -> Result<Vec<Entry>> {
    let whole = locate(root, path, false)?;
    if stat(root, path)?.kind != Kind::Directory {
        return Err(error(ErrorKind::NotFound, format_args!("{whole} is not a directory")));
    }
    let first_part = |file: String| path::join(path, file.split('/').next().unwrap_or_default());
    let mut paths: Vec<_> = with(|state| state.files.below(&whole).map(first_part).collect());
    paths.sort();
    paths.dedup();
    paths.iter().map(|path| stat(root, path)).collect()
}

pub(crate) fn matches(patterns: &[String], path: &str) -> bool {
    patterns.iter().any(|pattern| fast_glob::glob_match(pattern, path::file_name(path)))
}

/// Hidden directories are left out. No ignore file is read.
pub fn walk(root: &str, starts: &[String], patterns: &[String]) -> Result<Listing> {
    stat(root, "")?;
    let starts = starts.iter().map(|it| locate(root, it, false)).collect::<Result<Vec<_>>>()?;
    let top = absolute(root);
    let is_wanted = |file: &String| {
        !path::directory(file).split('/').any(|part| part.starts_with('.'))
            && starts.iter().any(|start| path::is_within(&path::join(&top, file), start))
            && (patterns.is_empty() || matches(patterns, file))
    };
    let paths: Vec<_> = with(|state| state.files.below(&top).filter(is_wanted).collect());
    let entries = paths.iter().map(|path| stat(root, path)).collect::<Result<_>>()?;
    Ok(Listing { entries, problems: Vec::new() })
}

pub fn walk_if_changed(
    root: &str,
    patterns: &[String],
    known: Option<u64>,
) -> Result<(u64, Listing)> {
    let (mut listing, mut hasher) = (walk(root, &[String::new()], patterns)?, DefaultHasher::new());
    listing.entries.iter().for_each(|entry| (&entry.path, entry.stamp).hash(&mut hasher));
    if known == Some(hasher.finish()) {
        listing.entries.clear();
    }
    Ok((hasher.finish(), listing))
}

pub fn equal_stamps(root: &str, other: &str, paths: &[String]) -> Result<Vec<u64>> {
    check_root(root, false)?;
    check_root(other, false)?;
    let equal_stamp = |path: &String| {
        let is_equal = read(root, path).ok()? == read(other, path).ok()?;
        Some(stat(other, path).ok().filter(|_| is_equal)?.stamp)
    };
    Ok(paths.iter().map(|path| equal_stamp(path).unwrap_or(0)).collect())
}

pub fn changes(root: &str, since: Option<&str>) -> Result<Delta> {
    let top = locate(root, "", false)?;
    let journal = with(|state| state.files.journal.clone());
    let paths = since.and_then(|token| journal.get(token.parse().ok()?..)).map(|changed| {
        let mut paths: Vec<_> =
            changed.iter().filter_map(|it| path::relative_to(&top, it)).collect();
        paths.sort();
        paths.dedup();
        paths
    });
    Ok(Delta { token: journal.len().to_string(), paths })
}
