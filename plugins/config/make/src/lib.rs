//! A Makefile's `-D` and `-U` flags and `CONFIG_` variables, as plain `make` would leave them.

mod defines;

use mortise_config_text::{self as text, malformed};
use mortise_make::Makefile;
use mortise_sdk::config::{Configuration, Refusal};

const PATTERNS: [&str; 7] =
    ["Makefile*", "makefile*", "GNUmakefile", "Kbuild", "*.mk", "*.mak", "*.make"];

mortise_sdk::export_config_parser!(parse, format: "make", patterns: PATTERNS);

pub fn parse(file_name: &str, content: &[u8]) -> Result<Configuration, Refusal> {
    let content = text::decode_or_refuse(content)?;
    let makefile = Makefile::parse(file_name, &content);
    let lines: Vec<&str> = content.lines().collect();
    if !is_makefile(&makefile, &lines, text::is_named(file_name, &PATTERNS)) {
        return Err(Refusal::OtherFormat);
    }
    match makefile.problems.first() {
        Some(problem) => Err(malformed(problem.line, problem.message)),
        None => defines::read(&makefile, &lines),
    }
}

/// Whether the content is a Makefile. That it parses is not enough, since prose with a colon reads
/// as a rule and a `.config` as assignments.
fn is_makefile(makefile: &Makefile, lines: &[&str], is_named: bool) -> bool {
    let line = |number: u32| lines.get(number as usize - 1).copied().unwrap_or("");
    let start = lines.iter().map(|line| line.trim()).find(|line| !line.is_empty()).unwrap_or("");
    if start.starts_with(['{', '[', '<']) {
        return false;
    }
    let (understood, broken) = (makefile.lines().count(), makefile.problems.len());
    let statements = || makefile.lines().chain(makefile.problems.iter().map(|p| p.line)).map(line);
    if is_named {
        let is_header = understood == 0 && lines.iter().any(|line| text::is_c_define(line));
        let is_plausible = |line: &str| line.contains('=') || is_only_make(line);
        !is_header && (broken == 0 || statements().any(is_plausible))
    } else {
        understood >= broken && statements().any(is_only_make)
    }
}

fn is_only_make(line: &str) -> bool {
    let first = line.split([' ', '\t', '(']).find(|word| !word.is_empty());
    let Some((name, value)) = line.split_once('=') else {
        return matches!(first, Some("ifeq" | "ifneq" | "ifdef" | "ifndef"))
            || (line.starts_with('\t') && line.contains("$("));
    };
    let is_kconfig_string = name.contains("CONFIG_") && value.trim_start().starts_with('"');
    let has_flag = value.split([' ', '\t', ',', '"', '\'']).any(defines::is_define_flag);
    name.ends_with([':', '+', '?'])
        || name.trim_end().ends_with("FLAGS") && !name.contains("CONFIG_")
        || !is_kconfig_string && (has_flag || value.contains("$(") || value.contains("${"))
}
