//! Directory listings.

use mortise_sdk::{Error, ErrorKind, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page::{self, HtmlPage};
use super::{File, RequestOptions};
use crate::{paths, text};

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DirectoryEntry {
    pub name: String,
    pub is_directory: bool,
    /// In bytes. Without a token it is rounded, from 1 KiB up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ApiEntry {
    path: String,
    is_directory: bool,
    size: Option<u64>,
}

impl File {
    /// Lists the directory: subdirectories first, then files, each sorted by name.
    pub async fn list(&self) -> Result<Vec<DirectoryEntry>> {
        let mut entries = match self.list_by_api().await? {
            Some(entries) => entries,
            None => self.list_by_page().await?,
        };
        entries.sort_by_key(|it| (!it.is_directory, it.name.to_lowercase()));
        Ok(entries)
    }

    /// Returns `None` if the API cannot list it. The web page then gives the listing or the error.
    async fn list_by_api(&self) -> Result<Option<Vec<DirectoryEntry>>> {
        let server = self.project.server;
        if !server.about.has_token {
            return Ok(None);
        }
        let url = paths::with_query("list", [("path", &*self.full_path())]);
        let Some(response) = server
            .api("list", &url, RequestOptions::default())
            .await?
            .filter(|it| it.status == 200)
        else {
            return Ok(None);
        };
        let listed: Vec<ApiEntry> = server.json(&response)?;
        let is_directory =
            !listed.is_empty() && listed.iter().all(|it| it.path != self.full_path());
        let entries =
            listed.into_iter().map(|ApiEntry { path, is_directory, size }| DirectoryEntry {
                name: paths::file_name(&path).to_owned(),
                is_directory,
                size: size.filter(|_| !is_directory),
            });
        Ok(is_directory.then(|| entries.collect()))
    }

    async fn list_by_page(&self) -> Result<Vec<DirectoryEntry>> {
        let server = self.project.server;
        let response = server.get(&(self.url("xref") + "/"), RequestOptions::default()).await?;
        let entries =
            if response.status == 404 { None } else { from_page(&server.page(&response)?) };
        if let Some(entries) = entries {
            return Ok(entries);
        }
        self.project.check().await?;
        if self.check().await.is_ok() {
            let title = self.title();
            return Err(Error::invalid(format!(
                "{title} is a file, not a directory; read it with opengrok_get_file_content"
            )));
        }
        let (project, path) = (text::quoted(&self.project.label()), text::quoted(&self.path));
        Err(Error::new(
            ErrorKind::NotFound,
            format!("{project} has no directory {path}; list the one above it"),
        ))
    }
}

/// Parses a directory's web page. Returns `None` for any other page.
pub(super) fn from_page(page: &HtmlPage) -> Option<Vec<DirectoryEntry>> {
    let table = *page.select("table#dirlist").first()?;
    let entries = page::select(table, "tbody > tr").into_iter().filter_map(|row| {
        let cells: Vec<_> = row.child_elements().collect();
        // The name's link is the only one in the row that is percent-encoded.
        let link = paths::decode(page::select(*cells.get(1)?, "a").first()?.attr("href")?);
        let (name, is_directory) = (link.trim_end_matches('/').to_owned(), link.ends_with('/'));
        let size =
            cells.get(4).filter(|_| !is_directory).and_then(|cell| bytes(&page::text(*cell)));
        (name != "..").then_some(DirectoryEntry { name, is_directory, size })
    });
    Some(entries.collect())
}

fn bytes(size: &str) -> Option<u64> {
    let (number, unit) = size.split_once(' ').unwrap_or((size, ""));
    let power = ["", "KiB", "MiB", "GiB", "TiB"].iter().position(|it| *it == unit)?;
    // A comma separates thousands, but in some locales it is the decimal point.
    let is_fraction = number.split_once(',').is_some_and(|(_, rest)| rest.len() < 3);
    let number: f64 = number.replace(',', if is_fraction { "." } else { "" }).parse().ok()?;
    Some((number * 1024_f64.powi(power as i32)).round() as u64)
}

#[test]
fn sizes_are_read_in_bytes() {
    let sizes = ["431", "1,000", "56.4 KiB", "1,5 MiB", "-"].map(bytes);
    assert_eq!(sizes, [Some(431), Some(1000), Some(57_754), Some(1_572_864), None]);
}
