//! `go.mod` and `go.work`.

use super::Root;

/// The module's own name, and the modules that `replace` puts in a directory.
pub fn roots(here: &str, text: &str) -> Vec<Root> {
    let mut roots = Vec::new();
    for line in text.lines() {
        let code = line.split("//").next().unwrap_or_default();
        let words: Vec<&str> = code.split_whitespace().map(|it| it.trim_matches('"')).collect();
        match words.strip_prefix(&["replace"]).unwrap_or(&words) {
            // The standard library's imports have no prefix.
            ["module", "std"] => roots.extend(Root::new("go", "", (here, ""), here)),
            ["module", name] => {
                roots.extend(Root::new("go", name, (here, ""), ""));
                roots.extend(Root::new("go", name, (here, ""), here));
                roots.extend(Root::new("go", "", (here, "vendor"), here));
            }
            [name, .., "=>", target] if target.starts_with('.') => {
                roots.extend(Root::new("go", name, (here, target), here))
            }
            _ => {}
        }
    }
    roots
}
