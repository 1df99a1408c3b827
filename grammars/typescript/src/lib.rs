//! The TypeScript grammar. TSX has a parser of its own, since `<T>x` means something else there.

mod components;

use mortise_grammar::{Language, Reach};
use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};

mortise_grammar::export!(
    "typescript",
    ["*.ts", "*.tsx", "*.mts", "*.cts", "*.vue", "*.svelte"],
    |file_name| {
        match file_name.rsplit('.').next() {
            Some("tsx") => &TSX,
            Some("vue" | "svelte") => &COMPONENT,
            _ => &TYPESCRIPT,
        }
    }
);

const OWN: &str = include_str!("outline.scm");
const CAST: &str = "(type_assertion (type_arguments (_) @type)) @instance";
const SHARED: &str = include_str!("../../javascript/src/shared.scm");
const JSX: &str = include_str!("../../javascript/src/jsx.scm");

static TYPESCRIPT: Language = Language {
    constructors: &["constructor"],
    has_scripts: true,
    ..Language::new(LANGUAGE_TYPESCRIPT, &[OWN, CAST, SHARED], Reach::File)
};

static COMPONENT: Language =
    Language { prepare: Some(components::prepare), has_scripts: false, ..TYPESCRIPT };

static TSX: Language =
    Language { parser: LANGUAGE_TSX, queries: &[OWN, SHARED, JSX], ..TYPESCRIPT };
