//! A Kconfig file, in each dialect. It is parsed, evaluated, explained and solved.

#![no_main]

use std::rc::Rc;

use mortise_conditions::{Cond, States};
use mortise_fuzz::with_bom;
use mortise_kconfig::{Assignments, Configuration, Dialect, Project, Tree};

const DIALECTS: [Dialect; 5] =
    [Dialect::Linux, Dialect::Classic, Dialect::BusyBox, Dialect::EspIdf, Dialect::Zephyr];

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(&String::from_utf8_lossy(data)));

fn check(text: &str) {
    let dialect = DIALECTS[text.len() % DIALECTS.len()];
    let configuration = resolve(text, dialect);
    let (model, with_mark) = (&configuration.model, resolve(&with_bom(text), dialect));
    for id in model.options() {
        assert!(configuration.value(id).is_same(&with_mark.value(id)));
    }
    for id in model.options().take(8) {
        configuration.cause(id);
        configuration.reasons(id, true);
        let goal = Cond::is(format!("CONFIG_{}", model.name(id)), States::ENABLED);
        model.constraints_on(&goal);
        for (changed, _) in configuration.changes_for(&goal, &|_| true).unwrap_or_default() {
            assert!(model.has_prompt(changed), "{} has no prompt", model.name(changed));
        }
    }
}

fn resolve(text: &str, dialect: Dialect) -> Configuration {
    let mut project = Project::find(&OneFile(text), "/t", "/t").unwrap();
    project.dialect = dialect;
    Configuration::new(Rc::new(project.parse(&OneFile(text))), Assignments::default())
}

struct OneFile<'a>(&'a str);

impl Tree for OneFile<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.exists(path).then(|| self.0.into())
    }

    fn list(&self, directory: &str) -> Vec<String> {
        Vec::from_iter((directory == "/t").then(|| "Kconfig".to_owned()))
    }

    fn exists(&self, path: &str) -> bool {
        path == "/t/Kconfig"
    }
}
