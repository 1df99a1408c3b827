//! Scripts that have no ending, and name their language on their first line.

use std::borrow::Cow;

use crate::paths;

/// How much of a file holds that line.
pub const FIRST_LINE_BYTES: u32 = 160;

/// An ending, and the interpreters that run such files.
const INTERPRETERS: [(&str, &str); 10] = [
    ("py", "python pypy uv"),
    ("sh", "sh bash dash ash ksh zsh bats"),
    ("js", "node nodejs"),
    ("ts", "deno bun tsx ts-node"),
    ("rb", "ruby jruby"),
    ("pl", "perl"),
    ("php", "php"),
    ("lua", "lua luajit"),
    ("R", "Rscript"),
    ("ps1", "pwsh"),
];

/// The name by which a grammar takes a file. A script gets the ending of its language.
pub fn name_for_grammar<'p>(path: &'p str, start: &[u8]) -> Cow<'p, str> {
    let name = paths::file_name(path);
    let start = mortise_text::decode_source(&start[..start.len().min(FIRST_LINE_BYTES as usize)]);
    let line =
        start.strip_prefix("#!").filter(|_| !name.contains('.')).and_then(|it| it.lines().next());
    let mut words = line.unwrap_or_default().split_whitespace().map(paths::file_name);
    let program = words.find(|it| *it != "env" && !it.starts_with('-') && !it.contains('='));
    let program =
        program.map(|it| it.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'));
    match INTERPRETERS.iter().find(|it| it.1.split(' ').any(|it| Some(it) == program)) {
        Some((ending, _)) => format!("{name}.{ending}").into(),
        None => name.into(),
    }
}
