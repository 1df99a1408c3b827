//! The tools that list a directory, a file's symbols, and a file's compiler flags.

use std::collections::BTreeMap;
use std::ops::Range;

use mortise_sdk::{Content, Error, Link, Reply, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{CursorArgument, Location};
use crate::cursor::{self, Kind};
use crate::render::{self, Draft, Format, FormatArgument, markup};
use crate::server::File;
use crate::{local, paths, settings, text};

const PAGE: usize = 200;
const SIGNATURE_WIDTH: usize = 80;

/// Adds a link to the file's page, unless the reply is JSON.
pub fn with_link(mut reply: Reply, file: &File, format: Format) -> Reply {
    if format != Format::Json && !reply.view.is_empty() {
        let mime_type = Some(paths::mime_type(&file.path).to_owned());
        reply.view.push(Content::Link(Link {
            uri: file.address("xref"),
            name: file.path.clone(),
            mime_type,
        }));
    }
    reply
}

/// The page of a list of `total` items at which the cursor points.
pub fn page_of(
    kind: Kind,
    paged: &CursorArgument,
    format: Format,
    total: usize,
    draft: impl Fn(Range<usize>) -> Draft,
) -> Reply {
    let Ok(start) = cursor::read::<usize>(kind, &paged.cursor) else {
        return Draft::invalid_cursor().reply(format);
    };
    let start = start.unwrap_or(0).min(total);
    render::fit_to_budget(format, (total - start).min(render::page_size(PAGE)), |shown| {
        draft(start..start + shown).cursor(cursor::after(kind, start + shown, total))
    })
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Symbols {
    #[serde(flatten)]
    location: Location,
    #[serde(flatten)]
    paged: CursorArgument,
    #[serde(flatten)]
    format: FormatArgument,
}

pub async fn symbols(it: Symbols) -> Result<Reply> {
    let (file, format) = (it.location.file().await?, it.format.plain());
    let symbols = file.symbols().await?;
    let title = markup::code(&file.title());
    if symbols.is_empty() {
        return Ok(Draft::notice(
            json!({"symbols": [], "total": 0}),
            format!("No symbols were found in {title}."),
        )
        .reply(format));
    }
    let reply = page_of(Kind::Symbols, &it.paged, format, symbols.len(), |range| {
        let mut kinds = BTreeMap::<_, String>::new();
        let values = symbols[range].iter().map(|symbol| {
            let end = symbol
                .end_line
                .filter(|end| *end > symbol.line)
                .map(|end| format!("-{end}"))
                .unwrap_or_default();
            let signature = text::truncate_chars(&symbol.signature, SIGNATURE_WIDTH);
            let signature = if signature.is_empty() {
                signature
            } else {
                format!(": {}", markup::code(&signature))
            };
            *kinds.entry(&symbol.kind).or_default() += &format!(
                "- {}, line {}{end}{signature}\n",
                markup::escape_inline(&symbol.name),
                symbol.line
            );
            let mut value = json!({"name": symbol.name, "type": symbol.kind, "line": symbol.line});
            if render::is_for_program() {
                value["endLine"] = json!(symbol.end_line.unwrap_or(symbol.line));
                value["signature"] = json!(Some(&symbol.signature).filter(|it| !it.is_empty()));
                value["namespace"] = json!(Some(&symbol.owner).filter(|it| !it.is_empty()));
            }
            value
        });
        let value = json!({"symbols": Value::from_iter(values), "total": symbols.len()});
        let groups: String = kinds
            .iter()
            .map(|(kind, rows)| format!("\n### {}\n{rows}", markup::escape_inline(kind)))
            .collect();
        Draft::new(
            value,
            format!("## {} in {title}\n{groups}", text::count(symbols.len(), "symbol")),
        )
    });
    Ok(with_link(reply, &file, format))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Browse {
    #[schemars(length(min = 1))]
    project: String,
    /// From the project's top.
    #[serde(default)]
    path: String,
    #[serde(flatten)]
    paged: CursorArgument,
    #[serde(flatten)]
    format: FormatArgument,
}

pub async fn browse(it: Browse) -> Result<Reply> {
    let directory = File::named(&it.project, &it.path).await?;
    let entries = directory.list().await?;
    Ok(page_of(Kind::Directory, &it.paged, it.format.plain(), entries.len(), |range| {
        let values = entries[range.clone()].iter().map(|entry| {
            let mut value = json!(entry);
            value["path"] =
                json!(format!("{}/{}", directory.path, entry.name).trim_start_matches('/'));
            value
        });
        let rows = entries[range].iter().map(|entry| {
            match (markup::escape_inline(&entry.name), entry.size) {
                (name, _) if entry.is_directory => format!("{name}/"),
                (name, Some(size)) => format!("{name} ({})", text::count(size as usize, "byte")),
                (name, None) => name,
            }
        });
        let value = json!({"project": directory.project.label(), "path": directory.path, "entries": Value::from_iter(values), "total": entries.len()});
        Draft::new(
            value,
            format!(
                "## {} in {}\n{}",
                text::count(entries.len(), "item"),
                markup::code(&directory.title()),
                markup::list(rows)
            ),
        )
    }))
}

pub async fn download_url(location: Location) -> Result<Reply> {
    let url = location.file().await?.address("download");
    Ok(Draft::new(json!({"url": url}), url).reply(Format::Markdown))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct CompileInfo {
    /// Absolute, or the end of the path, or just the file's name.
    #[schemars(length(min = 1))]
    path: String,
    #[serde(flatten)]
    format: FormatArgument,
}

pub async fn compile_info(it: CompileInfo) -> Result<Reply> {
    let notice = |reason: String| Ok(Draft::notice(json!({}), reason).reply(it.format.plain()));
    paths::clean(&it.path)?;
    if settings::get().compile_databases.is_empty() {
        return notice("No compile database is set. Name a compile_commands.json in $OPENGROK_LOCAL_COMPILE_DB_PATHS.".to_owned());
    }
    let made = match &local::entries_for(&it.path)?[..] {
        [] => {
            return notice(format!(
                "The compile database has no entry for {}. A header has none: ask for a file that includes it.",
                text::quoted(&it.path)
            ));
        }
        [only] => only.compilation()?,
        several => {
            let files: Vec<_> = several.iter().map(|entry| &*entry.file).collect();
            let shared = files[0]
                .rmatch_indices('/')
                .map(|(at, _)| &files[0][..=at])
                .find(|top| files.iter().all(|it| it.starts_with(top)));
            let tails: Vec<_> = files
                .iter()
                .take(10)
                .map(|it| text::quoted(&it[shared.map_or(0, str::len)..]))
                .collect();
            return Err(Error::invalid(format!(
                "{} files have that name; give more of the path, such as {}",
                files.len(),
                tails.join(" or ")
            )));
        }
    };
    let fields = [
        ("Compiler", std::slice::from_ref(&made.compiler)),
        ("Standard", made.standard.as_slice()),
        ("Include paths", &made.includes),
        ("Defines", &made.defines),
        ("Other flags", &made.extra_flags),
    ];
    let rows = fields.iter().filter(|(_, items)| !items.is_empty()).map(|(name, items)| {
        format!(
            "{name}: {}",
            items.iter().map(|it| markup::code(it)).collect::<Vec<_>>().join(", ")
        )
    });
    Ok(Draft::new(json!(made), format!("## {}\n{}", markup::code(&made.file), markup::list(rows)))
        .reply(it.format.plain()))
}
