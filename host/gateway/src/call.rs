//! The context of one call in flight, and the caller that it runs for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use mortise_manifest::{QuestionKind, Role};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::client_roots::project_of;
use super::scripts::Script;
use super::{ClientRoots, Dialogue, Gateway, Plugin, Progress, Tool, UserQuota};
use crate::runtime::{Deadline, WarmGrammars, WarmTools};
use mortise_files::Root;
use mortise_store::CallerStores;

/// The maximum number of nested calls for one top-level call.
const MAX_NESTED_CALLS: u32 = 1000;

/// Holds the latest report only, so a reader throttles it just by reading slowly.
pub type ProgressSender = watch::Sender<Option<Progress>>;

pub fn progress_channel() -> (ProgressSender, watch::Receiver<Option<Progress>>) {
    watch::channel(None)
}

/// A connected client or a CLI command. Its state is not visible to other callers.
#[derive(Default)]
pub struct Caller {
    pub role: Role,
    /// On a shared host, a stable identifier that is safe to use in a path.
    pub identity: Option<String>,
    /// On a shared host, the caller's name in the audit log.
    pub name: Option<String>,
    pub share: Arc<UserQuota>,
    pub stores: CallerStores,
    pub grammars: WarmGrammars,
    pub(crate) warm: WarmTools,
    /// Remembered path arguments, keyed by plugin and name.
    remembered: Mutex<HashMap<(String, String), String>>,
}

impl Caller {
    pub fn with_role(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    pub(crate) fn may_call(&self, tool: &Tool) -> Result<(), String> {
        let least = tool.min_role();
        if least <= self.role {
            return Ok(());
        }
        let roles = format!("{least:?}, and the caller has {:?}", self.role).to_lowercase();
        Err(format!("{} needs the role {roles}", tool.spec().name))
    }

    pub(crate) fn remembered(&self, plugin: &str, name: &str) -> Option<String> {
        self.remembered.lock().get(&(plugin.to_owned(), name.to_owned())).cloned()
    }

    pub(crate) fn remember(&self, plugin: &str, paths: Vec<(String, String)>) {
        let entries = paths.into_iter().map(|(name, path)| ((plugin.to_owned(), name), path));
        self.remembered.lock().extend(entries);
    }
}

pub enum Origin<'a> {
    Outside {
        caller: &'a Arc<Caller>,
        progress: Option<ProgressSender>,
        dialogue: Option<Arc<Dialogue>>,
    },
    Plugin {
        outer: &'a Call,
        position: &'a str,
    },
}

impl<'a> Origin<'a> {
    /// Returns an origin with no client to receive progress or answer questions.
    pub fn plain(caller: &'a Arc<Caller>) -> Self {
        Self::Outside { caller, progress: None, dialogue: None }
    }
}

/// The resources used by one top-level call and all its nested calls.
#[derive(Default)]
pub(crate) struct CallUsage {
    calls: AtomicU32,
    /// The plugins whose script rate limit has already admitted this call.
    pub admitted_by: tokio::sync::Mutex<Vec<String>>,
}

#[derive(Clone)]
pub struct Call {
    pub gateway: Arc<Gateway>,
    pub plugin: Arc<Plugin>,
    pub caller: Arc<Caller>,
    /// The roots from path arguments, followed by the plugin's granted directories.
    pub roots: Vec<Arc<Root>>,
    /// The client's roots, which determine the current directory for path arguments.
    pub(crate) client_roots: Arc<ClientRoots>,
    pub deadline: Arc<Deadline>,
    /// When to stop waiting for a job or for a store's write lock.
    pub wait_deadline: Option<Instant>,
    pub progress: Option<ProgressSender>,
    pub is_job: bool,
    pub dialogue: Option<Arc<Dialogue>>,
    /// The call's position in the tree of nested calls. See [`super::Transcript`].
    pub position: String,
    /// Whether this call and its nested calls are restricted to read-only tools.
    pub(crate) is_read_only: bool,
    /// The saved script that it runs.
    pub(crate) script: Option<Arc<Script>>,
    /// The plugins and saved scripts that led here, this one last.
    pub(crate) chain: Vec<String>,
    pub(crate) usage: Arc<CallUsage>,
}

/// Returns the tool's entry in a call chain. A repeated entry means recursion.
pub(crate) fn link(tool: &Tool) -> String {
    match &tool.script {
        Some(script) => format!("the script {}", script.spec.name),
        None => tool.plugin.name().to_owned(),
    }
}

impl Call {
    pub fn report(&self, progress: Progress) {
        if let Some(sender) = &self.progress {
            sender.send_replace(Some(progress));
        }
    }

    /// The context of a job that this call starts.
    pub fn for_job(&self, stall_timeout: Duration, progress: ProgressSender) -> Self {
        Self {
            deadline: Deadline::new(stall_timeout, None),
            wait_deadline: None,
            progress: Some(progress),
            is_job: true,
            dialogue: None,
            usage: Arc::default(),
            ..self.clone()
        }
    }

    /// Returns the caller's project directory. For a remote caller, it need not exist on this
    /// machine.
    pub fn project(&self) -> Option<PathBuf> {
        let current = self.current_directory()?;
        match self.caller.identity {
            Some(_) => Some(current),
            None => project_of(&current).map(Path::to_owned),
        }
    }

    /// The directory that the caller works in.
    pub fn current_directory(&self) -> Option<PathBuf> {
        if self.caller.identity.is_some() {
            return self.client_roots.current.first().cloned();
        }
        let working = std::env::current_dir().ok();
        self.client_roots.choose(working.as_deref(), |_| true).or(working)
    }

    /// The address that the request came from, over HTTP.
    pub fn peer(&self) -> &str {
        self.dialogue.as_ref().map_or("", |it| &it.client.peer)
    }

    pub fn can_answer(&self, kind: QuestionKind) -> bool {
        self.dialogue.as_ref().is_some_and(|it| it.client.answers.contains(&kind))
    }

    /// Checks that this call may make a nested call to `tool`, apart from the plugin's grant.
    pub fn may_call(&self, tool: &Tool) -> Result<(), String> {
        let name = &tool.spec().name;
        if let Some(script) = self.script.as_ref().filter(|script| !script.may_call(name)) {
            let script = &script.spec.name;
            return Err(format!("{script} may not call {name}: add it to @tools in its header"));
        }
        if self.chain.contains(&link(tool)) {
            let chain = self.chain.join(" -> ");
            return Err(format!("plugins may not call in a circle: {chain} -> {}", link(tool)));
        }
        if self.is_read_only && !tool.is_known_read_only() {
            return Err(match tool.spec().annotations.read_only {
                false => format!("{name} may write, and this call is read-only"),
                true => format!(
                    "this call is read-only, and only its author says that {name} is\n\
                     to vouch for it, add to mortise.toml under [plugins.{}.grants]: read_only = [{name:?}]",
                    tool.plugin.name()
                ),
            });
        }
        self.caller.may_call(tool)
    }

    /// Creates the context for a nested call, which inherits none of this call's roots.
    pub(crate) fn nest(&self, tool: &Tool, position: &str) -> Result<Self, String> {
        self.may_call(tool)?;
        // A job may read any number of items from a plugin that serves it.
        let is_counted =
            !self.is_job || tool.spec().exposure != mortise_manifest::Exposure::Plugins;
        if is_counted && self.usage.calls.fetch_add(1, Ordering::Relaxed) >= MAX_NESTED_CALLS {
            return Err(format!("one call may lead to at most {MAX_NESTED_CALLS} others"));
        }
        Ok(Self {
            plugin: tool.plugin.clone(),
            roots: Vec::new(),
            deadline: Deadline::new(tool.plugin.program.limits.time, Some(self.deadline.clone())),
            is_job: false,
            position: position.to_owned(),
            script: tool.script.clone(),
            chain: [&self.chain[..], &[link(tool)]].concat(),
            ..self.clone()
        })
    }
}
