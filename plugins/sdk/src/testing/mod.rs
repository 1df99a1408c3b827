//! A host in memory, so that `cargo test` can run a plugin with no WebAssembly.
//!
//! ```
//! use mortise_sdk::{files, testing::Host};
//!
//! let _host = Host::empty().file("src/a.c", "int a;").file("README", "");
//! let listing = files::walk("/work", &["".into()], &["*.c".into()]).unwrap();
//! assert_eq!(listing.entries[0].path, "src/a.c");
//! ```
//!
//! It serves the thread that made it, until it is dropped. It grants all that the plugin's manifest
//! asks for, and denies the rest. It has no limits, symlinks, ignore files, git or SQLite.

mod arguments;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

pub use serde_json::{Value, json};

use crate::config::{self, Configuration};
use crate::http::{Failure, Request, Response};
use crate::native::files::absolute;
use crate::native::http::Site;
use crate::native::{self, State, with};
use crate::outline::{self, Definition, DefinitionKind, Outline, Strings};
use crate::plugins::Parser;
use crate::{Audience, Content, Plugin, Reply, Result, client};

/// Relative paths start here.
pub const CURRENT_DIRECTORY: &str = "/work";
/// What `~` stands for.
pub const HOME: &str = "/home/user";

#[must_use = "the host ends when it is dropped"]
pub struct Host {
    number: u32,
    /// The path arguments that calls have asked to remember, by name.
    remembered: RefCell<BTreeMap<String, String>>,
}

impl Host {
    pub fn new(plugin: Plugin) -> Self {
        let (host, manifest) = (Self::empty(), plugin.manifest());
        with(|state| state.plugin = Some((plugin.into(), manifest.into())));
        host
    }

    /// A host with no plugin, for testing a function alone. It denies nothing.
    pub fn empty() -> Self {
        static MADE: AtomicU32 = AtomicU32::new(1);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        with(|state| *state = State { host: number, ..State::default() });
        Self { number, remembered: RefCell::default() }
    }

    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    /// Sets a setting, as the operator would.
    ///
    /// # Panics
    /// If the manifest does not declare it.
    pub fn setting(self, key: &str, value: impl Into<Value>) -> Self {
        if let Some(manifest) = native::manifest() {
            let mut keys =
                manifest.settings.iter().map(|it| &it.key).chain(&manifest.project_setting);
            assert!(keys.any(|it| it == key), "{} has no setting `{key}`", manifest.name);
        }
        with(|state| state.settings.0.insert(key.to_owned(), value.into()));
        self
    }

    /// Sets up a server, whose requests `answer` gets with their whole URLs.
    pub fn server(
        self,
        name: &str,
        url: &str,
        answer: impl Fn(&Request) -> Result<Response, Failure> + 'static,
    ) -> Self {
        let host = self.site(url, answer);
        with(|state| state.network.sites.last_mut().map(|it| it.server = Some(name.to_owned())));
        host
    }

    /// Answers the requests to `url` and all below it.
    pub fn site(
        self,
        url: &str,
        answer: impl Fn(&Request) -> Result<Response, Failure> + 'static,
    ) -> Self {
        let url = format!("{}/", url.trim_end_matches('/'));
        with(|state| state.network.sites.push(Site { server: None, url, answer: Rc::new(answer) }));
        self
    }

    /// Adds another plugin's tool, as a function from its arguments to its value.
    pub fn tool(self, name: &str, run: impl Fn(Value) -> Result<Value> + 'static) -> Self {
        with(|state| state.others.tools.insert(name.to_owned(), Rc::new(run)));
        self
    }

    /// Adds a grammar. [`functions`] makes a simple outline for it to return.
    pub fn grammar(
        self,
        language: &str,
        patterns: &[&str],
        parse: impl Fn(&str, &[u8]) -> Result<Outline, outline::Refusal> + 'static,
    ) -> Self {
        with(|state| state.others.grammars.push((parser(language, patterns), Rc::new(parse))));
        self
    }

    pub fn config_parser(
        self,
        format: &str,
        patterns: &[&str],
        parse: impl Fn(&str, &[u8]) -> Result<Configuration, config::Refusal> + 'static,
    ) -> Self {
        with(|state| state.others.config_parsers.push((parser(format, patterns), Rc::new(parse))));
        self
    }

    /// Makes the host a shared one, with this caller.
    pub fn identity(self, name: &str) -> Self {
        with(|state| state.client.identity = Some(name.to_owned()));
        self
    }

    /// Gives MCP's result for the question with this key.
    pub fn answer(self, key: &str, result: Value) -> Self {
        with(|state| state.client.answers.insert(key.to_owned(), result.to_string()));
        self
    }

    /// Calls a tool as a program does, and returns its value.
    pub fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let reply = self.reply(tool, arguments, Audience::Program)?;
        Ok(serde_json::from_str(&reply.value.ok_or("it returned no value")?)?)
    }

    /// Calls a tool as a model does, and returns the text that the model would read.
    pub fn view(&self, tool: &str, arguments: Value) -> Result<String> {
        let Reply { value, view } = self.reply(tool, arguments, Audience::Model)?;
        let texts = view.iter().filter_map(|content| match content {
            Content::Text(text) => Some(text.as_str()),
            _ => None,
        });
        Ok(value
            .filter(|_| view.is_empty())
            .unwrap_or_else(|| texts.collect::<Vec<_>>().join("\n")))
    }

    fn reply(&self, tool: &str, mut arguments: Value, audience: Audience) -> Result<Reply> {
        let (plugin, manifest) = with(|state| state.plugin.clone()).ok_or("there is no plugin")?;
        let mut opener = arguments::Opener::new(self.remembered.borrow().clone());
        if let Some(spec) = manifest.tools.iter().find(|it| it.name == tool) {
            opener.open_all(&spec.input_schema, &mut arguments)?;
        }
        with(|state| state.files.arguments = Some(opener.roots));
        let reply = plugin.call(tool, &arguments.to_string(), audience);
        with(|state| state.files.arguments = None);
        reply.inspect(|_| *self.remembered.borrow_mut() = opener.remembered)
    }

    /// Changes a file between two calls.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        with(|state| state.files.put(absolute(path), Some(content.as_ref().to_owned())));
    }

    pub fn remove(&self, path: &str) {
        with(|state| state.files.put(absolute(path), None));
    }

    /// The text of a file, if it exists.
    pub fn read(&self, path: &str) -> Option<String> {
        let content = with(|state| state.files.content(&absolute(path)))?;
        Some(mortise_text::decode(&content).into_owned())
    }

    /// The HTTP requests that were sent so far.
    pub fn requests(&self) -> Vec<Request> {
        with(|state| state.network.requests.clone())
    }

    /// The messages of `client::log` so far.
    pub fn logs(&self) -> Vec<String> {
        with(|state| state.client.logs.clone())
    }

    /// What `client::notify` has announced so far.
    pub fn notices(&self) -> Vec<client::Change> {
        with(|state| state.client.changes.clone())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // A newer host may have taken this thread over.
        with(|state| (state.host == self.number).then(|| std::mem::take(state)));
    }
}

fn parser(name: &str, patterns: &[&str]) -> Parser {
    let patterns = patterns.iter().map(|&it| it.to_owned()).collect();
    Parser { name: name.to_owned(), digest: name.to_owned(), patterns }
}

/// A response with no headers.
pub fn response(status: u16, body: impl ToString) -> Result<Response, Failure> {
    let (url, headers, body) = (String::new(), Vec::new(), body.to_string().into_bytes());
    Ok(Response { status, url, headers, body, is_cached: false, is_masked: false })
}

/// An outline of functions, each given by its name, its first line and its last.
pub fn functions(all: &[(&str, u32, u32)]) -> Outline {
    let mut strings = Strings::default();
    let define = |&(name, first_line, last_line): &(&str, u32, u32)| Definition {
        kind: DefinitionKind::Function,
        name: strings.push(name.as_bytes()),
        line: first_line,
        first_line,
        last_line,
        owner: 0,
        within: 0,
        value: 0,
        signature: 0,
        comment: 0,
        is_private: false,
        guard: 0,
    };
    let definitions = all.iter().map(define).collect();
    Outline { definitions, strings: strings.finish(), ..Outline::default() }
}
