//! The capabilities in a native build. They have the names and types of the generated imports, and
//! act on the state that [`crate::testing::Host`] has set up for this thread.

pub mod client;
pub mod files;
pub mod git;
pub mod http;
pub mod jobs;
pub mod plugins;
pub mod settings;
pub mod sql;
pub mod store;

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use crate::manifest::{Capabilities, Manifest};
use crate::{ErrorKind, HostError, Plugin};

type Result<T> = std::result::Result<T, HostError>;

#[derive(Default)]
pub(crate) struct State {
    /// The number of the `Host` that set it up.
    pub host: u32,
    /// Without a plugin, nothing is denied.
    pub plugin: Option<(Rc<Plugin>, Rc<Manifest>)>,
    pub client: client::Client,
    pub files: files::Disk,
    pub network: http::Network,
    pub others: plugins::Others,
    pub settings: settings::Given,
    pub stores: store::Stores,
}

thread_local!(static STATE: RefCell<State> = RefCell::default());

/// `change` must not call a test's own code, which may use the host again.
pub(crate) fn with<T>(change: impl FnOnce(&mut State) -> T) -> T {
    STATE.with_borrow_mut(change)
}

pub(crate) fn manifest() -> Option<Rc<Manifest>> {
    with(|state| Some(state.plugin.as_ref()?.1.clone()))
}

fn error(kind: ErrorKind, message: impl Display) -> HostError {
    HostError { kind, message: message.to_string() }
}

/// Denies `action` unless the manifest asks for it. All that it asks for counts as granted.
pub(crate) fn require(
    action: impl Display,
    is_asked: impl FnOnce(&Capabilities) -> bool,
) -> Result<()> {
    match manifest().filter(|manifest| !is_asked(&manifest.capabilities)) {
        Some(manifest) => Err(error(
            ErrorKind::Denied,
            format_args!("{} may not {action}: its manifest does not ask for that", manifest.name),
        )),
        None => Ok(()),
    }
}

fn absent(what: &str) -> HostError {
    error(ErrorKind::Failed, format_args!("the test host has no {what}; use `mortise call --dev`"))
}
