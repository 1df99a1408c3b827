//! The sources that a plugin can be fetched from. Only the `plugin` commands use them, so serving a
//! pinned plugin needs no network.

pub mod registry;
mod web;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use mortise_config::home;
use mortise_config::packages::{COMPONENT_BYTES, signatures};
use mortise_http::download;
use registry::Artifact;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    File(PathBuf),
    Web(Url),
    Registry(Artifact),
}

pub struct Fetched {
    pub bytes: Vec<u8>,
    pub signature: Option<String>,
    /// The source, with any version range resolved to one version.
    pub source: Source,
}

impl Source {
    /// Parses a source, resolving a relative path against `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let path = base.join(home::expand_tilde(Path::new(text)));
        match text.split_once("://") {
            Some(("oci", rest)) => Artifact::parse(rest).map(Self::Registry),
            Some(("https" | "http", _)) => download::parse(text).map(Self::Web),
            Some(("file", _)) => {
                let path = Url::parse(text).ok().and_then(|url| url.to_file_path().ok());
                path.map(Self::File).context("a file:// address must hold an absolute path")
            }
            Some((scheme, _)) => bail!("{scheme}:// is not known; give a file, https:// or oci://"),
            None if !path.exists() && !text.ends_with(".wasm") && registry::is_named_by(text) => {
                Artifact::parse(text).map(Self::Registry)
            }
            None => Ok(Self::File(std::path::absolute(path)?)),
        }
    }

    /// Formats the source for a lock file in `base`. A file under `base` gets a relative path, so
    /// that the two can move together.
    pub fn written_in(&self, base: &Path) -> String {
        match self {
            Self::File(path) if let Ok(below) = home::real(path).strip_prefix(home::real(base)) => {
                format!("./{}", home::with_slashes(below))
            }
            Self::File(path) => home::real(path).display().to_string(),
            _ => self.to_string(),
        }
    }

    /// The name for a component that has no manifest.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => mortise_config::packages::name_from_path(path),
            Self::Web(url) => mortise_config::packages::name_from_path(Path::new(url.path())),
            Self::Registry(artifact) => {
                mortise_config::packages::name_from_path(Path::new(&artifact.repository))
            }
        }
    }

    pub fn range(&self) -> Option<String> {
        match self {
            Self::Registry(artifact) => artifact.range(),
            _ => None,
        }
    }

    pub async fn fetch(&self) -> Result<Fetched> {
        let fetched = match self {
            Self::File(path) => {
                let (bytes, signature) =
                    (mortise_config::packages::read(path)?, signatures::read_beside(path)?);
                return Ok(Fetched { bytes, signature, source: self.clone() });
            }
            Self::Web(url) => web::fetch(url).await,
            Self::Registry(artifact) => artifact.pull().await,
        };
        fetched.with_context(|| format!("cannot fetch {self}"))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Web(url) => url.fmt(formatter),
            Self::Registry(artifact) => artifact.fmt(formatter),
        }
    }
}

/// Refuses a component as soon as it is known to be too large.
fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= COMPONENT_BYTES, "it is larger than 256 MiB");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_a_source_is_read_or_refused_with_the_cause() {
        for (text, expected) in [
            ("a.wasm", "/none/a.wasm"),
            ("./out.d/a", "/none/out.d/a"),
            ("v1.2/a.wasm", "/none/v1.2/a.wasm"),
            ("file:///a%20b.wasm", "/a b.wasm"),
            ("https://a.example/a.wasm", "https://a.example/a.wasm"),
            ("http://127.0.0.1:1/a.wasm", "http://127.0.0.1:1/a.wasm"),
            ("http://a.example/a.wasm", "use https://"),
            ("https://ada:pw@a.example/a.wasm", "no user name or password"),
            ("ftp://a.example/a", "ftp:// is not known"),
            ("a.example/acme/a", "oci://a.example/acme/a@*"),
            ("localhost:5000/a:1.2.3", "oci://localhost:5000/a:1.2.3"),
            ("oci://a.example/a@1.2.3", "oci://a.example/a:1.2.3"),
            ("oci://a.example/a@1.2", "oci://a.example/a@^1.2"),
            ("oci://a.example/a:^1", "oci://a.example/a@^1"),
            ("oci://a.example/a@>=1.2 <2", "oci://a.example/a@>=1.2, <2"),
            ("oci://a.example/a:nightly", "oci://a.example/a:nightly"),
            ("oci://a.example/a@sha256:12", "64 of 0-9"),
            ("oci://a.example/a:a b", "neither a tag nor a range"),
            ("oci://a.example/../a", "repository"),
            ("oci://ada:pw@a.example/a", "docker login"),
            ("oci://a", "REGISTRY/REPOSITORY"),
        ] {
            let read = Source::parse(text, Path::new("/none"));
            let shown = read.map_or_else(|error| format!("{error:#}"), |it| it.to_string());
            assert!(shown.contains(expected), "{text}: {shown}");
        }
    }
}
