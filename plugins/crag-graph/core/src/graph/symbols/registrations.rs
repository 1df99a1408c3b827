//! What makes a function run though nothing calls it by name: a decorator, a fixture or a test.

use super::{Reference, ReferenceKind, Symbol, SymbolKind};
use crate::graph::CallGraph;
use crate::index::terms::prior::is_for_tests;
use crate::index::{FileId, names_in};
use crate::paths;
use crate::word_list;

/// These change how a function is compiled or called, and hand it to no one.
const INERT: &str = "Deprecated NonNull Nullable Obsolete Override SafeVarargs SuppressWarnings abstractmethod allow \
    asynccontextmanager cache cached_property cfg cfg_attr classmethod cold contextmanager dataclass deprecated derive doc expect \
    final inline lru_cache must_use non_exhaustive overload override property repr setter staticmethod track_caller wraps";
const MAX_DECORATOR_LINES: u32 = 64;

impl CallGraph {
    /// The decorators, annotations and attributes that may register a symbol, each with its line.
    pub fn decorators(&self, symbol: &Symbol) -> Vec<(u32, String)> {
        if !self.index.head(symbol.file).has_scope {
            return Vec::new();
        }
        let lines = (symbol.first_line..=symbol.line).take(MAX_DECORATOR_LINES as usize);
        let registers = |(_, text): &(u32, String)| {
            let rest = ["@", "#[", "["].iter().find_map(|it| text.strip_prefix(it));
            let path = rest.and_then(|it| it.split(['(', ']', ' ']).next());
            path.and_then(|it| it.rsplit(['.', ':']).next())
                .is_some_and(|name| !word_list::has(INERT, name))
        };
        lines.map(|line| (line, self.source_line(symbol.file, line))).filter(registers).collect()
    }

    /// Whether a line is part of the tests, by its file or by a condition such as `#[cfg(test)]`.
    pub fn is_test_code(&self, file: FileId, line: u32) -> bool {
        paths::is_test(&self.index.path(file)) || {
            let head = self.index.head(file);
            let guards = || self.index.guard_chain(file, self.index.guard_of_line(file, line));
            head.has_scope
                && !head.guards.is_empty()
                && guards()
                    .iter()
                    .filter_map(|&it| head.guard(it))
                    .any(|it| is_for_tests(&it.expression))
        }
    }

    /// Whether a test runner starts this function.
    pub fn is_test(&self, symbol: &Symbol) -> bool {
        let is_named = || {
            ["test", "Test", "Benchmark", "Example", "Fuzz"]
                .iter()
                .any(|it| symbol.name.starts_with(it))
                || symbol.signature.starts_with("TEST")
        };
        let is_marked = || {
            let marks = |text: &str| {
                names_in(text.split('(').next().unwrap_or_default()).any(|it| {
                    matches!(
                        it,
                        "test"
                            | "Test"
                            | "ParameterizedTest"
                            | "Fact"
                            | "Theory"
                            | "TestMethod"
                            | "rstest"
                    )
                })
            };
            self.decorators(symbol).iter().any(|(_, it)| marks(it))
        };
        symbol.kind == SymbolKind::Function
            && ((is_named() && self.is_test_code(symbol.file, symbol.line)) || is_marked())
    }

    /// pytest hands a fixture to each test or fixture that has a parameter of its name.
    pub(super) fn fixture_references(&self, symbol: &Symbol) -> Vec<Reference> {
        let path = self.index.path(symbol.file);
        let fixture = |it: &Symbol| {
            self.decorators(it).into_iter().find(|(_, it)| it.contains("fixture")).map(|it| it.1)
        };
        let Some(decorator) = path.ends_with(".py").then(|| fixture(symbol)).flatten() else {
            return Vec::new();
        };
        let name = decorator
            .split_once("name=")
            .and_then(|(_, it)| it.split(['"', '\'']).nth(1))
            .unwrap_or(&symbol.name);
        let is_automatic = decorator.replace(' ', "").contains("autouse=True");
        let mut files = vec![symbol.file];
        if paths::file_name(&path) == "conftest.py" {
            let below = self.index.known_files(path.trim_end_matches("conftest.py")).into_iter();
            files = below
                .filter(|(path, _)| path.ends_with(".py"))
                .filter_map(|(_, it)| Some(it.outlined?.id))
                .collect();
        }
        let mut found = Vec::new();
        for file in files {
            let functions: Vec<Symbol> =
                self.functions_in(file).into_iter().map(|it| self.symbol(it)).collect();
            // A nearer fixture of the same name hides this one.
            let is_hidden = file != symbol.file
                && functions.iter().any(|it| it.name == name && it.owner.is_none());
            for user in functions
                .iter()
                .filter(|it| it.identity != symbol.identity && (!is_hidden || it.name == name))
            {
                let parameters = user.signature.split_once('(').map_or("", |it| it.1).split(',');
                let takes_it = parameters.filter_map(|it| names_in(it).next()).any(|it| it == name);
                let is_listed = || {
                    self.decorators(user).iter().any(|(_, it)| {
                        it.contains("usefixtures") && names_in(it).any(|it| it == name)
                    })
                };
                if (takes_it && fixture(user).is_some())
                    || (self.is_test(user) && (takes_it || is_automatic || is_listed()))
                {
                    found.push(self.reference(
                        file,
                        user.line,
                        ReferenceKind::Reference,
                        [user.guard, 0],
                    ));
                }
            }
        }
        found
    }
}
