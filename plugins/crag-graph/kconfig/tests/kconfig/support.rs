//! A tree in memory, and configs as text.

use std::collections::BTreeMap;
use std::rc::Rc;

use mortise_kconfig::{Assignments, Configuration, Model, Project, Tree, Tristate, Value};

pub struct Files(BTreeMap<String, String>);

impl Tree for Files {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.0.get(path).map(|text| text.as_bytes().to_vec())
    }

    fn list(&self, directory: &str) -> Vec<String> {
        let below = self.0.keys().filter_map(|it| it.strip_prefix(directory)?.strip_prefix('/'));
        let mut names: Vec<String> = below.map(|it| it.split('/').next().unwrap().into()).collect();
        names.dedup();
        names
    }

    fn exists(&self, path: &str) -> bool {
        self.0.contains_key(path) || !self.list(path).is_empty()
    }
}

/// `--- path` starts a file, and the text before the first is `Kconfig`. ` / ` is a line break.
pub fn model(fixture: &str) -> Rc<Model> {
    let fixture = format!("Kconfig\n{}\n", fixture.replace(" / ", "\n"));
    let files = fixture.split("\n--- ").map(|file| file.split_once('\n').unwrap_or((file, "")));
    let tree = Files(files.map(|(path, text)| (format!("/t/{path}"), text.to_owned())).collect());
    let project = Project::find(&tree, "/t", "/t").unwrap();
    Rc::new(project.for_target(&tree, None).unwrap().parse(&tree))
}

/// `settings` is like `A=y N=3`.
pub fn resolve(model: &Rc<Model>, settings: &str) -> Configuration {
    let mut assignments = Assignments::default();
    for (name, text) in settings.split_whitespace().map(|it| it.split_once('=').unwrap()) {
        let id = model.find(name).unwrap();
        let value = match model.kind(id).is_logical() {
            true => Tristate::parse(text).unwrap().into(),
            false => Value::of_text(text),
        };
        assignments.write(id, value);
    }
    Configuration::new(model.clone(), assignments)
}

/// The options that are on or have a text, sorted by name.
pub fn set_options(configuration: &Configuration) -> String {
    let model = &configuration.model;
    let values = model.options().map(|id| (model.name(id), configuration.value(id)));
    let set: BTreeMap<_, _> = values.filter(|(_, it)| !matches!(it.as_str(), "n" | "")).collect();
    set.iter().map(|(name, it)| format!("{name}={}", it.as_str())).collect::<Vec<_>>().join(" ")
}
