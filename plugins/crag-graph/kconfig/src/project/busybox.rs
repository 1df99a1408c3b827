//! BusyBox keeps its options in comments of the sources.

use mortise_text::path;

use crate::tree::Tree;

/// Makes a `Config.in` from its `Config.src`, where the `//config:` lines replace `INSERT`.
pub fn assemble(tree: &dyn Tree, path: &str) -> Option<String> {
    let template = tree.text(&format!("{}.src", path.strip_suffix(".in")?))?;
    let sources = tree.glob(path::directory(path), "*.c");
    let texts: Vec<String> = sources.iter().filter_map(|it| tree.text(it)).collect();
    let lines =
        texts.iter().flat_map(|it| it.lines()).filter_map(|it| it.strip_prefix("//config:"));
    let inserted = lines.collect::<Vec<_>>().join("\n");
    Some(template.replacen("\nINSERT", &format!("\n{inserted}"), 1))
}
