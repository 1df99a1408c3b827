//! `mortise serve`.

use std::mem::ManuallyDrop;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::Result;
use tokio::sync::watch;

use mortise_config::{Config, ToolSet, team};
use mortise_gateway::reload::Reloader;
use mortise_gateway::{Caller, Gateway, Mode, maintenance};
use mortise_protocol as mcp;

#[derive(Default, clap::Args)]
pub struct Arguments {
    /// Send whole values as structured content, for a client that is a program
    #[arg(long)]
    structured: bool,
    /// Which tools to list
    #[arg(long, value_name = "SET")]
    tools: Option<ToolSet>,
    /// What the client may call
    #[arg(long, value_parser = ["readonly", "developer", "admin"])]
    role: Option<String>,
    /// Serve streamable HTTP at this PORT or HOST:PORT, in place of stdio
    #[arg(long, value_name = "ADDR", value_parser = mcp::parse_address, conflicts_with = "role")]
    http: Option<SocketAddr>,
    /// Over HTTP on loopback, let in every user of this machine, with no token
    #[arg(long, conflicts_with = "stdio")]
    no_auth: bool,
    /// Serve on stdin and stdout, even if $MORTISE_HTTP_PORT is set
    #[arg(long, conflicts_with = "http")]
    stdio: bool,
    /// Refuse to start if any plugin differs from mortise.lock
    #[arg(long)]
    locked: bool,
    /// Also serve this component, and reload it when it changes
    #[arg(long, value_name = "FILE", conflicts_with = "locked")]
    dev: Vec<PathBuf>,
}

impl Arguments {
    pub fn on_stdio() -> Self {
        Self { stdio: true, ..Self::default() }
    }

    pub fn address(&self) -> Result<Option<SocketAddr>> {
        if self.stdio || self.http.is_some() || self.role.is_some() {
            return Ok(self.http);
        }
        Ok(team::port_from_environment()?.map(|port| (Ipv4Addr::LOCALHOST, port).into()))
    }
}

pub async fn run(arguments: Arguments, mut config: Config, only: &[String]) -> Result<()> {
    config.tool_set = arguments.tools.unwrap_or(config.tool_set);
    let address = arguments.address()?;
    config.is_shared = address.is_some();
    config.structured |= arguments.structured;
    config.is_locked = arguments.locked;
    config.in_development =
        arguments.dev.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
    let role = arguments.role.map(|role| serde_json::from_value(role.into())).transpose()?;

    let reloader = Reloader::new(&config, only);
    let (next, current) = watch::channel(Gateway::new(&config, only, Mode::Server)?);
    // Closing the stores on the way out would only delay the exit.
    let next = ManuallyDrop::new(next);
    if let Some(reloader) = reloader {
        tokio::spawn(reloader.run((*next).clone()));
    }
    maintenance::start(&current);
    if let Some(address) = address {
        return mcp::serve_http(current, &config, address, arguments.no_auth).await;
    }
    let caller = Caller::with_role(role.unwrap_or_default());
    mcp::serve_stdio(current, caller, config.structured).await
}
