//! Which commit last touched each line.

use futures_util::future::join;
use mortise_sdk::{Error, Result};
use serde::Deserialize;

use super::{File, RequestOptions, page};
use crate::{paths, settings, text};

pub struct BlameLine {
    pub revision: String,
    pub author: String,
    /// The commit's day, in the server's time zone.
    pub date: String,
    pub content: String,
}

#[derive(Deserialize)]
struct Annotation {
    revision: String,
    author: Option<String>,
    description: Option<String>,
}

impl File {
    /// Returns the blame of each line of the file.
    pub async fn blame(&self, revision: Option<&str>) -> Result<Vec<BlameLine>> {
        let (source, annotations) = join(self.read_at(revision), self.annotations(revision)).await;
        let (source, annotations) = (source?, annotations?);
        let lines = source.lines();
        if annotations.is_empty() && !lines.is_empty() {
            return Err(Error::invalid(format!(
                "OpenGrok cannot say who wrote {}: it is in no repository whose history is indexed",
                self.title()
            )));
        }
        if annotations.len() < lines.len() {
            return Err(format!(
                "{} has {} lines, and OpenGrok's blame of it {}; the file is newer than the index, so try again after the next indexing",
                self.title(), lines.len(), annotations.len()
            ).into());
        }
        let blamed = lines.into_iter().zip(annotations).map(|(line, annotation)| {
            let description = annotation.description.unwrap_or_default();
            let date = description.lines().rev().find_map(|line| line.strip_prefix("date:"));
            BlameLine {
                revision: annotation.revision,
                author: annotation.author.unwrap_or_default(),
                date: text::day_in(date.unwrap_or_default()),
                content: line.to_owned(),
            }
        });
        Ok(blamed.collect())
    }

    /// Fetches the server's annotations. The list is empty if the file has no indexed history.
    async fn annotations(&self, revision: Option<&str>) -> Result<Vec<Annotation>> {
        let (server, options) =
            (self.project.server, RequestOptions::cached(settings::get().file_seconds));
        let path = self.full_path();
        let pairs = [("path", &*path)].into_iter().chain(revision.map(|it| ("revision", it)));
        if let Some(response) =
            server.api("annotation", &paths::with_query("annotation", pairs), options).await?
        {
            return if matches!(response.status, 204 | 404 | 500) {
                Ok(Vec::new())
            } else {
                server.json(&response)
            };
        }
        let pairs = revision.map(|it| ("r", it)).into_iter().chain([("a", "true")]);
        let response = server.get(&paths::with_query(&self.url("xref"), pairs), options).await?;
        if matches!(response.status, 404 | 500) {
            return Ok(Vec::new());
        }
        let page = server.page(&response)?;
        let annotations = page.select("span.blame").into_iter().map(|mark| {
            let first = |selector| page::select(mark, selector).first().copied();
            // A revision that the file's history lacks is plain text.
            let written = || mark.text().next().unwrap_or_default().trim().to_owned();
            Annotation {
                revision: first("a.r").and_then(page::revision_in).unwrap_or_else(written),
                author: first(".a").map(page::text),
                description: first("a.r")
                    .and_then(|link| Some(link.attr("title")?.replace("<br/>", "\n"))),
            }
        });
        let mut annotations: Vec<_> = annotations.collect();
        // The page has an extra marker after the last line, with no revision.
        annotations.pop_if(|last| last.revision.is_empty());
        Ok(annotations)
    }
}
