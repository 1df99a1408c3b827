//! The tree, as make sees it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use mortise_make::{Makefile, Origin};
use mortise_text::path::{self, is_within};
use rustc_hash::FxHashMap;

use crate::Tree;

const MAX_WARNINGS: usize = 100;

/// The first of these that a directory has is its makefile.
pub const MAKEFILE_NAMES: [&str; 3] = ["Kbuild.src", "Kbuild", "Makefile"];

pub struct Files<'a> {
    tree: &'a dyn Tree,
    included: RefCell<FxHashMap<String, Option<Rc<Makefile>>>>,
    pub warnings: RefCell<BTreeSet<String>>,
    pub reads_sources: Cell<bool>,
    pub depends_on_strings: Cell<bool>,
}

impl<'a> Files<'a> {
    pub fn new(tree: &'a dyn Tree) -> Self {
        let (included, warnings, reads_sources, depends_on_strings) = Default::default();
        Self { tree, included, warnings, reads_sources, depends_on_strings }
    }

    pub fn warn(&self, at: &Origin, message: &str) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_WARNINGS {
            warnings.insert(format!("{}:{}: {message}", at.file, at.line));
        }
    }

    pub fn exists(&self, path: &str) -> bool {
        self.tree.paths().binary_search_by(|known| known.as_str().cmp(path)).is_ok()
    }

    pub fn starting_with(&self, prefix: &str) -> &'a [String] {
        let paths = self.tree.paths();
        let paths = &paths[paths.partition_point(|path| path.as_str() < prefix)..];
        &paths[..paths.partition_point(|path| path.starts_with(prefix))]
    }

    /// The files at any depth in a directory.
    pub fn under(&self, directory: &str) -> &'a [String] {
        self.starting_with(&if directory.is_empty() {
            String::new()
        } else {
            format!("{directory}/")
        })
    }

    /// The files that match a pattern in which `*` stands for any text without a `/`.
    pub fn glob(&self, pattern: &str) -> impl Iterator<Item = &'a String> {
        let fixed = pattern.split('*').next().unwrap_or(pattern);
        self.starting_with(fixed).iter().filter(move |path| {
            let mut parts = path.split('/');
            pattern.split('/').all(|glob| parts.next().is_some_and(|part| matches(glob, part)))
                && parts.next().is_none()
        })
    }

    pub fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        is_in_tree(path).then(|| self.tree.read(path))?
    }

    pub fn text(&self, path: &str) -> Option<String> {
        Some(mortise_text::decode(&self.bytes(path)?).into_owned())
    }

    pub fn makefile_in(&self, directory: &str) -> Option<String> {
        MAKEFILE_NAMES.iter().map(|name| path::join(directory, name)).find(|path| self.exists(path))
    }

    pub fn parse(&self, path: &str) -> Option<Makefile> {
        let text = self.text(path)?;
        let makefile = match path::split(path) {
            (directory, "Kbuild.src") => self.assemble(path, directory, &text),
            _ => Makefile::parse(path, &text),
        };
        for problem in &makefile.problems {
            self.warn(&Origin { file: makefile.path.clone(), line: problem.line }, problem.message);
        }
        Some(makefile)
    }

    /// Reads and caches a makefile that may be included many times.
    pub fn included(&self, path: &str) -> Option<Rc<Makefile>> {
        let mut included = self.included.borrow_mut();
        included.entry(path.to_owned()).or_insert_with(|| self.parse(path).map(Rc::new)).clone()
    }

    /// BusyBox puts the `//kbuild:` lines of a directory's sources in place of `INSERT`.
    /// Including each source, with all else blanked, keeps its own name and line numbers.
    fn assemble(&self, path: &str, directory: &str, template: &str) -> Makefile {
        self.reads_sources.set(true);
        let mut include = String::from("include");
        for source in self.glob(&path::join(directory, "*.c")) {
            let text = self.text(source).unwrap_or_default();
            let lines: Vec<&str> =
                text.lines().map(|line| line.strip_prefix("//kbuild:").unwrap_or("")).collect();
            let makefile = Rc::new(Makefile::parse(source, &lines.join("\n")));
            self.included.borrow_mut().insert(source.clone(), Some(makefile));
            include.extend([" $(src)/", path::split(source).1]);
        }
        let lines =
            template.lines().map(|line| if line.trim() == "INSERT" { &include } else { line });
        Makefile::parse(path, &lines.collect::<Vec<_>>().join("\n"))
    }
}

fn matches(glob: &str, name: &str) -> bool {
    let Some((start, rest)) = glob.split_once('*') else { return glob == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let after = |name, piece| Some(str::split_once(name, piece)?.1);
    inside.and_then(|inside| middle.split('*').try_fold(inside, after)).is_some()
}

/// Whether a path stays in the workspace. It must have been normalized by [`path::join`].
pub fn is_in_tree(path: &str) -> bool {
    !path::is_absolute(path) && !is_within(path, "..")
}
