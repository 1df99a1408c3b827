//! A JSON object of names and their values, or a `compile_commands.json`.

mod commands;

use jsonc_parser::ast::{Object, Value as Json};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use mortise_config_text::{self as text, diagnostic, excerpt, is_identifier, malformed};
use mortise_sdk::config::{Configuration, Define, Refusal, Value};

const PATTERNS: [&str; 3] = ["*.json", "*.jsonc", "*.json5"];

mortise_sdk::export_config_parser!(parse, format: "json", patterns: PATTERNS);

pub fn parse(file_name: &str, content: &[u8]) -> Result<Configuration, Refusal> {
    let content = text::decode_or_refuse(content)?;
    let is_named = text::is_named(file_name, &PATTERNS);
    if !looks_like_json(&content, is_named) {
        return Err(Refusal::OtherFormat);
    }
    let lines = Lines(content.match_indices('\n').map(|(at, _)| at).collect());
    let parsed = parse_to_ast(&content, &CollectOptions::default(), &ParseOptions::default());
    let parsed = parsed.map_err(|error| {
        let message = format!("{}: correct the JSON here", error.kind());
        malformed(lines.at(error.range().start), message)
    })?;
    match &parsed.value {
        Some(Json::Object(object)) if file_name == "sdkconfig.json" => {
            options(object, &lines).map(as_sdkconfig)
        }
        Some(Json::Object(object)) => options(object, &lines),
        Some(Json::Array(array)) => commands::read(array, &lines),
        _ => Ok(text::configuration(Vec::new(), Vec::new())),
    }
}

/// ESP-IDF writes the names without their prefix, and the strings without the quotes that C has.
fn as_sdkconfig(mut configuration: Configuration) -> Configuration {
    for Define { name, value } in &mut configuration.defines {
        if !name.starts_with("CONFIG_") {
            name.insert_str(0, "CONFIG_");
        }
        if let Value::Text(own) = value {
            *value = text::option_value(&format!("\"{own}\""));
        }
    }
    configuration
}

/// The offset of each newline.
struct Lines(Vec<usize>);

impl Lines {
    fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|&end| end < offset) as u32 + 1
    }
}

fn looks_like_json(content: &str, is_named: bool) -> bool {
    let start = after_comments(content);
    match start.split_at_checked(1) {
        Some(("{" | "[", _)) if is_named => true,
        Some(("{", rest)) => after_comments(rest).starts_with(['"', '\'', '}']),
        Some(("[", rest)) => after_comments(rest).starts_with(['{', ']']),
        _ => start.is_empty() && is_named,
    }
}

fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}

fn options(object: &Object, lines: &Lines) -> Result<Configuration, Refusal> {
    let (mut defines, mut warnings) = (Vec::new(), Vec::new());
    for property in &object.properties {
        let (name, line) = (property.name.as_str().trim(), lines.at(property.start()));
        let value = match &property.value {
            Json::StringLit(string) => text::value(string.value.trim()),
            Json::NumberLit(number) => {
                Value::Text(number.value.strip_suffix(".0").unwrap_or(number.value).to_owned())
            }
            Json::BooleanLit(boolean) if boolean.value => text::value("y"),
            Json::BooleanLit(_) | Json::NullKeyword(_) => Value::Off,
            Json::Object(_) | Json::Array(_) => {
                let fix = r#"write one flat object, such as {"CONFIG_A": "y", "CONFIG_N": 8}"#;
                let message = format!("the value of \"{}\" is nested: {fix}", excerpt(name));
                return Err(malformed(line, message));
            }
        };
        if is_identifier(name) {
            defines.push(Define { name: name.to_owned(), value });
        } else {
            let message = format!("\"{}\" is no macro's name, and was passed over", excerpt(name));
            warnings.push(diagnostic(line, message));
        }
    }
    Ok(text::configuration(defines, warnings))
}
