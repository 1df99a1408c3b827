//! Outlines a language in which each line is `function: callee callee`.

use mortise_sdk::outline::{
    Definition, DefinitionKind, Outline, Refusal, Strings, Usage, UsageKind,
};

pub fn parse(_file_name: &str, content: &[u8]) -> Result<Outline, Refusal> {
    let source = String::from_utf8_lossy(content);
    let (mut outline, mut strings) = (Outline::default(), Strings::default());
    for (text, line) in source.lines().zip(1..) {
        let Some((name, callees)) = text.split_once(':') else { continue };
        outline.definitions.push(Definition {
            kind: DefinitionKind::Function,
            name: strings.share(name.trim().as_bytes()),
            signature: strings.push(text.as_bytes()),
            line,
            first_line: line,
            last_line: line,
            is_private: false,
            owner: 0,
            within: 0,
            value: 0,
            comment: 0,
            guard: 0,
        });
        let within = outline.definitions.len() as u32;
        for callee in callees.split_whitespace() {
            let (kind, name) = (UsageKind::Call, strings.share(callee.as_bytes()));
            outline.usages.push(Usage { kind, name, within, line, qualifier: 0, guard: 0 });
        }
    }
    Ok(Outline { strings: strings.finish(), ..outline })
}

mortise_sdk::export_grammar!(parse, language: "my-plugin", patterns: ["*.my-plugin"]);

#[cfg(test)]
mod tests {
    use mortise_sdk::{plugins, testing::Host};

    use super::*;

    #[test]
    fn a_line_defines_a_function_and_its_calls() {
        let _host = Host::empty().grammar("my-plugin", &["*.my-plugin"], parse);
        let outline = plugins::parse_source("a.my-plugin", b"bake: mix\n").unwrap().outline;
        let names = [outline.definitions[0].name, outline.usages[0].name];
        assert_eq!(names.map(|name| outline.texts()[name as usize]), ["bake", "mix"]);
    }
}
