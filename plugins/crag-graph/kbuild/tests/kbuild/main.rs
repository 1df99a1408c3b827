mod flags;
mod hostile;
mod language;
mod linux;
mod lists;
mod trees;
mod unknown;

use std::collections::BTreeMap;

use mortise_conditions::{Cond, Meaning};
use mortise_kbuild::{Plan, Tree};

struct Files(Vec<String>, BTreeMap<String, String>);

impl Tree for Files {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.1.get(path).map(|text| text.clone().into_bytes())
    }
}

fn plan(files: &[(&str, &str)]) -> Plan {
    let files: BTreeMap<_, _> =
        files.iter().map(|&(path, text)| (path.into(), text.into())).collect();
    mortise_kbuild::plan(&Files(files.keys().cloned().collect(), files))
}

/// What is left of a condition under a config such as `A=y B=m N=8`.
fn resolve(condition: &Cond, config: &str) -> Cond {
    condition.resolve(&mut |name: &str| {
        let settings = config.split_whitespace().filter_map(|setting| setting.split_once('='));
        let mut meanings = settings.filter_map(|(option, value)| {
            match (name.strip_prefix("CONFIG_")?.strip_prefix(option)?, value) {
                ("", "y") | ("_MODULE", "m") => Some(Meaning::Object("1".into())),
                ("", _) if value != "m" => Some(Meaning::Object(value.into())),
                _ => None,
            }
        });
        vec![(Cond::True, meanings.next().unwrap_or(Meaning::Undefined))]
    })
}

/// The files built, without `.c`. `[m]` marks a module's, and `?` one that may be built.
fn built(plan: &Plan, config: &str) -> String {
    let files = plan.sources.iter().filter_map(|(path, source)| {
        let mark = match resolve(&source.built, config) {
            Cond::False => return None,
            Cond::True if resolve(&source.module, config).is_true() => "[m]",
            Cond::True => "",
            _ => "?",
        };
        Some(format!("{}{mark}", path.trim_end_matches(".c")))
    });
    files.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(files: &[(&str, &str)], cases: &[(&str, &str)]) {
    let plan = plan(files);
    for (config, expected) in cases {
        assert_eq!(built(&plan, config), *expected, "under {config:?} in {files:?}");
    }
}
