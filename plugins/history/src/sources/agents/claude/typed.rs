//! Tells what a user typed from the rest of what Claude Code records in their name.

use crate::model::Part;
use crate::sources::builder::tagged;

/// Text that starts so is the client's own, and says nothing of the work.
const BOILERPLATE: [&str; 2] = ["<local-command-", "<system-reminder>"];
/// Text that starts so is the output of a `!command` or of a background task.
const OUTPUT: [&str; 3] = ["<bash-stdout>", "<bash-stderr>", "<task-notification>"];
/// These commands steer the client, and ask nothing of the model.
const CLIENT_COMMANDS: &str = "add-dir branch clear color compact config effort export fast mcp \
    model output-style permissions plugin rename resume theme";

pub fn part(text: String) -> Option<Part> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| text.trim_start().starts_with(it));
    if starts(&["<command-name>", "<command-message>", "<command-args>"]) {
        let name = tagged(&text, "command-name").unwrap_or_default().trim_start_matches('/');
        let arguments = tagged(&text, "command-args").filter(|it| !it.is_empty())?;
        let is_prompt = CLIENT_COMMANDS.split(' ').all(|it| it != name);
        return Some(if is_prompt { Part::Text } else { Part::Aside }(format!("/{name} {arguments}")));
    }
    match () {
        () if starts(&BOILERPLATE) => None,
        () if starts(&OUTPUT) => Some(Part::Inserted(text)),
        () if starts(&["<bash-input>"]) => Some(Part::Aside(format!("!{}", tagged(&text, "bash-input")?))),
        () => Some(Part::Text(text)),
    }
}
