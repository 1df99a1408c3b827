//! YAML, by its indentation: only the lines of one key are touched.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde_json::Value;

const STEP: usize = 2;

/// Makes the key at `path` what it is in `expected`, the whole document after the edit.
pub fn set(text: &str, path: &[&str], expected: &Value) -> Result<String> {
    let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
    lines.last_mut().filter(|line| !line.ends_with('\n')).into_iter().for_each(|it| it.push('\n'));
    // PyYAML writes an empty document as `{}`.
    lines.retain(|line| line.trim_end() != "{}");
    let end = lines.iter().position(|line| line.trim_end() == "...").unwrap_or(lines.len());
    let (mut block, mut least_indent, mut value) = (0..end, 0, expected);

    for (depth, key) in path.iter().enumerate() {
        value = &value[key];
        let indent = lines[block.clone()].iter().find_map(|it| indent_of(it));
        let indent = indent.unwrap_or(least_indent);
        let found = block.clone().find_map(|at| {
            let rest = after_key(&lines[at], key).filter(|_| indent_of(&lines[at]) == Some(indent));
            Some((at, rest?.to_owned()))
        });
        let Some((at, rest)) = found else {
            lines.insert(block.end, render(key, value, indent));
            break;
        };
        let own = extent(&lines, at..block.end, indent);
        let inline = rest.split(" #").next().unwrap_or_default().trim();
        let is_last = depth + 1 == path.len();
        if !is_last && matches!(inline, "" | "{}" | "null" | "~") {
            let start = lines[at].len() - rest.len();
            if !inline.is_empty() {
                let rest = rest.trim_start().replacen(inline, "", 1);
                lines[at].replace_range(start.., &rest);
            }
            (block, least_indent) = (at + 1..own.end, indent + STEP);
            continue;
        }
        ensure!(
            is_last || !lines[own.clone()].iter().any(|line| line.contains('#')),
            "its comments would be lost; write `{key}` with one key on each line"
        );
        lines.splice(own, [render(key, value, indent)]);
        break;
    }
    Ok(lines.concat())
}

/// Returns a line's indentation, or `None` if it holds no data.
fn indent_of(line: &str) -> Option<usize> {
    let content = line.trim_start();
    let is_data = !content.is_empty()
        && !content.starts_with('#')
        && !line.starts_with("---")
        && !line.starts_with('%');
    is_data.then_some(line.len() - content.len())
}

fn after_key<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    ["", "\"", "'"].iter().find_map(|quote| {
        let rest = line.trim_start().strip_prefix(&format!("{quote}{key}{quote}"))?;
        rest.trim_start().strip_prefix(':').filter(|it| it.starts_with(char::is_whitespace))
    })
}

/// The lines of the key that starts `within`, without the comments after it.
fn extent(lines: &[String], within: Range<usize>, indent: usize) -> Range<usize> {
    let data = within.clone().skip(1).filter_map(|at| Some((at, indent_of(&lines[at])?)));
    // List items and a closing bracket may have the same indentation as their key.
    let own = data.take_while(|&(at, it)| {
        let content = lines[at].trim_start();
        it > indent || it == indent && ["- ", "}", "]"].iter().any(|it| content.starts_with(it))
    });
    within.start..own.last().map_or(within.start, |(at, _)| at) + 1
}

/// Renders a key. Strings and lists are written as JSON, which is valid YAML. Null renders as
/// nothing.
fn render(key: &str, value: &Value, indent: usize) -> String {
    let is_plain = key.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    let key = if is_plain { key.to_owned() } else { Value::from(key).to_string() };
    match value {
        Value::Null => String::new(),
        Value::Object(members) if !members.is_empty() => {
            let members = members.iter().map(|(key, it)| render(key, it, indent + STEP));
            format!("{:indent$}{key}:\n{}", "", members.collect::<String>())
        }
        _ => format!("{:indent$}{key}: {value}\n", ""),
    }
}
