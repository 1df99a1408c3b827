//! HTTP, answered by a test's own functions.

use std::rc::Rc;

use super::{require, with};
use crate::http::{Failure, FailureKind, Request, Response, Server};

type Answer = Rc<dyn Fn(&Request) -> Result<Response, Failure>>;

#[derive(Default)]
pub(crate) struct Network {
    pub sites: Vec<Site>,
    pub requests: Vec<Request>,
}

#[derive(Clone)]
pub(crate) struct Site {
    /// Its name, if the operator has set it up as a server.
    pub server: Option<String>,
    /// It ends in `/`.
    pub url: String,
    pub answer: Answer,
}

pub fn servers() -> Vec<Server> {
    let sites = with(|state| state.network.sites.clone());
    let describe = |Site { server, url, .. }| {
        Some(Server { name: server?, url, has_password: false, has_token: true, problem: None })
    };
    sites.into_iter().filter_map(describe).collect()
}

pub fn send(request: &Request) -> Result<Response, Failure> {
    let failure = |kind, message| Failure { kind, message };
    let is_below = |base: &str, url: &str| {
        format!("{url}/").replace('?', "/").starts_with(&format!("{}/", base.trim_end_matches('/')))
    };
    let sites = with(|state| state.network.sites.clone()).into_iter();
    let site = match &request.server {
        Some(name) => {
            Some(sites.into_iter().find(|it| it.server.as_ref() == Some(name)).ok_or_else(
                || failure(FailureKind::Denied, format!("there is no server named {name}")),
            )?)
        }
        None => sites.filter(|it| is_below(&it.url, &request.url)).max_by_key(|it| it.url.len()),
    };
    let url = match &site {
        Some(site) if !request.url.contains("://") => {
            format!("{}{}", site.url, request.url.trim_start_matches('/'))
        }
        _ => request.url.clone(),
    };
    let server = site.as_ref().filter(|it| it.server.is_some() && is_below(&it.url, &url));
    require(format_args!("reach {url}"), |asked| {
        (server.is_some() && asked.servers.is_some())
            || asked.http.iter().any(|pattern| pattern.contains('*') || is_below(pattern, &url))
    })
    .map_err(|denial| failure(FailureKind::Denied, denial.message))?;

    let request = Request { url: url.clone(), ..request.clone() };
    with(|state| state.network.requests.push(request.clone()));
    let site =
        site.ok_or_else(|| failure(FailureKind::Unreachable, format!("cannot reach {url}")))?;
    (site.answer)(&request).map(|response| Response { url, ..response })
}

pub fn send_all(requests: &[Request]) -> Vec<Result<Response, Failure>> {
    requests.iter().map(send).collect()
}
