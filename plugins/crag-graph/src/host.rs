//! The workspace as the host's capabilities give it.

use std::rc::Rc;

use mortise_sdk::files::{self, Listing};
use mortise_sdk::http::{self, Failure, Request, Response};
use mortise_sdk::jobs::{self, Outcome};
use mortise_sdk::manifest::DEFAULT_SERVER;
use mortise_sdk::plugins::{self, ParsedConfig, ParsedFile, Parser, SourceBatch};
use mortise_sdk::store::{Cell, Database, Entry, Scope};
use mortise_sdk::{ErrorKind, Result, client, settings};
use serde::{Deserialize, Serialize};

use crate::index::{self, Meta};
use crate::model::MODEL_SETTING;
use crate::ports::{Files, ModelServer, Tables, Workspace};

pub const INDEX_JOB: &str = "index";

pub struct Hosted {
    root: String,
}

#[derive(Serialize, Deserialize)]
pub struct IndexJob {
    root: String,
    rebuild: bool,
    retry: bool,
}

/// The index with this epoch had every change up to this token. Tokens mean nothing to another
/// process, so this is kept in the caller's memory.
#[derive(Serialize, Deserialize)]
pub struct Freshness {
    epoch: u64,
    token: String,
}

pub fn index_job(job: IndexJob) -> Result<Freshness> {
    let workspace = Hosted { root: job.root };
    match workspace.update(job.rebuild, job.retry) {
        Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Conflict) => {
            workspace.update(true, true)
        }
        outcome => outcome,
    }
}

impl Hosted {
    fn update(&self, rebuild: bool, retry: bool) -> Result<Freshness> {
        let since = if rebuild { None } else { self.fresh_token(&self.meta()?)? };
        let delta = files::changes(&self.root, since.as_deref())?;
        let meta = index::update(
            self,
            index::Request { changed: delta.paths.as_deref(), rebuild, retry },
        )?;
        let freshness = Freshness { epoch: meta.epoch, token: delta.token };
        self.remember(&freshness).map(|()| freshness)
    }

    fn remember(&self, freshness: &Freshness) -> Result<()> {
        Tables::commit(&session()?, &[index::put("fresh", self.root.as_bytes(), freshness)], &[])
    }

    /// Blank if there is no index, or if it is damaged: the job then builds one.
    fn meta(&self) -> Result<Meta> {
        match self.graph_tables().and_then(|tables| Meta::read(&*tables)) {
            Err(error) if error.kind == ErrorKind::Damaged => Ok(Meta::default()),
            meta => Ok(meta?.unwrap_or_default()),
        }
    }

    fn fresh_token(&self, meta: &Meta) -> Result<Option<String>> {
        let known = index::get::<Freshness>(&session()?, "fresh", self.root.as_bytes())?;
        Ok(known
            .filter(|known| meta.epoch == known.epoch && meta.unfinished.is_none())
            .map(|known| known.token))
    }

    /// The root that holds `path`, and the path from there.
    fn locate<'a>(&'a self, path: &'a str) -> (&'a str, &'a str) {
        if files::roots().iter().any(|root| root == path) { (path, "") } else { (&self.root, path) }
    }
}

fn session() -> Result<Database> {
    Ok(Database::open(&Scope::Caller, "session")?)
}

impl Workspace for Hosted {
    fn root(&self) -> &str {
        &self.root
    }

    fn graph_tables(&self) -> Result<Rc<dyn Tables>> {
        Ok(Rc::new(Database::open(&Scope::Workspace(self.root.clone()), "graph")?))
    }

    fn config_tables(&self) -> Result<Rc<dyn Tables>> {
        let scope =
            if client::is_shared() { Scope::Caller } else { Scope::Workspace(self.root.clone()) };
        Ok(Rc::new(Database::open(&scope, "config")?))
    }

    fn user_tables(&self) -> Result<Rc<dyn Tables>> {
        Ok(Rc::new(Database::open(&Scope::User, "configs")?))
    }

    fn session_tables(&self) -> Result<Rc<dyn Tables>> {
        Ok(Rc::new(session()?))
    }

    fn is_shared(&self) -> bool {
        client::is_shared()
    }

    fn files(&self) -> Rc<dyn Files> {
        Rc::new(HostFiles)
    }

    fn refresh(&self, rebuild: bool) -> Result<bool> {
        let meta = self.meta()?;
        let retry = index::retry::is_due(self, &meta)?;
        if !rebuild
            && !retry
            && let Some(token) = self.fresh_token(&meta)?
            && files::changes(&self.root, Some(&token))?.paths.is_some_and(|paths| paths.is_empty())
            && !index::links::have_changed(self, &meta)?
        {
            return Ok(true);
        }
        let job = serde_json::to_string(&IndexJob { root: self.root.clone(), rebuild, retry })?;
        match jobs::run(INDEX_JOB, Some(&self.root), &job, None)? {
            // The run may have been another caller's, and then it wrote to that caller's store.
            Outcome::Finished(json) => self.remember(&serde_json::from_str(&json)?).map(|()| true),
            Outcome::Running(_) => Ok(false),
        }
    }

    fn walk(&self, starts: &[String], patterns: &[String]) -> Result<Listing> {
        Ok(files::walk(&self.root, starts, patterns)?)
    }

    fn list(&self, directory: &str) -> Result<Vec<files::Entry>> {
        Ok(files::list_directory(&self.root, directory)?)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let (root, path) = self.locate(path);
        Ok(files::read(root, path)?)
    }

    fn read_start(&self, path: &str, length: u32) -> Result<Vec<u8>> {
        let is_absolute = path.starts_with('/') || path.starts_with(&self.root);
        let (root, path) = if is_absolute { (path, "") } else { (self.root.as_str(), path) };
        Ok(files::read_range(root, path, 0, length)?)
    }

    fn write_own_file(&self, path: &str, content: &[u8]) -> Result<()> {
        Ok(files::write(&self.root, path, content)?)
    }

    fn stamp(&self, path: &str) -> Result<u64> {
        let (root, path) = self.locate(path);
        Ok(files::stat(root, path)?.stamp)
    }

    fn grammars(&self) -> Result<Vec<Parser>> {
        Ok(plugins::grammars()?)
    }

    fn outline(&self, paths: &[String]) -> Result<Box<dyn FnMut() -> Vec<ParsedFile> + '_>> {
        let batch = SourceBatch::start(&self.root, paths)?;
        Ok(Box::new(move || batch.next()))
    }

    fn parse_config(&self, file_name: &str, content: &[u8]) -> Result<ParsedConfig> {
        Ok(plugins::parse_config(file_name, content)?)
    }

    fn progress(&self, done: u64, total: u64, message: &str) {
        client::progress(done, Some(total), message);
    }

    fn model_server(&self) -> Option<&dyn ModelServer> {
        Some(self)
    }
}

/// The host accepts any absolute path within the `workspaces` grant as a read-only root.
struct HostFiles;

impl Files for HostFiles {
    fn stat(&self, absolute: &str) -> Result<files::Entry> {
        Ok(files::stat(absolute, "")?)
    }

    fn read(&self, absolute: &str) -> Result<Vec<u8>> {
        Ok(files::read(absolute, "")?)
    }

    fn list(&self, absolute: &str) -> Result<Vec<files::Entry>> {
        Ok(files::list_directory(absolute, "")?)
    }
}

impl ModelServer for Hosted {
    fn default_model(&self) -> Option<String> {
        let name: String = serde_json::from_str(&settings::get(MODEL_SETTING)?).ok()?;
        Some(name.trim().to_owned()).filter(|name| !name.is_empty())
    }

    fn address(&self) -> Result<String> {
        match http::servers().into_iter().find(|server| server.name == DEFAULT_SERVER) {
            Some(server) => server.problem.map_or(Ok(server.url), |problem| Err(problem.into())),
            // The host's refusal names what would allow it.
            None => Ok(http::send(&Request::new("GET", "").to(DEFAULT_SERVER))?.url),
        }
    }

    fn send_all(&self, requests: &[Request]) -> Vec<Result<Response, Failure>> {
        http::send_all(requests)
    }
}

impl Tables for Database {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(Database::get(self, table, key)?)
    }

    fn scan(
        &self,
        table: &str,
        start: &[u8],
        end: Option<&[u8]>,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        Ok(Database::scan(self, table, start, end, limit)?)
    }

    fn commit(&self, changes: &[Cell], expected: &[Cell]) -> Result<()> {
        Ok(Database::commit(self, changes, expected)?)
    }

    fn clear(&self) -> Result<()> {
        Ok(Database::clear(self)?)
    }
}

impl From<String> for Hosted {
    fn from(root: String) -> Self {
        Self { root }
    }
}
