//! One call on one workspace: a fresh index, the right config, and the caches of a warm instance.

use std::cell::RefCell;
use std::rc::Rc;

use mortise_sdk::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::config::{self, Config, ConfigFile, Overrides};
use crate::graph::{Graph, View};
use crate::index::{self, Meta};
use crate::paths;
use crate::ports::{Tables, Workspace};
use crate::tools::arguments::Choice;
use crate::tools::shapes::Answer;

const MAX_WORKSPACES: usize = 3;
const MAX_CONFIGS: usize = 4;

const CONFIG: &str = "config";
/// Raise it, and migrate, with each change to [`Loaded`] or [`ConfigFile`].
const CONFIG_FORMAT: u8 = 1;

thread_local! {
    /// The most recently used last.
    static WARM: RefCell<Vec<Warm>> = const { RefCell::new(Vec::new()) };
}

#[derive(Default)]
struct Warm {
    root: String,
    graph: Rc<Graph>,
    views: RefCell<Vec<(u64, Rc<View>)>>,
    files: RefCell<Vec<Rc<ConfigFile>>>,
}

/// The config that a workspace has loaded. The file's content is stored beside it.
#[derive(Serialize, Deserialize)]
struct Loaded {
    format: u8,
    /// The path and the stamp.
    file: Option<(String, u64)>,
    overrides: Overrides,
}

pub struct Session<'a> {
    pub workspace: &'a dyn Workspace,
    pub graph: &'a Rc<Graph>,
    /// False while the index is still being built.
    pub is_complete: bool,
    warm: &'a Warm,
    notes: RefCell<Vec<String>>,
}

/// Answers from an up-to-date index. One that proves damaged is built again first.
pub fn answer<T>(
    workspace: &dyn Workspace,
    rebuild: bool,
    tool: impl Fn(&Session) -> Result<T>,
) -> Result<Answer<T>> {
    match attempt(workspace, rebuild, &tool) {
        Err(error) if error.kind == ErrorKind::Damaged => {
            let mut answer = attempt(workspace, true, &tool)?;
            answer.notes.push("The index was damaged, and has been built again.".to_owned());
            Ok(answer)
        }
        outcome => outcome,
    }
}

fn attempt<T>(
    workspace: &dyn Workspace,
    rebuild: bool,
    tool: &impl Fn(&Session) -> Result<T>,
) -> Result<Answer<T>> {
    let (tables, meta, is_complete) = snapshot(workspace, rebuild)?;
    let partial = (!is_complete).then(|| match meta.unfinished {
        Some(progress) => format!("{} of {} files are in", progress.done, progress.total),
        None => "the latest changes are not in".to_owned(),
    });
    let partial = partial.map(|extent| {
        format!("Indexing is still going on ({extent}), so this is partial. Ask again shortly.")
    });

    let caveat = partial.or_else(|| meta.languages.is_empty().then(|| no_sources(workspace)));

    let warm = take_warm(workspace.root(), &meta);
    warm.graph.attach(tables, meta);
    let session = Session {
        workspace,
        graph: &warm.graph,
        is_complete,
        warm: &warm,
        notes: RefCell::default(),
    };
    let outcome = tool(&session);
    let mut notes = session.notes.into_inner();
    warm.graph.detach()?;
    WARM.with_borrow_mut(|all| keep_latest(all, warm, MAX_WORKSPACES));

    match outcome {
        Ok(result) => {
            notes.extend(caveat);
            Ok(Answer { result, partial: !is_complete, notes })
        }
        Err(error) => Err(Error::new(
            error.kind,
            [error.message].into_iter().chain(caveat).collect::<Vec<_>>().join(" "),
        )),
    }
}

fn no_sources(workspace: &dyn Workspace) -> String {
    let languages: Vec<String> =
        workspace.grammars().unwrap_or_default().into_iter().map(|grammar| grammar.name).collect();
    format!(
        "{} has no source file in a known language ({}). Hidden directories and what .gitignore excludes are left out.",
        workspace.root(),
        languages.join(", ")
    )
}

/// The index as it is now, and whether it is whole.
fn snapshot(workspace: &dyn Workspace, mut rebuild: bool) -> Result<(Rc<dyn Tables>, Meta, bool)> {
    // Another process may begin a rebuild between the refresh and the read.
    for _ in 0..3 {
        let is_fresh = workspace.refresh(std::mem::take(&mut rebuild))?;
        let tables = workspace.graph_tables()?;
        match Meta::read(&*tables)? {
            meta if !is_fresh => return Ok((tables, meta.unwrap_or_default(), false)),
            Some(meta) if meta.unfinished.is_none() => return Ok((tables, meta, true)),
            _ => {}
        }
    }
    Err(index::damaged())
}

fn take_warm(root: &str, meta: &Meta) -> Warm {
    let kept = WARM.with_borrow_mut(|all| {
        all.iter().position(|warm| warm.root == root).map(|at| all.remove(at))
    });
    let warm = kept.filter(|warm| warm.graph.meta().epoch == meta.epoch);
    let warm = warm.unwrap_or_else(|| Warm { root: root.to_owned(), ..Warm::default() });
    if warm.graph.meta().generation != meta.generation {
        warm.views.take();
    }
    warm
}

fn keep_latest<T>(all: &mut Vec<T>, latest: T, most: usize) {
    all.push(latest);
    all.drain(..all.len().saturating_sub(most));
}

impl Session<'_> {
    pub fn note(&self, note: String) {
        let mut notes = self.notes.borrow_mut();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// The graph under the loaded config, or under what this call gives in its place.
    pub fn view(&self, choice: &Choice) -> Result<Rc<View>> {
        let base = match &choice.config_path {
            Some(path) => {
                Config { file: Some(self.config_file(path)?), overrides: Overrides::new() }
            }
            None => self.loaded_config()?,
        };
        let overrides = choice
            .define_overrides
            .as_ref()
            .map(config::overrides)
            .transpose()?
            .unwrap_or_default();
        self.unused_overrides(&overrides).into_iter().for_each(|warning| self.note(warning));
        Ok(self.view_of(base.with_overrides(overrides)))
    }

    pub fn view_of(&self, config: Config) -> Rc<View> {
        let (fingerprint, mut views) = (config.fingerprint(), self.warm.views.borrow_mut());
        let kept =
            views.iter().position(|(known, _)| *known == fingerprint).map(|at| views.remove(at).1);
        let view = kept.unwrap_or_else(|| Rc::new(View::new(self.graph.clone(), config)));
        keep_latest(&mut views, (fingerprint, view.clone()), MAX_CONFIGS);
        view
    }

    /// Parses a file that was handed to this call, or that lies in the workspace.
    pub fn config_file(&self, path: &str) -> Result<Rc<ConfigFile>> {
        let root = self.workspace.root();
        let (shown, stamp) =
            (paths::relative(root, path).unwrap_or(path.to_owned()), self.workspace.stamp(path)?);
        if let Some(known) = self.known_file(&shown, stamp) {
            return Ok(known);
        }
        let parsed =
            self.workspace.parse_config(paths::file_name(&shown), &self.workspace.read(path)?)?;
        let is_indexed =
            |path: &str| self.graph.file_at(path).is_some() || self.workspace.stamp(path).is_ok();
        Ok(self.remember(ConfigFile::new(root, &shown, stamp, parsed, &is_indexed)?))
    }

    fn known_file(&self, path: &str, stamp: u64) -> Option<Rc<ConfigFile>> {
        self.warm
            .files
            .borrow()
            .iter()
            .find(|file| file.path == path && file.stamp == stamp)
            .cloned()
    }

    fn remember(&self, file: ConfigFile) -> Rc<ConfigFile> {
        let file = Rc::new(file);
        keep_latest(&mut self.warm.files.borrow_mut(), file.clone(), MAX_CONFIGS);
        file
    }

    /// The user chose this config, so one of a later format is neither misread nor replaced.
    fn known_config_tables(&self) -> Result<Rc<dyn Tables>> {
        let tables = self.workspace.config_tables()?;
        let found = tables.get(CONFIG, b"loaded")?.and_then(|bytes| bytes.first().copied());
        match found {
            Some(later) if later > CONFIG_FORMAT => Err(Error::invalid(format!(
                "The stored config has format {later}, and this mortise reads format \
                 {CONFIG_FORMAT}: upgrade mortise, or delete .crag-mcp to start afresh."
            ))),
            _ => Ok(tables),
        }
    }

    pub fn save_config(&self, config: &Config) -> Result<()> {
        let file = config.file.as_ref().map(|file| (file.path.clone(), file.stamp));
        let loaded = Loaded { format: CONFIG_FORMAT, file, overrides: config.overrides.clone() };
        let changes =
            [index::put(CONFIG, b"loaded", &loaded), index::put(CONFIG, b"file", &config.file)];
        let save = || self.known_config_tables()?.commit(&changes, &[]);
        // A damaged store has been emptied, and what it held was about to be replaced.
        save().or_else(|error| if error.kind == ErrorKind::Damaged { save() } else { Err(error) })
    }

    /// A file inside the workspace is read again when it changes. One outside is out of reach.
    pub fn loaded_config(&self) -> Result<Config> {
        let lost = |error: Error| match error.kind {
            ErrorKind::Damaged => Error::invalid(
                "The stored config was damaged, and is gone. Call preprocess_config again.",
            ),
            _ => error,
        };
        let tables = self.known_config_tables().map_err(lost)?;
        let Some(Loaded { file, overrides, .. }) =
            index::get(&*tables, CONFIG, b"loaded").map_err(lost)?
        else {
            return Ok(Config::default());
        };
        let Some((path, stamp)) = file else { return Ok(Config { file: None, overrides }) };
        if !std::path::Path::new(&path).is_absolute()
            && !path.contains(':')
            && self.workspace.stamp(&path).ok() != Some(stamp)
        {
            match self.config_file(&path) {
                Ok(file) => {
                    let config = Config { file: Some(file), overrides };
                    self.save_config(&config)?;
                    return Ok(config);
                }
                Err(error) => self.note(format!(
                    "The config is used as it was loaded, since it cannot be read now: {error}"
                )),
            }
        }
        let file = match self.known_file(&path, stamp) {
            Some(known) => Some(known),
            None => index::get(&*tables, CONFIG, b"file")
                .map_err(lost)?
                .flatten()
                .map(|file| self.remember(file)),
        };
        Ok(Config { file, overrides })
    }

    /// A warning for each override that decides nothing, which is most often a misspelling.
    pub fn unused_overrides(&self, overrides: &Overrides) -> Vec<String> {
        let unused = overrides
            .keys()
            .filter(|_| self.is_complete)
            .filter(|name| !self.graph.is_option(name));
        let warning = |name: &String| {
            format!("No condition mentions {name}.{}", self.graph.suggest_options(name))
        };
        unused.map(warning).collect()
    }
}
