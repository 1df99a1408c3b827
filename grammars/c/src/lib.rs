//! The C grammar. Its scanner is a separate crate, since C++ and C# share its handling of
//! directives.

pub use mortise_c_scanner::parse;

mortise_sdk::export_grammar!(parse, language: "c", patterns: ["*.c", "*.h"]);
