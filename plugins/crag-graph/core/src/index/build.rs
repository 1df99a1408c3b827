//! Which files the build system compiles, and with which flags, for every config at once.
//!
//! `mortise_kbuild` makes the plan. Another build system would add its own to the same tables.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use mortise_conditions::Cond;
use mortise_kbuild::{Effect, Flag, Image, Reason, Top, Tree};
use serde::{Deserialize, Serialize};

use super::writer::Writer;
use super::{delete, encode, get, other_builds, put_bytes};
use crate::ports::{Tables, Workspace};
use crate::{ErrorKind, Result, paths};
pub use mortise_kbuild::FILE_PATTERNS;

const BUILD: &str = "build";
const SUMMARY: &[u8] = b"summary";
const OPTIONS: &[u8] = b"options";

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub tops: Vec<Top>,
    /// The names that some file's flags define or undefine.
    pub flag_names: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// The outermost directories in which a build system that we do not evaluate chooses the C
    /// sources, each with that system's name, such as `("", "CMake")`.
    pub other_builds: Vec<(String, String)>,
    reads_sources: bool,
}

/// A source file that a build file names.
#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub built: Cond,
    /// The condition that it is built as a module, given that it is built.
    pub module: Cond,
    pub flag_sets: Vec<u32>,
    pub images: Vec<Image>,
}

pub fn is_input(path: &str) -> bool {
    paths::matches_any(path, FILE_PATTERNS)
}

/// Whether an edit to a source file may change the plan.
pub fn reads_sources(tables: &dyn Tables) -> Result<bool> {
    Ok(summary(tables)?.reads_sources)
}

pub fn summary(tables: &dyn Tables) -> Result<Summary> {
    Ok(get(tables, BUILD, SUMMARY)?.unwrap_or_default())
}

pub fn listed(tables: &dyn Tables, path: &str) -> Result<Option<Listed>> {
    get(tables, BUILD, &key("listed", path))
}

pub fn reasons(tables: &dyn Tables, path: &str) -> Result<Vec<Reason>> {
    Ok(get(tables, BUILD, &key("reasons", path))?.unwrap_or_default())
}

pub fn flag_set(tables: &dyn Tables, id: u32) -> Result<Vec<Flag>> {
    Ok(get(tables, BUILD, &key("flags", &id.to_string()))?.unwrap_or_default())
}

/// The options that the build plan tests, one on each line.
pub fn options(tables: &dyn Tables) -> Result<String> {
    Ok(get(tables, BUILD, OPTIONS)?.unwrap_or_default())
}

fn key(kind: &str, name: &str) -> Vec<u8> {
    format!("{kind}:{name}").into_bytes()
}

struct BuildTree<'a> {
    workspace: &'a dyn Workspace,
    paths: Vec<String>,
    /// The build files that could not be read because of a transient error.
    failed: RefCell<BTreeSet<String>>,
}

impl Tree for BuildTree<'_> {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        let content = self.workspace.read(path);
        if content.as_ref().is_err_and(|error| error.kind == ErrorKind::Failed) && is_input(path) {
            self.failed.borrow_mut().insert(path.to_owned());
        }
        content.ok()
    }
}

/// Evaluates the build files again, and writes the differences. Returns the sorted files to retry.
pub(super) fn replan(
    workspace: &dyn Workspace,
    tables: &dyn Tables,
    mut paths: Vec<String>,
    writer: &mut Writer,
) -> Result<Vec<String>> {
    paths.sort_unstable();
    paths.dedup();
    let files = BuildTree { workspace, paths, failed: RefCell::default() };
    let plan = mortise_kbuild::plan(&files);
    let mut entries = BTreeMap::new();
    let (mut options, mut flag_names) = (BTreeSet::new(), BTreeSet::new());
    let mut note_options = |cond: &Cond| {
        cond.each_name(&mut |name| {
            if !options.contains(name) {
                options.insert(name.to_owned());
            }
        });
    };
    for (id, flags) in plan.flag_sets.iter().enumerate() {
        for flag in flags {
            note_options(&flag.condition);
            if let Effect::Define { name, .. } | Effect::Undefine(name) = &flag.effect {
                flag_names.insert(name.clone());
            }
        }
        entries.insert(key("flags", &id.to_string()), encode(flags));
    }
    for (path, source) in plan.sources {
        note_options(&source.built);
        entries.insert(key("reasons", &path), encode(&source.reasons));
        let mortise_kbuild::Source { built, module, flag_sets, images, .. } = source;
        let listed = Listed { built, module, flag_sets, images };
        entries.insert(key("listed", &path), encode(&listed));
    }
    let summary = Summary {
        tops: plan.tops,
        flag_names,
        warnings: plan.warnings,
        other_builds: other_builds::among(&files.paths),
        reads_sources: plan.reads_sources,
    };
    entries.insert(SUMMARY.to_vec(), encode(&summary));
    entries.insert(OPTIONS.to_vec(), encode(&Vec::from_iter(options).join("\n")));

    let before = writer.changes.len();
    tables.each_with_prefix(BUILD, b"", |old| {
        match entries.get(&old.key) {
            Some(new) if *new == old.value => _ = entries.remove(&old.key),
            Some(_) => {}
            None => writer.changes.push(delete(BUILD, &old.key)),
        }
        Ok(())
    })?;
    writer.changes.extend(entries.into_iter().map(|(key, value)| put_bytes(BUILD, &key, value)));
    if writer.changes.len() > before {
        writer.meta.plan_generation = writer.meta.generation + 1;
    }
    Ok(Vec::from_iter(files.failed.into_inner()))
}
