//! A workspace in memory.

use std::cell::{Cell as Counter, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::LazyLock;

use crag_graph::{Environment, convert};
use crag_graph_core::ports::{
    Cell, FileEntry, FileKind, Files, Grammar, Listing, ParsedConfig, ParsedFile, ParsedSource,
    TableEntry, Tables, WalkProblem, Workspace,
};
use crag_graph_core::{Error, ErrorKind, Result, index};
use mortise_sdk::manifest::Reads;
use mortise_sdk::outline::{Outline, Refusal};
use mortise_sdk::{Audience, Content};
use serde_json::{Value, json};

pub const ROOT: &str = "/tree";

type Parse = fn(&str, &[u8]) -> Result<Outline, Refusal>;

static GRAMMARS: LazyLock<Vec<(Reads, Parse)>> = LazyLock::new(|| {
    let c = (
        Reads { name: "c".into(), patterns: vec!["*.c".into(), "*.h".into()] },
        grammar_c::parse as Parse,
    );
    let assembly = (
        Reads { name: "assembly".into(), patterns: vec!["*.S".into(), "*.s".into()] },
        grammar_assembly::parse as Parse,
    );
    [c, assembly]
        .into_iter()
        .chain(grammar_suite::GRAMMARS.iter().map(|it| (it.reads(), it.parse)))
        .collect()
});

type TableAndKey = (String, Vec<u8>);

#[derive(Default)]
pub struct Memory(pub RefCell<BTreeMap<TableAndKey, Vec<u8>>>);

impl Tables for Memory {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.0.borrow().get(&(table.to_owned(), key.to_vec())).cloned())
    }

    fn scan(
        &self,
        table: &str,
        start: &[u8],
        end: Option<&[u8]>,
        limit: u32,
    ) -> Result<Vec<TableEntry>> {
        let cells = self.0.borrow();
        let found =
            (cells.range((table.to_owned(), start.to_vec())..)).take_while(|((name, key), _)| {
                name == table && end.is_none_or(|end| key.as_slice() < end)
            });
        let entries =
            found.map(|((_, key), value)| TableEntry { key: key.clone(), value: value.clone() });
        Ok(entries.take(limit as usize).collect())
    }

    fn commit(&self, changes: Vec<Cell>, expected: Vec<Cell>) -> Result<()> {
        for cell in expected {
            assert_eq!(self.get(&cell.table, &cell.key)?, cell.value);
        }
        for Cell { table, key, value } in changes {
            match value {
                Some(value) => self.0.borrow_mut().insert((table, key), value),
                None => self.0.borrow_mut().remove(&(table, key)),
            };
        }
        Ok(())
    }

    fn clear(&self) -> Result<()> {
        self.0.borrow_mut().clear();
        Ok(())
    }
}

/// The files that all servers see. A path that starts with `/` lies outside the workspace.
#[derive(Default)]
struct Disk {
    files: RefCell<BTreeMap<String, (u64, Vec<u8>)>>,
    /// Every path that was written or removed, in order.
    changes: RefCell<Vec<String>>,
    /// Symlinks in the workspace, each with the absolute path that it leads to.
    links: RefCell<BTreeMap<String, String>>,
    unreadable: RefCell<BTreeSet<String>>,
}

impl Disk {
    fn file(&self, path: &str) -> Result<(u64, Vec<u8>)> {
        let path = self.resolve(path);
        let path = path.strip_prefix(&format!("{ROOT}/")).unwrap_or(&path);
        if self.unreadable.borrow().contains(path) {
            return Err(Error::new(ErrorKind::Failed, "Cannot allocate memory"));
        }
        self.files.borrow().get(path).cloned().ok_or_else(|| not_found(path))
    }

    fn resolve(&self, path: &str) -> String {
        let through = |(link, target): (&String, &String)| {
            let rest = path.strip_prefix(&format!("{ROOT}/{link}"))?;
            (rest.is_empty() || rest.starts_with('/')).then(|| format!("{target}{rest}"))
        };
        self.links.borrow().iter().find_map(through).unwrap_or(path.to_owned())
    }
}

fn not_found(path: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("{path} does not exist"))
}

fn entry(path: &str, kind: FileKind, size: usize, stamp: u64) -> FileEntry {
    FileEntry { path: path.to_owned(), kind, size: size as u64, stamp }
}

impl Files for Disk {
    fn stat(&self, absolute: &str) -> Result<FileEntry> {
        if let Ok((stamp, content)) = self.file(absolute) {
            return Ok(entry("", FileKind::File, content.len(), stamp));
        }
        // As on a real disk, a directory's stamp follows the names in it and not their content.
        let mut names = DefaultHasher::new();
        self.list(absolute)?.iter().for_each(|entry| entry.path.hash(&mut names));
        Ok(entry("", FileKind::Directory, 0, names.finish()))
    }

    fn read(&self, absolute: &str) -> Result<Vec<u8>> {
        Ok(self.file(absolute)?.1)
    }

    fn list(&self, absolute: &str) -> Result<Vec<FileEntry>> {
        let prefix = format!("{}/", self.resolve(absolute).trim_end_matches('/'));
        let mut names = BTreeSet::new();
        for path in self.files.borrow().keys() {
            let path = if path.starts_with('/') { path.clone() } else { format!("{ROOT}/{path}") };
            let below = path.strip_prefix(&prefix);
            names.extend(below.and_then(|below| below.split('/').next()).map(str::to_owned));
        }
        if names.is_empty() {
            return Err(not_found(absolute));
        }
        let named = |path: String| {
            let found = self.stat(&format!("{prefix}{path}"))?;
            Ok(FileEntry { path, ..found })
        };
        names.into_iter().map(named).collect()
    }
}

#[derive(Default)]
pub struct State {
    disk: Rc<Disk>,
    /// How many of the disk's changes this server has indexed.
    seen_changes: Counter<usize>,
    pub graph: Rc<Memory>,
    config: Rc<Memory>,
    user: Rc<Memory>,
    session: Rc<Memory>,
    pub parsed: Counter<usize>,
    committed: RefCell<BTreeMap<String, Vec<u8>>>,
    /// The directory of a root. It is empty for the workspace itself.
    root: String,
    /// The state of each root, which all servers share.
    pub roots: Rc<RefCell<BTreeMap<String, Rc<State>>>>,
}

thread_local!(static CURRENT: RefCell<Rc<State>> = RefCell::default());

pub struct Tree(pub Rc<State>);

impl From<String> for Tree {
    fn from(_root: String) -> Self {
        Self(CURRENT.with_borrow(Rc::clone))
    }
}

impl Tree {
    /// `--- path` starts a file, and text before the first is `a.c`. ` / ` is a line break.
    pub fn new(fixture: &str) -> Self {
        let tree = Self(Rc::default());
        for file in format!("a.c\n{}", fixture.replace(" / ", "\n")).split("--- ") {
            let (path, content) = file.split_once('\n').unwrap_or((file, ""));
            if !content.trim().is_empty() {
                tree.write(path.trim(), content);
            }
        }
        tree
    }

    pub fn write(&self, path: &str, content: &str) {
        let Disk { files, changes, .. } = &*self.0.disk;
        changes.borrow_mut().push(path.to_owned());
        files.borrow_mut().insert(path.to_owned(), (changes.borrow().len() as u64, content.into()));
    }

    pub fn remove(&self, path: &str) {
        self.0.disk.files.borrow_mut().remove(path);
        self.0.disk.changes.borrow_mut().push(path.to_owned());
    }

    pub fn commit(&self) {
        self.0.committed.replace(
            self.0
                .disk
                .files
                .borrow()
                .iter()
                .map(|(path, it)| (path.clone(), it.1.clone()))
                .collect(),
        );
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = String::from_utf8(self.read(path).unwrap()).unwrap();
        assert!(text.contains(old), "{text}");
        self.write(path, &text.replace(old, new));
    }

    /// Makes a symlink to an absolute path.
    pub fn link(&self, path: &str, target: &str) {
        self.0.disk.links.borrow_mut().insert(path.to_owned(), target.to_owned());
        self.0.disk.changes.borrow_mut().push(path.to_owned());
    }

    /// Makes reading these files fail, and no others. A watcher sees no change.
    pub fn fail_to_read(&self, paths: &[&str]) {
        self.0.disk.unreadable.replace(paths.iter().map(|&path| path.to_owned()).collect());
    }

    /// Forgets what a server keeps in memory only.
    pub fn restart(&self) {
        self.0.session.0.borrow_mut().clear();
    }

    /// A second server on the same files and stores, with a session of its own.
    pub fn other_server(&self) -> Self {
        let State { disk, graph, config, user, roots, .. } = &*self.0;
        let (disk, graph, config) = (disk.clone(), graph.clone(), config.clone());
        Self(Rc::new(State {
            disk,
            graph,
            config,
            user: user.clone(),
            roots: roots.clone(),
            ..State::default()
        }))
    }

    /// The same files with empty stores, as after a move.
    pub fn moved(&self) -> Self {
        let (disk, user) = (self.0.disk.clone(), self.0.user.clone());
        Self(Rc::new(State { disk, user, ..State::default() }))
    }

    /// Loads a `.config` with these settings, such as `A=y B=m`.
    pub fn load(&self, settings: &str) -> &Self {
        let lines: String =
            settings.split_whitespace().map(|setting| format!("CONFIG_{setting}\n")).collect();
        self.write(".config", &format!("{lines}# CONFIG_UNUSED is not set\n"));
        self.value("preprocess_config", json!({"config_path": ".config"}));
        self
    }

    fn call(
        &self,
        tool: &str,
        mut arguments: Value,
        audience: Audience,
    ) -> mortise_sdk::Result<mortise_sdk::Reply> {
        CURRENT.set(self.0.clone());
        arguments["workspace_path"] = ROOT.into();
        crag_graph::plugin_on::<Self>().call(tool, &arguments.to_string(), audience)
    }

    #[track_caller]
    pub fn value(&self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.call(tool, arguments, Audience::Program).unwrap().value.unwrap())
            .unwrap()
    }

    /// The error that a program gets.
    #[track_caller]
    pub fn error(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments, Audience::Program).unwrap_err().message
    }

    /// What a model reads, errors included.
    pub fn text(&self, tool: &str, arguments: Value) -> String {
        match self.call(tool, arguments, Audience::Model).map(|mut reply| reply.view.remove(0)) {
            Ok(Content::Text(text)) => text,
            Ok(other) => panic!("{other:?}"),
            Err(error) => format!("error: {error}"),
        }
    }

    /// The live graph, such as `f > a, b; g`.
    pub fn graph(&self) -> String {
        let export = self.value("export_graph", json!({"format": "tsv"}));
        let mut functions: Vec<(String, Vec<String>)> = Vec::new();
        for row in export["content"].as_str().unwrap().lines() {
            match row.split('\t').collect::<Vec<_>>()[..] {
                ["function", _, _, name] => functions.push((name.to_owned(), Vec::new())),
                ["call", _, _, _, callee] => {
                    functions.last_mut().unwrap().1.push(callee.to_owned())
                }
                _ => panic!("{row}"),
            }
        }
        let line = |(name, callees): (String, Vec<String>)| {
            if callees.is_empty() { name } else { format!("{name} > {}", callees.join(", ")) }
        };
        functions.into_iter().map(line).collect::<Vec<_>>().join("; ")
    }

    /// Where the far end of each edge is, such as `f@a.c:2`.
    pub fn ends(&self, tool: &str, arguments: Value) -> String {
        let value = self.value(tool, arguments);
        let end = |edge: &Value| match edge["file"].as_str() {
            Some(file) => format!("{}@{file}:{}", edge["name"].as_str().unwrap(), edge["line"]),
            None => edge["name"].as_str().unwrap().to_owned(),
        };
        value[&tool[4..]].as_array().unwrap().iter().map(end).collect::<Vec<_>>().join(" ")
    }

    pub fn callees(&self, func: &str) -> String {
        self.ends("get_callees", json!({"func": func}))
    }

    pub fn callers(&self, func: &str) -> String {
        self.ends("get_callers", json!({"func": func}))
    }

    fn file(&self, path: &str) -> Result<(u64, Vec<u8>)> {
        self.0.disk.file(&crag_graph_core::paths::join(&self.0.root, path))
    }

    /// A path of the disk as seen from this tree, if it is inside.
    fn own_path<'p>(&self, path: &'p str) -> Option<&'p str> {
        match self.0.root.as_str() {
            "" => Some(path).filter(|it| !it.starts_with('/')),
            root => path.strip_prefix(root)?.strip_prefix('/'),
        }
    }

    /// Files of this tree only.
    fn entries(&self, wanted: impl Fn(&str) -> bool) -> Vec<FileEntry> {
        (self.0.disk.files.borrow().iter())
            .filter_map(|(path, file)| Some((self.own_path(path)?, file)))
            .filter(|(path, _)| !path.starts_with(".crag-mcp/") && wanted(path))
            .map(|(path, (stamp, content))| entry(path, FileKind::File, content.len(), *stamp))
            .collect()
    }
}

/// Checks the live graph under each config.
#[track_caller]
pub fn check(fixture: &str, cases: &[(&str, &str)]) {
    let tree = Tree::new(fixture);
    for (settings, expected) in cases {
        assert_eq!(tree.load(settings).graph(), *expected, "with {settings:?}");
    }
}

impl Workspace for Tree {
    fn root(&self) -> &str {
        if self.0.root.is_empty() { ROOT } else { &self.0.root }
    }

    fn graph_tables(&self) -> Result<Rc<dyn Tables>> {
        Ok(self.0.graph.clone())
    }

    fn inherit_graph_tables(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn config_tables(&self) -> Result<Rc<dyn Tables>> {
        Ok(self.0.config.clone())
    }

    fn user_tables(&self) -> Result<Rc<dyn Tables>> {
        Ok(self.0.user.clone())
    }

    fn session_tables(&self) -> Result<Rc<dyn Tables>> {
        Ok(self.0.session.clone())
    }

    fn files(&self) -> Rc<dyn Files> {
        self.0.disk.clone()
    }

    fn walk(&self, starts: &[String], patterns: &[String]) -> Result<Listing> {
        let is_below_a_start = |path: &str| starts.iter().any(|it| it.is_empty() || it == path);
        let entries = self.entries(|path| {
            let name = path.rsplit('/').next().unwrap();
            let matches = |it: &&String| fast_glob::glob_match(it.trim_start_matches('!'), name);
            is_below_a_start(path)
                && patterns.iter().rfind(matches).is_some_and(|last| !last.starts_with('!'))
        });
        let problems = (self.0.disk.links.borrow().keys().filter(|path| is_below_a_start(path)))
            .map(|path| WalkProblem {
                path: path.clone(),
                reason: "it is a symlink that is absolute or leads outside the root".to_owned(),
            })
            .collect();
        Ok(Listing { entries, problems })
    }

    fn walk_if_changed(&self, patterns: &[String], known: Option<u64>) -> Result<(u64, Listing)> {
        let mut listing = self.walk(&[String::new()], patterns)?;
        let files: Vec<_> = listing.entries.iter().map(|it| (&it.path, it.stamp)).collect();
        let links: Vec<_> = listing.problems.iter().map(|it| &it.path).collect();
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one((files, links));
        if known == Some(digest) {
            listing.entries.clear();
        }
        Ok((digest, listing))
    }

    fn equal_stamps(&self, _: &str, _: &[String]) -> Result<Vec<u64>> {
        unreachable!("no index is inherited")
    }

    fn list(&self, directory: &str) -> Result<Vec<FileEntry>> {
        Ok(self.entries(|path| path.rsplit_once('/').map_or("", |(parent, _)| parent) == directory))
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(self.file(path)?.1)
    }

    fn read_start(&self, path: &str, length: u32) -> Result<Vec<u8>> {
        Ok(self.read(path)?.into_iter().take(length as usize).collect())
    }

    fn write_own_file(&self, path: &str, content: &[u8]) -> Result<()> {
        self.0.disk.files.borrow_mut().insert(path.to_owned(), (1, content.to_vec()));
        Ok(())
    }

    fn grammars(&self) -> Result<Vec<Grammar>> {
        let parser = |(reads, _): &(Reads, Parse)| Grammar {
            name: reads.name.clone(),
            digest: "native".into(),
            patterns: reads.patterns.clone(),
        };
        Ok(GRAMMARS.iter().map(parser).collect())
    }

    fn outline(&self, paths: &[String]) -> Result<Box<dyn FnMut() -> Vec<ParsedFile> + '_>> {
        let mut paths = paths.to_vec();
        let parse = |path: String| {
            self.0.parsed.set(self.0.parsed.get() + 1);
            let (stamp, content) = match self.file(&path) {
                Ok(file) => file,
                Err(error) => return ParsedFile { path, stamp: 0, outcome: Err(error) },
            };
            let outcome = self.parse_source(path.rsplit('/').next().unwrap(), &content);
            ParsedFile { path, stamp, outcome }
        };
        Ok(Box::new(move || paths.pop().map(parse).into_iter().collect()))
    }

    fn parse_source(&self, name: &str, content: &[u8]) -> Result<ParsedSource> {
        let takes = |(reads, _): &&(Reads, Parse)| {
            reads.patterns.iter().any(|it| fast_glob::glob_match(it, name))
        };
        let mut outcomes = GRAMMARS
            .iter()
            .filter(takes)
            .map(|(reads, parse)| (reads.name.clone(), parse(name, content)));
        let (language, parsed) = outcomes
            .find(|(_, parsed)| !matches!(parsed, Err(Refusal::OtherLanguage)))
            .ok_or_else(|| Error::invalid("no grammar"))?;
        match parsed {
            Ok(outline) => Ok(ParsedSource { language, outline: convert::outline(outline) }),
            Err(Refusal::Skipped(message)) => Err(Error::invalid(message)),
            Err(other) => panic!("{other:?}"),
        }
    }

    fn parse_config(&self, name: &str, content: &[u8]) -> Result<ParsedConfig> {
        let (format, parsed) = match name.rsplit('.').next() {
            Some("json") => ("json", config_json::parse(name, content)),
            Some("h") => ("header", config_header::parse(name, content)),
            _ => ("kconfig", config_kconfig::parse(name, content)),
        };
        let configuration = parsed.map_err(|refusal| Error::failed(format!("{refusal:?}")))?;
        let format = format.to_owned();
        Ok(convert::parsed_config(mortise_sdk::plugins::ParsedConfig { format, configuration }))
    }

    fn progress(&self, _done: u64, _total: u64, _message: &str) {}
}

impl Environment for Tree {
    fn git_changes(
        &self,
        _revision: &str,
        candidates: &[String],
    ) -> Result<Vec<(String, Option<Vec<u8>>)>> {
        let committed = self.0.committed.borrow();
        let paths = BTreeSet::from_iter(committed.keys().chain(candidates));
        Ok(paths.into_iter().map(|it| (it.clone(), committed.get(it).cloned())).collect())
    }

    fn open_root(&self, path: &str) -> Box<dyn Environment> {
        let new = || {
            Rc::new(State { disk: self.0.disk.clone(), root: path.to_owned(), ..State::default() })
        };
        Box::new(Self(self.0.roots.borrow_mut().entry(path.to_owned()).or_insert_with(new).clone()))
    }

    fn refresh(&self, need: index::Need) -> Result<bool> {
        let changes = self.0.disk.changes.borrow();
        let unseen = &changes[self.0.seen_changes.replace(changes.len())..];
        let changed: Vec<_> =
            unseen.iter().filter_map(|it| self.own_path(it)).map(str::to_owned).collect();
        let meta = index::Meta::read(&*self.0.graph)?.unwrap_or_default();
        let retry = index::retry::is_due(self, &meta)?;
        index::update(self, index::UpdateRequest { changed: Some(&changed), need, retry })
            .map(|_| true)
    }
}
