//! Resolution in the languages that have scopes, with their real grammars.

mod answers;
mod conditions;
mod files;
mod inference;
mod others;
mod overloads;
mod projects;
mod python;
mod scripts;
mod systems;

use serde_json::{Value, json};

use crate::support::Tree;

/// Such as `A.f@a.py`. `|` joins candidates, `?` marks a guess, and `*2` an unknown receiver.
fn describe(edge: &Value) -> String {
    let one = |end: &Value| {
        let owner = end["owner"].as_str().map_or(String::new(), |owner| format!("{owner}."));
        let file = end["file"].as_str().map_or(String::new(), |file| format!("@{file}"));
        format!("{owner}{}{file}", end["name"].as_str().unwrap())
    };
    let ends = edge["candidates"]
        .as_array()
        .map_or(one(edge), |all| all.iter().map(one).collect::<Vec<_>>().join("|"));
    match (edge["guessed"].as_bool(), edge["file"].is_null(), edge["alternatives"].as_u64()) {
        (Some(true), ..) => format!("{ends}?"),
        (_, true, Some(namesakes)) => format!("{ends}*{namesakes}"),
        _ => ends,
    }
}

impl Tree {
    fn edges(&self, tool: &str, arguments: Value) -> String {
        let value = self.value(tool, arguments);
        value[&tool[4..]].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    /// Checks the callees, and that each one in the tree has `func` among its callers.
    #[track_caller]
    fn calls(&self, func: &str, expected: &str) -> &Self {
        assert_eq!(self.edges("get_callees", json!({"func": func})), expected, "from {func}");
        let site = |edge: &Value| (edge["call_file"].clone(), edge["call_line"].clone());
        for edge in self.value("get_callees", json!({"func": func}))["callees"].as_array().unwrap()
        {
            let Some(file) = edge["file"].as_str() else { continue };
            let callee = format!("{file}:{}", edge["name"].as_str().unwrap());
            let callers = self.value("get_callers", json!({"func": callee}));
            let sites: Vec<_> = callers["callers"].as_array().unwrap().iter().map(site).collect();
            assert!(sites.contains(&site(edge)), "{func} is no caller of {callee}");
        }
        self
    }

    #[track_caller]
    fn called_by(&self, func: &str, expected: &str) -> &Self {
        assert_eq!(self.edges("get_callers", json!({"func": func})), expected, "to {func}");
        self
    }
}
