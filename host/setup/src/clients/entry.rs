//! One MCP server entry in a client's configuration file, in a form common to all clients.

use std::path::Path;

use serde_json::{Value, json};

use super::{ALL, NAME};
use crate::document::Document;

/// Keys that give a server variables from elsewhere.
const VARIABLE_FILES: [&str; 2] = ["envFile", "env_file"];

/// Keys that say where a server runs, or which of its tools are offered.
const CONSTRAINTS: [&str; 7] = [
    "cwd",
    "disabledTools",
    "disabled_tools",
    "enabled_tools",
    "excludeTools",
    "includeTools",
    "tools",
];

pub struct Entry {
    /// The key path of the entry. The last key is its name.
    pub path: Vec<String>,
    /// The program and its arguments. Empty for a server that is reached over HTTP.
    pub words: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// The variables that Codex is told to pass on.
    pub forwarded: Vec<String>,
    pub is_enabled: bool,
    /// The keys of `VARIABLE_FILES` and `CONSTRAINTS` that the entry has.
    pub other_keys: Vec<&'static str>,
}

impl Entry {
    pub fn all_in(document: &Document) -> Vec<Self> {
        let mut sections: Vec<_> = ALL.iter().map(|client| vec![client.section]).collect();
        // Claude Code's scope `local`.
        let projects = members(&document.value["projects"]);
        sections.extend(projects.map(|(directory, _)| vec!["projects", directory, "mcpServers"]));
        sections.sort();
        sections.dedup();

        let mut entries = Vec::new();
        for section in sections {
            for (name, entry) in document.get(&section).into_iter().flat_map(members) {
                let path = section.iter().map(|&it| it.to_owned()).chain([name.clone()]);
                entries.push(Self::read(path.collect(), entry));
            }
        }
        entries
    }

    pub fn read(path: Vec<String>, entry: &Value) -> Self {
        // Zed's older form has the program, its arguments and its variables under `command`.
        let nested = &entry["command"];
        let variables =
            [&entry["env"], &entry["environment"], &nested["env"]].into_iter().flat_map(members);
        let idle = [Value::Null, json!(""), json!([]), json!({}), json!(["*"])];
        let other_keys = VARIABLE_FILES.into_iter().chain(CONSTRAINTS);
        Self {
            path,
            words: [nested, &entry["args"], &nested["path"], &nested["args"]].map(strings).concat(),
            variables: variables.map(|(name, it)| (name.clone(), Self::to_text(it))).collect(),
            forwarded: strings(&entry["env_vars"]),
            is_enabled: entry["enabled"] != false && entry["disabled"] != true,
            other_keys: other_keys.filter(|key| !idle.contains(&entry[*key])).collect(),
        }
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn is_of_one_project(&self) -> bool {
        self.path.len() > 2
    }

    /// Whether it has variables that are not in `variables`, as in `env NAME=VALUE program`.
    pub fn hides_variables(&self) -> bool {
        let sets_variable = |word: &str| {
            let name = word.split_once('=').map_or("", |(name, _)| name);
            word.starts_with("--env")
                || !name.is_empty()
                    && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
                    && !word.contains("==")
        };
        self.other_keys.iter().any(|key| VARIABLE_FILES.contains(key))
            || self.words.iter().flat_map(|it| it.split_whitespace()).any(sets_variable)
    }

    /// Whether its program is mortise itself, and no wrapper.
    pub fn starts_mortise(&self) -> bool {
        self.words.first().is_some_and(|it| Path::new(it).file_stem() == Some(NAME.as_ref()))
    }

    /// Whether it has the command that set-up writes.
    pub fn is_as_set_up(&self) -> bool {
        let is_absolute = self.words.first().is_some_and(|it| Path::new(it).is_absolute());
        self.starts_mortise()
            && is_absolute
            && self.words[1..].starts_with(&["serve".into(), "--stdio".into()])
    }

    pub fn lacks_serve(&self) -> bool {
        self.starts_mortise() && !self.words.iter().any(|word| word == "serve")
    }

    /// The flags of `serve`, if this is an entry that set-up can update.
    pub fn flags(&self) -> Option<&[String]> {
        match self.words.get(1) {
            Some(word) if word == "serve" => Some(&self.words[2..]),
            Some(word) if !word.starts_with("--") => None,
            _ => self.lacks_serve().then(|| &self.words[1..]),
        }
    }

    /// Formats a JSON value as the text of an environment variable.
    pub fn to_text(value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(_) => strings(value).join(","),
            _ => value.to_string(),
        }
    }

    /// Whether it starts `program`, by itself or through `npx`, `uvx`, `node` or the like.
    pub fn starts(&self, program: &str) -> bool {
        let names_it = |word: &str| {
            let word = word.to_lowercase().replace('_', "-");
            let mut parts = word.split(['/', '\\', '@', '=', '.']);
            parts.any(|part| part.strip_suffix("-server").unwrap_or(part) == program)
        };
        // A matching name is not enough, since any server may take a directory of that name as an
        // argument.
        let prefix = format!("{}_", program.split('-').next().unwrap_or(program).to_uppercase());
        let has_its_variable = self.variables.iter().any(|(name, _)| name.starts_with(&prefix));
        let is_code = |word: &str| {
            !word.contains(['/', '\\'])
                || word.starts_with("git+")
                || [".js", ".mjs", ".py"].iter().any(|ending| word.ends_with(ending))
        };
        let Some((command, arguments)) = self.words.split_first() else { return false };
        names_it(self.name())
            || names_it(command)
            || arguments.iter().any(|word| names_it(word) && (has_its_variable || is_code(word)))
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Returns the strings of a list, or a single string as a list of one.
fn strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_known_behind_any_launcher_and_a_directory_is_not() {
        for (name, command, variable, expected) in [
            ("a", "npx -y old-mcp-server@latest", "A", true),
            ("a", "uvx old-mcp==1.0", "A", true),
            ("a", "python -m old_mcp.server", "A", true),
            ("a", "node /src/old-mcp-server/out/main.js", "A", true),
            ("a", r"C:\bin\Old-MCP.exe", "A", true),
            ("a", "uv --directory /src/OLD-MCP run serve", "OLD_HOME", true),
            ("old-mcp", "start.sh", "A", true),
            ("a", "npx files /src/old-mcp", "A", false),
            ("a", "npx old-mcp-helper", "OLD_HOME", false),
        ] {
            let words: Vec<_> = command.split(' ').collect();
            let entry = json!({"command": words, "env": {variable: "1"}});
            let entry = Entry::read(vec![name.to_owned()], &entry);
            assert_eq!(entry.starts("old-mcp"), expected, "{command}");
        }
        assert!(!Entry::read(vec!["old-mcp".to_owned()], &json!({"url": "x"})).starts("old-mcp"));
    }
}
