//! `mortise forget`.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use mortise_gateway::Gateway;
use mortise_terminal::{consent, output};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The id of a session. Its subagents' sessions go with it
    #[arg(value_name = "SESSION", required_unless_present = "directory")]
    session: Option<String>,
    /// Forget every session at or below this directory
    #[arg(long, value_name = "DIR", conflicts_with = "session")]
    directory: Option<String>,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(gateway: &Arc<Gateway>, arguments: Arguments) -> Result<()> {
    let Arguments { session, directory, yes } = arguments;
    let catalog = &gateway.catalog;
    let names = catalog.plugins_in_use().filter_map(|it| it.manifest().forget_tool.as_ref());
    let tools: Vec<_> = names.filter_map(|name| catalog.find(name)).collect();
    ensure!(!tools.is_empty(), "no plugin in use keeps sessions");
    let is_confirmed = yes || session.is_some();
    let given = [("session_id", session), ("directory", directory)];
    let given: Map<String, Value> =
        given.into_iter().filter_map(|(key, it)| Some((key.to_owned(), it?.into()))).collect();
    for tool in tools {
        let call = async |is_dry_run: bool| {
            let mut arguments = given.clone();
            arguments.insert("dry_run".to_owned(), is_dry_run.into());
            output::print_reply(
                mortise_terminal::call(gateway, tool, arguments, false).await?,
                false,
            )
        };
        if !is_confirmed {
            call(true).await?;
            consent::ask("Forget them for good?", false)?;
        }
        call(false).await?;
    }
    Ok(())
}
