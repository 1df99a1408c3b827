//! `plugins`: other plugins' tools, grammars and config parsers.

mod batch;
mod parsers;
mod schedule;
mod tools;

use std::sync::Arc;

use mortise_manifest::World;

use super::{Access, Result};
use crate::runtime::Program;
use crate::{Call, Plugin, Suspended};
pub use batch::Batch;
use mortise_bindings::plugins::{
    Bindings, Host, HostSourceBatch, ParsedConfig, ParsedFile, ParsedSource, Parser, SourceBatch,
    ToolCall,
};
use mortise_bindings::{Resource, Trappable};
use mortise_config::Limits;
use mortise_config::packages::digest;
use parsers::Grammars;

impl Access {
    fn parsers(&self, world: World) -> Result<Vec<Arc<Plugin>>> {
        self.call.plugin.permissions.grants.check_parsers()?;
        Ok(self.call.gateway.catalog.parsers(world))
    }

    fn describe_parsers(&self, world: World) -> Result<Vec<Parser>> {
        let describe = |plugin: Arc<Plugin>| {
            let reads = plugin.manifest().reads.clone()?;
            let Program { package, limits, .. } = &*plugin.program;
            // Include the limits, since a file that failed under one limit may succeed under
            // another.
            let Limits { time, memory_bytes, output_bytes, .. } = limits;
            let seconds = time.as_secs();
            let identity = format!("{} {seconds} {memory_bytes} {output_bytes}", package.digest);
            Some(Parser {
                name: reads.name,
                digest: digest(identity.as_bytes()),
                patterns: reads.patterns,
            })
        };
        Ok(self.parsers(world)?.into_iter().filter_map(describe).collect())
    }
}

impl Host for Access {
    fn list_tools(&mut self) -> String {
        tools::list(&self.call)
    }

    fn list_bindings(&mut self) -> Vec<Bindings> {
        tools::list_bindings(&self.call)
    }

    fn read_bindings(&mut self, plugin: String) -> Option<String> {
        tools::read_bindings(&self.call, &plugin)
    }

    /// Calls several tools. If one suspends to ask a stateless client, the others still finish, so
    /// that none runs twice.
    async fn call_tools(&mut self, calls: Vec<ToolCall>) -> Trappable<Vec<Result<String>>> {
        let first = self.calls_made;
        self.calls_made += calls.len();
        let values = tools::call_all(&self.call, calls, first).await;
        let Call { dialogue, position, .. } = &self.call;
        match dialogue.as_ref().is_some_and(|dialogue| dialogue.is_waiting(position)) {
            true => Err(Suspended.into()),
            false => Ok(values),
        }
    }

    fn grammars(&mut self) -> Result<Vec<Parser>> {
        self.describe_parsers(World::Grammar)
    }

    fn config_parsers(&mut self) -> Result<Vec<Parser>> {
        self.describe_parsers(World::ConfigParser)
    }

    async fn parse_config(&mut self, file_name: String, content: Vec<u8>) -> Result<ParsedConfig> {
        let parsers = self.parsers(World::ConfigParser)?;
        parsers::parse_config(parsers, &file_name, &content, &self.call.deadline).await
    }

    async fn parse_source(&mut self, file_name: String, content: Vec<u8>) -> Result<ParsedSource> {
        let mut grammars = Grammars::new(self.parsers(World::Grammar)?, &self.call.caller);
        let outcome = grammars.parse(&file_name, &content, &self.call.deadline).await;
        grammars.return_instances();
        outcome.map_err(|unparsed| unparsed.error)
    }
}

impl HostSourceBatch for Access {
    fn start(&mut self, root: String, paths: Vec<String>) -> Result<Resource<SourceBatch>> {
        let grammars = self.parsers(World::Grammar)?;
        let root = self.workspace_root(&root)?;
        self.batches.try_insert(|| Batch::start(root, paths, &grammars, &self.call))
    }

    async fn next(&mut self, batch: Resource<SourceBatch>) -> Vec<ParsedFile> {
        match self.batches.get(&batch) {
            Ok(batch) => batch.next().await,
            Err(_) => Vec::new(),
        }
    }

    fn drop(&mut self, batch: Resource<SourceBatch>) -> Trappable<()> {
        self.batches.remove(&batch);
        Ok(())
    }
}
