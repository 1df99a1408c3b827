//! What the config parsers share: decoding, the meaning of option values, and diagnostics.

mod decode;

pub use decode::{decode, decode_or_refuse};
use mortise_compiler_flags::Flag;
pub use mortise_compiler_flags::is_identifier;
use mortise_sdk::config::{Configuration, Define, Diagnostic, Refusal, Value};

/// Whether a file's name matches one of `patterns`, in which `*` stands for any text.
pub fn is_named(file_name: &str, patterns: &[&str]) -> bool {
    let name = file_name.to_ascii_lowercase();
    patterns.iter().map(|pattern| pattern.to_ascii_lowercase()).any(|pattern| {
        match pattern.split_once('*') {
            Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => name == pattern,
        }
    })
}

/// The meaning of an option's value, without its quotes.
pub fn value(text: &str) -> Value {
    match text {
        "y" | "Y" | "true" | "True" | "TRUE" => Value::Text("1".to_owned()),
        "m" | "M" => Value::Module,
        "n" | "N" | "false" | "False" | "FALSE" => Value::Off,
        _ => Value::Text(text.to_owned()),
    }
}

/// The meaning of what follows `CONFIG_X=`. Only a string keeps its quotes.
pub fn option_value(text: &str) -> Value {
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    match QUOTES.into_iter().find_map(inside) {
        None if text.is_empty() => Value::Off,
        None => value(text),
        Some(inner) if matches!(inner, "y" | "m" | "n") || is_number(inner) => value(inner),
        Some(inner) => Value::Text(format!("\"{inner}\"")),
    }
}

/// Each opening quote with its closing one. Word processors put in the curly ones.
pub const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

fn is_number(text: &str) -> bool {
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        _ => (text.strip_prefix('-').unwrap_or(text), 10),
    };
    !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix))
}

/// Converts a `-D` or `-U` flag to a define. Function-like macros are left out of a config.
pub fn define_of(flag: &Flag) -> Option<Define> {
    let (name, value) = match flag {
        Flag::Define { name, body } => (name, Value::Text(body.clone())),
        Flag::Undefine(name) => (name, Value::Off),
        _ => return None,
    };
    is_identifier(name).then(|| Define { name: name.clone(), value })
}

pub fn diagnostic(line: u32, message: impl Into<String>) -> Diagnostic {
    Diagnostic { line, message: message.into() }
}

pub fn malformed(line: u32, message: impl Into<String>) -> Refusal {
    Refusal::Malformed(diagnostic(line, message))
}

/// Builds a configuration that applies to every file. An empty one gets a warning, since it is
/// usually a mistake.
pub fn configuration(defines: Vec<Define>, mut warnings: Vec<Diagnostic>) -> Configuration {
    warnings.sort_by_key(|warning| warning.line);
    warnings.dedup();
    if defines.is_empty() {
        warnings.push(diagnostic(0, "the file sets no option, so every option is off"));
    }
    Configuration { defines, units: Vec::new(), warnings }
}

/// The start of some text, short enough for a message.
pub fn excerpt(text: &str) -> String {
    let text = text.trim();
    text.char_indices().nth(60).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Whether a line is `#define NAME` or `#undef NAME`, which other formats would take for a comment.
pub fn is_c_define(line: &str) -> bool {
    let mut words = line.split_whitespace();
    matches!(words.next(), Some("#define" | "#undef"))
        && words.next().is_some_and(|name| !name.starts_with(char::is_lowercase))
}

/// Formats a parser's result on one line, for tests. In `A=1 B=m !C ?3`, `C` is off and line 3 has
/// a warning.
pub fn summary(answer: &Result<Configuration, Refusal>) -> String {
    let config = match answer {
        Ok(config) => config,
        Err(Refusal::OtherFormat) => return "other format".to_owned(),
        Err(Refusal::Malformed(error)) => return format!("line {}: {}", error.line, error.message),
    };
    let define = |Define { name, value }: &Define| match value {
        Value::Text(text) => format!("{name}={text}"),
        Value::Module => format!("{name}=m"),
        Value::Off => format!("!{name}"),
    };
    let mut parts: Vec<String> = config.defines.iter().map(define).collect();
    for unit in &config.units {
        parts.push(format!("{}:", unit.file));
        parts.extend(unit.defines.iter().map(define));
        parts.extend(unit.include_directories.iter().map(|path| format!("-I{path}")));
        parts.extend(unit.forced_includes.iter().map(|path| format!("+{path}")));
    }
    parts.extend(config.warnings.iter().map(|warning| format!("?{}", warning.line)));
    parts.join(" ")
}
