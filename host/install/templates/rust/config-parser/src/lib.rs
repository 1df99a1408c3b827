//! Reads a format in which each line is `+NAME` or `-NAME`.

use mortise_sdk::config::{Configuration, Define, Diagnostic, Refusal, Value};

pub fn parse(file_name: &str, content: &[u8]) -> Result<Configuration, Refusal> {
    if !file_name.ends_with(".my-plugin") {
        return Err(Refusal::OtherFormat);
    }
    let mut defines = Vec::new();
    for (text, line) in String::from_utf8_lossy(content).lines().zip(1..) {
        let (name, value) = match text.trim().split_at_checked(1) {
            Some(("+", name)) => (name, Value::Text("1".into())),
            Some(("-", name)) => (name, Value::Off),
            _ if text.trim().is_empty() => continue,
            _ => {
                let message = "write +NAME or -NAME".into();
                return Err(Refusal::Malformed(Diagnostic { line, message }));
            }
        };
        defines.push(Define { name: name.into(), value });
    }
    Ok(Configuration { defines, units: Vec::new(), warnings: Vec::new() })
}

mortise_sdk::export_config_parser!(parse, format: "my-plugin", patterns: ["*.my-plugin"]);

#[cfg(test)]
mod tests {
    use mortise_sdk::{plugins, testing::Host};

    use super::*;

    #[test]
    fn a_minus_turns_an_option_off() {
        let _host = Host::empty().config_parser("my-plugin", &["*.my-plugin"], parse);
        let defines =
            plugins::parse_config("a.my-plugin", b"-USB\n").unwrap().configuration.defines;
        assert_eq!(defines, [Define { name: "USB".into(), value: Value::Off }]);
    }
}
