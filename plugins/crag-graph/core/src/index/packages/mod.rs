//! What the packages' manifests say about imports: which names lead to which directories.
//!
//! Each manifest is stored by itself. They are combined when a query needs them, since one may
//! extend or rename another.

pub mod cargo;
mod go;
mod npm;

use std::cmp::Ordering;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::languages::{Tag, tag};
use crate::ports::Tables;
use crate::{Result, paths};

pub const TABLE: &str = "packages";
pub const FILE_PATTERNS: [&str; 8] = [
    "go.mod",
    "go.work",
    "Cargo.toml",
    "package.json",
    "tsconfig*.json",
    "jsconfig.json",
    "*.tsconfig.json",
    "base.json",
];

/// Maps an import prefix to a directory: `name/rest` resolves to `target/rest`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Root {
    pub ecosystem: Tag,
    /// The import prefix. An empty one matches every import.
    pub name: String,
    pub target: String,
    /// The directory whose files may use it.
    pub used_in: String,
}

impl Root {
    /// `target` is relative to `directory`. It is `None` if that leaves the tree.
    fn new(
        language: &str,
        name: &str,
        (directory, target): (&str, &str),
        used_in: &str,
    ) -> Option<Self> {
        let target = paths::join_in_tree(directory, target)?;
        Some(Self {
            ecosystem: tag(language),
            name: name.to_owned(),
            target,
            used_in: used_in.to_owned(),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Manifest {
    Go(Vec<Root>),
    Cargo(cargo::Package),
    Npm(npm::Package),
    TypeScript(npm::Project),
    /// It is not valid. This is the ecosystem whose imports it would guide.
    Invalid(Tag),
}

/// Each list is sorted, since a monorepo has thousands of packages and every import looks here.
#[derive(Default)]
pub struct Packages {
    roots: Vec<Root>,
    /// Each directory that a compiler writes to, with the one that it reads.
    outputs: Vec<(String, String)>,
    pub crates: Vec<cargo::Package>,
    /// The manifests that are not valid, apart from those of tests and examples.
    pub invalid: Vec<(Tag, String)>,
}

impl Packages {
    pub fn has_roots(&self, ecosystem: Tag) -> bool {
        !equal_range(&self.roots, |it| it.ecosystem.cmp(&ecosystem)).is_empty()
    }

    /// The roots of this name that a file may use.
    pub fn roots_named(&self, ecosystem: Tag, name: &str, file: &str) -> Vec<&Root> {
        let named =
            equal_range(&self.roots, |it| (it.ecosystem, &*it.name).cmp(&(ecosystem, name)));
        let used_in = |directory| equal_range(named, |it| it.used_in.as_str().cmp(directory));
        paths::ancestors(file).flat_map(used_in).collect()
    }

    /// The paths of the sources from which a compiler may make this one.
    pub fn sources_of<'a>(&'a self, path: &'a str) -> impl Iterator<Item = String> {
        let written_to = |directory| equal_range(&self.outputs, |it| it.0.as_str().cmp(directory));
        paths::ancestors(path).flat_map(written_to).filter_map(|(output, source)| {
            paths::join_in_tree(source, &format!(".{}", &path[output.len()..]))
        })
    }
}

/// The part of a sorted list that `order` finds equal to what is sought.
fn equal_range<T>(sorted: &[T], order: impl Fn(&T) -> Ordering) -> &[T] {
    let rest = &sorted[sorted.partition_point(|it| order(it).is_lt())..];
    &rest[..rest.partition_point(|it| order(it).is_eq())]
}

pub fn is_manifest(path: &str) -> bool {
    paths::matches_any(path, &FILE_PATTERNS)
}

/// Returns `None` for a file that only may be a manifest, and is none.
pub fn read(path: &str, content: &[u8]) -> Option<Manifest> {
    let (text, here) = (mortise_text::decode_source(content), paths::directory(path));
    let name = paths::file_name(path);
    let (manifest, language) = match name {
        "go.mod" | "go.work" => return Some(Manifest::Go(go::roots(here, &text))),
        "Cargo.toml" => (cargo::Package::read(here, &text).map(Manifest::Cargo), "rust"),
        "package.json" => (npm::Package::read(here, &text).map(Manifest::Npm), npm::LANGUAGE),
        _ => (npm::Project::read(path, &text).map(Manifest::TypeScript), npm::LANGUAGE),
    };
    let is_meant = name != "base.json" && !text.trim().is_empty();
    manifest.or(is_meant.then(|| Manifest::Invalid(tag(language))))
}

fn all(tables: &dyn Tables) -> Result<Packages> {
    let (mut all, mut packages, mut projects) = (Packages::default(), Vec::new(), Vec::new());
    tables.each_with_prefix(TABLE, b"", |entry| {
        match super::decode::<Option<Manifest>>(&entry.value)? {
            Some(Manifest::Go(roots)) => all.roots.extend(roots),
            Some(Manifest::Cargo(package)) => all.crates.push(package),
            Some(Manifest::Npm(package)) => packages.push(package),
            Some(Manifest::TypeScript(project)) => projects.push(project),
            Some(Manifest::Invalid(ecosystem)) => {
                let path = String::from_utf8_lossy(&entry.key).into_owned();
                if !paths::is_test(&path) && paths::side_directory(&path).is_none() {
                    all.invalid.push((ecosystem, path));
                }
            }
            None => {}
        }
        Ok(())
    })?;
    all.crates.sort_by(|a, b| a.directory.cmp(&b.directory));
    all.roots.extend(cargo::roots(&all.crates));
    npm::add(&mut all, &packages, &projects);
    all.roots.sort_by(|a, b| {
        (a.ecosystem, &a.name, &a.used_in).cmp(&(b.ecosystem, &b.name, &b.used_in))
    });
    all.outputs.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(all)
}

impl super::IndexReader {
    pub fn packages(&self) -> Rc<Packages> {
        self.packages.borrow_mut().get_or_insert_with(|| Rc::new(self.read(all))).clone()
    }
}
