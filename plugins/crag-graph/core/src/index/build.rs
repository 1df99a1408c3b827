//! Which files the build system compiles, and with which flags, for every config at once.
//!
//! `mortise_kbuild` makes the plan. See `plans` for the builds that need one for each config.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

pub use mortise_cmake::Sdk;
use mortise_conditions::Cond;
use mortise_kbuild::{Effect, Flag, Image, Reason, Source, Top, Tree};
use serde::{Deserialize, Serialize};

use super::writer::Writer;
use super::{delete, encode, get, other_builds, put_bytes};
use crate::ports::{Tables, Workspace};
use crate::{ErrorKind, Result, paths};
pub use mortise_kbuild::FILE_PATTERNS;

const BUILD: &str = "build";
const SUMMARY: &[u8] = b"summary";
const OPTIONS: &[u8] = b"options";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub tops: Vec<Top>,
    /// The names that some file's flags define or undefine.
    pub flag_names: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// The outermost directories in which a build system that we do not evaluate chooses the C
    /// sources, each with that system's name, such as `("", "CMake")`.
    pub other_builds: Vec<(String, String)>,
    /// The SDK whose commands the CMake lists use.
    pub sdk: Option<Sdk>,
    /// Whether an edit to a source file may change the plan.
    pub(super) reads_sources: bool,
    /// Whether string options choose directories, so that a config needs a plan of its own.
    pub depends_on_strings: bool,
}

/// A source file that a build file names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listed {
    pub built: Cond,
    /// The condition that it is built as a module, given that it is built.
    pub module: Cond,
    pub flag_sets: Vec<u32>,
    pub images: Vec<Image>,
}

impl Listed {
    pub(super) fn of(source: Source) -> (Self, Vec<Reason>) {
        let Source { built, module, flag_sets, reasons, images } = source;
        (Self { built, module, flag_sets, images }, reasons)
    }
}

pub fn is_input(path: &str) -> bool {
    paths::matches_any(path, FILE_PATTERNS)
}

/// The names that some of these flags define or undefine.
pub(super) fn flag_names(flag_sets: &[Vec<Flag>]) -> BTreeSet<String> {
    let name = |flag: &Flag| match &flag.effect {
        Effect::Define { name, .. } | Effect::Undefine(name) => Some(name.clone()),
        _ => None,
    };
    flag_sets.iter().flatten().filter_map(name).collect()
}

pub fn summary(tables: &dyn Tables) -> Result<Summary> {
    Ok(get(tables, BUILD, SUMMARY)?.unwrap_or_default())
}

pub fn listed(tables: &dyn Tables, path: &str) -> Result<Option<Listed>> {
    get(tables, BUILD, &key("listed", path))
}

/// Every listed source whose record has this text.
pub fn listed_with(tables: &dyn Tables, text: &str) -> Result<Vec<(String, Listed)>> {
    let (prefix, finder, mut all) =
        (key("listed", ""), memchr::memmem::Finder::new(text), Vec::new());
    tables.each_with_prefix(BUILD, &prefix, |entry| {
        if finder.find(&entry.value).is_some() {
            let path = String::from_utf8_lossy(&entry.key[prefix.len()..]).into_owned();
            all.push((path, super::decode(&entry.value)?));
        }
        Ok(())
    })?;
    Ok(all)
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
    let (mut options, flag_names) = (BTreeSet::new(), flag_names(&plan.flag_sets));
    let mut note_options = |cond: &Cond| {
        cond.each_name(&mut |name| {
            if !options.contains(name) {
                options.insert(name.to_owned());
            }
        });
    };
    for (id, flags) in plan.flag_sets.iter().enumerate() {
        flags.iter().for_each(|flag| note_options(&flag.condition));
        entries.insert(key("flags", &id.to_string()), encode(flags));
    }
    for (path, source) in plan.sources {
        note_options(&source.built);
        let (listed, reasons) = Listed::of(source);
        entries.insert(key("reasons", &path), encode(&reasons));
        entries.insert(key("listed", &path), encode(&listed));
    }
    let summary = Summary {
        tops: plan.tops,
        flag_names,
        warnings: plan.warnings,
        other_builds: other_builds::among(&files.paths),
        sdk: sdk_of(&files),
        reads_sources: plan.reads_sources,
        depends_on_strings: plan.depends_on_strings,
    };
    entries.insert(OPTIONS.to_vec(), encode(&Vec::from_iter(options).join("\n")));

    tables.each_with_prefix(BUILD, b"", |old| {
        match entries.get(&old.key) {
            Some(new) if *new == old.value => _ = entries.remove(&old.key),
            Some(_) => {}
            None if old.key == SUMMARY => {}
            None => writer.changes.push(delete(BUILD, &old.key)),
        }
        Ok(())
    })?;
    writer.changes.extend(entries.into_iter().map(|(key, value)| put_bytes(BUILD, &key, value)));
    // What is cached from Kconfig and CMake may be stale even if the plan is the same.
    writer.meta.plan_generation = writer.meta.generation + 1;
    writer.changes.push(put_bytes(BUILD, SUMMARY, encode(&summary)));
    Ok(Vec::from_iter(files.failed.into_inner()))
}

/// The SDK that the lists nearest the top are written for.
fn sdk_of(files: &BuildTree) -> Option<Sdk> {
    const MAX_LISTS: usize = 64;
    let mut lists: Vec<&String> =
        files.paths.iter().filter(|it| paths::file_name(it) == "CMakeLists.txt").collect();
    lists.sort_by_key(|it| it.matches('/').count());
    let sdk =
        |path: &&String| Sdk::used_by(&mortise_text::decode(&files.workspace.read(path).ok()?));
    lists.iter().take(MAX_LISTS).find_map(sdk)
}
