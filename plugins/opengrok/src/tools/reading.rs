//! The tools that show a file's text.

use futures_util::future::join_all;
use mortise_sdk::{Reply, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::arguments::{self, CursorArgument, FilterArguments, Location, QueryArguments, number};
use super::page::ResultPage;
use crate::cursor::{self, Kind};
use crate::render::{self, Draft, Format, FormatArgument, markup};
use crate::search::{Position, Scope, Sort};
use crate::server::File;
use crate::source::{GAP, Source};
use crate::{local, paths, settings, text};

/// For a file with more lines than this, the reply advises reading a range.
const SHORT_FILE: usize = 50;

/// How many characters of each line the text formats show.
const LINE_WIDTH: usize = 2000;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Content {
    #[serde(flatten)]
    location: Location,
    #[schemars(range(min = 1, max = 1_000_000_000))]
    start_line: Option<u32>,
    #[schemars(range(min = 1, max = 1_000_000_000))]
    end_line: Option<u32>,
    /// Widen the range to the functions at its ends.
    #[serde(default)]
    expand_function: bool,
    #[serde(flatten)]
    paged: CursorArgument,
    #[serde(flatten)]
    format: FormatArgument,
}

/// Returns the project's name, the path and the text. A local copy is preferred to the server's.
async fn fetch(location: &Location) -> Result<(String, String, Source)> {
    let path = paths::clean(&location.path)?;
    let may_be_local =
        settings::get().default_project.as_ref().is_none_or(|it| *it == location.project);
    if let Some(source) = may_be_local.then(|| local::copy_of(&path)).flatten() {
        return Ok(("local".to_owned(), path, source));
    }
    let file: File = location.file().await?;
    Ok((file.project.label(), path, file.read().await?))
}

pub async fn content(it: Content) -> Result<Reply> {
    let format = it.format.resolve(&[Format::Text]);
    let Ok(resumed) = cursor::read::<(u32, u32)>(Kind::File, &it.paged.cursor) else {
        return Ok(Draft::invalid_cursor().reply(format));
    };
    let (start, end) = resumed
        .map_or((it.start_line, it.end_line), |(start, end)| (Some(start.max(1)), Some(end)));
    let range = arguments::lines(start, end)?;
    let (project, path, source) = fetch(&it.location).await?;
    let lines = source.lines();
    let asked =
        range.clone().map_or(1..=lines.len(), |it| *it.start()..=lines.len().min(*it.end()));
    let expands =
        it.expand_function && it.start_line.is_some() && resumed.is_none() && !asked.is_empty();
    let focus = *asked.start()..=if end.is_some() { *asked.end() } else { *asked.start() };
    let widened = expands.then(|| source.widen(focus)).flatten();
    let function = widened
        .as_ref()
        .and(source.outline())
        .and_then(|it| Some((it, it.function_at(*asked.start())?)));
    let numbers = widened.clone().unwrap_or_else(|| asked.map(Some).collect());

    let is_value = format == Format::Json || render::is_for_program();
    let count =
        if is_value { numbers.len() } else { numbers.len().min(settings::get().inline_lines) };
    let draft = |shown: usize| {
        let (page, rest) = numbers.split_at(shown);
        let ends = page.iter().flatten().next().zip(page.iter().flatten().last());
        let text_of = |number: &Option<usize>| number.map_or(GAP, |it| lines[it - 1]);
        let content = match range.is_none() && rest.is_empty() {
            true => source.text.clone(),
            false => page.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        };
        let mut value = json!({"project": project, "path": path, "content": content, "lineCount": lines.len(), "sizeBytes": source.bytes});
        if let Some(range) = &range {
            value["startLine"] = json!(ends.map_or(range.start(), |it| it.0));
        }
        if let Some((_, last)) = ends.filter(|_| range.is_some() || !rest.is_empty()) {
            value["endLine"] = json!(last);
        }
        if let Some((outline, function)) = function {
            value["functionName"] = json!(outline.text(function.name));
            (value["functionStartLine"], value["functionEndLine"]) =
                (json!(function.first_line), json!(function.last_line));
        }
        let span =
            ends.map_or("no lines".to_owned(), |(first, last)| format!("lines {first}-{last}"));
        let heading =
            markup::without_controls(&format!("{project}/{path}: {span} of {}", lines.len()));
        let name = if format == Format::Text {
            markup::without_controls(paths::file_name(&path)) + ":"
        } else {
            String::new()
        };
        let row = |number: &Option<usize>| match number {
            Some(it) => {
                format!("{name}{it}: {}\n", text::truncate_chars(text_of(number), LINE_WIDTH))
            }
            None => format!("{GAP}\n"),
        };
        let rows: String = page.iter().filter(|_| !is_value).map(row).collect();
        let text = match format {
            Format::Text => format!("# {heading}\n{rows}"),
            _ => format!(
                "## {}\n{}",
                markup::escape_inline(&heading),
                markup::fenced(paths::extension(&path), &rows)
            ),
        };
        let is_clipped =
            !is_value && page.iter().any(|it| text_of(it).chars().nth(LINE_WIDTH).is_some());
        let notes = [
            is_clipped.then(|| format!("Lines are cut at {LINE_WIDTH} characters. A search shows the part around a match.")),
            source.is_masked.then(|| "The file holds one of this server's credentials, which is shown as *.".to_owned()),
        ];
        let continuation = rest.iter().flatten().next().zip(rest.iter().flatten().last());
        Draft::new(value, text)
            .notes(notes.into_iter().flatten())
            .cursor(continuation.map(|it| cursor::write(Kind::File, it)))
    };
    let note = (range.is_none() && lines.len() > SHORT_FILE).then(|| {
        format!("[NOTE] This file has {} lines. opengrok_get_file_symbols shows which range is worth reading.", lines.len())
    });
    Ok(render::with_leading_note(note, || render::fit_to_budget(format, count, draft)))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct SearchAndRead {
    #[serde(flatten)]
    asked: QueryArguments,
    #[serde(flatten)]
    scope: Scope,
    #[serde(default = "number::<5>")]
    #[schemars(range(min = 1, max = 50))]
    context_lines: u32,
    #[serde(default = "number::<3>")]
    #[schemars(range(min = 1, max = 10))]
    max_results: u32,
    sort: Option<Sort>,
    #[serde(flatten)]
    filters: FilterArguments,
    #[serde(flatten)]
    format: FormatArgument,
}

pub async fn search_and_read(it: SearchAndRead) -> Result<Reply> {
    let filters = FilterArguments { expand_function: None, ..it.filters.clone() };
    let page = ResultPage::find(
        &it.asked,
        &it.scope,
        it.sort,
        &filters,
        Position::default(),
        it.max_results,
    )
    .await?;
    let sources = join_all(page.results.files.iter().map(|found| found.file.read())).await;
    let (mut text, mut values) =
        (format!("## {}\n", markup::escape_inline(&page.heading())), Vec::new());
    let (mut notes, mut bytes) = (page.results.notes.clone(), 0);
    for ((found, hit), source) in page.results.files.iter().zip(&page.hits).zip(sources) {
        if bytes >= settings::get().search_and_read_bytes {
            notes.push(format!(
                "The cap of {} bytes was reached before {}.",
                settings::get().search_and_read_bytes,
                found.file.title()
            ));
            break;
        }
        let source = match source {
            Ok(source) => source,
            Err(error) => {
                notes.push(format!("Skipped: {error}"));
                continue;
            }
        };
        let line =
            found.lines.iter().map(|line| line.number).find(|number| *number > 0).unwrap_or(1);
        let function =
            it.filters.expand_function.filter(|it| *it).and_then(|_| source.function_at(line));
        let (first, code) =
            function.unwrap_or_else(|| source.around(line, it.context_lines as usize));
        bytes += code.len();
        let block = markup::fenced(paths::extension(&hit.path), &code);
        text += &format!(
            "\n{} in {}, line {line}, shown from {first}:\n{block}\n",
            markup::code(&hit.path),
            markup::code(&hit.project)
        );
        values.push(json!({"project": hit.project, "path": hit.path, "line": line, "startLine": first, "context": code}));
    }
    let value =
        json!({"query": it.asked.query, "totalCount": page.results.total, "results": values});
    Ok(Draft::new(value, text).notes(notes).reply(it.format.plain()))
}
