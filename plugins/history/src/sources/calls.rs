//! Extracts the searchable text and the files from a tool call of any agent.

use serde_json::Value;

use super::json;
use crate::model::Call;
use crate::text::{paths, redact};
use crate::tool_names;

/// Tools' names, in lower case and without `_`.
const WRITING_TOOLS: &[&str] = &[
    "create",
    "createfile",
    "createnewfile",
    "edit",
    "editexistingfile",
    "editfile",
    "editfilev2",
    "editor",
    "insert",
    "multiedit",
    "notebookedit",
    "patch",
    "replace",
    "replaceinfile",
    "searchreplace",
    "singlefindandreplace",
    "strreplace",
    "write",
    "writefile",
    "writetofile",
];
const READING_TOOLS: &[&str] =
    &["read", "readfile", "readfiles", "readfilev2", "view", "viewimage"];
const PATH_KEYS: &[&str] = &[
    "filePath",
    "file_path",
    "path",
    "notebook_path",
    "filepath",
    "absolute_path",
    "target_file",
    "targetFile",
    "relativeWorkspacePath",
];
const COMMAND_KEYS: [&str; 3] = ["command", "cmd", "commands"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

impl Call {
    pub(super) fn new(name: String, status: &str, input: &Value) -> Self {
        let mut call = Self { name, status: status.to_owned(), ..Self::default() };
        add_strings(input, &mut call.input);
        // Some editing tools take their verb as `command`.
        let verb = input["command"].as_str().filter(|_| call.name.ends_with("_editor"));
        let tool = verb.unwrap_or(&call.name).to_ascii_lowercase().replace('_', "");
        let path_in =
            |it: &Value| PATH_KEYS.iter().find_map(|key| it[key].as_str().map(str::to_owned));
        let paths = || [input].into_iter().chain(json::items(&input["files"])).filter_map(path_in);
        let is_in = |names: &[&str]| names.contains(&&*tool);
        if is_in(WRITING_TOOLS) {
            call.writes.extend(paths());
        } else if is_in(READING_TOOLS) {
            call.reads.extend(paths());
        } else {
            call.command = command_in(input);
        }
        if tool.ends_with("patch") || call.input.contains("apply_patch") {
            let named = |line: &str| {
                Some(PATCH_HEADERS.iter().find_map(|it| line.strip_prefix(it))?.trim().to_owned())
            };
            call.writes.extend(call.input.lines().filter_map(named));
        }
        if call.writes.is_empty() && !call.command.is_empty() {
            call.reads.extend(paths::named_in(&call.input).map(str::to_owned));
        }
        if call.is_search_of_history() {
            call.input.clear();
            call.command.clear();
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

/// A command is a line, a list of lines, or the arguments of a program, which may be a shell.
fn command_in(input: &Value) -> String {
    let Some(key) = COMMAND_KEYS.into_iter().find(|key| !input[key].is_null()) else {
        return String::new();
    };
    match json::items(&input[key]) {
        [] => json::string(&input[key]),
        [_, flag, line] if flag == "-c" || flag == "-lc" => json::string(line),
        all => Vec::from_iter(all.iter().map(json::text)).join(if key == "commands" {
            "\n"
        } else {
            " "
        }),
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
