//! Kconfig's output: `CONFIG_A=y` and `# CONFIG_B is not set`, with any prefix or none.

use mortise_config_text::{self as text, QUOTES, excerpt, is_identifier, malformed};
use mortise_sdk::config::{Configuration, Define, Refusal, Value};

const PATTERNS: [&str; 7] =
    ["*.config", ".config.*", "*defconfig", "config-*", "sdkconfig*", "auto.conf", "prj.conf"];

mortise_sdk::export_config_parser!(parse, format: "kconfig", patterns: PATTERNS);

enum Line {
    Blank,
    Option(Define),
    /// Something that only a Makefile or a C header would hold.
    Foreign,
    Broken(String),
}

pub fn parse(file_name: &str, content: &[u8]) -> Result<Configuration, Refusal> {
    let is_named = text::is_named(file_name, &PATTERNS);
    if is_named && content.starts_with(&[0x1F, 0x8B]) {
        return Err(malformed(0, "the file is compressed: unpack it with gunzip first"));
    }
    let content = text::decode_or_refuse(content)?;
    let (mut defines, mut broken, mut foreign) = (Vec::new(), Vec::new(), 0);
    let mut has_prefix = false;
    for (number, line) in joined_lines(&content) {
        let line = line.trim();
        has_prefix |= line.starts_with("CONFIG_");
        match read(line) {
            Line::Blank => {}
            Line::Option(define) => defines.push(define),
            Line::Broken(cause) => broken.push(malformed(number, cause)),
            Line::Foreign => {
                foreign += 1;
                broken.push(malformed(number, not_an_option(line)));
            }
        }
    }
    let is_kconfig = if is_named {
        foreign <= defines.len() / 2 && (has_prefix || broken.is_empty() || !defines.is_empty())
    } else {
        foreign == 0 && defines.len() > broken.len()
    };
    if !is_kconfig {
        return Err(Refusal::OtherFormat);
    }
    broken.into_iter().next().map_or_else(|| Ok(text::configuration(defines, Vec::new())), Err)
}

/// Each line with those that continue it, and its number. A comment is never continued.
fn joined_lines(content: &str) -> Vec<(u32, String)> {
    let mut lines: Vec<(u32, String)> = Vec::new();
    let mut continued = false;
    for (number, line) in (1..).zip(content.lines()) {
        let start = line.trim_end().strip_suffix('\\').filter(|_| !line.trim().starts_with('#'));
        match lines.last_mut().filter(|_| continued) {
            Some((_, joined)) => joined.push_str(start.unwrap_or(line)),
            None => lines.push((number, start.unwrap_or(line).to_owned())),
        }
        continued = start.is_some();
    }
    lines
}

fn read(line: &str) -> Line {
    if text::is_c_define(line) {
        return Line::Foreign;
    }
    if let Some(comment) = line.strip_prefix('#') {
        return not_set(comment).map_or(Line::Blank, Line::Option);
    }
    if line.is_empty() || line.starts_with("//") {
        return Line::Blank;
    }
    let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if matches!(first, "ifeq" | "ifneq" | "ifdef" | "ifndef" | "include" | "-include") {
        return Line::Foreign;
    }
    let Some((name, value)) = if first == "export" { rest } else { line }.split_once('=') else {
        return if first.ends_with(':') {
            Line::Foreign
        } else {
            Line::Broken(not_an_option(line))
        };
    };
    let name = name.trim();
    if name.ends_with(['+', ':', '?']) || name.contains("$(") {
        return Line::Foreign;
    }
    // Older Kconfig allows `-` in a name, and so does OpenWrt's.
    if !is_identifier(&format!("_{}", name.replace(['-', '.'], "_"))) || name.is_empty() {
        return Line::Broken(not_an_option(line));
    }
    match without_comment(value.trim()) {
        Ok(value) if is_make_value(name, value) => Line::Foreign,
        Ok(value) => Line::Option(Define { name: name.into(), value: text::option_value(value) }),
        Err(cause) => Line::Broken(format!("the value of {name} {cause}")),
    }
}

fn not_set(comment: &str) -> Option<Define> {
    let mut words = comment.split('#').next()?.split_whitespace();
    let name = words.next().filter(|name| is_identifier(name))?;
    (words.take(3).eq(["is", "not", "set"]) && name.contains(|c: char| !c.is_lowercase()))
        .then(|| Define { name: name.to_owned(), value: Value::Off })
}

fn without_comment(value: &str) -> Result<&str, &'static str> {
    let Some((open, close)) = QUOTES.into_iter().find(|(open, _)| value.starts_with(*open)) else {
        let value = value.split('#').next().unwrap_or(value);
        let value = value.split(" //").next().unwrap_or(value).trim_end();
        let is_two_options = value.contains(char::is_whitespace) && !is_make_value("", value);
        return if is_two_options {
            Err("has a space: put it in quotes, or write one option a line")
        } else {
            Ok(value)
        };
    };
    let mut escaped = false;
    for (at, c) in value.char_indices().skip_while(|&(at, _)| at < open.len_utf8()) {
        if c == close && !escaped {
            let (quoted, rest) = value.split_at(at + c.len_utf8());
            let rest = rest.trim_start();
            let ends = rest.is_empty() || rest.starts_with('#') || rest.starts_with("//");
            return if ends { Ok(quoted) } else { Err("has text after its quotes: remove that") };
        }
        escaped = c == '\\' && !escaped;
    }
    Err("has no closing quote: add one")
}

fn is_make_value(name: &str, value: &str) -> bool {
    let is_flag = |word: &str| word.starts_with("-D") || word.starts_with("-U");
    if value.starts_with(['"', '\'']) {
        return matches!(name, "CFLAGS" | "CPPFLAGS" | "CXXFLAGS");
    }
    value.contains("$(") || value.contains("${") || value.split([' ', '\t', ',']).any(is_flag)
}

fn not_an_option(line: &str) -> String {
    format!("`{}` is not an option: write NAME=value, or start a comment with #", excerpt(line))
}
