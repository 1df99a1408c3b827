//! Short forms of the questions that tests of whole answers ask.

use serde_json::{Value, json};

use crate::support::Tree;

/// A function `f` that calls `on` if the test holds, and else `off`.
pub fn branch(test: &str) -> String {
    format!("void f(void) {{ / #if {test} / on(); / #else / off(); / #endif / }} / ")
}

impl Tree {
    pub fn use_config(&self, path: &str) -> &Self {
        self.value("preprocess_config", json!({"config_path": path}));
        self
    }

    /// The names that `f` calls, with `?` after each that is `maybe`.
    pub fn arms(&self) -> String {
        let arm = |edge: &Value| {
            format!(
                "{}{}",
                edge["name"].as_str().unwrap(),
                if edge["state"] == "maybe" { "?" } else { "" }
            )
        };
        let value = self.value("get_callees", json!({"func": "f"}));
        value["callees"].as_array().unwrap().iter().map(arm).collect::<Vec<_>>().join(" ")
    }

    pub fn notes(&self, tool: &str, func: &str) -> String {
        let value = self.value(tool, json!({"func": func}));
        let notes = value["notes"].as_array().into_iter().flatten();
        notes.map(|note| note.as_str().unwrap()).collect::<Vec<_>>().join("\n")
    }
}
