//! The outcome of a run, and its rendering for each audience.

use mortise_sdk::Result;
use serde_json::json;

use crate::failure::Failure;
use crate::{fit, json};

const NOTHING: &str = "The script returned nothing. End it with `return` and the answer.";
const CONSOLE: &str = "\n\nConsole:\n";
const CONSOLE_BYTES_IN_ERROR: usize = 1000;

pub enum Returned {
    Nothing,
    Text(String),
    /// JSON without whitespace.
    Json(String),
}

pub struct Run<R = Result<Returned, Failure>> {
    pub outcome: R,
    /// What the script printed.
    pub console: String,
}

impl Run {
    /// The text of the result or of the error, without truncation.
    pub fn text(&self) -> &str {
        match &self.outcome {
            Ok(Returned::Nothing) => "",
            Ok(Returned::Text(text) | Returned::Json(text)) => text,
            Err(failure) => &failure.message,
        }
    }

    pub fn succeed(
        self,
        suggest: impl FnOnce(&Failure) -> Option<String>,
    ) -> Result<Run<Returned>> {
        let Self { outcome, console } = self;
        let failure = match outcome {
            Ok(outcome) => return Ok(Run { outcome, console }),
            Err(failure) => failure,
        };
        let mut message = failure.to_string();
        if let Some(suggestion) = suggest(&failure) {
            message += &format!("\n\nSuggestion: {}", suggestion.trim());
        }
        Err((message + &printed(&console, CONSOLE_BYTES_IN_ERROR)).into())
    }
}

fn printed(console: &str, available: usize) -> String {
    match available.checked_sub(CONSOLE.len()).filter(|_| !console.is_empty()) {
        Some(available) => [CONSOLE, &fit::text(console.trim_end(), available)].concat(),
        None => String::new(),
    }
}

/// Fits a run into `budget` bytes. The result has priority: the digest and the console can each
/// reserve only a quarter, and then share whatever the result leaves.
pub fn for_model(
    run: &Run<Returned>,
    digest: &[String],
    endings: &[String],
    budget: usize,
) -> String {
    let ending: String = endings.iter().flat_map(|line| ["\n\n", line]).collect();
    let available = budget.saturating_sub(ending.len());
    let claimed =
        render_digest(digest, available / 4).len() + printed(&run.console, available / 4).len();
    let result = match &run.outcome {
        Returned::Nothing => NOTHING.to_owned(),
        Returned::Text(text) => fit::text(text, available.saturating_sub(claimed)),
        Returned::Json(json) => fit::json(json, available.saturating_sub(claimed)),
    };
    let left = available.saturating_sub(result.len());
    let digest =
        render_digest(digest, left.saturating_sub(printed(&run.console, available / 4).len()));
    let console = printed(&run.console, left.saturating_sub(digest.len()));
    [digest, result, console, ending].concat()
}

/// Renders the latest lines of the digest that fit, followed by a separator.
fn render_digest(digest: &[String], available: usize) -> String {
    let heading = |omitted: usize| match omitted {
        0 => "Earlier runs:\n".to_owned(),
        _ => format!("Earlier runs ({omitted} older ones left out):\n"),
    };
    let Some(mut left) =
        available.checked_sub(heading(digest.len()).len() + 4).filter(|_| !digest.is_empty())
    else {
        return String::new();
    };
    let fits = |line: &&String| left.checked_sub(line.len() + 1).map(|it| left = it).is_some();
    let omitted = digest.len() - digest.iter().rev().take_while(fits).count();
    let lines: String = digest[omitted..].iter().flat_map(|line| [line, "\n"]).collect();
    format!("{}{lines}---\n", heading(omitted))
}

/// Renders a run as a terminal would: the console output, and then the whole result.
pub fn for_person(run: &Run<Returned>) -> String {
    let result = match &run.outcome {
        Returned::Nothing => String::new(),
        Returned::Text(text) => text.clone(),
        Returned::Json(compact) => {
            json::indented(compact, 8 << 20).unwrap_or_else(|| compact.clone())
        }
    };
    run.console.clone() + &result
}

fn as_json(returned: &Returned) -> String {
    match returned {
        Returned::Nothing => "null".to_owned(),
        Returned::Text(text) => json!(text).to_string(),
        Returned::Json(json) => json.clone(),
    }
}

pub fn with_console(run: &Run<Returned>) -> String {
    format!(r#"{{"result":{},"console":{}}}"#, as_json(&run.outcome), json!(run.console))
}

/// A tool's value is an object, so anything else goes under `result`.
pub fn as_object(run: &Run<Returned>) -> String {
    let json = as_json(&run.outcome);
    if json.starts_with('{') { json } else { format!(r#"{{"result":{json}}}"#) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_crowds_out_the_result() {
        let run =
            |bytes| Run { outcome: Returned::Text("r".repeat(bytes)), console: "c\n".repeat(999) };
        let digest: Vec<_> = (0..500).map(|number| format!("#{number} `return 1`")).collect();
        for bytes in [10, 450, 5000] {
            let text = for_model(&run(bytes), &digest, &["Save.".to_owned()], 1000);
            assert!(text.len() <= 1000, "{}", text.len());
            assert!(
                text.contains(&format!("#499 `return 1`\n---\n{}", "r".repeat(bytes.min(440))))
            );
            assert!(text.contains("Console:\nc\n") && text.ends_with("\n\nSave."), "{text}");
        }
    }
}
