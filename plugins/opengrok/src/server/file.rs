//! A file or directory of a project, and its text.

use mortise_sdk::{Error, ErrorKind, Result};

use super::transport::is_html;
use super::{Project, RequestOptions};
use crate::source::Source;
use crate::{paths, settings, text};

#[derive(Clone)]
pub struct File {
    pub project: Project,
    /// The path within the project, with no slash at either end.
    pub path: String,
}

impl File {
    pub async fn named(project: &str, path: &str) -> Result<Self> {
        let path = paths::clean(path)?;
        Ok(Self { project: Project::named(project).await?, path })
    }

    /// The path from the server's source root, such as `/shop/src/cart.c`.
    pub fn full_path(&self) -> String {
        let parts = [&*self.project.name, &self.path];
        parts.iter().filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect()
    }

    /// The file's URL in a view such as `raw`, relative to the server's address.
    pub(super) fn url(&self, view: &str) -> String {
        format!("{view}{}", paths::encode_segments(&self.full_path()))
    }

    pub fn address(&self, view: &str) -> String {
        format!("{}{}", self.project.server.about.url, self.url(view))
    }

    pub fn title(&self) -> String {
        text::one_line(format!("{}/{}", self.project.label(), self.path).trim_end_matches('/'))
    }

    pub async fn read(&self) -> Result<Source> {
        self.read_at(None).await
    }

    pub async fn read_at(&self, revision: Option<&str>) -> Result<Source> {
        match self.read_if_exists(revision).await? {
            Some(source) => Ok(source),
            None => Err(self.missing(revision).await),
        }
    }

    pub async fn read_if_exists(&self, revision: Option<&str>) -> Result<Option<Source>> {
        let server = self.project.server;
        let url = paths::with_query(&self.url("raw"), revision.map(|revision| ("r", revision)));
        let response =
            server.get(&url, RequestOptions::cached(settings::get().file_seconds)).await?;
        match response.status {
            // OpenGrok sends every file as plain text, so HTML comes from a proxy or a login page.
            200 if !is_html(&response) => {}
            404 => return Ok(None),
            400 | 500 if revision.is_some() => return Ok(None),
            _ => return Err(server.unexpected(&response)),
        }
        let mut source = Source::decode(&self.path, &response.body).ok_or_else(|| {
            let (title, bytes, address) =
                (self.title(), response.body.len(), self.address("download"));
            Error::invalid(format!(
                "{title} is a binary file of {bytes} bytes; download it from {address}"
            ))
        })?;
        source.is_masked = response.is_masked;
        Ok(Some(source))
    }

    /// Fails unless the file exists. It may be binary.
    pub async fn check(&self) -> Result<()> {
        match self.read().await {
            Err(error) if !matches!(error.kind, ErrorKind::Invalid | ErrorKind::TooLarge) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// Explains a 404 by finding what is wrong: the address, the project, the path or the revision.
    pub async fn missing(&self, revision: Option<&str>) -> Error {
        if let Err(error) = self.project.check().await {
            return error;
        }
        let (project, path) = (text::quoted(&self.project.label()), text::quoted(&self.path));
        let message = match revision {
            Some(revision) => format!(
                "{project} has no file {path} at revision {}; opengrok_get_file_history lists its commit ids",
                text::quoted(revision)
            ),
            None => format!(
                "{project} has no file {path}; opengrok_find_file finds one by name, and opengrok_browse_directory lists a directory"
            ),
        };
        Error::new(ErrorKind::NotFound, message)
    }
}
