//! The JSDoc comment at the top of a saved script.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use mortise_config::text;

const TAGS: [&str; 4] = ["@param", "@tools", "@readonly", "@format"];
const FORMAT: u32 = 1;
const LIST_DEPTH: usize = 8;

#[derive(Debug)]
pub struct Header {
    pub description: String,
    pub input_schema: Value,
    pub tools: Vec<String>,
    pub is_read_only: bool,
}

/// The leading comment, and its first line.
fn comment(code: &str) -> Option<(&str, usize)> {
    let is_preamble = |line: &&str| {
        let line = line.trim();
        line.is_empty() || line.starts_with("#!") || line.starts_with("//")
    };
    let preamble: Vec<_> = code.split_inclusive('\n').take_while(is_preamble).collect();
    let rest = code[preamble.concat().len()..].trim_start().strip_prefix("/**")?;
    Some((rest.split_once("*/")?.0, preamble.len() + 1))
}

pub fn is_declared(code: &str) -> bool {
    comment(code).is_some_and(|(it, _)| it.contains("@tools") || it.contains("@readonly"))
}

pub fn parse(code: &str) -> Result<Header> {
    let (comment, first) = comment(code).context(
        "it must start with a /** comment */ that has a description, and the tools it calls after @tools",
    )?;

    // A tag's text continues until the next tag.
    let mut blocks = vec![(first, String::new())];
    for (line, number) in comment.lines().zip(first..) {
        for word in line.trim().trim_start_matches('*').split_whitespace() {
            let starts_line = line.trim_start_matches([' ', '\t', '*']).starts_with(word);
            if word.starts_with('@') && (starts_line || TAGS.contains(&word)) {
                blocks.push((number, String::new()));
            }
            let (_, block) = blocks.last_mut().expect("there is a first");
            block.extend([if block.is_empty() { "" } else { " " }, word]);
        }
    }

    // Check the format first, since a newer one may have tags that the parser rejects.
    for (number, block) in &blocks {
        if let Some(found) = block.strip_prefix("@format") {
            check_format(found.trim()).with_context(|| format!("line {number}"))?;
        }
    }
    let description = blocks.remove(0).1;
    ensure!(!description.is_empty(), "its header must start with a description");
    let input_schema = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let mut header = Header { description, input_schema, tools: Vec::new(), is_read_only: false };
    let has_tools = blocks.iter().any(|(_, block)| block.starts_with("@tools"));
    for (number, block) in &blocks {
        header.add(block).with_context(|| format!("line {number}"))?;
    }
    ensure!(has_tools, "its header must have @tools, with the tools that it calls, if any");
    Ok(header)
}

fn check_format(found: &str) -> Result<()> {
    match found.parse::<u32>() {
        Ok(FORMAT) => Ok(()),
        Ok(later) if later > FORMAT => {
            bail!("it has format {later}, and this mortise reads format {FORMAT}: upgrade mortise")
        }
        _ => bail!("write @format {FORMAT}, or leave it out"),
    }
}

impl Header {
    fn add(&mut self, block: &str) -> Result<()> {
        let (tag, rest) = block.split_once(' ').unwrap_or((block, ""));
        match tag {
            "@param" => self.add_parameter(rest)?,
            "@tools" => {
                for name in rest.split([',', ' ']).filter(|name| !name.is_empty()) {
                    let start = name.strip_suffix('*').unwrap_or(name);
                    ensure!(
                        start.is_empty() || text::is_plain_name(start, "_"),
                        "`{name}` is not the name of a tool"
                    );
                    self.tools.push(name.to_owned());
                }
            }
            "@readonly" => self.is_read_only = true,
            "@format" | "@returns" | "@return" | "@example" | "@see" | "@author" | "@license" => {}
            _ => bail!("there is no tag {tag}; {}", text::suggest(tag, TAGS)),
        }
        Ok(())
    }

    /// `{TYPE} name`, `{TYPE} [name]` or `{TYPE} [name=DEFAULT]`, and a description.
    fn add_parameter(&mut self, text: &str) -> Result<()> {
        let usage = "write @param {TYPE} NAME, or [NAME=DEFAULT] if it may be left out";
        let (kind, rest) =
            text.strip_prefix('{').and_then(|it| it.split_once('}')).context(usage)?;
        let mut schema = schema_of(kind.trim(), 0)?;
        let rest = rest.trim_start();
        let (name, description) = match rest.strip_prefix('[') {
            Some(rest) => rest.split_once("] ").or(rest.strip_suffix(']').zip(Some(""))),
            None => rest.split_once(' ').or(Some((rest, ""))),
        }
        .context(usage)?;
        let (name, default) = name.split_once('=').map_or((name, None), |(a, b)| (a, Some(b)));
        let name = name.trim();
        let is_name = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
        ensure!(is_name, usage);

        if let Some(default) = default.map(str::trim) {
            let value = match schema["type"] == "string" {
                true => default.trim_matches(['"', '\'']).into(),
                false => serde_json::from_str(default).unwrap_or(Value::Null),
            };
            let is_right = jsonschema::is_valid(&schema, &value);
            ensure!(is_right, "the default of `{name}` is not a {kind}");
            schema["default"] = value;
        }
        let description = description.trim_start_matches("- ");
        if !description.is_empty() {
            schema["description"] = description.into();
        }
        let all = &mut self.input_schema;
        ensure!(all["properties"].get(name).is_none(), "`{name}` is declared twice");
        all["properties"][name] = schema;
        if !rest.starts_with('[') {
            match &mut all["required"] {
                Value::Array(names) => names.push(name.into()),
                none => *none = json!([name]),
            }
        }
        Ok(())
    }
}

/// Converts a JSDoc type to JSON Schema. `depth` is the number of enclosing lists.
fn schema_of(kind: &str, depth: usize) -> Result<Value> {
    if let Some(item) = kind.strip_suffix("[]") {
        ensure!(depth < LIST_DEPTH, "a type may nest lists at most {LIST_DEPTH} deep");
        let items = schema_of(item.trim_start_matches('(').trim_end_matches(')'), depth + 1)?;
        return Ok(json!({"type": "array", "items": items}));
    }
    if ["string", "number", "integer", "boolean", "object"].contains(&kind) {
        return Ok(Value::Object(Map::from_iter([("type".to_owned(), kind.into())])));
    }
    let quotes = ['"', '\''];
    let choices = kind.split('|').map(|it| it.trim().strip_prefix(quotes)?.strip_suffix(quotes));
    let choices: Vec<_> = choices.collect::<Option<_>>().with_context(|| {
        format!(
            "there is no type `{kind}`; use string, number, integer, boolean, object, \
             'one' | 'other', or a list such as string[]"
        )
    })?;
    Ok(json!({"type": "string", "enum": choices}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_become_a_schema_and_a_list_of_tools() {
        let header = parse(
            "#!/usr/bin/env mortise\n/**\n * Writes to a@b.c,\n * twice.\n * @param {string} to - Whom\n\
             * @param {integer[]} [sizes=[1, 2]] How\n *   large\n * @param {'a' | 'b'} [kind='a']\n\
             * @tools one, two_*\n * @readonly */\nreturn 1",
        )
        .unwrap();
        assert_eq!(header.description, "Writes to a@b.c, twice.");
        assert_eq!(
            (&header.tools, header.is_read_only),
            (&vec!["one".into(), "two_*".into()], true)
        );
        assert_eq!(header.input_schema["required"], json!(["to"]));
        assert_eq!(
            header.input_schema["properties"],
            json!({
                "to": {"type": "string", "description": "Whom"},
                "sizes": {"type": "array", "items": {"type": "integer"}, "default": [1, 2], "description": "How large"},
                "kind": {"type": "string", "enum": ["a", "b"], "default": "a"},
            })
        );
    }

    #[test]
    fn a_list_of_lists_needs_no_parentheses() {
        let row = json!({"type": "array", "items": {"type": "string"}});
        assert_eq!(schema_of("string[][]", 0).unwrap(), json!({"type": "array", "items": row}));
        assert!(schema_of(&format!("string{}", "[]".repeat(9)), 0).is_err());
    }

    #[test]
    fn lists_nest_only_so_deep() {
        let nested = |depth: usize| schema_of(&format!("string[]{}", ")[]".repeat(depth - 1)), 0);
        assert!(nested(8).is_ok());
        for depth in [9, 50_000] {
            assert!(nested(depth).unwrap_err().to_string().contains("at most 8 deep"));
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (code, expected) in [
            ("return 1", "must start with a /** comment"),
            ("/** Unclosed", "must start with a /** comment"),
            ("/** A */", "must have @tools"),
            ("/** @tools a */", "must start with a description"),
            ("/** A\n * @tool a */", "line 2: there is no tag @tool; did you mean `@tools`?"),
            ("\n/** A\n @param {strng} a */", "line 3: there is no type `strng`"),
            ("/** A @param a */", "write @param {TYPE} NAME"),
            ("/** A @param {integer} [a=x] */", "the default of `a` is not"),
            ("/** A @param {string} a @param {string} a */", "declared twice"),
            ("/** A\n @new\n @format 2 */", "line 3: it has format 2"),
            ("/** A @format @tools */", "write @format 1"),
            ("/** A @tools a.b */", "`a.b` is not the name of a tool"),
        ] {
            let error = format!("{:#}", parse(code).unwrap_err());
            assert!(error.contains(expected), "{error}");
        }
    }
}
