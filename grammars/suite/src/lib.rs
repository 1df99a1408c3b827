//! Every tree-sitter grammar, run natively, and an outline as text to read.

mod render;

use mortise_grammar::Language;
use mortise_sdk::manifest::{Manifest, Reads};
use mortise_sdk::outline::{Outline, Refusal};
pub use render::render;

pub struct Grammar {
    pub manifest: fn() -> Manifest,
    pub parse: fn(&str, &[u8]) -> Result<Outline, Refusal>,
    pub language: fn(&str) -> &'static Language,
}

macro_rules! grammars {
    ($($name:ident),* $(,)?) => {
        &[$(Grammar { manifest: $name::manifest, parse: $name::parse, language: $name::language }),*]
    };
}

pub static GRAMMARS: &[Grammar] = grammars![
    grammar_cpp,
    grammar_csharp,
    grammar_go,
    grammar_java,
    grammar_javascript,
    grammar_kotlin,
    grammar_lua,
    grammar_objc,
    grammar_perl,
    grammar_php,
    grammar_powershell,
    grammar_python,
    grammar_r,
    grammar_ruby,
    grammar_rust,
    grammar_shell,
    grammar_sql,
    grammar_swift,
    grammar_typescript
];

impl Grammar {
    pub fn reads(&self) -> Reads {
        (self.manifest)().reads.expect("a grammar reads something")
    }

    /// The first grammar whose patterns match the file's name.
    pub fn of(file_name: &str) -> Option<&'static Self> {
        let matches = |pattern: &String| match pattern.strip_prefix('*') {
            Some(ending) => file_name.ends_with(ending),
            None => file_name == pattern,
        };
        GRAMMARS.iter().find(|grammar| grammar.reads().patterns.iter().any(matches))
    }
}
