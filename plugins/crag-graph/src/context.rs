//! The context of one tool call: an up-to-date index, the config, and caches that outlive the call.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crag_graph_core::config::stored::Store;
use crag_graph_core::config::{self, Config, ConfigFile, ConfigSource, Overrides, Setting};
use crag_graph_core::graph::{CallGraph, Selection};
use crag_graph_core::index::{self, IndexReader, Meta, Need};
use crag_graph_core::ports::Tables;
use crag_graph_core::{Error, ErrorKind, Result};

use crate::choice::ConfigChoice;
use crate::environment::Environment;
use crate::roots;

const MAX_WORKSPACES: usize = 3;
const MAX_CONFIGS: usize = 4;

/// The table of the caller's session that holds the workspace of the last answer.
const LAST_WORKSPACE: &str = "last-workspace";

thread_local! {
    /// The caches of recent workspaces, with the most recently used last.
    static CACHES: RefCell<Vec<WorkspaceCache>> = const { RefCell::new(Vec::new()) };
}

#[derive(Default)]
struct WorkspaceCache {
    root: String,
    /// Each root with the epoch and the generation of its index.
    roots: Vec<(String, u64, u64)>,
    index: Rc<IndexReader>,
    graphs: RefCell<Vec<(u64, Rc<CallGraph>)>>,
    files: RefCell<Vec<Rc<ConfigFile>>>,
}

/// What a tool is given for one call.
pub struct ToolContext<'a> {
    pub workspace: &'a dyn Environment,
    pub index: &'a Rc<IndexReader>,
    /// False while the index is still being built.
    pub is_complete: bool,
    /// The most items that a page may hold, whatever was asked for.
    pub page_cap: Rc<Cell<usize>>,
    /// How many items the last page held.
    pub page_items: Rc<Cell<usize>>,
    /// Whether the answer's text is for another program to read.
    pub is_document: Cell<bool>,
    cache: &'a WorkspaceCache,
    filter: RefCell<Option<Config>>,
    notes: RefCell<Vec<String>>,
}

/// Runs `tool` on an up-to-date index. If the index is damaged, it is rebuilt and the tool runs
/// again.
pub fn run<T>(
    workspace: &dyn Environment,
    need: Need,
    tool: impl Fn(&ToolContext) -> Result<T>,
) -> Result<T> {
    match attempt(workspace, need, &tool) {
        Err(error) if error.kind == ErrorKind::Damaged => {
            attempt(workspace, Need::Rebuild, &|context| {
                context.note("The index was damaged, and has been built again.".to_owned());
                tool(context)
            })
        }
        outcome => outcome,
    }
}

fn attempt<T>(
    workspace: &dyn Environment,
    need: Need,
    tool: &dyn Fn(&ToolContext) -> Result<T>,
) -> Result<T> {
    let (tables, meta, mut is_complete) = snapshot(workspace, need)?;
    let partial = (!is_complete).then(|| still_indexing("Indexing", &meta));
    let caveat = partial.or_else(|| meta.languages.is_empty().then(|| no_sources(workspace)));
    let (mut notes, mut of_roots) = (Vec::from_iter(caveat), Vec::new());
    for path in roots::of(workspace)? {
        match snapshot(&*workspace.open_root(&path), need) {
            Ok((tables, meta, is_whole)) => {
                notes.extend(
                    (!is_whole)
                        .then(|| still_indexing(&format!("Indexing the root {path}"), &meta)),
                );
                is_complete &= is_whole;
                of_roots.push((path, tables, meta));
            }
            Err(error) if error.kind == ErrorKind::Damaged => return Err(error),
            Err(error) => notes.push(format!("Not read: the root {path}. {}", error.message)),
        }
    }

    let versions =
        of_roots.iter().map(|(path, _, meta)| (path.clone(), meta.epoch, meta.generation));
    let cache = take_cache(workspace.root(), &meta, versions.collect());
    cache.index.attach(tables, meta);
    for (root, (_, tables, meta)) in cache.index.roots.iter().zip(of_roots) {
        root.reader.attach(tables, meta);
    }
    if cache.index.externals.attach(workspace.root(), workspace.files()) {
        cache.graphs.take();
    }
    let outcome = tool(&ToolContext {
        workspace,
        index: &cache.index,
        is_complete,
        page_cap: Rc::new(Cell::new(usize::MAX)),
        page_items: Rc::default(),
        is_document: Cell::new(false),
        cache: &cache,
        filter: RefCell::default(),
        notes: RefCell::new(notes),
    });
    cache.index.detach()?;
    CACHES.with_borrow_mut(|all| keep_latest(all, cache, MAX_WORKSPACES));
    outcome
}

fn still_indexing(subject: &str, meta: &Meta) -> String {
    let extent = match meta.unfinished {
        Some(progress) => format!("{} of {} files are in", progress.done, progress.total),
        None if meta.pending_terms() > 0 => {
            "the search terms or the latest changes are not in".to_owned()
        }
        None => "the latest changes are not in".to_owned(),
    };
    format!("{subject} is still going on ({extent}), so this is partial. Ask again shortly.")
}

fn no_sources(workspace: &dyn Environment) -> String {
    let languages: Vec<String> =
        workspace.grammars().unwrap_or_default().into_iter().map(|grammar| grammar.name).collect();
    format!(
        "{} has no source file in a known language ({}). Untracked files that git ignores, and those in hidden directories, are left out.",
        workspace.root(),
        languages.join(", ")
    )
}

/// Opens the index, and reports whether indexing is complete.
fn snapshot(workspace: &dyn Environment, mut need: Need) -> Result<(Rc<dyn Tables>, Meta, bool)> {
    // Another process may begin a rebuild between the refresh and the read.
    for _ in 0..3 {
        let is_fresh = workspace.refresh(need)?;
        if need == Need::Rebuild {
            need = Need::Search;
        }
        let tables = workspace.graph_tables()?;
        match Meta::read(&*tables)? {
            meta if !is_fresh => return Ok((tables, meta.unwrap_or_default(), false)),
            Some(meta) if need.is_met_by(&meta) => return Ok((tables, meta, true)),
            _ => {}
        }
    }
    Err(index::damaged())
}

fn take_cache(root: &str, meta: &Meta, roots: Vec<(String, u64, u64)>) -> WorkspaceCache {
    let kept = CACHES.with_borrow_mut(|all| {
        all.iter().position(|cache| cache.root == root).map(|at| all.remove(at))
    });
    let cache = kept.filter(|cache| cache.index.meta().epoch == meta.epoch && cache.roots == roots);
    let cache = cache.unwrap_or_else(|| {
        let paths: Vec<String> = roots.iter().map(|(path, ..)| path.clone()).collect();
        let index = Rc::new(IndexReader::with_roots(&paths));
        WorkspaceCache { root: root.to_owned(), roots, index, ..WorkspaceCache::default() }
    });
    // A file's target, and whether it is a fragment, depend on the tree's Kconfig.
    if cache.index.meta().plan_generation != meta.plan_generation {
        cache.files.take();
    }
    if cache.index.meta().generation != meta.generation {
        cache.graphs.take();
    }
    cache
}

fn keep_latest<T>(all: &mut Vec<T>, latest: T, most: usize) {
    all.push(latest);
    all.drain(..all.len().saturating_sub(most));
}

impl ToolContext<'_> {
    pub fn note(&self, note: String) {
        let mut notes = self.notes.borrow_mut();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Looks up the function from which calls are followed.
    pub fn select_start(&self, graph: &CallGraph, func: &str) -> Result<Selection> {
        let (selection, count) = graph.select_start(func, self.workspace.root())?;
        if count > 0 {
            self.note(format!(
                "This is the workspace's {}. The roots have {count} more, which file:name picks.",
                selection.name
            ));
        }
        Ok(selection)
    }

    pub fn take_notes(&self) -> Vec<String> {
        self.notes.take()
    }

    /// Whether the caller's previous answer was about another workspace.
    pub fn has_moved(&self) -> Result<bool> {
        let (tables, root) = (self.workspace.session_tables()?, self.workspace.root().as_bytes());
        let last = tables.get(LAST_WORKSPACE, b"")?;
        if last.as_deref() == Some(root) {
            return Ok(false);
        }
        tables.commit(vec![index::put_bytes(LAST_WORKSPACE, b"", root.to_vec())], vec![])?;
        Ok(last.is_some())
    }

    /// The config that [`ToolContext::graph`] filtered by, if there was one.
    pub fn filter(&self) -> Option<Config> {
        self.filter.take().filter(|config| !config.is_blank())
    }

    /// The graph under the loaded config, or under the one that this call chooses. The answer's
    /// footer will name that config.
    pub fn graph(&self, choice: &ConfigChoice) -> Result<Rc<CallGraph>> {
        let graph = self.unreported_graph(choice)?;
        self.filter.replace(Some(graph.config().clone()));
        Ok(graph)
    }

    /// Like [`ToolContext::graph`], but for a result that names its config itself.
    pub fn unreported_graph(&self, choice: &ConfigChoice) -> Result<Rc<CallGraph>> {
        let base = if choice.has_files() { Config::default() } else { self.loaded_config()? };
        let graph = self.graph_for(self.chosen(choice, &base)?);
        let config = graph.config();
        let notes = self.unused_overrides(config, &choice.overrides()?).into_iter();
        notes.chain(self.warnings_about_overrides(config)).for_each(|note| self.note(note));
        Ok(graph)
    }

    /// What a call's arguments make of `base`.
    pub fn chosen(&self, choice: &ConfigChoice, base: &Config) -> Result<Config> {
        let file = match choice.source(base.file.as_ref().map(|it| &it.source))? {
            Some(source) => Some(self.config_file(source)?),
            None => base.file.clone(),
        };
        choice.applied_to(&Config::new(file, base.overrides.clone()))
    }

    /// What Kconfig would not allow, and a stage that is not built.
    pub fn warnings_about_overrides(&self, config: &Config) -> Vec<String> {
        let mut warnings = config.resolution.notes.clone();
        if let Some(stage) = config.stage().prefix().strip_suffix('_') {
            let is_off =
                config.setting(&format!("CONFIG_{stage}")).is_none_or(|it| it == Setting::Off);
            if !self.index.build().tops.iter().any(|top| top.has_stages) {
                warnings.push(format!("This tree has no makefile for the stage {stage}, so only its #if lines follow the stage."));
            } else if is_off && config.is_closed() {
                warnings.push(format!(
                    "CONFIG_{stage} is off, so this config builds nothing in that stage."
                ));
            }
        }
        warnings
    }

    pub fn graph_for(&self, config: Config) -> Rc<CallGraph> {
        let (fingerprint, mut graphs) = (config.fingerprint(), self.cache.graphs.borrow_mut());
        let kept = graphs
            .iter()
            .position(|(known, _)| *known == fingerprint)
            .map(|at| graphs.remove(at).1);
        let graph = kept.unwrap_or_else(|| {
            Rc::new(CallGraph::new(self.index.clone(), config.resolved(self.index)))
        });
        keep_latest(&mut graphs, (fingerprint, graph.clone()), MAX_CONFIGS);
        graph
    }

    /// Parses a config's files, or returns the cached result if they are unchanged.
    fn config_file(&self, source: ConfigSource) -> Result<Rc<ConfigFile>> {
        let source = source.located(self.index)?;
        match self.current_file(&source) {
            Some(known) => Ok(known),
            None => Ok(self.remember(ConfigFile::read(self.workspace, self.index, source)?)),
        }
    }

    fn is_current(&self, file: &ConfigFile) -> bool {
        file.is_current(&*self.workspace.files())
    }

    fn current_file(&self, source: &ConfigSource) -> Option<Rc<ConfigFile>> {
        let files = self.cache.files.borrow();
        files
            .iter()
            .rfind(|file| file.source == *source)
            .filter(|file| self.is_current(file))
            .cloned()
    }

    fn remember(&self, file: ConfigFile) -> Rc<ConfigFile> {
        let file = Rc::new(file);
        keep_latest(&mut self.cache.files.borrow_mut(), file.clone(), MAX_CONFIGS);
        file
    }

    pub fn save_config(&self, config: &Config) -> Result<()> {
        Store::open(self.workspace)?.save(config)
    }

    /// This server's config. Its file is read again when it has changed.
    pub fn loaded_config(&self) -> Result<Config> {
        let store = Store::open(self.workspace)?;
        let choice = store.choice()?;
        let with = |file| Config::new(file, choice.overrides.clone());
        let Some(source) = &choice.source else { return Ok(with(None)) };
        if let Some(known) = self.current_file(source) {
            return Ok(with(Some(known)));
        }
        let copy = match store.copy()? {
            Some(copy) if self.is_current(&copy) => return Ok(with(Some(self.remember(copy)))),
            copy => copy,
        };
        match (
            ConfigFile::read(self.workspace, self.index, source.clone())
                .map(|it| self.remember(it)),
            copy,
        ) {
            (Ok(file), _) => {
                let config = with(Some(file));
                store.update(&config)?;
                Ok(config)
            }
            (Err(error), Some(copy)) => {
                self.note(format!(
                    "The config is used as it was loaded, since it cannot be read now: {error}"
                ));
                Ok(with(Some(Rc::new(copy))))
            }
            (Err(error), None) => Err(Error::invalid(format!(
                "The loaded config cannot be read now: {}. Load another with preprocess_config, or call it with no arguments to clear it.",
                error.message.trim_end_matches('.')
            ))),
        }
    }

    /// A warning for each override that no condition tests, which is usually a misspelling.
    pub fn unused_overrides(&self, config: &Config, overrides: &Overrides) -> Vec<String> {
        let unused = overrides
            .keys()
            .filter(|_| self.is_complete)
            .filter(|name| !config::is_option(self.index, config, name));
        let warning = |name: &String| {
            format!("No condition mentions {name}.{}", config::suggest_options(self.index, name))
        };
        unused.map(warning).collect()
    }
}
