//! The files and lines that a search found, as values and as rows.

use serde::Serialize;
use serde_json::{Value, json};

use crate::render::{Format, markup};
use crate::server::hits::{FileHits, Line};
use crate::{paths, text};

/// How many matching lines are shown for each file by default.
pub const ROWS: usize = 5;

/// The formats of a list of hits.
pub const FORMATS: &[Format] = &[Format::Tsv, Format::Toon];

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    pub project: String,
    pub path: String,
    pub matches: Vec<Match>,
    /// Whether the file may have more matches than `matches`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_have_more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function_context: Option<String>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Match {
    pub line_number: usize,
    pub line_content: String,
}

impl From<&Line> for Match {
    fn from(line: &Line) -> Self {
        Self { line_number: line.number, line_content: text::around(&line.text, line.mark.start) }
    }
}

impl Hit {
    pub fn new(found: &FileHits, max: Option<u32>) -> Self {
        let max = max.map_or(usize::MAX, |it| it as usize);
        let mut matches: Vec<_> = found.lines.iter().take(max).map(Match::from).collect();
        if matches.is_empty() {
            matches.push(Match { line_number: 0, line_content: String::new() });
        }
        let (project, path) = (found.file.project.label(), format!("/{}", found.file.path));
        Self {
            project,
            path,
            matches,
            may_have_more: found.may_have_more || found.lines.len() > max,
            function_context: None,
        }
    }

    fn title(&self) -> String {
        markup::without_controls(&format!("{}{}", self.project, self.path))
    }

    /// Says how many matches are left out if only the first `rows` are shown.
    fn omission_note(&self, rows: usize) -> Option<String> {
        let more = match (self.matches.len().saturating_sub(rows), self.may_have_more) {
            (0, false) => return None,
            (0, true) => "may have more".to_owned(),
            (hidden, false) => format!("has {hidden} more"),
            (hidden, true) => format!("has at least {hidden} more"),
        };
        Some(format!("{} {more}", self.title()))
    }
}

/// The hits of one query.
pub struct Section<'a> {
    /// A summary of the query and its counts, on one line.
    pub heading: String,
    /// The query and its type, as columns of a batch.
    pub label: Option<[String; 2]>,
    pub hits: &'a [Hit],
    pub rows: usize,
}

pub fn heading(query: &str, total: usize, unit: &str, millis: u64) -> String {
    format!(
        "{}: {}, {millis} ms",
        markup::without_controls(&text::quoted(query)),
        text::count(total, unit)
    )
}

/// A note that lists the files with omitted lines, and says how to get them.
pub fn omission_notes(format: Format, sections: &[Section]) -> Option<String> {
    let omission_notes = sections
        .iter()
        .flat_map(|section| section.hits.iter().filter_map(|hit| hit.omission_note(section.rows)));
    let omission_notes: Vec<_> = omission_notes
        .filter(|_| format != Format::Json && !crate::render::is_for_program())
        .collect();
    let advice = "The format json, or opengrok_get_all_matches, gives more lines";
    (!omission_notes.is_empty()).then(|| format!("{}. {advice}.", omission_notes.join("; ")))
}

pub fn write(format: Format, sections: &[Section]) -> String {
    match format {
        Format::Tsv => tsv(sections),
        Format::Toon => toon(sections),
        _ => sections.iter().map(markdown).collect::<Vec<_>>().join("\n"),
    }
}

impl Section<'_> {
    fn matches(&self) -> impl Iterator<Item = (&Hit, &Match)> {
        self.hits.iter().flat_map(|hit| hit.matches.iter().take(self.rows).map(move |it| (hit, it)))
    }

    fn functions(&self) -> impl Iterator<Item = (&Hit, &String)> {
        self.hits.iter().filter_map(|hit| Some((hit, hit.function_context.as_ref()?)))
    }
}

fn tsv(sections: &[Section]) -> String {
    let mut text: String = sections.iter().map(|it| format!("# {}\n", it.heading)).collect();
    if sections.iter().any(|it| it.label.is_some()) {
        text += "query\tsearch_type\t";
    }
    text += "path\tproject\tline\tcontent\n";
    for section in sections {
        for (hit, found) in section.matches() {
            let cells = [
                &*hit.path,
                &hit.project,
                &found.line_number.to_string(),
                found.line_content.trim(),
            ];
            text +=
                &markup::tsv_row(section.label.iter().flatten().map(String::as_str).chain(cells));
        }
    }
    for (hit, code) in sections.iter().flat_map(Section::functions) {
        text += &format!("# The function in {}:\n", hit.title());
        text.extend(
            code.lines().map(|line| {
                format!("# {}\n", markup::without_controls(&line.replace('\t', "    ")))
            }),
        );
    }
    text
}

fn toon(sections: &[Section]) -> String {
    let rows = sections.iter().flat_map(|section| {
        section.matches().map(|(hit, found)| {
            let mut row = section
                .label
                .as_ref()
                .map_or(json!({}), |[query, kind]| json!({"query": query, "type": kind}));
            (row["path"], row["project"]) = (json!(hit.path), json!(hit.project));
            (row["line"], row["content"]) = (
                json!(found.line_number),
                json!(markup::without_controls(found.line_content.trim())),
            );
            row
        })
    });
    let headings: Vec<_> = sections.iter().map(|it| &*it.heading).collect();
    let mut value = json!({"search": headings.join("; "), "matches": Value::from_iter(rows)});
    let functions = sections.iter().flat_map(Section::functions);
    let functions: Vec<_> =
        functions.map(|(hit, code)| json!({"file": hit.title(), "code": code})).collect();
    if !functions.is_empty() {
        value["functions"] = functions.into();
    }
    markup::toon(&value)
}

fn markdown(section: &Section) -> String {
    let mut text = format!("## {}\n", markup::escape_inline(&section.heading));
    for hit in section.hits {
        text += &format!("\n{}\n", markup::code(&hit.title()));
        let shown = hit.matches.iter().take(section.rows).filter(|it| !it.line_content.is_empty());
        text += &markup::list(shown.map(|it| match it.line_number {
            0 => markup::code(it.line_content.trim()),
            number => format!("{number}: {}", markup::code(it.line_content.trim())),
        }));
        text.extend(
            hit.function_context
                .iter()
                .map(|code| markup::fenced(paths::extension(&hit.path), code) + "\n"),
        );
    }
    text
}
