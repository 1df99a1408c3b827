//! A C file whose macros are expanded and whose code is parsed, through the graph's front end. A
//! form feed starts the text that every `#include` finds.

#![no_main]

use std::rc::Rc;

use mortise_conditions::{Cond, Meaning};
use mortise_cpp::Symbol;
use mortise_frontend::{
    Compilation, Declarations, Environment, FileId, Header, Include, Included, Initial, Library,
    Position, Source, Unit,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (source, header) = text.split_once('\x0c').unwrap_or((&text, ""));
    for is_closed in [true, false] {
        let build = Build { files: [source, header], is_closed, library: Library::default() };
        let (unit, declarations) = (Unit::new(0, &build), Declarations::default());
        let compilation = Compilation {
            unit: &unit,
            declarations: &declarations,
            library: &build.library,
            environment: &build,
        };
        _ = compilation.preprocess();
        let (visit, lines) = (unit.visits(0)[0], source.lines().count() as u32 + 1);
        for chunk in build.source(0).unwrap().chunks_on(0, u32::MAX) {
            let items = compilation.analyze(visit, chunk).items;
            assert!(items.iter().all(|it| it.first_line <= it.last_line && it.last_line <= lines));
        }
        compilation.scan_lines(visit, 1, lines);
    }
}

struct Build<'a> {
    files: [&'a str; 2],
    is_closed: bool,
    library: Library,
}

impl Environment for Build<'_> {
    fn source(&self, file: FileId) -> Option<Rc<Source>> {
        self.library.load(file, || Some(self.files[file as usize].into()))
    }

    fn path(&self, _: FileId) -> Rc<str> {
        "a.c".into()
    }

    fn forced_includes(&self) -> Vec<FileId> {
        Vec::new()
    }

    fn include(&self, _: &Include) -> Included {
        Included::File(1)
    }

    fn unknown_include(&self, _: &str, _: Position) {}

    fn initial(&self, name: Symbol) -> Initial {
        let is_open = !self.is_closed && name.as_str().starts_with(['A', 'B', 'C']);
        Initial::new(
            name,
            vec![(Cond::True, if is_open { Meaning::Free } else { Meaning::Undefined })],
        )
    }

    fn imposed(&self, _: Symbol, _: FileId) -> Option<Initial> {
        None
    }

    fn may_impose_on(&self, _: FileId) -> bool {
        false
    }

    fn doubt(&self, _: Symbol, _: Position) -> Option<Cond> {
        None
    }

    fn ask_compiler(&self, _: &str, _: &str) -> Option<Cond> {
        None
    }

    fn has_include(&self, _: FileId, _: Header) -> Option<bool> {
        Some(true)
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn is_function(&self, _: Symbol) -> bool {
        false
    }

    fn past_limit(&self, limit: &'static str, key: usize) -> Cond {
        Cond::Unknown(format!("{limit} {key}").into())
    }
}
