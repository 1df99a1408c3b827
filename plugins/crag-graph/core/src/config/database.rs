//! A compilation database: the files that are compiled, each with its flags and its compiler.

use std::hash::Hash;
use std::rc::Rc;

use jsonc_parser::{JsonValue, ParseOptions};
use mortise_compiler_flags::{self as flags, Dialect, Flag, Search};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::toolchain::{self, Toolchain};
use super::{Setting, part};
use crate::index::postings::MacroChange;
use crate::paths::{self, is_absolute, join};
use crate::ports::{Files, ParsedUnit};
use crate::{Error, Result};

/// The most response files that one command may name, including nested ones. This stops cycles.
const MAX_RESPONSE_FILES: usize = 64;
/// How many sources are read to see whether a database of generated files belongs to the workspace.
const SAMPLED_SOURCES: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Database {
    /// The distinct commands. Files that are compiled alike share one.
    pub commands: Vec<Command>,
    /// Maps each source path to its indexes in `commands`. A path is relative if it is in the
    /// workspace.
    pub files: FxHashMap<String, Vec<u32>>,
    pub toolchains: Vec<Toolchain>,
    /// The names that any command defines or undefines.
    pub flag_names: FxHashSet<String>,
    /// The workspace's path at the time of the build, which differs if it ran in a container.
    written_root: String,
}

/// One way to run the compiler. Its paths are relative inside the workspace, else absolute.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Command {
    pub directory: String,
    /// The `-D` and `-U` flags in order. A later one wins.
    pub defines: Vec<(String, MacroChange)>,
    /// The `-iquote` directories, which are searched first and only for `#include "…"`.
    pub quote_directories: Vec<String>,
    pub include_directories: Vec<String>,
    /// The arguments of `-include` and `-imacros`, as written.
    pub forced_includes: Vec<String>,
    /// The response files that could not be read, whose flags are therefore missing.
    pub unread_files: Vec<String>,
    /// An index into [`Database::toolchains`].
    pub toolchain: u32,
}

impl Database {
    /// Translates a path from the build into a workspace-relative one, if it is in the workspace.
    pub fn locate(&self, root: &str, path: &str) -> String {
        let inside = |root| paths::relative_to(root, path).filter(|_| is_absolute(path));
        inside(root).or_else(|| inside(&self.written_root)).unwrap_or_else(|| path.to_owned())
    }
}

/// One entry of `compile_commands.json`.
pub struct CompileEntry {
    directory: String,
    file: String,
    arguments: Vec<String>,
    is_for_windows: bool,
}

/// Parses a compilation database in the directory `base`. Returns `None` if it is invalid or empty.
pub fn entries(content: &[u8], base: &str) -> Option<Vec<CompileEntry>> {
    let text = mortise_text::decode_source(content);
    if !text.trim_start().starts_with(['[', '/']) {
        return None;
    }
    let JsonValue::Array(list) =
        jsonc_parser::parse_to_value(&text, &ParseOptions::default()).ok()??
    else {
        return None;
    };
    let entry = |value: JsonValue| {
        let JsonValue::Object(mut object) = value else { return None };
        let (directory, file) =
            (object.take_string("directory").unwrap_or_default(), object.take_string("file")?);
        let is_for_windows = flags::is_for_windows(&directory, &file);
        let word = |value| if let JsonValue::String(it) = value { Some(it.into()) } else { None };
        let arguments = match object.take_array("arguments") {
            Some(words) => words.into_iter().map(word).collect(),
            None => split(&object.take_string("command")?, is_for_windows),
        };
        let mut entry = CompileEntry {
            directory: base.to_owned(),
            file: String::new(),
            arguments: arguments?,
            is_for_windows,
        };
        entry.directory = entry.absolute(&directory);
        entry.file = entry.absolute(&file);
        Some(entry)
    };
    list.into_iter().map(entry).collect::<Option<Vec<_>>>().filter(|entries| !entries.is_empty())
}

fn split(command: &str, is_for_windows: bool) -> Option<Vec<String>> {
    if is_for_windows { flags::split_windows(command) } else { flags::split_posix(command) }
}

impl CompileEntry {
    /// Makes an entry from flags alone, for an unknown compiler.
    pub(super) fn with_flags(
        file: String,
        defines: impl Iterator<Item = (String, Setting)>,
        [directories, forced]: [Vec<String>; 2],
    ) -> Self {
        let defines = defines.map(|(name, setting)| match setting {
            Setting::Text(text) => format!("-D{name}={text}"),
            Setting::Module => format!("-D{name}_MODULE"),
            Setting::Off => format!("-U{name}"),
        });
        let arguments = [String::new()]
            .into_iter()
            .chain(defines)
            .chain(directories.iter().map(|path| format!("-I{path}/.")))
            .chain(forced.iter().map(|path| format!("-include{path}")));
        Self {
            directory: String::new(),
            file,
            arguments: arguments.collect(),
            is_for_windows: false,
        }
    }

    fn absolute(&self, path: &str) -> String {
        join(&self.directory, &self.with_slashes(path))
    }

    fn with_slashes(&self, path: &str) -> String {
        if self.is_for_windows { path.replace('\\', "/") } else { path.to_owned() }
    }
}

/// Converts a unit that a config parser plugin read from another format.
impl From<ParsedUnit> for CompileEntry {
    fn from(unit: ParsedUnit) -> Self {
        let paths = [unit.include_directories, unit.forced_includes];
        Self::with_flags(unit.file, unit.defines.into_iter().map(part::setting), paths)
    }
}

pub struct Loaded {
    pub database: Database,
    pub inputs: Vec<(String, u64)>,
    pub warnings: Vec<String>,
}

/// Builds a [`Database`] by reading the response files and toolchains that entries name. It never
/// runs a program.
pub struct Loader<'a> {
    root: &'a str,
    files: &'a dyn Files,
    database: Database,
    commands: FxHashMap<Command, u32>,
    toolchains: FxHashMap<toolchain::Invocation, u32>,
    /// The arguments of each response file, if it can be read.
    responses: FxHashMap<String, Option<Rc<[String]>>>,
    inputs: Vec<(String, u64)>,
    warnings: Vec<String>,
}

impl<'a> Loader<'a> {
    pub fn new(root: &'a str, files: &'a dyn Files) -> Self {
        let (database, commands, toolchains, responses, inputs, warnings) = Default::default();
        Self { root, files, database, commands, toolchains, responses, inputs, warnings }
    }

    pub fn load(mut self, path: &str, entries: Vec<CompileEntry>) -> Result<Loaded> {
        let root = self.root;
        let written_root = self.written_root(&entries).ok_or_else(|| {
            Error::invalid(format!(
                "{path} compiles no file of {root} (its first is {}); name the workspace that it was made for",
                entries[0].file
            ))
        })?;
        if written_root != root {
            self.warnings.push(format!(
                "its paths are under {written_root}, which is taken to be this workspace"
            ));
        }
        self.database.written_root = written_root;
        for entry in &entries {
            let command = self.command(entry);
            let file = self.database.locate(root, &entry.file);
            let commands = self.database.files.entry(file).or_default();
            if !commands.contains(&command) {
                commands.push(command);
            }
        }
        Ok(Loaded { database: self.database, inputs: self.inputs, warnings: self.warnings })
    }

    fn written_root(&self, entries: &[CompileEntry]) -> Option<String> {
        let exists = |path: &str| self.files.stat(&join(self.root, path)).is_ok();
        let is_inside = |entry: &CompileEntry| {
            paths::relative_to(self.root, &entry.file).is_some_and(|it| exists(&it))
        };
        // A unity build outside the tree lists only generated files, which include the sources.
        let names_root = |entry: &CompileEntry| {
            let content = self.files.read_referenced(&entry.file).unwrap_or_default();
            let included = content.split(|&byte| byte == b'"').skip(1).step_by(2);
            included.filter_map(|path| std::str::from_utf8(path).ok()).any(|path| {
                let path = join(paths::directory(&entry.file), path);
                paths::relative_to(self.root, &path).is_some_and(|it| !it.is_empty() && exists(&it))
            })
        };
        if entries.iter().any(is_inside) || entries.iter().take(SAMPLED_SOURCES).any(names_root) {
            return Some(self.root.to_owned());
        }
        entries.iter().find_map(|CompileEntry { file, .. }| {
            let (cut, _) = file.match_indices('/').find(|(at, _)| exists(&file[at + 1..]))?;
            Some(file[..cut].to_owned())
        })
    }

    fn command(&mut self, entry: &CompileEntry) -> u32 {
        let mut command = Command::default();
        let arguments = self.expand_response_files(entry, &mut command.unread_files);
        let locate = |path: &str| self.database.locate(self.root, &entry.absolute(path));
        let mut directories = Vec::new();
        for flag in flags::read(&arguments, Dialect::of(&arguments)) {
            match flag {
                Flag::Define { name, body } => command.defines.push(match name.find('(') {
                    Some(at) => {
                        let text = format!("{} {body}", &name[at..]);
                        (name[..at].to_owned(), MacroChange::Function(text.into()))
                    }
                    None => (name, MacroChange::Object(body.into())),
                }),
                Flag::Undefine(name) => command.defines.push((name, MacroChange::Undefine)),
                Flag::IncludeDirectory(Search::Quoted, path) => {
                    command.quote_directories.push(locate(&path));
                }
                Flag::IncludeDirectory(search, path) => directories.push((search, locate(&path))),
                Flag::ForcedInclude(path) => {
                    command.forced_includes.push(entry.with_slashes(&path))
                }
            }
        }
        command.directory = locate("");
        directories.sort_by_key(|(search, _)| *search);
        let last = directories.split_off(directories.partition_point(|it| it.0 < Search::Last));

        let invocation = toolchain::Invocation::new(&arguments, &entry.file, &entry.directory);
        let Self { database, files, inputs, .. } = self;
        command.toolchain =
            intern(&mut self.toolchains, &mut database.toolchains, invocation, |it| {
                it.toolchain(*files, inputs)
            });
        let system = &database.toolchains[command.toolchain as usize].system_directories;
        let paths = |list: Vec<(Search, String)>| list.into_iter().map(|(_, path)| path);
        // The compiler ignores an `-I` that names one of its own directories.
        let own = paths(directories).filter(|path| !system.contains(path));
        let system = system.iter().map(|path| database.locate(self.root, path));
        command.include_directories = own.chain(system).chain(paths(last)).collect();
        intern(&mut self.commands, &mut database.commands, command, |command| {
            database.flag_names.extend(command.defines.iter().map(|(name, _)| name.clone()));
            command.clone()
        })
    }

    /// The arguments with each `@file` replaced by what that file holds.
    fn expand_response_files(
        &mut self,
        entry: &CompileEntry,
        unread: &mut Vec<String>,
    ) -> Vec<String> {
        let mut pending: Vec<String> = entry.arguments.iter().rev().cloned().collect();
        let (mut arguments, mut count) = (Vec::new(), 0);
        while let Some(argument) = pending.pop() {
            let Some(name) = argument.strip_prefix('@') else {
                arguments.push(argument);
                continue;
            };
            count += 1;
            let path = self.database.locate(self.root, &entry.absolute(name));
            match self
                .response_file(&path, entry.is_for_windows)
                .filter(|_| count <= MAX_RESPONSE_FILES)
            {
                Some(inner) => pending.extend(inner.iter().rev().cloned()),
                None if unread.contains(&path) => {}
                None => unread.push(path),
            }
        }
        arguments
    }

    fn response_file(&mut self, path: &str, is_for_windows: bool) -> Option<Rc<[String]>> {
        if let Some(known) = self.responses.get(path) {
            return known.clone();
        }
        let absolute = join(self.root, path);
        let stamp = self.files.stat(&absolute).map_or(0, |entry| entry.stamp);
        let text = self.files.read_referenced(&absolute).and_then(|it| response_text(&it));
        let mut arguments = text.and_then(|text| split(&text, is_for_windows));
        self.inputs.push((absolute, stamp));
        match &mut arguments {
            None => self.warnings.push(format!("the response file {path} cannot be read")),
            // A string from outside the workspace must never be shown, and no `#if` can test one.
            Some(arguments) if is_absolute(path) => {
                for argument in arguments {
                    if let Some(at) = argument.find("=\"") {
                        argument.replace_range(at.., "=\"\"");
                    }
                }
            }
            Some(_) => {}
        }
        self.responses.entry(path.to_owned()).or_insert(arguments.map(Rc::from)).clone()
    }
}

/// Decodes a response file, unless it is binary. A shell's word splitting knows only `\n` as a line
/// ending, so the others are converted.
fn response_text(content: &[u8]) -> Option<String> {
    let text = mortise_text::decode(content);
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Returns the index of `key`'s value in `values`, and calls `make` only for a new key.
fn intern<K: Hash + Eq, V>(
    known: &mut FxHashMap<K, u32>,
    values: &mut Vec<V>,
    key: K,
    make: impl FnOnce(&K) -> V,
) -> u32 {
    *known.entry(key).or_insert_with_key(|key| {
        values.push(make(key));
        values.len() as u32 - 1
    })
}
