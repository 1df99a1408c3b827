//! The commits of a file or a directory.

use std::time::Duration;

use mortise_sdk::Result;
use serde::Deserialize;

use super::page::{self, HtmlPage};
use super::{File, RequestOptions};
use crate::{paths, settings, text};

#[derive(Clone)]
pub struct Commit {
    pub revision: String,
    pub author: String,
    pub date: String,
    pub message: String,
    /// The changed paths, within the project. Only a directory's history reports them.
    pub files: Vec<String>,
}

impl Commit {
    pub fn summary(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

#[derive(Deserialize)]
struct HistoryResponse {
    entries: Vec<HistoryEntry>,
}

#[derive(Deserialize)]
struct HistoryEntry {
    revision: String,
    date: Option<i64>,
    author: Option<String>,
    message: Option<String>,
    files: Option<Vec<String>>,
}

impl File {
    /// Returns commits, newest first, or `None` if the path is in no repository or does not exist.
    pub async fn commits(
        &self,
        start: usize,
        count: usize,
        with_files: bool,
    ) -> Result<Option<Vec<Commit>>> {
        let (server, options) =
            (self.project.server, RequestOptions::cached(settings::get().history_seconds));
        let (first, max) = (start.to_string(), count.to_string());
        let pairs = [
            ("path", &*self.full_path()),
            ("start", &first),
            ("max", &max),
            ("withFiles", if with_files { "true" } else { "false" }),
        ];
        let commits =
            match server.api("history", &paths::with_query("history", pairs), options).await? {
                Some(response) => match response.status {
                    204 | 404 => return Ok(None),
                    500 if start > 0
                        && String::from_utf8_lossy(&response.body).contains("fromIndex") =>
                    {
                        Vec::new()
                    }
                    _ => server
                        .json::<HistoryResponse>(&response)?
                        .entries
                        .into_iter()
                        .map(|it| self.commit(it))
                        .collect(),
                },
                None => {
                    let url = self.url("history") + if with_files { "/" } else { "" };
                    let response = server
                        .get(&paths::with_query(&url, [("start", &*first), ("n", &max)]), options)
                        .await?;
                    match response.status {
                        404 => return Ok(None),
                        500 if start > 0 => Vec::new(),
                        _ => self.commits_from_page(&server.page(&response)?),
                    }
                }
            };
        Ok(Some(commits).filter(|it| start > 0 || !it.is_empty()))
    }

    /// Like [`Self::commits`], but fails if the path does not exist.
    pub async fn history(&self, start: usize, count: usize) -> Result<Option<Vec<Commit>>> {
        let commits = self.commits(start, count, false).await?;
        if commits.is_none()
            && let Err(error) = self.check().await
        {
            self.list().await.map_err(|_| error)?;
        }
        Ok(commits)
    }

    fn commit(&self, entry: HistoryEntry) -> Commit {
        let top = format!("/{}/", self.project.name);
        let files = entry.files.into_iter().flatten();
        Commit {
            revision: entry.revision,
            author: entry.author.unwrap_or_default(),
            date: entry
                .date
                .map(|ms| text::day_of(Duration::from_millis(ms.max(0) as u64)))
                .unwrap_or_default(),
            message: entry.message.unwrap_or_default().trim().to_owned(),
            files: files.map(|path| path.strip_prefix(&top).unwrap_or(&path).to_owned()).collect(),
        }
    }

    fn commits_from_page(&self, page: &HtmlPage) -> Vec<Commit> {
        let commits = page.select("table#revisions > tbody > tr").into_iter().filter_map(|row| {
            let cells: Vec<_> = row.child_elements().collect();
            let &[first, .., date, author, comment] = &cells[..] else { return None };
            let files = page::select(comment, "a.h");
            // The cell shows only 8 characters of the revision. A link has all of it.
            let linked = page::select(first, "a")
                .into_iter()
                .chain(files.first().copied())
                .find_map(page::revision_in);
            Some(Commit {
                revision: linked.unwrap_or_else(|| page::text(first)),
                author: page::text(author),
                date: text::day_in(&page::text(date)),
                message: page::text(*page::select(comment, ".rev-message-full").first()?),
                files: files
                    .into_iter()
                    .map(|it| {
                        format!("{}/{}", self.path, page::text(it))
                            .trim_start_matches('/')
                            .to_owned()
                    })
                    .collect(),
            })
        });
        commits.collect()
    }
}

/// Whether two ids, one of which may be abbreviated, name the same commit.
pub fn is_same_revision(a: &str, b: &str) -> bool {
    a == b || (a.len().min(b.len()) >= 8 && (a.starts_with(b) || b.starts_with(a)))
}
