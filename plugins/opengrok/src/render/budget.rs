//! Truncates a reply to a size limit while keeping its Markdown or JSON valid.

use serde_json::Value;

const TRUNCATED: &str = "…[truncated]";

/// A string is never shortened below this.
const MIN_STRING_BYTES: usize = 80;

/// Keeps the whole lines that fit in `max` bytes, closes any open code fence, and appends `last`.
pub fn truncate_text(text: &str, last: &str, max: usize) -> String {
    let mut kept = String::new();
    let mut fence = None;
    for line in text.lines() {
        let ticks = &line[..line.len() - line.trim_start_matches('`').len()];
        let next = match fence {
            None if ticks.len() >= 3 => Some(ticks),
            Some(open) if open == line => None,
            unchanged => unchanged,
        };
        let closing = next.map_or(0, |ticks| ticks.len() + 1);
        if kept.len() + line.len() + 1 + closing + last.len() > max {
            break;
        }
        kept.extend([line, "\n"]);
        fence = next;
    }
    kept.extend(fence.into_iter().flat_map(|ticks| [ticks, "\n"]));
    kept + last
}

/// Serializes `value` with `write`. Until the text fits, it shortens long strings and then long
/// lists.
pub fn shrink(mut value: Value, max: usize, write: impl Fn(&Value) -> String) -> String {
    let (mut bytes, mut items) = (max, usize::MAX);
    loop {
        let text = write(&value);
        if text.len() <= max || items == 0 {
            return text;
        }
        if bytes > MIN_STRING_BYTES {
            bytes = (bytes / 3 * 2).max(MIN_STRING_BYTES);
        } else {
            items = items.min(max / 16) / 3 * 2;
        }
        let cursor = value.as_object_mut().and_then(|members| members.shift_remove("cursor"));
        shorten(&mut value, bytes, items);
        value["truncated"] = true.into();
        if let Some(cursor) = cursor {
            value["cursor"] = cursor;
        }
    }
}

fn shorten(value: &mut Value, bytes: usize, items: usize) {
    match value {
        Value::String(text) if text.len() > bytes + TRUNCATED.len() => {
            text.truncate(text.floor_char_boundary(bytes));
            text.push_str(TRUNCATED);
        }
        Value::Array(list) => {
            list.truncate(items.max(1));
            list.iter_mut().for_each(|item| shorten(item, bytes, items));
        }
        Value::Object(members) => members.values_mut().for_each(|it| shorten(it, bytes, items)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cut_closes_the_fence_that_is_open() {
        let text = "title\n````c\n```\nthird line\n````\nend";
        assert_eq!(truncate_text(text, "[cut]", 30), "title\n````c\n```\n````\n[cut]");
        assert_eq!(truncate_text(text, "[cut]", 12), "title\n[cut]");
        assert!((5..60).all(|max| truncate_text(text, "[cut]", max).len() <= max));
    }

    #[test]
    fn shrunken_json_is_json_and_keeps_its_cursor() {
        let cursor = "c".repeat(200);
        let value = json!({"text": "é".repeat(5000), "list": vec![1; 5000], "cursor": cursor});
        let text = shrink(value, 1000, |value| format!("{value:#}"));
        let value: Value = serde_json::from_str(&text).unwrap();
        assert!(text.len() <= 1000 && value["text"].as_str().unwrap().ends_with(TRUNCATED));
        assert_eq!((&value["cursor"], &value["truncated"]), (&json!(cursor), &json!(true)));
    }
}
