//! Build constraints and file suffixes, as one guard over the whole file.

use mortise_grammar::Prepared;
use mortise_sdk::outline::{Guard, GuardKind, Outline, Region};

const SYSTEMS: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd \
                       openbsd plan9 solaris wasip1 windows zos";
const ARCHITECTURES: &str = "386 amd64 amd64p32 arm arm64 arm64be armbe loong64 mips mips64 \
                             mips64le mips64p32 mips64p32le mipsle ppc ppc64 ppc64le riscv \
                             riscv64 s390 s390x sparc sparc64 wasm";

pub fn prepare(file_name: &str, source: &str) -> Result<Prepared, String> {
    let mut outline = Outline::default();
    for (line, expression) in of_name(file_name).into_iter().chain(of_header(source)) {
        let parent = outline.guards.len() as u32;
        outline.strings.extend(["\0", &expression]);
        let (kind, expression) = (GuardKind::Directive, parent + 1);
        outline.guards.push(Guard { kind, parent, expression, line });
    }
    if let guard @ 1.. = outline.guards.len() as u32 {
        let last_line = source.lines().count().max(1) as u32;
        outline.regions.push(Region { guard, first_line: 1, last_line });
    }
    Ok(Prepared { outline, views: Vec::new() })
}

/// The constraint from a file name: `name_GOOS.go`, `name_GOARCH.go` or `name_GOOS_GOARCH.go`,
/// optionally with `_test`.
fn of_name(file_name: &str) -> Option<(u32, String)> {
    let stem = file_name.split('.').next()?;
    let mut parts: Vec<_> = stem.split('_').skip(1).collect();
    parts.pop_if(|last| *last == "test");
    let mut take = |known: &str| parts.pop_if(|last| known.split(' ').any(|it| it == *last));
    let (architecture, system) = (take(ARCHITECTURES), take(SYSTEMS));
    let tags: Vec<_> = system.into_iter().chain(architecture).collect();
    (!tags.is_empty()).then(|| (1, translate(&tags.join(" && "))))
}

/// The constraint from a `//go:build` line, or else from the older `// +build` lines.
fn of_header(source: &str) -> Vec<(u32, String)> {
    let header = (1..).zip(source.lines()).take_while(|(_, text)| !text.starts_with("package "));
    let mut older = Vec::new();
    for (line, text) in header {
        if let Some(expression) = text.strip_prefix("//go:build ") {
            return vec![(line, translate(expression.trim()))];
        }
        let comment = text.strip_prefix("//").map(str::trim_start);
        if let Some(choices) = comment.and_then(|comment| comment.strip_prefix("+build ")) {
            let choices: Vec<_> =
                choices.split_whitespace().map(|all| all.replace(',', " && ")).collect();
            older.push((line, translate(&choices.join(" || "))));
        }
    }
    older
}

/// Translates a constraint to C's syntax. The operators are the same, and each tag becomes
/// `defined(tag)`.
fn translate(constraint: &str) -> String {
    let is_in_tag = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
    let mut expression = String::new();
    for piece in constraint.split_inclusive(|letter| !is_in_tag(letter)) {
        let rest = piece.trim_start_matches(is_in_tag);
        let tag = piece[..piece.len() - rest.len()].replace('.', "_");
        if !tag.is_empty() {
            let lead = if tag.starts_with(|it: char| it.is_ascii_digit()) { "_" } else { "" };
            expression += &format!("defined({lead}{tag})");
        }
        expression += &rest.replace('\0', " ");
    }
    if expression.is_empty() { "1".to_owned() } else { expression }
}
