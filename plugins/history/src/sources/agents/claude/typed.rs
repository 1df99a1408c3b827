//! Tells what a user typed from the rest of what Claude Code records in their name.

use crate::model::Part;
use crate::sources::builder::tagged;

/// Text that starts so is the output of a `!command` or of a background task.
const OUTPUT: [&str; 3] = ["<bash-stdout>", "<bash-stderr>", "<task-notification>"];
/// These commands steer the client, and ask nothing of the model.
const CLIENT_COMMANDS: &str = "add-dir branch clear color compact config effort export fast mcp \
    model output-style permissions plugin rename resume theme";

pub fn part(mut text: String) -> Option<Part> {
    if text.trim_start().starts_with("<system-reminder>") {
        text = text.rsplit_once("</system-reminder>")?.1.trim().to_owned();
    }
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| text.trim_start().starts_with(it));
    if starts(&["<command-name>", "<command-message>", "<command-args>"]) {
        let name = tagged(&text, "command-name").unwrap_or_default().trim_start_matches('/');
        let is_for_client = CLIENT_COMMANDS.split(' ').any(|it| it == name);
        return match tagged(&text, "command-args").unwrap_or_default() {
            "" => (!is_for_client).then(|| Part::Aside(format!("/{name}"))),
            arguments if is_for_client => Some(Part::Aside(format!("/{name} {arguments}"))),
            arguments => Some(Part::Text(format!("/{name} {arguments}"))),
        };
    }
    match () {
        () if starts(&["<local-command-"]) => None,
        () if starts(&OUTPUT) => Some(Part::Inserted(text)),
        () if starts(&["<bash-input>"]) => {
            Some(Part::Aside(format!("!{}", tagged(&text, "bash-input")?)))
        }
        () => Some(Part::Text(text)),
    }
}
