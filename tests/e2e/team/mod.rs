//! `serve --http`.

mod audit;
mod callers;
mod conformance;
mod front;
mod jobs;
mod jwt;
mod limits;
mod production;
mod replicas;
mod tokens;

use serde_json::Value;

use crate::support::Sandbox;
use crate::support::web::{WebClient, WebServer};

/// Each token is its holder's name, twice.
const TOKENS: &str = "[http.tokens]\n\
    ada = { token = 'ada-ada', role = 'admin' }\n\
    dev = { token = 'dev-dev', role = 'developer' }\n\
    bob = { token = 'bob-bob', role = 'developer' }\n\
    ron = { token = 'ron-ron', role = 'readonly' }\n";

impl Sandbox {
    fn web(&self) -> WebServer {
        WebServer::start(&mut self.command(&["serve", "--http", "0"]))
    }

    fn open_web(&self) -> WebServer {
        WebServer::start(&mut self.command(&["serve", "--http", "0", "--no-auth"]))
    }
}

impl WebClient {
    fn tool_names(&mut self) -> Vec<String> {
        let listed = self.request("tools/list", serde_json::json!({})).result();
        listed["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["name"].as_str().unwrap().into())
            .collect()
    }

    /// The text of a call, whether or not it failed.
    fn text(&mut self, tool: &str, arguments: Value) -> String {
        let answer = self.call(tool, arguments);
        answer.json()["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("{answer:?}"))
            .into()
    }
}

fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(crate::support::eventually(what, &mut has_happened));
}
