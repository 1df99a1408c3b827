//! OpenGrok's file types. They are checked here, since it answers an unknown one with no results.

use mortise_sdk::{Error, Result};

use crate::text;

const TYPES: &str = "ada asm c clojure cobol csharp cxx eiffel erlang fortran golang haskell hcl java \
    javascript json kotlin lisp lua mandoc ocaml pascal perl php plain plsql powershell python r ruby \
    rust scala sh sql swift tcl terraform troff typescript vb verilog xml yaml";

/// Maps a language name or alias to OpenGrok's name. The empty string means any language.
pub fn resolve(given: &str) -> Result<&'static str> {
    Ok(match &*given.trim().to_lowercase() {
        "" => "",
        "cpp" | "c++" | "cc" | "h" | "hpp" | "hxx" => "cxx",
        "go" => "golang",
        "shell" | "bash" | "zsh" | "makefile" => "sh",
        "js" => "javascript",
        "ts" => "typescript",
        "cs" => "csharp",
        "rb" => "ruby",
        "py" => "python",
        "rs" => "rust",
        name => TYPES.split(' ').find(|known| *known == name).ok_or_else(|| {
            let (given, types) = (text::quoted(given), TYPES.replace(' ', ", "));
            Error::invalid(format!("there is no file_type {given}; use one of {types}"))
        })?,
    })
}
