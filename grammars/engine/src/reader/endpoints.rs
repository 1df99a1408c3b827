//! Finds the paths that a web framework is told to serve, as in `app.get("/ping", ping)`.

use super::Reader;
use crate::tree::Node;

const MAX_PATH: usize = 200;
/// How much of the text before a string is looked at.
const MAX_CALLEE: usize = 120;
const METHODS: [&str; 7] = ["get", "post", "put", "patch", "delete", "head", "options"];
/// These serve a path for any method, or put it before other paths.
const OTHER_VERBS: [&str; 18] = [
    "add_api_route",
    "add_route",
    "add_url_rule",
    "all",
    "any",
    "api_route",
    "controller",
    "group",
    "handle",
    "handlefunc",
    "mount",
    "nest",
    "request",
    "resource",
    "route",
    "scope",
    "use",
    "websocket",
];
/// Django's paths do not start with a slash.
const RELATIVE_VERBS: [&str; 2] = ["path", "re_path"];
/// These send requests with the same verbs.
const CLIENTS: [&str; 9] =
    ["client", "axios", "requests", "httpx", "session", "fetch", "cache", "template", "map"];

impl<'t> Reader<'t> {
    pub(super) fn route_literal(&mut self, node: Node<'t>) {
        let text = node.text();
        let is_whole_string = text.len() <= MAX_PATH
            && text.ends_with(['"', '\'', '`'])
            && node.kind().contains("string")
            && node.parent().is_some_and(|it| !it.kind().contains("string"));
        if !is_whole_string {
            return;
        }
        let (source, path) =
            (self.tree.source, text.trim_start_matches('r').trim_matches(['"', '\'', '`']));
        let before = &source
            [source.ceil_char_boundary(node.start().saturating_sub(MAX_CALLEE))..node.start()];
        if let Some(route) = route(before, path, source[node.end()..].trim_start()) {
            self.note("@route", &route, node);
        }
    }
}

/// The method, or `*`, and the path.
fn route(before: &str, path: &str, after: &str) -> Option<String> {
    let before = before.trim_end().trim_end_matches('{').trim_end();
    let named = before.strip_suffix('=').map(str::trim_end);
    let named = named.and_then(|it| it.strip_suffix("value").or(it.strip_suffix("path")));
    let callee = named.unwrap_or(before).trim_end().strip_suffix('(')?;
    let lead = callee.trim_end_matches(|it: char| it.is_alphanumeric() || "_.:".contains(it));
    let (is_decorator, callee) = (lead.ends_with(['@', '[']), callee[lead.len()..].to_lowercase());
    let (receiver, verb) = callee.rsplit_once(['.', ':']).unwrap_or(("", &callee));
    let verb =
        verb.trim_end_matches("mapping").trim_start_matches("http").trim_start_matches("map");

    // Go's own router takes the method in the string.
    let (written, path) =
        path.split_once(" /").map_or(("", path), |(it, _)| (it, &path[it.len() + 1..]));
    let is_relative = RELATIVE_VERBS.contains(&verb) && (receiver.is_empty() || is_decorator);
    let is_verb = METHODS.contains(&verb)
        || (OTHER_VERBS.contains(&verb) && (is_decorator || verb != "request"));
    let has_handler =
        is_decorator || after.starts_with(',') || matches!(verb, "route" | "resource");
    let is_path = !path.contains([' ', '\n'])
        && (path.starts_with('/') || is_relative || (is_decorator && verb != "patch"));
    let is_client = !is_decorator && CLIENTS.iter().any(|it| receiver.ends_with(it));
    let method = if METHODS.contains(&verb) { verb } else { written };
    let method = if method.is_empty() { "*".to_owned() } else { method.to_uppercase() };
    ((is_verb || is_relative) && has_handler && is_path && !is_client && !method.contains(' '))
        .then(|| format!("{method} /{}", path.trim_start_matches(['^', '/']).trim_end_matches('$')))
}
