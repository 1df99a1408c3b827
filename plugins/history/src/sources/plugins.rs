//! The sources that other plugins offer, each as a tool named `AGENT_history_source`.

use mortise_sdk::manifest::Manifest;
use mortise_sdk::plugins::{self, ToolCall};
use mortise_sdk::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ListContext, ReadMode, SessionRef, Source, agents, json, portable};
use crate::database::hash;
use crate::model::Transcript;
use crate::time::Time;

const ENDING: &str = "_history_source";

thread_local!(static TOOLS: Vec<String> = {
    let tools: Vec<Value> = json::parse(&plugins::list_tools()).unwrap_or_default();
    tools.iter().map(|tool| json::string(&tool["name"])).collect()
});

pub fn declare(manifest: &mut Manifest) {
    manifest.capabilities.tools = vec![format!("*{ENDING}")];
}

fn agent_of(tool: &str) -> Option<String> {
    let name = tool.strip_suffix(ENDING)?.replace('_', "-");
    agents::named(&name).is_none().then_some(name)
}

pub fn agents() -> Vec<String> {
    TOOLS.with(|tools| tools.iter().filter_map(|it| agent_of(it)).collect())
}

pub struct Offered {
    tool: String,
}

#[derive(Deserialize)]
struct Listing {
    sessions: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
    #[serde(default)]
    stamp: Value,
    #[serde(default)]
    updated: Time,
}

#[derive(Deserialize)]
struct Reading {
    session: Option<portable::Session>,
}

impl Offered {
    pub fn named(agent: &str) -> Option<Self> {
        let is_own = |tool: &&String| agent_of(tool).is_some_and(|it| it == agent);
        TOOLS.with(|tools| tools.iter().find(is_own).map(|tool| Self { tool: tool.clone() }))
    }

    fn call<T: DeserializeOwned>(&self, arguments: Value) -> Result<T> {
        let call = ToolCall { tool: self.tool.clone(), arguments: arguments.to_string() };
        let value = plugins::call_tools(&[call]).remove(0)?;
        serde_json::from_str(&value)
            .map_err(|error| Error::from(format!("{} gave a wrong value: {error}", self.tool)))
    }

    pub fn change_token(&self) -> Result<String> {
        Ok(hash(&self.list(&mut ListContext::default())?).to_string())
    }
}

impl Source for Offered {
    fn key(&self) -> String {
        self.tool.clone()
    }

    fn list(&self, _: &mut ListContext) -> Result<Vec<SessionRef>> {
        let listed = |Listed { id, stamp, updated }| {
            let stamp = hash(&(stamp.to_string(), updated));
            SessionRef { id, path: String::new(), stamp, updated }
        };
        Ok(self.call::<Listing>(json!({}))?.sessions.into_iter().map(listed).collect())
    }

    fn read(&self, listed: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        let session = self.call::<Reading>(json!({"session_id": listed.id}))?.session;
        let mut transcript = session.map(portable::Session::into_transcript);
        transcript.iter_mut().for_each(|it| it.fill_in_times(listed.updated));
        Ok(transcript)
    }
}
