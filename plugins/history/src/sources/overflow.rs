//! Large tool output, which an agent moves to a file and replaces with a preview and the path.

use mortise_sdk::files;

use super::json;
use crate::model::{Message, Part};

/// No more of a file than this is searched.
const MAX_BYTES: u32 = 16 << 20;
const MAX_LINE_BYTES: usize = 1000;

/// Replaces each preview with the whole output. `folder` is the name of those files' directory, and
/// `is_notice` gets the text before it. `places` gets what precedes the folder and the file's
/// name, and gives the roots and paths to try.
pub fn restore(
    messages: &mut [Message],
    folder: &str,
    is_notice: fn(&str) -> bool,
    places: impl Fn(&str, &str) -> Vec<(String, String)>,
) {
    let finder = memchr::memmem::Finder::new(folder);
    for call in messages.iter_mut().flat_map(|it| &mut it.parts).filter_map(Part::call_mut) {
        let named = finder.find_iter(call.output.as_bytes()).find_map(|at| {
            let start = call.output.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES));
            let before = call.output[start..at].rsplit('\n').next()?;
            let is_in_name = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
            let rest = call.output[at + folder.len()..].strip_prefix(['/', '\\'])?;
            let name = rest.split(|it| !is_in_name(it)).next()?.trim_end_matches('.');
            (before.contains("saved to") && is_notice(&call.output[start..at]))
                .then(|| places(before, name))
        });
        // The agent deletes these files after a while, and then the preview is all that is left.
        let read = |(root, path): (String, String)| {
            let text = mortise_text::decode(&files::read_range(&root, &path, 0, MAX_BYTES).ok()?)
                .into_owned();
            let blocks = path.ends_with(".json").then(|| json::parse(&text)).flatten();
            Some(blocks.map(json::text_of).filter(|it| !it.is_empty()).unwrap_or(text))
        };
        if let Some(whole) = named.into_iter().flatten().find_map(read) {
            call.output = whole;
        }
    }
}
