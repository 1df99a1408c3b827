//! The tool that gives a symbol's definition, header and uses in one reply.

use futures_util::future::join;
use mortise_sdk::{Reply, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::arguments::{non_blank, number, yes};
use crate::graph::definition::{DefinitionSite, Definitions};
use crate::render::{self, Draft, Format, FormatArgument, markup};
use crate::search::{Field, PathFilter, Query, Scope, Search};
use crate::server::File;
use crate::server::hits::{FileHits, Line};
use crate::{paths, text};

const HEADER_CONTEXT_LINES: usize = 10;
const SAMPLES_PER_FILE: usize = 2;
const FILE_SYMBOLS: usize = 30;
const TYPE_WORDS: [&str; 8] =
    ["class", "enum", "interface", "struct", "trait", "type", "typedef", "union"];

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Arguments {
    #[schemars(length(min = 1))]
    symbol: String,
    #[serde(flatten)]
    scope: Scope,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 5, max = 50))]
    context_lines: u32,
    /// The files from which uses are sampled.
    #[serde(default = "number::<5>")]
    #[schemars(range(min = 1, max = 20))]
    max_refs: u32,
    #[serde(default = "yes")]
    include_header: bool,
    /// Prefer a definition in this file.
    file: Option<String>,
    #[serde(flatten)]
    format: FormatArgument,
}

#[derive(Serialize)]
struct Excerpt {
    project: String,
    path: String,
    line: usize,
    context: String,
    lang: String,
}

impl Excerpt {
    fn new(file: &File, line: usize, context: String) -> Self {
        let (project, lang) = (file.project.label(), paths::extension(&file.path).to_owned());
        Self { project, path: format!("/{}", file.path), line, context, lang }
    }

    fn markdown(&self, title: &str) -> String {
        let place = markup::code(&format!("{}{}:{}", self.project, self.path, self.line));
        format!("\n{title}, {place}:\n{}\n", markup::fenced(&self.lang, &self.context))
    }
}

pub async fn context(it: Arguments) -> Result<Reply> {
    let format = it.format.resolve(&[Format::Yaml]);
    let (query, _) = Query::name(Field::Refs, &it.symbol)?;
    // One extra file is fetched, since one may contain only the definition.
    let uses = Search::new(query.clone(), &it.scope)?;
    let (definitions, uses) = join(
        Definitions::find(&it.symbol, &it.scope, non_blank(&it.file)),
        uses.first(it.max_refs as usize + 1),
    )
    .await;
    let (definitions, uses) = (definitions?, uses?);
    let header = async {
        let is_cxx = |(file, _): &&(File, Line)| {
            matches!(paths::extension(&file.path), "cpp" | "cc" | "cxx")
        };
        let Some((source, _)) =
            definitions.locations.first().filter(is_cxx).filter(|_| it.include_header)
        else {
            return Ok(None);
        };
        let mentions = uses.files.iter().filter_map(first_line);
        let known = definitions.locations.iter().cloned().chain(mentions).collect();
        header(source, known, (uses.total > uses.files.len()).then_some(query)).await
    };
    let (defined, header) = join(definitions.best(), header).await;
    let (defined, header) = (defined?, header?);

    let mut value = json!({"found": defined.is_some(), "symbol": it.symbol, "kind": defined.as_ref().map_or("unknown", kind)});
    let mut text = format!(
        "## {}: {}\n",
        markup::code(&it.symbol),
        defined.as_ref().map_or("no definition was found", kind)
    );
    if let Some(DefinitionSite { file, line, source }) = &defined {
        let definition = Excerpt::new(
            file,
            line.number,
            source.around(line.number, it.context_lines as usize).1,
        );
        (value["definition"], text) =
            (json!(definition), text + &definition.markdown("Definition"));
        if let Some((first, code)) =
            render::is_for_program().then(|| source.function_at(line.number)).flatten()
        {
            value["function"] = json!({"line": first, "context": code});
        }
    }
    if let Some(header) = header {
        (value["header"], text) = (json!(header), text + &header.markdown("Header"));
    }

    let is_definition = |file: &File, line: &Line| {
        defined
            .as_ref()
            .is_some_and(|it| it.line.number == line.number && it.file.title() == file.title())
    };
    let lines = uses.files.iter().map(|FileHits { file, lines, .. }| {
        (file, Vec::from_iter(lines.iter().filter(|line| !is_definition(file, line))))
    });
    let sampled: Vec<_> =
        lines.filter(|(_, lines)| !lines.is_empty()).take(it.max_refs as usize).collect();
    text += &format!("\nIt is mentioned in {}.\n", text::count(uses.total, "file"));
    let mut samples = Vec::new();
    for (file, line) in sampled
        .iter()
        .flat_map(|(file, lines)| lines.iter().take(SAMPLES_PER_FILE).map(move |line| (file, line)))
    {
        let content = text::around(&line.text, line.mark.start).trim().to_owned();
        text += &format!(
            "- {}: {}\n",
            markup::code(&format!("{}:{}", file.title(), line.number)),
            markup::code(&content)
        );
        let key =
            if format == Format::Yaml && !render::is_for_program() { "line" } else { "lineNumber" };
        samples.push(json!({"path": format!("/{}", file.path), "project": file.project.label(), key: line.number, "content": content}));
    }
    value["references"] = json!({"totalFound": uses.total, "samples": samples});
    if render::is_for_program() {
        value["references"]["linesFound"] =
            json!(sampled.iter().map(|(_, lines)| lines.len()).sum::<usize>());
        value["references"]["filesExamined"] = json!(uses.files.len());
    }

    if let Some((defined, outline)) =
        defined.as_ref().and_then(|it| Some((it, it.source.outline()?)))
    {
        let mut symbols = outline.symbols();
        symbols.sort_by_key(|symbol| symbol.line.abs_diff(defined.line.number));
        symbols.truncate(FILE_SYMBOLS);
        symbols.sort_by_key(|symbol| symbol.line);
        let names: Vec<_> =
            symbols.iter().map(|it| format!("{} ({})", markup::code(&it.name), it.line)).collect();
        text += &format!("\nIts file defines {}.\n", names.join(", "));
        value["fileSymbols"] = symbols
            .iter()
            .map(|it| json!({"symbol": it.name, "type": it.kind, "line": it.line}))
            .collect();
    }
    let others: Vec<_> =
        definitions.locations.iter().filter(|(file, line)| !is_definition(file, line)).collect();
    let named: Vec<_> = others
        .iter()
        .take(5)
        .map(|(file, line)| format!("{}:{}", file.title(), line.number))
        .collect();
    let note = (!named.is_empty())
        .then(|| format!("It is also defined at {}; `file` chooses one.", named.join(", ")));
    Ok(Draft::new(value, text).notes(definitions.notes.iter().cloned().chain(note)).reply(format))
}

fn first_line(found: &FileHits) -> Option<(File, Line)> {
    Some((found.file.clone(), found.lines.first().filter(|line| line.number > 0)?.clone()))
}

/// Finds the header that declares what `source` defines. `query` is given if `known` does not have
/// every mention.
async fn header(
    source: &File,
    mut known: Vec<(File, Line)>,
    query: Option<Query>,
) -> Result<Option<Excerpt>> {
    let stem = |file: &File| paths::without_extension(paths::file_name(&file.path)).to_owned();
    let is_its_own = |file: &File| stem(file) == stem(source);
    known.retain(|(file, _)| {
        paths::is_header(&file.path) && file.project.label() == source.project.label()
    });
    if let Some(query) = query.filter(|_| !known.iter().any(|(file, _)| is_its_own(file))) {
        let search = Search::new(query, &Scope::of(&source.project.label()))?
            .within(PathFilter::Glob("*.{h,hh,hpp,hxx}".to_owned()));
        known.extend(search.first(20).await?.files.iter().filter_map(first_line));
    }
    let Some((file, line)) = known.iter().find(|(file, _)| is_its_own(file)).or(known.first())
    else {
        return Ok(None);
    };
    let header = file.read_if_exists(None).await?;
    Ok(header
        .map(|it| Excerpt::new(file, line.number, it.around(line.number, HEADER_CONTEXT_LINES).1)))
}

fn kind(DefinitionSite { line, .. }: &DefinitionSite) -> &'static str {
    let said =
        line.tag.as_deref().or_else(|| line.text[..line.mark.start].split_whitespace().last());
    let is_type =
        said.and_then(|it| it.split(' ').next()).is_some_and(|word| TYPE_WORDS.contains(&word));
    if is_type { "class/struct" } else { "function/method" }
}
