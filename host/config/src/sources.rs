//! `[sources]` in a project's `mortise.toml`.
//!
//! It only chooses among the workspace's own files, so it needs no trust. Each walk reads it anew.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::file;

/// Which of the project's files are indexed. It needs no trust.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SourcesSection {
    /// Patterns as in `.gitignore`, for what to index though it is ignored or hidden.
    include: Vec<String>,
    /// Patterns as in `.gitignore`, for what to leave out. They win over everything else.
    exclude: Vec<String>,
    /// The language of each file ending, such as `inc = "c"`.
    endings: BTreeMap<String, String>,
}

pub struct Sources {
    pub file: PathBuf,
    pub include: Gitignore,
    /// The parent directories of the `include` patterns, which a walk must enter.
    pub include_parents: Gitignore,
    pub exclude: Gitignore,
    /// Each file extension, without its dot, and the language name as the user wrote it.
    pub endings: Vec<(String, String)>,
}

impl Default for Sources {
    fn default() -> Self {
        Self {
            file: PathBuf::new(),
            include: Gitignore::empty(),
            include_parents: Gitignore::empty(),
            exclude: Gitignore::empty(),
            endings: Vec::new(),
        }
    }
}

impl Sources {
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Written {
            #[serde(default)]
            sources: SourcesSection,
        }
        let bytes = file::read(path)?;
        let sources = file::parse(&bytes).and_then(|it: Written| Self::resolve(path, it.sources));
        sources.with_context(|| path.display().to_string())
    }

    fn resolve(file: &Path, written: SourcesSection) -> Result<Self> {
        let mut endings = Vec::new();
        for (key, language) in written.endings {
            let ending = key.trim_start_matches('*').trim_start_matches('.');
            ensure!(
                !ending.is_empty() && !ending.contains(['/', '*', '?']),
                "[sources] endings: {key:?} is no file ending; write one such as inc = \"c\""
            );
            endings.push((ending.to_owned(), language));
        }
        let include = patterns("include", &written.include)?;
        let parents: Vec<String> = written.include.iter().flat_map(|it| parents(it)).collect();
        Ok(Self {
            file: file.to_owned(),
            include,
            include_parents: patterns("include", &parents)?,
            exclude: patterns("exclude", &written.exclude)?,
            endings,
        })
    }
}

fn patterns(key: &str, lines: &[String]) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    for line in lines {
        ensure!(
            !line.split('/').any(|part| part == ".."),
            "[sources] {key}: {line:?} leads out of the project, and no file there is indexed"
        );
        builder.add_line(None, &anchored(line)).with_context(|| format!("[sources] {key}"))?;
    }
    builder.build().with_context(|| format!("[sources] {key}"))
}

/// Rewrites a leading `./`, since `./build` matches nothing in `.gitignore` syntax.
fn anchored(pattern: &str) -> String {
    let (negation, rest) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
    rest.strip_prefix("./").map_or(pattern.to_owned(), |rest| format!("{negation}/{rest}"))
}

/// Returns a pattern's parent directories: `/build/` and `/build/gen/` for `build/gen/*.c`. A
/// leading `**` yields none.
fn parents(pattern: &str) -> Vec<String> {
    let pattern = anchored(pattern);
    let pattern = pattern.trim_matches('/');
    (pattern.match_indices('/').map(|(at, _)| &pattern[..at]))
        .filter(|parent| *parent != "**" && !parent.starts_with('!'))
        .map(|parent| format!("/{parent}/"))
        .collect()
}
