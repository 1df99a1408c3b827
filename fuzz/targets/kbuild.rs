//! The files of a tree, in the order of `PATHS` and with form feeds between them.

#![no_main]

use std::collections::BTreeMap;

use mortise_fuzz::{SEPARATOR, last_line, with_bom};
use mortise_kbuild::{Plan, Tree};
use mortise_make::Makefile;

const PATHS: [&str; 8] = [
    "sub/Makefile",
    "Makefile",
    "Kconfig",
    "arch/x86/Makefile",
    "sub/inner/Kbuild",
    "rules.mk",
    "box/Kbuild.src",
    "box/a.c",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(&String::from_utf8_lossy(data)));

fn check(text: &str) {
    if text.contains(SEPARATOR) {
        plan(PATHS.into_iter().zip(text.split(SEPARATOR)));
        return;
    }
    let makefile = Makefile::parse("Makefile", text);
    let lines = 1..=last_line(text.as_bytes());
    assert!(makefile.lines().all(|line| lines.contains(&line)));
    assert!(makefile.problems.iter().all(|problem| lines.contains(&problem.line)));

    let below = |text: &str| plan([("Kbuild", "obj-y += x.o sub/"), ("sub/Makefile", text)]);
    let found = below(text);
    assert!(found.sources["x.c"].built.is_true(), "a makefile has harmed the one above it");
    assert_eq!(below(&with_bom(text)), found);
}

fn plan<'a>(given: impl IntoIterator<Item = (&'a str, &'a str)>) -> Plan {
    let mut texts: BTreeMap<&str, &str> = BTreeMap::from([("sub/a.c", ""), ("sub/b.c", "")]);
    texts.extend(given);
    let paths = texts.keys().map(|path| path.to_string()).collect();
    let plan = mortise_kbuild::plan(&Files { paths, texts });
    for (path, source) in &plan.sources {
        assert!(!path.starts_with('/') && !path.starts_with("../"), "{path} is outside the tree");
        assert!(source.flag_sets.iter().all(|&set| (set as usize) < plan.flag_sets.len()));
    }
    for (index, outer) in plan.tops.iter().enumerate() {
        for inner in &plan.tops[index + 1..] {
            let start = format!("{}/", outer.directory);
            assert!(start != "/" && !format!("{}/", inner.directory).starts_with(&start));
        }
    }
    plan
}

struct Files<'a> {
    paths: Vec<String>,
    texts: BTreeMap<&'a str, &'a str>,
}

impl Tree for Files<'_> {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.texts.get(path).map(|text| text.as_bytes().to_vec())
    }
}
