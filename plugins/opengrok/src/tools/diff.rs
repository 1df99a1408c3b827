//! The difference between two revisions. OpenGrok has no endpoint for it.

use std::time::{Duration, Instant};

use futures_util::future::join;
use mortise_sdk::{Reply, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use similar::{Algorithm, ChangeTag, DiffOp};

use super::arguments::{CursorArgument, Location};
use super::files::page_of;
use crate::cursor::Kind;
use crate::render::{self, Draft, Format, FormatArgument, markup};

const CONTEXT: usize = 3;

/// After this time the diff is still correct, but may not be minimal.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(flatten)]
    location: Location,
    /// The older revision.
    #[schemars(length(min = 1, max = 200))]
    rev1: String,
    #[schemars(length(min = 1, max = 200))]
    rev2: String,
    #[serde(flatten)]
    paged: CursorArgument,
    #[serde(flatten)]
    format: FormatArgument,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hunk<'a> {
    old_start: usize,
    old_count: usize,
    new_start: usize,
    new_count: usize,
    lines: Vec<DiffLine<'a>>,
    /// The hunk in unified diff format.
    #[serde(skip)]
    pub text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DiffLine<'a> {
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_line_number: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new_line_number: Option<usize>,
    content: &'a str,
}

pub fn hunks<'a>(old: &'a str, new: &'a str) -> Vec<Hunk<'a>> {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &old,
        &new,
        Some(Instant::now() + TIMEOUT),
    );
    similar::group_diff_ops(steps, CONTEXT)
        .iter()
        .filter_map(|steps| hunk(steps, &old, &new))
        .collect()
}

fn hunk<'a>(steps: &[DiffOp], old: &[&'a str], new: &[&'a str]) -> Option<Hunk<'a>> {
    let (mut lines, mut body) = (Vec::new(), String::new());
    for change in steps.iter().flat_map(|step| step.iter_changes(old, new)) {
        let (sign, r#type) = match change.tag() {
            ChangeTag::Equal => (" ", "context"),
            ChangeTag::Delete => ("-", "removed"),
            ChangeTag::Insert => ("+", "added"),
        };
        let whole: &str = change.value();
        body.extend([
            sign,
            whole,
            if whole.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" },
        ]);
        let [old_line_number, new_line_number] =
            [change.old_index(), change.new_index()].map(|it| Some(it? + 1));
        lines.push(DiffLine {
            r#type,
            old_line_number,
            new_line_number,
            content: whole.trim_end_matches(['\r', '\n']),
        });
    }
    // In a unified diff, an empty side is numbered by the line before it.
    let side = |number: fn(&DiffLine) -> Option<usize>, before| {
        (lines.iter().find_map(number).unwrap_or(before), lines.iter().filter_map(number).count())
    };
    let (old_start, old_count) = side(|it| it.old_line_number, steps.first()?.old_range().start);
    let (new_start, new_count) = side(|it| it.new_line_number, steps.first()?.new_range().start);
    let text = format!("@@ -{old_start},{old_count} +{new_start},{new_count} @@\n{body}");
    Some(Hunk { old_start, old_count, new_start, new_count, lines, text })
}

pub async fn between(it: Arguments) -> Result<Reply> {
    let (file, format) = (
        it.location.file().await?,
        it.format.resolve(&[Format::Markdown, Format::Text, Format::Tsv, Format::Yaml]),
    );
    let (rev1, rev2) = (it.rev1.trim(), it.rev2.trim());
    let mut value = json!({
        "project": file.project.label(), "path": file.path, "rev1": rev1, "rev2": rev2,
        "hunks": [], "unifiedDiff": "", "stats": {"added": 0, "removed": 0},
    });
    if rev1 == rev2 {
        return Ok(Draft::notice(
            value,
            "rev1 and rev2 are the same. opengrok_get_file_history lists the others.",
        )
        .reply(format));
    }
    let (old, new) = join(file.read_at(Some(rev1)), file.read_at(Some(rev2))).await;
    let (old, new) = (old?, new?);
    let hunks = hunks(&old.text, &new.text);
    if hunks.is_empty() {
        return Ok(Draft::notice(value, "The file is the same at both revisions.").reply(format));
    }
    let [added, removed] = ["added", "removed"]
        .map(|kind| hunks.iter().flat_map(|it| &it.lines).filter(|it| it.r#type == kind).count());
    value["stats"] = json!({"added": added, "removed": removed});
    let heading = markup::without_controls(&format!(
        "{} from {rev1} to {rev2}: +{added} -{removed}",
        file.title()
    ));
    Ok(page_of(Kind::Diff, &it.paged, format, hunks.len(), |range| {
        let (hunks, path) = (&hunks[range], &file.path);
        let unified = format!("--- a/{path}\n+++ b/{path}\n")
            + &hunks.iter().map(|it| &*it.text).collect::<String>();
        let mut value = value.clone();
        (value["hunks"], value["unifiedDiff"]) = (json!(hunks), json!(unified));
        if format == Format::Yaml && !render::is_for_program() {
            value.as_object_mut().map(|members| members.shift_remove("hunks"));
        }
        let text = match format {
            Format::Text => format!("{heading}\n{unified}"),
            Format::Tsv => {
                let rows = hunks.iter().flat_map(|it| &it.lines).map(|line| {
                    let [old, new] = [line.old_line_number, line.new_line_number]
                        .map(|it| it.map(|it| it.to_string()).unwrap_or_default());
                    markup::tsv_row([line.r#type, &old, &new, line.content])
                });
                format!(
                    "# {heading}\ntype\toldLine\tnewLine\tcontent\n{}",
                    rows.collect::<String>()
                )
            }
            _ => format!(
                "## {}\n{}",
                markup::escape_inline(&heading),
                markup::fenced("diff", &unified)
            ),
        };
        Draft::new(value, text)
    }))
}

#[test]
fn a_hunk_is_written_as_git_writes_it() {
    let unified = |old, new| hunks(old, new).iter().map(|it| it.text.clone()).collect::<String>();
    assert_eq!(unified("", "a\n"), "@@ -0,0 +1,1 @@\n+a\n");
    assert_eq!(
        unified("a\nb", "a\nb\n"),
        "@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+b\n"
    );
    assert_eq!(unified("a\n", "a\n"), "");
}
