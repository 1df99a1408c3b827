//! The engine behind every grammar except C. `docs/languages.md` describes the query language.
//!
//! `input` rejects files that are not worth parsing. tree-sitter parses the rest, `tree` copies the
//! result into an array, `marks` gives nodes their roles from the `query`, and `reader` walks them
//! once while tracking local variables.

mod extract;
mod input;
#[cfg(not(target_arch = "wasm32"))]
pub mod inspect;
mod marks;
mod output;
mod query;
mod reader;
mod route;
mod strings;
mod tree;

use std::cell::RefCell;

pub use mortise_sdk as sdk;
pub use mortise_sdk::outline::Reach;
use mortise_sdk::outline::{Outline, Refusal, Scoping};
use tree_sitter::Parser;
use tree_sitter_language::LanguageFn;

pub use crate::input::MAX_BYTES;
use crate::marks::Marks;
use crate::output::OutlineBuilder;
use crate::query::Query;
pub use crate::reader::{Import, Reader};
pub use crate::route::Route;
pub use crate::tree::Node;
use crate::tree::Tree;

/// Defines `parse`, `language` and `manifest`, and exports the component. `$language` is a [`Language`], or
/// a closure-like `|file_name| …` that picks one.
#[macro_export]
macro_rules! export {
    ($name:literal, $patterns:expr, |$file_name:ident| $language:expr $(,)?) => {
        pub fn parse(
            $file_name: &str,
            content: &[u8],
        ) -> Result<$crate::sdk::outline::Outline, $crate::sdk::outline::Refusal> {
            $language.parse($file_name, content)
        }

        #[cfg(not(target_arch = "wasm32"))]
        pub fn language($file_name: &str) -> &'static $crate::Language {
            $language
        }

        /// What `manifest.json` must say.
        #[cfg(not(target_arch = "wasm32"))]
        pub fn manifest() -> $crate::sdk::manifest::Manifest {
            $crate::sdk::reader_manifest!(Grammar, $name, $patterns)
        }

        #[cfg(target_arch = "wasm32")]
        $crate::sdk::export_grammar!(parse, language: $name, patterns: $patterns);
    };
    ($name:literal, $patterns:expr, $language:path $(,)?) => {
        $crate::export!($name, $patterns, |_file_name| &$language);
    };
}

#[derive(Clone, Copy)]
pub struct Language {
    pub parser: LanguageFn,
    /// The query files, in order. If two patterns give a node a role in the same slot, the first
    /// wins.
    pub queries: &'static [&'static str],
    pub reach: Reach,
    pub has_implicit_self: bool,
    pub ignores_case: bool,
    /// Whether the arguments of a call choose among functions of one name.
    pub has_overloads: bool,
    /// Whether variables start with `$`, `@` or the like.
    pub has_sigils: bool,
    /// Whether `a.b` is one name, as in R.
    pub has_dots_in_names: bool,
    /// The names of methods that are constructors.
    pub constructors: &'static [&'static str],
    /// Whether a file in which nothing is a `@module` shares its names with all such files.
    pub has_scripts: bool,
    /// Whether a file is in this language, given its name and text.
    pub accepts: Option<fn(&str, &str) -> bool>,
    pub prepare: Option<Prepare>,
    /// Runs on the whole outline, last of all.
    pub finish: Option<fn(&mut Outline)>,
    /// Runs on each node that is captured as `@hook`, for what a query cannot say.
    pub hook: Option<fn(&mut Reader, Node)>,
}

/// Runs before the parser, with the file's name and text. It may give a reason to skip the file.
pub type Prepare = fn(&str, &str) -> Result<Prepared, String>;

/// A condition that is unknown under every config. Answers show `what` as the limit that was
/// reached.
pub fn past_limit(what: &str) -> String {
    format!("PAST_LIMIT(\"{what}\")")
}

/// What a language knows of a file without parsing it.
#[derive(Default)]
pub struct Prepared {
    /// The outline to add to. What lies in one of its regions gets that region's guard.
    pub outline: Outline,
    /// Texts to parse in place of the file's, each with the same offsets and lines.
    pub views: Vec<String>,
}

struct Compiled {
    language: &'static Language,
    parser: Parser,
    query: Query,
}

thread_local!(static COMPILED: RefCell<Vec<Compiled>> = const { RefCell::new(Vec::new()) });

impl Language {
    /// In `constructors`, this stands for a method named after its own type.
    pub const NAME_OF_TYPE: &str = "@type";

    pub const fn new(parser: LanguageFn, queries: &'static [&'static str], reach: Reach) -> Self {
        Self {
            parser,
            queries,
            reach,
            has_implicit_self: false,
            ignores_case: false,
            has_overloads: false,
            has_sigils: false,
            has_dots_in_names: false,
            constructors: &[],
            has_scripts: false,
            accepts: None,
            prepare: None,
            finish: None,
            hook: None,
        }
    }

    /// # Panics
    /// If a query is faulty, which no input can cause.
    pub fn parse(&'static self, file_name: &str, content: &[u8]) -> Result<Outline, Refusal> {
        let source = input::text(file_name, content).map_err(Refusal::Skipped)?;
        if self.accepts.is_some_and(|accepts| !accepts(file_name, &source)) {
            return Err(Refusal::OtherLanguage);
        }
        let prepared = self.prepare.map(|prepare| prepare(file_name, &source)).transpose();
        let Prepared { outline, mut views } =
            prepared.map_err(Refusal::Skipped)?.unwrap_or_default();
        let mut output = OutlineBuilder::new(outline, &source, views.len() > 1);
        if views.is_empty() {
            views.push(source);
        }
        COMPILED.with_borrow_mut(|all| {
            let known = all.iter().position(|it| std::ptr::eq(it.language, self));
            let index = known.unwrap_or_else(|| {
                all.push(self.compile());
                all.len() - 1
            });
            let Compiled { parser, query, .. } = &mut all[index];
            for view in &views {
                let tree = Tree::parse(parser, query, view).map_err(Refusal::Skipped)?;
                let reader =
                    Reader::new(self, file_name, &tree, Marks::of(&tree, query), &mut output);
                reader.read().map_err(Refusal::Skipped)?;
            }
            Ok(())
        })?;
        let Self { reach, has_implicit_self, ignores_case, .. } = *self;
        let is_module = output.is_module
            || [".mjs", ".cjs", ".mts", ".cts"].iter().any(|it| file_name.ends_with(it));
        let reach = if self.has_scripts && !is_module { Reach::Workspace } else { reach };
        let mut outline = output.finish(Scoping { reach, has_implicit_self, ignores_case });
        self.finish.inspect(|finish| finish(&mut outline));
        Ok(outline)
    }

    fn new_parser(&self) -> Parser {
        let mut parser = Parser::new();
        parser.set_language(&self.parser.into()).expect("the parser suits this tree-sitter");
        parser
    }

    fn compile(&'static self) -> Compiled {
        let query = Query::new(&self.parser.into(), self.queries);
        let query = query.unwrap_or_else(|error| panic!("{error}"));
        Compiled { language: self, parser: self.new_parser(), query }
    }
}
