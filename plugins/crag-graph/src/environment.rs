//! What the tools need from outside, beyond the core's ports.

use crag_graph_core::Result;
use crag_graph_core::index::Need;
use crag_graph_core::ports::Workspace;
use mortise_sdk::http::{Request, Response};

/// A workspace in which tools can run. `host` implements it for the component.
pub trait Environment: Workspace {
    /// Brings the index up to date. Returns false if indexing continues in the background.
    fn refresh(&self, need: Need) -> Result<bool>;

    /// The roots that the operator's or the project's settings name.
    fn configured_roots(&self) -> Vec<String> {
        Vec::new()
    }

    /// The file names that the user's own config parsers take.
    fn added_config_patterns(&self) -> Vec<String> {
        Vec::new()
    }

    /// The files that differ from a git revision, each with its content there. One that git does not
    /// have is listed only if it is among `candidates`.
    fn git_changes(
        &self,
        revision: &str,
        candidates: &[String],
    ) -> Result<Vec<(String, Option<Vec<u8>>)>>;

    /// Opens a root, which is indexed as a workspace of its own.
    fn open_root(&self, path: &str) -> Box<dyn Environment>;

    /// Returns `None` if there is no network at all, as in native tests.
    fn model_server(&self) -> Option<&dyn ModelServer> {
        None
    }
}

/// The HTTP endpoint of the small language model that helps search.
pub trait ModelServer {
    /// The model that the operator has configured.
    fn default_model(&self) -> Option<String>;
    /// Returns the base URL without connecting to it. An error says how to grant access.
    fn address(&self) -> Result<String>;
    fn send_all(&self, requests: &[Request]) -> Vec<Result<Response>>;
}
