//! The URLs that a grant covers: a scheme, a host, a port and the first segments of a path.

use anyhow::{Result, ensure};
use percent_encoding::percent_decode;
use url::Url;

#[derive(Clone)]
pub enum Pattern {
    /// The pattern `*`, which matches any URL.
    Anything,
    /// Its host may be `*`, or start with `*.`.
    Below(Url),
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self> {
        if text == "*" {
            return Ok(Self::Anything);
        }
        let url = base_url(text)?;
        let host = url.host_str().unwrap_or_default();
        ensure!(
            host == "*" || !host.strip_prefix("*.").unwrap_or(host).contains('*'),
            "a `*` must be the whole host or its first label"
        );
        Ok(Self::Below(url))
    }

    /// Whether the pattern has a literal host. Only such a grant may reach a private address.
    pub fn names_host(&self) -> bool {
        matches!(self, Self::Below(url) if !url.host_str().unwrap_or_default().starts_with('*'))
    }

    pub fn covers(&self, url: &Url) -> bool {
        match self {
            Self::Anything => true,
            Self::Below(base) => is_below(url, base),
        }
    }
}

/// Parses a base URL, and ends its path with `/`. Errors do not quote it, since it may contain a
/// password.
pub fn base_url(text: &str) -> Result<Url> {
    let text = text.trim();
    let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    ensure!(
        matches!(scheme.as_deref(), Some("http" | "https")),
        "it must start with http:// or https://"
    );
    let mut url = Url::parse(text)?;
    ensure!(!has_user(&url), "it may hold no user name or password; give those apart");
    ensure!(url.query().is_none() && url.fragment().is_none(), "it may hold no `?` or `#`");
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

pub fn has_user(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

pub fn is_below(url: &Url, base: &Url) -> bool {
    let (host, wanted) = (url.host_str().unwrap_or_default(), base.host_str().unwrap_or_default());
    let prefix = base.path().trim_end_matches('/');
    let stays_below = |rest: &str| {
        prefix.is_empty() || rest.is_empty() || (rest.starts_with('/') && !has_path_traversal(rest))
    };
    url.scheme() == base.scheme()
        && url.port_or_known_default() == base.port_or_known_default()
        && wanted.strip_prefix('*').map_or(host == wanted, |suffix| host.ends_with(suffix))
        && url.path().strip_prefix(prefix).is_some_and(stays_below)
}

/// Whether a server might interpret part of `path` as `..`. The URL parser has resolved the plain
/// ones, but servers may also decode `%2f`, decode twice, treat `\` as `/`, or drop what follows a
/// `;`.
fn has_path_traversal(path: &str) -> bool {
    let once: Vec<u8> = percent_decode(path.as_bytes()).collect();
    let twice: Vec<u8> = percent_decode(&once).collect();
    let mut segments = twice.split(|byte| b"/\\".contains(byte));
    segments.any(|segment| matches!(segment, b".." | [b'.', b'.', b';' | 0, ..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(pattern: &str, covered: &[&str], not_covered: &[&str]) {
        let covers = |url: &str| Pattern::parse(pattern).unwrap().covers(&url.parse().unwrap());
        covered.iter().for_each(|url| assert!(covers(url), "{pattern} must cover {url}"));
        not_covered.iter().for_each(|url| assert!(!covers(url), "{pattern} must not cover {url}"));
    }

    #[test]
    fn scheme_host_and_port_must_all_match() {
        check(
            "https://Grok.example",
            &["https://grok.example", "https://GROK.example:443/a?b"],
            &[
                "http://grok.example:443/",
                "https://grok.example:8443/",
                "https://grok.example.other.example/",
                "https://a.grok.example/",
                "https://grok.example@other.example/",
                "https://other.example\\@grok.example/",
            ],
        );
    }

    #[test]
    fn a_path_matches_by_whole_segments_however_it_is_encoded() {
        let url = |path: &str| format!("http://a.example{path}");
        let covered =
            ["/api", "/api/", "/api/x/../y", "/api/a%2Fb", "/api/..x", "/api?p=../x"].map(url);
        let not_covered = [
            "/",
            "/api-x",
            "/API",
            "/api/../x",
            "/api/%2e%2e/x",
            "/api/..%2fx",
            "/api/%252e%252e/x",
            "/api/..;/x",
            "/api/..%5cx",
            "/api\\..\\x",
            "/api%2f../x",
        ]
        .map(url);
        check(
            "http://a.example/api/",
            &covered.each_ref().map(|it| &**it),
            &not_covered.each_ref().map(|it| &**it),
        );
    }

    #[test]
    fn a_wildcard_stands_for_whole_labels() {
        check(
            "https://*.a.example",
            &["https://b.a.example/", "https://c.b.a.example/"],
            &["https://a.example/", "https://ba.example/", "http://b.a.example/"],
        );
        check("https://*", &["https://b.example/"], &["http://b.example/"]);
        let names_host = |pattern| Pattern::parse(pattern).unwrap().names_host();
        assert_eq!(
            ["*", "http://*", "http://*.a", "http://a"].map(names_host),
            [false, false, false, true]
        );
    }

    #[test]
    fn a_malformed_pattern_is_refused() {
        for text in
            ["a.example", "a:80", "ftp://a", "http://", "http://a*.b", "http://u:p@a", "http://a?b"]
        {
            assert!(Pattern::parse(text).is_err(), "{text}");
        }
    }
}
