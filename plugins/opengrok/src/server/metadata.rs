//! The API's optional endpoints: suggestions, popular terms and repositories.

use futures_util::future::{join, join_all};
use mortise_sdk::Result;
use serde_json::{Map, Value};

use super::{Field, Project, RequestOptions, Server};
use crate::paths;

pub struct Repository {
    pub path: String,
    /// The URL that the repository was cloned from.
    pub url: Option<String>,
    pub kind: Option<String>,
}

impl Server {
    /// Returns the completions with their scores, and the time in milliseconds. Returns `None` if
    /// the suggester is off.
    pub async fn suggest(
        &self,
        projects: &[String],
        field: Field,
        start: &str,
        context: &[(Field, &str)],
    ) -> Result<Option<(Vec<(String, i64)>, u64)>> {
        let caret = start.encode_utf16().count().to_string();
        let mut pairs: Vec<_> = projects.iter().map(|it| ("projects[]", &**it)).collect();
        pairs.extend([("field", field.name()), ("caret", &caret), (field.name(), start)]);
        pairs.extend(
            context
                .iter()
                .filter(|(other, _)| *other != field)
                .map(|(field, text)| (field.name(), *text)),
        );
        let options = RequestOptions { timeout_ms: Some(10_000), ..RequestOptions::default() };
        let response = self.api("suggest", &paths::with_query("suggest", pairs), options).await?;
        let Some(response) = response.filter(|it| !matches!(it.status, 400 | 404 | 500)) else {
            return Ok(None);
        };
        let reply: Value = self.json(&response)?;
        let suggestions = reply["suggestions"].as_array().into_iter().flatten();
        let scored = suggestions.filter_map(|it| {
            Some((it["phrase"].as_str()?.to_owned(), it["score"].as_i64().unwrap_or(0)))
        });
        Ok(Some((scored.collect(), reply["time"].as_u64().unwrap_or(0))))
    }
}

impl Project {
    /// Returns the most searched terms with their counts, or `None` if the server denies access.
    pub async fn popular_terms(
        &self,
        field: Field,
        count: u32,
    ) -> Result<Option<Vec<(String, Value)>>> {
        let url = format!(
            "suggest/popularity/{}?field={}&pageSize={count}",
            paths::encode(&self.name),
            field.name()
        );
        let Some(response) = self.server.api("popularity", &url, RequestOptions::default()).await?
        else {
            return Ok(None);
        };
        let terms: Vec<Map<String, Value>> =
            if response.status == 404 { Vec::new() } else { self.server.json(&response)? };
        Ok(Some(terms.into_iter().flatten().collect()))
    }

    /// Returns the project's repositories, or `None` if the server denies access.
    pub async fn repositories(&self) -> Result<Option<Vec<Repository>>> {
        let url = format!("projects/{}/repositories", paths::encode(&self.name));
        let Some(response) =
            self.server.api("repositories", &url, RequestOptions::default()).await?
        else {
            return Ok(None);
        };
        let listed: Vec<String> = self.server.json(&response)?;
        let property = async |path: &str, name: &str| -> Result<Option<String>> {
            let url =
                paths::with_query(&format!("repositories/property/{name}"), [("repository", path)]);
            let response = self
                .server
                .api("repositories", &url, RequestOptions::default())
                .await?
                .filter(|it| it.status == 200);
            Ok(response
                .map(|it| String::from_utf8_lossy(&it.body).trim().trim_matches('"').to_owned()))
        };
        let described = join_all(listed.into_iter().map(async |path| {
            let (url, kind) = join(property(&path, "parent"), property(&path, "type")).await;
            Ok(Repository { url: url?.map(|it| without_user(&it)), kind: kind?, path })
        }));
        described.await.into_iter().collect::<Result<_>>().map(Some)
    }
}

/// Removes the user name and password from a clone URL.
fn without_user(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

#[test]
fn a_remote_is_shown_without_its_password() {
    assert_eq!(without_user("https://a:b@git.example/x@y.git"), "https://git.example/x@y.git");
    assert_eq!(without_user("git@git.example:x.git"), "git@git.example:x.git");
}
