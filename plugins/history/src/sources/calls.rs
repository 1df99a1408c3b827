//! Extracts the searchable text and the files from a tool call of any agent.

use serde_json::Value;

use crate::model::Call;
use crate::text::{paths, redact};
use crate::tool_names;

const WRITING_TOOLS: [&str; 5] = ["edit", "write", "multiedit", "notebookedit", "patch"];
const PATH_KEYS: [&str; 4] = ["filePath", "file_path", "path", "notebook_path"];
const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

impl Call {
    pub(super) fn new(name: String, status: &str, input: &Value) -> Self {
        let mut call = Self { name, status: status.to_owned(), ..Self::default() };
        add_strings(input, &mut call.input);
        let tool = call.name.to_ascii_lowercase();
        let path = PATH_KEYS.iter().find_map(|key| input[key].as_str()).map(str::to_owned);
        match &*tool {
            _ if WRITING_TOOLS.contains(&&*tool) => call.writes.extend(path),
            "read" | "view_image" => call.reads.extend(path),
            _ => {}
        }
        if tool.ends_with("patch") || call.input.contains("apply_patch") {
            let named = |line: &str| {
                Some(PATCH_HEADERS.iter().find_map(|it| line.strip_prefix(it))?.trim().to_owned())
            };
            call.writes.extend(call.input.lines().filter_map(named));
        }
        if call.writes.is_empty() && COMMAND_KEYS.iter().any(|key| !input[key].is_null()) {
            call.reads.extend(paths::named_in(&call.input).map(str::to_owned));
        }
        if call.is_search_of_history() {
            call.input.clear();
            call.reads.clear();
            call.is_private = true;
        }
        call
    }

    /// Whether this is a call to this plugin. Indexing those would make searches find earlier
    /// searches. Clients may prefix a tool's name.
    fn is_search_of_history(&self) -> bool {
        let is_script = self.name.ends_with("_execute");
        let is_command = !is_script && self.input.starts_with("mortise call ");
        tool_names::LISTED.iter().any(|own| {
            self.name.ends_with(own) || ((is_script || is_command) && self.input.contains(own))
        })
    }

    pub(super) fn finish(&mut self, status: &str, output: String) {
        status.clone_into(&mut self.status);
        if !self.is_private {
            self.output = output;
        }
    }
}

/// The keys are the same in every call, so only the values are worth searching.
fn add_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => text.extend([if text.is_empty() { "" } else { "\n" }, string]),
        Value::Array(items) => items.iter().for_each(|item| add_strings(item, text)),
        Value::Object(members) => {
            // Secrets are dropped here, since they cannot be recognized once their keys are gone.
            let public = members.iter().filter(|(key, _)| !redact::is_secret_name(key));
            public.for_each(|(_, member)| add_strings(member, text));
        }
        _ => {}
    }
}
