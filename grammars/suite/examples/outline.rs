//! For work on a query: prints the outline of each file, or with `--syntax` first, its tree.

use std::path::Path;

use grammar_suite::{Grammar, render};

fn main() -> std::io::Result<()> {
    let mut arguments = std::env::args().skip(1).peekable();
    let wants_syntax = arguments.next_if_eq("--syntax").is_some();
    for path in arguments {
        let name = Path::new(&path).file_name().unwrap_or_default().to_string_lossy();
        let content = std::fs::read(&path)?;
        let text = match Grammar::of(&name) {
            Some(it) if wants_syntax => {
                (it.language)(&name).syntax(&String::from_utf8_lossy(&content))
            }
            Some(it) => (it.parse)(&name, &content)
                .map_or_else(|refusal| format!("{refusal:?}"), |outline| render(&outline)),
            None => "no grammar takes it".to_owned(),
        };
        println!("== {path}\n{}", text.trim_end());
    }
    Ok(())
}
