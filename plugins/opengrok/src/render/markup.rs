//! Writes Markdown, TSV and TOON, escaping text that comes from a repository.

use serde_json::Value;

use crate::text;

pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat(longest_run(code).max(2) + 1);
    let language: String = language.chars().filter(char::is_ascii_alphanumeric).collect();
    format!("{fence}{language}\n{}\n{fence}", code.strip_suffix('\n').unwrap_or(code))
}

/// Formats text as Markdown inline code.
pub fn code(text: &str) -> String {
    let text = without_controls(text);
    let ticks = "`".repeat(longest_run(&text) + 1);
    let space = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

fn longest_run(text: &str) -> usize {
    text.split(|it| it != '`').map(str::len).max().unwrap_or(0)
}

/// Replaces each tab, line break and other control character with a space.
pub fn without_controls(text: &str) -> String {
    text.replace(|it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}'), " ")
}

/// Puts text on one line, and escapes it so that it cannot open a code span or end a table cell.
pub fn escape_inline(text: &str) -> String {
    text::one_line(text).replace('|', "&#124;").replace('`', "&#96;")
}

pub fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows =
        rows.map(|cells| format!("\n| {} |", cells.map(|cell| escape_inline(&cell)).join(" | ")));
    format!("| {} |\n|{}{}", header.join(" | "), "---|".repeat(N), rows.collect::<String>())
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {item}\n")).collect()
}

/// Formats one row of TSV, including its newline.
pub fn tsv_row<'a>(cells: impl IntoIterator<Item = &'a str>) -> String {
    let row = cells.into_iter().map(without_controls).collect::<Vec<_>>().join("\t");
    // A leading space keeps the row from being read as a comment or a code fence.
    format!("{}{row}\n", if row.starts_with(['#', '`']) { " " } else { "" })
}

pub fn toon(value: &Value) -> String {
    toon_format::encode_default(value).unwrap_or_default()
}

#[test]
fn source_text_cannot_leave_its_place() {
    assert_eq!(fenced("c`", "a\n````\nb\n"), "`````c\na\n````\nb\n`````");
    assert_eq!(code("a`b\nc"), "`` a`b c ``");
    assert_eq!(
        table(["A"], [["x |\n`y`".to_owned()]].into_iter()),
        "| A |\n|---|\n| x &#124; &#96;y&#96; |"
    );
    assert_eq!(tsv_row(["#a\tb", "c\r\nd"]), " #a b\tc  d\n");
}
