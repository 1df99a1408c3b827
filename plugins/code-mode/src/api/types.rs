//! JSON Schema as TypeScript.

use std::collections::HashSet;

use serde_json::Value;

/// A shorter type is cheaper to repeat than to name.
const MIN_ALIASED_BYTES: usize = 50;

/// Types of the language, which an alias must not hide.
const BUILT_IN_TYPES: [&str; 10] =
    ["Array", "Date", "Error", "Function", "Map", "Object", "Promise", "Record", "Set", "Symbol"];

pub struct Types<'a> {
    has_comments: bool,
    /// The comments that have been written, so that none is repeated.
    commented: HashSet<&'a str>,
    /// The object types that occur more than once: each one's plain text, its alias and its schema.
    shared: Vec<(String, String, &'a Value)>,
}

impl<'a> Types<'a> {
    pub fn new(has_comments: bool) -> Self {
        Self { has_comments, commented: HashSet::new(), shared: Vec::new() }
    }

    /// Names the objects that occur more than once in these schemas.
    pub fn share(&mut self, schemas: impl Iterator<Item = (&'a str, &'a Value)>) {
        let mut seen: Vec<(String, &str)> = Vec::new();
        let mut pending: Vec<_> = schemas.collect();
        pending.reverse();
        while let Some((name, schema)) = pending.pop() {
            if let Some(properties) = schema["properties"].as_object() {
                let text = Types::new(false).object(schema);
                let Some((_, first)) = seen.iter().find(|(known, _)| *known == text) else {
                    seen.push((text, name));
                    pending.extend(properties.iter().rev().map(|(name, it)| (&**name, it)));
                    continue;
                };
                if text.len() >= MIN_ALIASED_BYTES
                    && !self.shared.iter().any(|(known, ..)| *known == text)
                {
                    self.shared.push((text, self.new_name(first), schema));
                }
            } else {
                let inner = ["items", "additionalProperties"].map(|key| &schema[key]);
                let inner = inner.into_iter().chain(branches(schema)).filter(|it| it.is_object());
                pending.extend(inner.map(|inner| (name, inner)));
            }
        }
    }

    fn new_name(&self, from: &str) -> String {
        let words = from.trim_end_matches('s').split(|it: char| !it.is_ascii_alphabetic());
        let words = words.filter(|word| !word.is_empty());
        let mut name: String = words.map(|it| it[..1].to_uppercase() + &it[1..]).collect();
        while name.is_empty()
            || BUILT_IN_TYPES.contains(&&*name)
            || self.shared.iter().any(|(_, it, _)| *it == name)
        {
            name.push('_');
        }
        name
    }

    pub fn aliases(&mut self) -> String {
        let shared = self.shared.clone().into_iter();
        shared
            .map(|(_, name, schema)| format!("type {name} = {};\n", self.object(schema)))
            .collect()
    }

    pub fn arguments(&mut self, schema: &'a Value) -> String {
        if schema["properties"].as_object().is_none_or(|properties| properties.is_empty()) {
            return String::new();
        }
        let is_optional = schema["required"].as_array().is_none_or(Vec::is_empty);
        format!("a{}: {}", if is_optional { "?" } else { "" }, self.object(schema))
    }

    pub fn result(&mut self, schema: &'a Value) -> String {
        self.choices(schema, false).join(" | ")
    }

    /// The members of a schema's union type. `null` is left out for an optional property.
    fn choices(&mut self, schema: &'a Value, is_optional: bool) -> Vec<String> {
        let literals = schema["enum"].as_array().map(Vec::as_slice);
        let kinds =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let mut choices: Vec<_> = match literals.or(schema.get("const").map(std::slice::from_ref)) {
            Some(literals) => literals.iter().map(Value::to_string).collect(),
            None if branches(schema).next().is_some() && schema.get("properties").is_none() => {
                branches(schema).flat_map(|branch| self.choices(branch, false)).collect()
            }
            // The object's properties stand beside the branches, where a path in them can be marked.
            None if branches(schema).next().is_some() && schema.get("type").is_none() => {
                branches(schema)
                    .flat_map(|it| {
                        if it["type"] == "object" {
                            vec![self.of_kind(Some("object"), schema)]
                        } else {
                            self.choices(it, false)
                        }
                    })
                    .collect()
            }
            None => kinds.iter().map(|kind| self.of_kind(kind.as_str(), schema)).collect(),
        };
        choices.dedup();
        if is_optional && choices.len() > 1 {
            choices.retain(|choice| choice != "null");
        }
        choices
    }

    fn of_kind(&mut self, kind: Option<&str>, schema: &'a Value) -> String {
        match kind {
            Some("integer") => "number".to_owned(),
            Some(plain @ ("string" | "number" | "boolean" | "null")) => plain.to_owned(),
            Some("array") => match &self.choices(&schema["items"], false)[..] {
                [only] => format!("{only}[]"),
                several => format!("({})[]", several.join(" | ")),
            },
            Some("object") if schema.get("properties").is_none() => {
                format!("Record<string, {}>", self.result(&schema["additionalProperties"]))
            }
            Some("object") => {
                let plain = (!self.shared.is_empty()).then(|| Types::new(false).object(schema));
                let alias = self.shared.iter().find(|(text, ..)| Some(text) == plain.as_ref());
                alias.map(|(_, name, _)| name.clone()).unwrap_or_else(|| self.object(schema))
            }
            _ => "any".to_owned(),
        }
    }

    fn object(&mut self, schema: &'a Value) -> String {
        let required = schema["required"].as_array();
        let mut members = Vec::new();
        for (name, member) in schema["properties"].as_object().into_iter().flatten() {
            let is_optional = !required.is_some_and(|names| names.iter().any(|it| it == name));
            let kind = self.choices(member, is_optional).join(" | ");
            let note = member["description"]
                .as_str()
                .filter(|it| self.has_comments && self.commented.insert(it));
            let note = note.map(|note| format!(" /* {} */", comment(note))).unwrap_or_default();
            members.push(format!(
                "{}{}: {kind}{note}",
                property(name),
                if is_optional { "?" } else { "" }
            ));
        }
        format!("{{{}}}", members.join("; "))
    }
}

fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    ["oneOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten()
}

/// Puts text on one line, and escapes any `*/` in it.
pub fn comment(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("*/", "* /")
}

pub fn property(name: &str) -> String {
    let is_plain = name.starts_with(|it: char| !it.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if is_plain { name.to_owned() } else { Value::from(name).to_string() }
}

/// The declarations in `declared` that `text` refers to, directly or not. Each starts a line with
/// `type` or `interface`.
pub fn used(declared: &str, text: &str) -> String {
    let is_apart = |it: char| !it.is_alphanumeric() && it != '_';
    let mut all: Vec<(&str, String)> = Vec::new();
    for line in declared.lines() {
        let named = line.strip_prefix("type ").or(line.strip_prefix("interface "));
        match (named.and_then(|rest| rest.split(is_apart).next()), all.last_mut()) {
            (None, Some((_, last))) => last.extend([line, "\n"]),
            (name, _) => all.push((name.unwrap_or_default(), format!("{line}\n"))),
        }
    }
    let (mut needed, mut pending) = (HashSet::from([""]), vec![text]);
    while let Some(text) = pending.pop() {
        let mentioned =
            all.iter().filter(|(name, _)| text.split(is_apart).any(|word| word == *name));
        pending.extend(mentioned.filter(|(name, _)| needed.insert(name)).map(|(_, text)| &**text));
    }
    all.iter().filter(|(name, _)| needed.contains(name)).map(|(_, text)| &**text).collect()
}
