//! Renders a tool's result in the requested format, within the size limit.

mod budget;
pub mod markup;

use mortise_sdk::{Audience, Content, Reply};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub use crate::format::Format;
use crate::{settings, text};

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct FormatArgument {
    response_format: Option<Format>,
}

impl FormatArgument {
    /// Chooses the format for a tool that supports Markdown, JSON and `offered`. The first of
    /// `offered` is the default.
    pub fn resolve(self, offered: &[Format]) -> Format {
        match settings::get().format.or(self.response_format).unwrap_or_default() {
            Format::Auto => offered.first().copied().unwrap_or(Format::Markdown),
            format if format == Format::Json || offered.contains(&format) => format,
            _ => Format::Markdown,
        }
    }

    pub fn plain(self) -> Format {
        self.resolve(&[])
    }
}

/// Whether the caller is a script. A script gets the whole JSON value, with no size limit.
pub fn is_for_program() -> bool {
    mortise_sdk::audience() == Audience::Program
}

/// How many items of a list to show at once.
pub fn page_size(usual: usize) -> usize {
    if is_for_program() { usize::MAX } else { usual }
}

/// A tool's result before it is fitted to the size limit.
pub struct Draft {
    value: Value,
    /// The result in the requested format. JSON and YAML are made from `value` instead.
    text: String,
    notes: Vec<String>,
    cursor: Option<String>,
}

impl Draft {
    pub fn new(value: Value, text: impl Into<String>) -> Self {
        Self { value, text: text.into(), notes: Vec::new(), cursor: None }
    }

    /// An empty result, with a sentence that explains why it is empty.
    pub fn notice(mut value: Value, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        value["notice"] = json!(reason);
        Self::new(value, reason)
    }

    pub fn invalid_cursor() -> Self {
        let reason = "That cursor is malformed, or is another tool's. Start again without it.";
        Self::notice(json!({"cursorExpired": true}), reason)
    }

    pub fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes.into_iter().map(|note| text::one_line(&note)));
        self
    }

    pub fn cursor(self, cursor: Option<String>) -> Self {
        Self { cursor, ..self }
    }

    pub fn reply(self, format: Format) -> Reply {
        if is_for_program() {
            return Reply { value: Some(self.whole_value().to_string()), view: Vec::new() };
        }
        view(self.finish(format, false))
    }

    fn whole_value(mut self) -> Value {
        if !self.notes.is_empty() {
            self.value["notes"] = json!(self.notes);
        }
        if let Some(cursor) = self.cursor {
            self.value["cursor"] = json!(cursor);
        }
        self.value
    }

    fn finish(self, format: Format, is_shortened: bool) -> String {
        let max = available_bytes();
        self.write(format, is_shortened, max)
    }

    /// Renders the draft in at most `max` bytes. `is_shortened` says that items were already left
    /// out.
    fn write(mut self, format: Format, is_shortened: bool, max: usize) -> String {
        if matches!(format, Format::Json | Format::Yaml) {
            if is_shortened && self.cursor.is_none() {
                self.value["truncated"] = json!(true);
            }
            return budget::shrink(self.whole_value(), max, |value| match format {
                Format::Yaml => yaml_serde::to_string(value).unwrap_or_default(),
                _ => format!("{value:#}"),
            });
        }
        let mut text = self.text.trim_end_matches('\n').to_owned();
        let (gap, mark) = if format == Format::Tsv { ("\n", "# ") } else { ("\n\n", "") };
        match format {
            _ if self.notes.is_empty() => {}
            Format::Toon => text += &format!("\n{}", markup::toon(&json!({"notes": self.notes}))),
            _ => text += &format!("{gap}{mark}{}", self.notes.join(&format!("\n{mark}"))),
        }
        let continuation = self.cursor.map(|cursor| format!("\"{cursor}\""));
        let last = match &continuation {
            Some(cursor) if format == Format::Toon => format!("\ncursor: {cursor}"),
            Some(cursor) => format!("{gap}{mark}For more, repeat the call with cursor {cursor}"),
            None => String::new(),
        };
        let is_valid_as_it_is = format == Format::Toon && continuation.is_some();
        if text.len() + last.len() <= max && (!is_shortened || is_valid_as_it_is) {
            return text + &last;
        }
        let advice = continuation
            .map_or("ask for less".to_owned(), |it| format!("for more, pass cursor {it}"));
        let last = format!("[Truncated to fit {} bytes; {advice}]", budget_bytes());
        budget::truncate_text(&text, &last, max)
    }
}

/// Renders as many of `count` items as fit. `draft` is called with a number of items to show, so
/// that its cursor can point at the first one left out.
pub fn fit_to_budget(format: Format, count: usize, draft: impl Fn(usize) -> Draft) -> Reply {
    if is_for_program() {
        return draft(count).reply(format);
    }
    let fitting = |shown| {
        Some(draft(shown).write(format, shown < count, usize::MAX))
            .filter(|it| it.len() <= available_bytes())
    };
    if let Some(text) = fitting(count) {
        return view(text);
    }
    let (mut fits, mut overflows) = (count.min(1), count);
    while fits + 1 < overflows {
        let middle = fits.midpoint(overflows);
        *(if fitting(middle).is_some() { &mut fits } else { &mut overflows }) = middle;
    }
    view(draft(fits).finish(format, fits < count))
}

thread_local!(static RESERVED: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

fn available_bytes() -> usize {
    budget_bytes().saturating_sub(RESERVED.get())
}

fn budget_bytes() -> usize {
    // The host truncates a model's reply at 45,000 bytes. The cursor would then skip the lost
    // items, so stay below that.
    let max = if mortise_sdk::audience() == Audience::Model { 44_000 } else { usize::MAX };
    settings::get().response_bytes.min(max)
}

/// Puts `note` before the reply, and counts it against the size limit.
pub fn with_leading_note(note: Option<String>, make: impl FnOnce() -> Reply) -> Reply {
    RESERVED.set(note.as_ref().map_or(0, String::len));
    let mut reply = make();
    RESERVED.set(0);
    if !reply.view.is_empty() {
        reply.view.splice(..0, note.map(Content::Text));
    }
    reply
}

fn view(text: String) -> Reply {
    Reply { value: None, view: vec![Content::Text(text)] }
}
