//! The client for one OpenGrok server. It uses the REST API where it may, and scrapes web pages
//! otherwise.

pub mod blame;
mod fields;
mod file;
#[cfg(fuzzing)]
pub mod fuzz;
pub mod health;
pub mod history;
pub mod hits;
pub mod listing;
pub mod metadata;
mod page;
pub mod projects;
mod symbols;
mod transport;

use std::cell::{Cell, OnceCell, RefCell};
use std::net::IpAddr;
use std::rc::Rc;
use std::time::Instant;

use mortise_sdk::{Audience, Error, client, http};

pub use fields::{Field, Sort};
pub use file::File;
pub use projects::Project;
pub use transport::{FanOut, RequestOptions};

/// One server, with what has been learned about it. It lives as long as the plugin's instance.
pub struct Server {
    pub about: http::Server,
    /// The API endpoints that the server has refused or does not have.
    closed_endpoints: RefCell<Vec<&'static str>>,
    /// Whether a proxy requires Basic authentication, which then replaces the token in
    /// `Authorization`.
    wants_password: Cell<bool>,
    catalog: RefCell<Option<(Instant, Rc<projects::Catalog>)>>,
    /// When the server last failed to list its projects, and why.
    outage: RefCell<Option<(Instant, Error)>>,
    /// The latencies of the latest health checks, in milliseconds.
    pub latencies: RefCell<Vec<u64>>,
}

thread_local!(static SERVERS: OnceCell<&'static [Server]> = const { OnceCell::new() });

pub fn all() -> &'static [Server] {
    SERVERS.with(|servers| {
        *servers.get_or_init(|| Vec::from_iter(http::servers().into_iter().map(Server::new)).leak())
    })
}

pub fn are_several() -> bool {
    all().len() > 1
}

impl Server {
    fn new(about: http::Server) -> Self {
        if is_private(&about.url) && mortise_sdk::audience() == Audience::Model {
            let message = format!(
                "{} is a private address; $OPENGROK_STRICT_SSRF would refuse it",
                about.url
            );
            client::log(client::Level::Warning, &message);
        }
        Self {
            about,
            closed_endpoints: RefCell::default(),
            wants_password: Cell::default(),
            catalog: RefCell::default(),
            outage: RefCell::default(),
            latencies: RefCell::default(),
        }
    }

    /// Names a setting of this server for a message: its `OPENGROK_` variable, or its key in
    /// `mortise.toml`.
    pub fn setting_name(&self, variable: &str, key: &str) -> String {
        match &*self.about.name {
            "default" => format!("$OPENGROK_{variable}"),
            name => format!("`{key}` under [plugins.opengrok.servers.{name}]"),
        }
    }

    /// The note that says this server failed, for a reply built from the other servers.
    pub fn failure_note(&self, error: &Error) -> String {
        format!("The server {} is left out: {}", self.about.name, error.message)
    }
}

fn is_private(url: &str) -> bool {
    let authority = url.split('/').nth(2).unwrap_or_default();
    let host = match authority.strip_prefix('[') {
        Some(rest) => rest.split(']').next(),
        None => authority.split(':').next(),
    };
    match host.unwrap_or_default().parse() {
        Ok(IpAddr::V4(it)) => it.is_loopback() || it.is_private() || it.is_link_local(),
        Ok(IpAddr::V6(it)) => {
            it.is_loopback() || it.is_unique_local() || it.is_unicast_link_local()
        }
        Err(_) => host == Some("localhost"),
    }
}
