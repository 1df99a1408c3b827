//! The public surface, as one promise a line. A line may be added, and none may go.

use std::collections::BTreeSet;
use std::fs;

use mortise_manifest::{Exposure, Manifest};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{in_checkout, is_updating, manifests};
use crate::support::Sandbox;

const SNAPSHOT: &str = "tests/fixtures/released/surface.txt";

#[derive(Default)]
struct Surface(BTreeSet<String>);

impl Surface {
    fn add(&mut self, line: String) {
        self.0.insert(line);
    }

    /// `top` holds what a `$ref` names. Of an input, each new demand changes a line.
    fn add_schema(&mut self, place: &str, schema: &Value, top: &Value, is_input: bool) {
        if let Some(pointer) = schema["$ref"].as_str() {
            return self.add_schema(place, top.pointer(&pointer[1..]).unwrap(), top, is_input);
        }
        let list = |key: &str| match schema.get(key) {
            Some(Value::Array(items)) => items.clone(),
            one => Vec::from_iter(one.cloned()),
        };
        for value in ["type", "enum", "const"].map(list).concat() {
            self.add(format!("{place}: {value}"));
        }
        if is_input && schema["properties"].is_object() {
            self.add(format!("{place} needs {}", json!(list("required"))));
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            self.add_schema(&format!("{place}.{name}"), property, top, is_input);
        }
        for (keys, step) in [
            (&["oneOf", "anyOf", "allOf"][..], ""),
            (&["items"], "[]"),
            (&["additionalProperties"], ".*"),
        ] {
            for inner in keys.iter().flat_map(|key| list(key)) {
                self.add_schema(&format!("{place}{step}"), &inner, top, is_input);
            }
        }
    }

    fn add_plugin(&mut self, manifest: &Manifest) {
        let name = &manifest.name;
        for tool in manifest.tools.iter().filter(|tool| tool.exposure != Exposure::Host) {
            let (input, none) = (&tool.input_schema, Value::Null);
            self.add_schema(&format!("tool {} takes ", tool.name), input, &none, true);
            let output = tool.output_schema.as_ref().unwrap_or(&none);
            self.add_schema(&format!("tool {} gives ", tool.name), output, &none, false);
        }
        let functions = manifest.bindings.iter().flat_map(|it| &it.functions).map(|it| &it.name);
        let flags = manifest.programs.iter().flat_map(|it| &it.flags).map(|it| &it.name);
        for (kind, names) in [
            ("alias", Vec::from_iter(manifest.aliases.iter().map(|it| &it.name))),
            ("flag", flags.collect()),
            ("function", functions.collect()),
            ("pattern", manifest.reads.iter().flat_map(|it| &it.patterns).collect()),
            ("program", manifest.programs.iter().map(|it| &it.name).collect()),
            ("prompt", manifest.prompts.iter().map(|it| &it.name).collect()),
            ("resource", manifest.resources.iter().map(|it| &it.uri).collect()),
            ("variable", manifest.settings.iter().flat_map(|it| &it.env).collect()),
        ] {
            names.into_iter().for_each(|it| self.add(format!("plugin {name} has the {kind} {it}")));
        }
    }

    fn add_command(&mut self, sandbox: &Sandbox, words: &[&str]) {
        let help = sandbox.run(&[words, &["-h"]].concat()).success();
        let place = [&["command"], words].concat().join(" ");
        let section = |heading: &str| {
            let rest = help.split_once(heading).map_or("", |(_, rest)| rest);
            rest.split("\n\n").next().unwrap().lines().filter(|line| !line.starts_with("        "))
        };
        for line in section("Options:\n") {
            let flags = line.split_whitespace().take_while(|word| word.starts_with('-'));
            flags.for_each(|flag| self.add(format!("{place} {}", flag.trim_end_matches(','))));
        }
        let commands = section("Commands:\n").filter_map(|line| line.split_whitespace().next());
        for command in commands.filter(|command| *command != "help") {
            self.add_command(sandbox, &[words, &[command]].concat());
        }
    }

    /// A released interface may gain an imported function, and then its line is recorded again.
    /// Any other change breaks the components that were built against it.
    fn add_contract(&mut self) {
        for path in fs::read_dir(in_checkout("wit")).unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|extension| extension == "wit") {
                let text = fs::read_to_string(&path).unwrap();
                let code =
                    text.lines().flat_map(|it| it.split("//").next().unwrap().split_whitespace());
                let digest = Sha256::digest(code.collect::<String>());
                let digest = u64::from_be_bytes(*digest.first_chunk().unwrap());
                self.add(format!("wit {} {digest:016x}", path.file_name().unwrap().display()));
            }
        }
    }
}

#[test]
fn nothing_that_was_released_is_gone_or_changed() {
    let (mut surface, sandbox) = (Surface::default(), Sandbox::new());
    manifests().iter().for_each(|manifest| surface.add_plugin(manifest));
    surface.add_command(&sandbox, &[]);
    surface.add_contract();
    let mut schema = sandbox.run(&["schema"]).json();
    // Each plugin's section is the common one, and its settings.
    let plugins = schema["properties"]["plugins"]["properties"].as_object_mut().unwrap();
    plugins.values_mut().for_each(|section| *section = section["allOf"][1].take());
    surface.add_schema("mortise.toml ", &schema, &schema, false);

    let released = fs::read_to_string(in_checkout(SNAPSHOT)).unwrap_or_default();
    let broken: Vec<_> = released.lines().filter(|line| !surface.0.contains(*line)).collect();
    assert!(broken.is_empty(), "these promises are broken: {broken:#?}");
    if is_updating() {
        return fs::write(in_checkout(SNAPSHOT), Vec::from_iter(surface.0).join("\n") + "\n")
            .unwrap();
    }
    released.lines().for_each(|line| _ = surface.0.remove(line));
    assert!(surface.0.is_empty(), "UPDATE_EXPECT=1 records these new promises: {:#?}", surface.0);
}
