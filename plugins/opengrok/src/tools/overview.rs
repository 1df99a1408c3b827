//! Two summaries for scripts: of a file, and of the guidance that applies to it.

use futures_util::future::{join, join_all};
use mortise_sdk::{Error, Reply, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{Location, number};
use crate::render::{Draft, Format};
use crate::server::File;
use crate::source::Symbol;
use crate::{paths, text};

const MAX_IMPORTS: usize = 20;
const MAX_COMMITS: usize = 3;
const GUIDES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Overview {
    #[serde(flatten)]
    location: Location,
    #[serde(default)]
    include_imports: bool,
}

pub async fn of_file(it: Overview) -> Result<Reply> {
    let file = it.location.file().await?;
    let (source, (symbols, commits)) =
        join(file.read(), join(file.symbols(), file.commits(0, MAX_COMMITS, false))).await;
    let (source, commits) = (source?, commits.ok().flatten().unwrap_or_default());
    let mut authors = Vec::new();
    commits
        .iter()
        .map(|it| text::author_name(&it.author))
        .for_each(|name| authors.extend((!authors.contains(&name)).then_some(name)));
    let mut value = json!({
        "project": file.project.label(), "path": file.path, "lang": paths::extension(&file.path),
        "sizeLines": source.text.lines().count(), "sizeBytes": source.bytes, "topLevelSymbols": nested(&symbols.unwrap_or_default()),
        "recentAuthors": authors, "lastRevision": commits.first().map_or("unknown", |it| text::short_revision(&it.revision)),
    });
    if it.include_imports {
        let outlines = source.outline().into_iter();
        let mut imports: Vec<_> = outlines
            .flat_map(|outline| outline.parts.dependencies.iter().map(|it| outline.text(it.path)))
            .collect();
        imports.dedup();
        imports.truncate(MAX_IMPORTS);
        value["imports"] = json!(imports);
    }
    Ok(Draft::new(value, "").reply(Format::Json))
}

/// Builds a tree of two levels: the top-level symbols, each with the symbols inside it.
fn nested(mut symbols: &[Symbol]) -> Vec<Value> {
    let brief = |it: &Symbol| json!({"symbol": it.name, "type": it.kind, "line": it.line});
    let mut top = Vec::new();
    while let [outer, rest @ ..] = symbols {
        let is_inside = |it: &&Symbol| {
            outer.end_line.map_or(it.kind == "member" && outer.kind != "member", |end| {
                it.line <= end && end > outer.line
            })
        };
        let (children, after) = rest.split_at(rest.iter().take_while(is_inside).count());
        let mut value = brief(outer);
        if let Some(end) = outer.end_line {
            value["endLine"] = end.into();
        }
        if !children.is_empty() {
            value["children"] = children.iter().map(brief).collect();
        }
        top.push(value);
        symbols = after;
    }
    top
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Guidance {
    #[serde(flatten)]
    location: Location,
    #[serde(default = "number::<8>")]
    max_files: u32,
    #[serde(default = "number::<4096>")]
    max_bytes_per_file: u32,
    #[serde(default = "number::<16384>")]
    max_total_bytes: u32,
    /// The last directory to look in.
    #[serde(default)]
    guidance_root: String,
}

pub async fn guidance(it: Guidance) -> Result<Reply> {
    let (file, root) = (it.location.file().await?, paths::clean(&it.guidance_root)?);
    let upward = std::iter::successors(Some(paths::directory(&file.path)), |it| {
        (!it.is_empty()).then(|| paths::directory(it))
    });
    let mut directories: Vec<_> = upward.collect();
    let top = directories.iter().position(|it| *it == root);
    directories.truncate(
        1 + top.ok_or_else(|| {
            Error::invalid(format!(
                "the guidance root {} is not above the file",
                text::quoted(&root)
            ))
        })?,
    );
    let candidates: Vec<_> =
        directories.iter().flat_map(|directory| GUIDES.map(|name| (*directory, name))).collect();
    let path_of = |(directory, name): &(&str, &str)| {
        format!("{directory}/{name}").trim_start_matches('/').to_owned()
    };
    let read = join_all(candidates.iter().map(async |candidate| {
        File { path: path_of(candidate), ..file.clone() }.read_if_exists(None).await
    }));
    let (read, checked) = join(read, file.project.check()).await;
    checked?;

    let (mut guidance, mut room, mut reached) = (Vec::new(), it.max_total_bytes as usize, "");
    let (mut missing, mut errors, mut is_capped) = (0, 0, false);
    for (candidate, source) in candidates.iter().zip(read) {
        if guidance.len() >= it.max_files as usize || room == 0 {
            is_capped = true;
            break;
        }
        reached = candidate.0;
        match source {
            Ok(Some(source)) => {
                let content = &source.text
                    [..source.text.floor_char_boundary(room.min(it.max_bytes_per_file as usize))];
                let scope = if reached == root {
                    "boundary"
                } else if reached == directories[0] {
                    "nearest"
                } else {
                    "ancestor"
                };
                guidance.push(json!({"path": path_of(candidate), "scope": scope, "content": content, "truncated": content.len() < source.text.len()}));
                is_capped |= source.text.len() > room;
                room -= content.len();
            }
            Ok(None) => missing += 1,
            Err(_) => errors += 1,
        }
    }
    let value = json!({
        "guidance": guidance, "missingCount": missing, "errorCount": errors, "incomplete": errors > 0,
        "capped": is_capped, "searchedUpTo": if reached.is_empty() { "(root)" } else { reached },
    });
    Ok(Draft::new(value, "").reply(Format::Json))
}
