//! A server that answers from memory, since the fuzzer has no host.

use mortise_sdk::http::{self, Failure, Header, Request, Response};

use super::{File, Project, SERVERS, Server};
use crate::executor;

/// Runs `work` on a file of the only server. Each file there holds `source`, and any other request
/// gets `reply`. If that is HTML, the API is closed. `work` must not outline a file: the host does that.
pub fn served<T>(reply: &[u8], source: &str, work: impl AsyncFnOnce(File) -> T) -> T {
    let is_page = reply.starts_with(b"<");
    let answer = |request: &Request| -> Result<Response, Failure> {
        let (status, kind, body) = match request.url.split('/').next() {
            Some("raw") => (200, "text/plain", source.as_bytes()),
            Some("api") if is_page => (403, "text/html", reply),
            _ => (200, if is_page { "text/html" } else { "application/json" }, reply),
        };
        Ok(Response {
            status,
            url: request.url.clone(),
            headers: vec![Header { name: "content-type".to_owned(), value: kind.to_owned() }],
            body: body.to_vec(),
            is_cached: false,
            is_masked: false,
        })
    };
    let project = Project { server: fresh(), name: "shop".to_owned() };
    let file = File { project, path: "src/cart.c".to_owned() };
    executor::block_on_with(work(file), |requests| requests.iter().map(&answer).collect())
}

/// Resets the server's cached state, so that each failure can be reproduced from its own input.
fn fresh() -> &'static Server {
    let make = || -> &'static [Server] {
        let about = http::Server {
            name: "default".to_owned(),
            url: "https://grok.example/source/".to_owned(),
            has_password: false,
            has_token: true,
            problem: None,
        };
        vec![Server::new(about)].leak()
    };
    let servers: &'static [Server] = SERVERS.with(|servers| *servers.get_or_init(make));
    let server = &servers[0];
    server.closed_endpoints.take();
    server.catalog.take();
    server.latencies.take();
    server
}
