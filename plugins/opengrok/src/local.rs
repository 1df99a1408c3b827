//! Reads local `compile_commands.json` files, and the sources that they list.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use mortise_compiler_flags::{self as flags, Dialect, Flag};
use mortise_sdk::{Error, Result, files};
use mortise_text::path;
use serde::{Deserialize, Serialize};

use crate::source::Source;
use crate::{paths, reply_cache, settings};

const MAX_SOURCE_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
pub struct CompileCommand {
    #[serde(default)]
    directory: String,
    /// The source file. Loading makes the path absolute.
    pub file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
    #[serde(skip)]
    is_windows: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Compilation {
    pub file: String,
    pub compiler: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standard: Option<String>,
    pub includes: Vec<String>,
    pub defines: Vec<String>,
    pub extra_flags: Vec<String>,
}

type Database = Vec<Rc<CompileCommand>>;

thread_local!(static LOADED: RefCell<HashMap<String, (u64, Database)>> = RefCell::default());

/// The first entry of each file whose path is, or ends in, `wanted`.
pub fn entries_for(wanted: &str) -> Result<Database> {
    reply_cache::mark_uncacheable();
    let wanted = path::join("", &wanted.replace('\\', "/"));
    let mut found = Database::new();
    for database in &settings::get().compile_databases {
        let mut load = || -> Result<()> {
            let stamp = files::stat(database, "")?.stamp;
            let known = LOADED
                .with_borrow_mut(|loaded| loaded.remove(database))
                .filter(|it| it.0 == stamp && stamp != 0);
            let entries = known
                .map_or_else(|| parse(database, &files::read(database, "")?), |it| Ok(it.1))?;
            found.extend(
                entries
                    .iter()
                    .filter(|it| paths::ends_with(&it.file, wanted.trim_start_matches('/')))
                    .cloned(),
            );
            LOADED.with_borrow_mut(|loaded| loaded.insert(database.clone(), (stamp, entries)));
            Ok(())
        };
        load().map_err(|error| {
            let (name, cause) =
                (paths::file_name(database), error.message.replace(database, "the file"));
            Error::new(
                error.kind,
                format!("cannot use {name}, which $OPENGROK_LOCAL_COMPILE_DB_PATHS names: {cause}"),
            )
        })?;
    }
    if found.iter().any(|entry| entry.file == wanted) {
        found.retain(|entry| entry.file == wanted);
    }
    found.sort_by(|a, b| a.file.cmp(&b.file));
    found.dedup_by(|a, b| a.file == b.file);
    Ok(found)
}

fn parse(database: &str, content: &[u8]) -> Result<Database> {
    let text = mortise_config_text::decode(content).ok_or("it is not text")?;
    let entries: Vec<CompileCommand> = serde_json::from_str(&text).map_err(|error| {
        format!("it is no compilation database ({error}); have the build write it again")
    })?;
    let locate = |mut entry: CompileCommand| {
        entry.is_windows = flags::is_for_windows(&entry.directory, &entry.file);
        entry.directory =
            path::join(paths::directory(database), &entry.with_forward_slashes(&entry.directory));
        entry.file = entry.locate(&entry.file);
        Rc::new(entry)
    };
    Ok(entries.into_iter().map(locate).collect())
}

impl CompileCommand {
    fn with_forward_slashes(&self, path: &str) -> String {
        if self.is_windows { path.replace('\\', "/") } else { path.to_owned() }
    }

    fn locate(&self, path: &str) -> String {
        path::join(&self.directory, &self.with_forward_slashes(path))
    }

    pub fn compilation(&self) -> Result<Compilation> {
        let split = if self.is_windows { flags::split_windows } else { flags::split_posix };
        let arguments = self
            .arguments
            .clone()
            .or_else(|| split(self.command.as_ref()?))
            .filter(|it| !it.is_empty());
        let arguments = arguments.ok_or("its entry has no command, or a quote that is never closed; have the build write it again")?;
        let dialect = Dialect::of(&arguments);
        let is_launcher = |it: &&String| {
            matches!(paths::file_name(it), "ccache" | "sccache" | "distcc" | "icecc")
        };
        let mut rest = arguments.iter().skip_while(is_launcher);
        let (file, compiler) = (self.file.clone(), rest.next().cloned().unwrap_or_default());
        let mut compilation = Compilation {
            file,
            compiler,
            standard: None,
            includes: Vec::new(),
            defines: Vec::new(),
            extra_flags: Vec::new(),
        };
        while let Some(argument) = rest.next() {
            let is_output = matches!(&**argument, "-o" | "-MF" | "-MT" | "-MQ");
            let has_value = is_output
                || flags::wants_value(argument)
                || (dialect == Dialect::Msvc && matches!(&**argument, "/D" | "/I"));
            let words: Vec<_> =
                [argument].into_iter().chain(has_value.then(|| rest.next()).flatten()).collect();
            let standard = ["-std=", "--std=", "/std:", "-std:"]
                .iter()
                .find_map(|it| argument.strip_prefix(it));
            match &flags::read(&words, dialect)[..] {
                [Flag::IncludeDirectory(_, directory)] => {
                    compilation.includes.push(self.locate(directory))
                }
                [Flag::Define { name, body }] if words.iter().any(|it| it.contains('=')) => {
                    compilation.defines.push(format!("{name}={body}"))
                }
                [Flag::Define { name, .. }] => compilation.defines.push(name.clone()),
                _ if standard.is_some() => compilation.standard = standard.map(str::to_owned),
                _ if is_output
                    || matches!(&**argument, "-c" | "/c" | "-MD" | "-MMD")
                    || self.locate(argument) == self.file => {}
                _ => compilation.extra_flags.extend(words.into_iter().cloned()),
            }
        }
        Ok(compilation)
    }
}

/// Reads the local copy of a project's file, if exactly one build root has it.
pub fn copy_of(path: &str) -> Option<Source> {
    if settings::get().compile_databases.is_empty() {
        return None;
    }
    let (roots, entries) = (files::roots(), entries_for(path).unwrap_or_default());
    let mut copies: Vec<_> = match &entries[..] {
        [] => roots.iter().map(|root| (root, path)).collect(),
        [only] => roots
            .iter()
            .filter_map(|root| Some((root, only.file.strip_prefix(root)?.strip_prefix('/')?)))
            .take(1)
            .collect(),
        _ => return None,
    };
    copies.retain(|(root, path)| {
        files::stat(root, path)
            .is_ok_and(|it| it.kind == files::Kind::File && it.size <= MAX_SOURCE_BYTES)
    });
    let [(root, within)] = copies[..] else { return None };
    Source::decode(path, &files::read(root, within).ok()?)
}
