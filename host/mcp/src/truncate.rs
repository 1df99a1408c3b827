//! Truncates a reply to the size that clients pass on to a model.

use mortise_config::text;
use mortise_gateway::{Body, Content, Embedded};

/// The size limit for a reply's text. Claude Code and OpenCode truncate near 50,000 bytes.
pub const MODEL_BYTES: usize = 45_000;

/// How much of the end of a truncated reply is kept, since its cursor and notes are there.
const TAIL_BYTES: usize = 8000;

/// The space reserved for the line that marks the truncation.
const MARK_BYTES: usize = 300;

/// Removes the middle of a view that is too long. Images, audio and blobs are kept.
pub fn view(view: Vec<Content>) -> Vec<Content> {
    let total: usize = view.iter().map(size).sum();
    if total < MODEL_BYTES {
        return view;
    }
    let (head_end, tail_start) = (MODEL_BYTES - TAIL_BYTES - MARK_BYTES, total - TAIL_BYTES);
    let mark = format!(
        "[cut: this reply has {total} bytes, and a model is sent under {MODEL_BYTES}. Its middle is \
         missing here, and a cursor below does not bring that back. Ask for less, or use `mortise call`]"
    );
    let (mut mark, mut end, mut kept) = (Some(mark), 0, Vec::new());
    for mut content in view {
        let start = end;
        end += size(&content);
        if start == end || end <= head_end || start >= tail_start {
            kept.push(content);
            continue;
        }
        match &mut content {
            Content::Text(text) | Content::Embedded(Embedded { body: Body::Text(text), .. }) => {
                let head = first_lines(text, head_end.saturating_sub(start));
                let tail = last_lines(text, end.saturating_sub(tail_start));
                let parts = [head, &mark.take().unwrap_or_default(), tail];
                *text = Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n");
                if !text.is_empty() {
                    kept.push(content);
                }
            }
            _ => kept.extend(mark.take().map(Content::Text)),
        }
    }
    kept
}

/// Returns an item's size, including the line break that a client puts between items.
fn size(content: &Content) -> usize {
    match content {
        Content::Text(text) => text.len() + 1,
        Content::Embedded(Embedded { body: Body::Text(text), .. }) => text.len() + 1,
        Content::Link(link) => link.uri.len() + link.name.len() + 1,
        _ => 0,
    }
}

/// Returns a prefix of at most `bytes`, ending at a line break unless that would lose more than
/// half.
fn first_lines(text: &str, bytes: usize) -> &str {
    let start = text::prefix(text, bytes);
    start.rfind('\n').filter(|&end| end >= start.len() / 2).map_or(start, |end| &start[..end])
}

/// Returns a suffix of at most `bytes`, in whole lines unless the last line alone is longer.
fn last_lines(text: &str, bytes: usize) -> &str {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..];
    end.split_once('\n').map(|(_, lines)| lines).filter(|it| !it.is_empty()).unwrap_or(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(items: &[String]) -> String {
        let texts = view(items.iter().cloned().map(Content::Text).collect()).into_iter();
        let texts = texts.map(|it| if let Content::Text(text) = it { text } else { panic!() });
        texts.collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn a_long_view_keeps_its_start_and_its_last_lines() {
        let rows = |count: usize| "a row of é\n".repeat(count);
        let ending = "More: cursor=abc\nNote: one file was not read";
        for items in [
            vec![rows(9000) + ending],
            vec![rows(9000) + "More: cursor=abc", "Note: one file was not read".to_owned()],
            vec![rows(3000), rows(3000), rows(3000), ending.to_owned()],
            [vec![rows(1); 9000], vec![ending.to_owned()]].concat(),
            vec![format!("a row of {}\n{ending}", "é".repeat(50_000))],
        ] {
            let text = fitted(&items);
            assert!((35_000..MODEL_BYTES).contains(&text.len()), "{}", text.len());
            assert!(text.starts_with("a row of é") && text.ends_with(ending));
            assert_eq!(text.matches("[cut: ").count(), 1);
        }
        let longest = "x".repeat(MODEL_BYTES - 2);
        assert_eq!(fitted(std::slice::from_ref(&longest)), longest);
        assert!(fitted(&[longest + "x"]).contains("[cut: "));
    }
}
