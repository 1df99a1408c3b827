//! Implements the core's ports with the host's capabilities.

use std::rc::Rc;

use crag_graph_core::index::{self, Meta, Need};
use crag_graph_core::ports::{
    Cell, FileEntry, Files, Grammar, Listing, ParsedConfig, ParsedFile, ParsedSource, TableEntry,
    Tables, Workspace,
};
use crag_graph_core::{ErrorKind, Result};
use mortise_sdk::http::{self, Request, Response};
use mortise_sdk::jobs::{self, Outcome};
use mortise_sdk::manifest::DEFAULT_SERVER;
use mortise_sdk::plugins::{self, SourceBatch};
use mortise_sdk::store::{self, Database, Scope};
use mortise_sdk::{client, files, settings};
use serde::{Deserialize, Serialize};

use crate::convert::{self, each};
use crate::environment::{Environment, ModelServer};
use crate::model::MODEL_SETTING;

pub const INDEX_JOB: &str = "index";
const GRAPH_STORE: &str = "graph";

/// Their patterns, such as `*.h`, match far more files than are configs.
const BUNDLED_FORMATS: [&str; 4] = ["header", "json", "kconfig", "make"];

pub struct HostWorkspace {
    root: String,
}

#[derive(Serialize, Deserialize)]
pub struct IndexJob {
    root: String,
    need: Need,
    retry: bool,
}

/// Records that the index with this epoch has every change up to this watcher token. A token is
/// valid only in one process, so this is kept in memory.
#[derive(Serialize, Deserialize)]
pub struct Freshness {
    epoch: u64,
    token: String,
}

pub fn index_job(job: IndexJob) -> mortise_sdk::Result<Freshness> {
    let workspace = HostWorkspace { root: job.root };
    match workspace.update(job.need, job.retry) {
        Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Conflict) => {
            workspace.update(Need::Rebuild, true)
        }
        outcome => outcome,
    }
    .map_err(convert::error_to_sdk)
}

impl HostWorkspace {
    fn update(&self, need: Need, retry: bool) -> Result<Freshness> {
        let since = if need == Need::Rebuild { None } else { self.fresh_token(&self.meta()?)? };
        let delta = files::changes(&self.root, since.as_deref()).map_err(convert::error)?;
        let meta = index::update(
            self,
            index::UpdateRequest { changed: delta.paths.as_deref(), need, retry },
        )?;
        let freshness = Freshness { epoch: meta.epoch, token: delta.token };
        self.remember(&freshness).map(|()| freshness)
    }

    fn remember(&self, freshness: &Freshness) -> Result<()> {
        self.session_tables()?
            .commit(vec![index::put("fresh", self.root.as_bytes(), freshness)], vec![])
    }

    /// Reads the index's metadata. A missing or damaged index gives the default, and the job
    /// rebuilds it.
    fn meta(&self) -> Result<Meta> {
        match self.graph_tables().and_then(|tables| Meta::read(&*tables)) {
            Err(error) if error.kind == ErrorKind::Damaged => Ok(Meta::default()),
            meta => Ok(meta?.unwrap_or_default()),
        }
    }

    fn fresh_token(&self, meta: &Meta) -> Result<Option<String>> {
        let known =
            index::get::<Freshness>(&*self.session_tables()?, "fresh", self.root.as_bytes())?;
        Ok(known
            .filter(|known| meta.epoch == known.epoch && meta.unfinished.is_none())
            .map(|known| known.token))
    }

    /// Splits `path` into a root and a path from that root.
    fn locate<'a>(&'a self, path: &'a str) -> (&'a str, &'a str) {
        if crag_graph_core::paths::is_absolute(path) { (path, "") } else { (&self.root, path) }
    }
}

fn open(scope: &Scope, name: &str) -> Result<Rc<dyn Tables>> {
    Ok(Rc::new(HostTables(Database::open(scope, name).map_err(convert::error)?)))
}

impl Workspace for HostWorkspace {
    fn root(&self) -> &str {
        &self.root
    }

    fn graph_tables(&self) -> Result<Rc<dyn Tables>> {
        open(&Scope::Workspace(self.root.clone()), GRAPH_STORE)
    }

    fn inherit_graph_tables(&self) -> Result<Option<String>> {
        store::inherit(&self.root, GRAPH_STORE).map_err(convert::error)
    }

    fn config_tables(&self) -> Result<Rc<dyn Tables>> {
        let scope =
            if client::is_shared() { Scope::Caller } else { Scope::Workspace(self.root.clone()) };
        open(&scope, "config")
    }

    fn user_tables(&self) -> Result<Rc<dyn Tables>> {
        open(&Scope::User, "configs")
    }

    fn session_tables(&self) -> Result<Rc<dyn Tables>> {
        open(&Scope::Caller, "session")
    }

    fn is_shared(&self) -> bool {
        client::is_shared()
    }

    fn files(&self) -> Rc<dyn Files> {
        Rc::new(HostFiles)
    }

    fn walk(&self, starts: &[String], patterns: &[String]) -> Result<Listing> {
        files::walk(&self.root, starts, patterns).map(convert::listing).map_err(convert::error)
    }

    fn walk_if_changed(&self, patterns: &[String], known: Option<u64>) -> Result<(u64, Listing)> {
        let (digest, listing) =
            files::walk_if_changed(&self.root, patterns, known).map_err(convert::error)?;
        Ok((digest, convert::listing(listing)))
    }

    fn equal_stamps(&self, other: &str, paths: &[String]) -> Result<Vec<u64>> {
        files::equal_stamps(&self.root, other, paths).map_err(convert::error)
    }

    fn list(&self, directory: &str) -> Result<Vec<FileEntry>> {
        files::list_directory(&self.root, directory)
            .map(|all| each(all, convert::file_entry))
            .map_err(convert::error)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let (root, path) = self.locate(path);
        files::read(root, path).map_err(convert::error)
    }

    fn read_start(&self, path: &str, length: u32) -> Result<Vec<u8>> {
        let (root, path) = self.locate(path);
        files::read_range(root, path, 0, length).map_err(convert::error)
    }

    fn write_own_file(&self, path: &str, content: &[u8]) -> Result<()> {
        files::write(&self.root, path, content).map_err(convert::error)
    }

    fn grammars(&self) -> Result<Vec<Grammar>> {
        plugins::grammars().map(|all| each(all, convert::grammar)).map_err(convert::error)
    }

    fn outline(&self, paths: &[String]) -> Result<Box<dyn FnMut() -> Vec<ParsedFile> + '_>> {
        if !paths.is_empty() {
            client::log(client::Level::Debug, &format!("sources to parse: {}", paths.len()));
        }
        let batch = SourceBatch::start(&self.root, paths).map_err(convert::error)?;
        Ok(Box::new(move || each(batch.next(), convert::parsed_file)))
    }

    fn parse_source(&self, file_name: &str, content: &[u8]) -> Result<ParsedSource> {
        plugins::parse_source(file_name, content)
            .map(convert::parsed_source)
            .map_err(convert::error)
    }

    fn parse_config(&self, file_name: &str, content: &[u8]) -> Result<ParsedConfig> {
        plugins::parse_config(file_name, content)
            .map(convert::parsed_config)
            .map_err(convert::error)
    }

    fn progress(&self, done: u64, total: u64, message: &str) {
        client::progress(done, Some(total), message);
    }
}

impl Environment for HostWorkspace {
    fn refresh(&self, need: Need) -> Result<bool> {
        let meta = self.meta()?;
        let retry = index::retry::is_due(self, &meta)?;
        if need != Need::Rebuild
            && need.is_met_by(&meta)
            && !retry
            && let Some(token) = self.fresh_token(&meta)?
            && files::changes(&self.root, Some(&token))
                .map_err(convert::error)?
                .paths
                .is_some_and(|paths| paths.is_empty())
            && !index::links::have_changed(self, &meta)?
        {
            return Ok(true);
        }
        let job = serde_json::to_string(&IndexJob { root: self.root.clone(), need, retry })?;
        match jobs::run(INDEX_JOB, Some(&self.root), &job, None).map_err(convert::error)? {
            // Another caller may have started the job, which then recorded this only in that
            // caller's store.
            Outcome::Finished(json) => self.remember(&serde_json::from_str(&json)?).map(|()| true),
            Outcome::Running(_) => Ok(false),
        }
    }

    fn configured_roots(&self) -> Vec<String> {
        let value = settings::get(crate::roots::SETTING);
        value.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default()
    }

    fn added_config_patterns(&self) -> Vec<String> {
        let parsers = plugins::config_parsers().unwrap_or_default().into_iter();
        parsers
            .filter(|it| !BUNDLED_FORMATS.contains(&&*it.name))
            .flat_map(|it| it.patterns)
            .collect()
    }

    fn git_changes(
        &self,
        revision: &str,
        candidates: &[String],
    ) -> Result<Vec<(String, Option<Vec<u8>>)>> {
        let changes =
            mortise_sdk::git::changes(&self.root, revision, candidates).map_err(convert::error)?;
        Ok(each(changes, |it| (it.path, it.before)))
    }

    fn open_root(&self, path: &str) -> Box<dyn Environment> {
        Box::new(Self { root: path.to_owned() })
    }

    fn model_server(&self) -> Option<&dyn ModelServer> {
        Some(self)
    }
}

/// The host accepts any absolute path within the `workspaces` grant as a read-only root.
struct HostFiles;

impl Files for HostFiles {
    fn stat(&self, absolute: &str) -> Result<FileEntry> {
        files::stat(absolute, "").map(convert::file_entry).map_err(convert::error)
    }

    fn read(&self, absolute: &str) -> Result<Vec<u8>> {
        files::read(absolute, "").map_err(convert::error)
    }

    fn list(&self, absolute: &str) -> Result<Vec<FileEntry>> {
        files::list_directory(absolute, "")
            .map(|all| each(all, convert::file_entry))
            .map_err(convert::error)
    }
}

impl ModelServer for HostWorkspace {
    fn default_model(&self) -> Option<String> {
        let name: String = serde_json::from_str(&settings::get(MODEL_SETTING)?).ok()?;
        Some(name.trim().to_owned()).filter(|name| !name.is_empty())
    }

    fn address(&self) -> Result<String> {
        match http::servers().into_iter().find(|server| server.name == DEFAULT_SERVER) {
            Some(server) => {
                server.problem.map_or(Ok(server.url), |problem| Err(convert::error(problem)))
            }
            // Sending provokes the host's refusal, which says what to grant.
            None => Ok(http::send(&Request::new("GET", "").to(DEFAULT_SERVER))
                .map_err(convert::error)?
                .url),
        }
    }

    fn send_all(&self, requests: &[Request]) -> Vec<Result<Response>> {
        each(http::send_all(requests), |outcome| outcome.map_err(convert::error))
    }
}

struct HostTables(Database);

impl Tables for HostTables {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.0.get(table, key).map_err(convert::error)
    }

    fn scan(
        &self,
        table: &str,
        start: &[u8],
        end: Option<&[u8]>,
        limit: u32,
    ) -> Result<Vec<TableEntry>> {
        self.0
            .scan(table, start, end, limit)
            .map(|all| each(all, convert::table_entry))
            .map_err(convert::error)
    }

    fn commit(&self, changes: Vec<Cell>, expected: Vec<Cell>) -> Result<()> {
        let [changes, expected] =
            [changes, expected].map(|cells| each(cells, convert::cell_to_sdk));
        self.0.commit(&changes, &expected).map_err(convert::error)
    }

    fn clear(&self) -> Result<()> {
        self.0.clear().map_err(convert::error)
    }
}

impl From<String> for HostWorkspace {
    fn from(root: String) -> Self {
        Self { root }
    }
}
