//! Generates TypeScript declarations for everything that a script can call.

mod types;

use std::collections::BTreeMap;

use mortise_sdk::manifest::{Bindings, Exposure, Function};
use mortise_sdk::plugins;
use mortise_text::suggest::similar_names;
use serde::Deserialize;
use serde_json::Value;

use types::Types;

/// How many declarations a query's keywords may select. Exact names do not count toward this.
const MAX_MATCHES: usize = 6;

const NOTES: &str = "\
// A script is the body of an async function, in JavaScript or TypeScript. Return only what you need.
// Calls are synchronous, and throw on failure. There are no files, network or imports.
";

const PARALLEL: &str = "  /** Runs the calls at once. One that fails gives {error}. */
  parallel(calls: [name: string, args?: object][]): any[];\n";

const ASKING: &str = "\
/** Asks the user. Gives 'cancel' if the client cannot. */
declare function elicit(message: string, schema: {type: 'object'; required?: string[]; properties: Record<string, \
{type: 'string' | 'number' | 'boolean'; description?: string; enum?: string[]; default?: unknown}>}): \
{action: 'accept' | 'decline' | 'cancel'; content?: Record<string, any>};
/** Asks the client's model. Gives null if sampling is off. */
declare function sample(prompt: string, o?: {maxTokens?: number; systemPrompt?: string}): string | null;
";

pub struct Api {
    pub tools: Vec<Tool>,
    pub libraries: Vec<Library>,
}

#[derive(Deserialize)]
pub struct Tool {
    pub name: String,
    plugin: String,
    description: String,
    input_schema: Value,
    #[serde(default)]
    output_schema: Value,
    #[serde(default)]
    exposure: Exposure,
}

/// One plugin's functions for scripts.
#[derive(Deserialize)]
pub struct Library {
    #[serde(skip)]
    pub plugin: String,
    pub bindings: Bindings,
    /// The plugin's own tools, which are all that its functions may call.
    pub tools: Vec<String>,
}

impl Library {
    pub fn load(plugin: &str) -> Option<Self> {
        let library = serde_json::from_str(&plugins::read_bindings(plugin)?).ok()?;
        Some(Self { plugin: plugin.to_owned(), ..library })
    }
}

impl Api {
    pub fn load() -> Self {
        let in_use = plugins::list_bindings().into_iter().filter(|it| it.absence.is_none());
        Self {
            tools: serde_json::from_str(&plugins::list_tools()).unwrap_or_default(),
            libraries: in_use.filter_map(|provider| Library::load(&provider.plugin)).collect(),
        }
    }

    /// Every function of every plugin's bindings, with the plugin's name.
    pub fn functions(&self) -> impl Iterator<Item = (&str, &Function)> {
        self.libraries
            .iter()
            .flat_map(|it| it.bindings.functions.iter().map(|function| (&*it.plugin, function)))
    }

    /// The signature of the tool or function with this name, or else with the most similar one.
    pub fn similar_signature(&self, name: &str) -> Option<String> {
        let tools = self.shown_tools().map(|tool| {
            let arguments = Types::new(false).arguments(&tool.input_schema);
            (&*tool.name, format!("tools.{}({arguments})", tool.name))
        });
        let functions = self.functions().map(|(_, it)| (&*it.name, it.declaration.clone()));
        let signatures: BTreeMap<&str, String> = tools.chain(functions).collect();
        let similar = || signatures.get(similar_names(name, signatures.keys().copied()).first()?);
        signatures.get(name).or_else(similar).cloned()
    }

    /// The keys in the result of each tool that `code` calls, a line for each.
    pub fn result_keys(&self, code: &str) -> Option<String> {
        let lines: Vec<String> = self
            .shown_tools()
            .filter(|tool| code.contains(&format!("tools.{}(", tool.name)))
            .filter_map(|tool| {
                let properties = tool.output_schema["properties"].as_object()?;
                let keys: Vec<&str> = properties.keys().map(String::as_str).collect();
                Some(format!("tools.{} gives {{{}}}", tool.name, keys.join(", ")))
            })
            .collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn has_library(&self, tool: &Tool) -> bool {
        self.libraries.iter().any(|library| library.plugin == tool.plugin)
    }

    /// The tools, except those that exist only for a plugin's own bindings to call.
    fn shown_tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().filter(|it| it.exposure != Exposure::Scripts || !self.has_library(it))
    }

    /// The names that a query selects: exact names, everything of a named plugin, and the best
    /// matches for its other words.
    fn matches(&self, query: &str) -> Vec<&str> {
        let tools = self.shown_tools().map(|it| (&*it.name, &*it.plugin, &*it.description));
        let functions = self.functions().map(|(plugin, it)| (&*it.name, plugin, &*it.declaration));
        let all: Vec<_> = functions.chain(tools).collect();
        let (mut chosen, mut scores) = (Vec::new(), vec![0; all.len()]);
        let words = query.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it));
        for word in words.map(str::to_lowercase).filter(|word| word.len() > 2 && word != "tools") {
            let named = all
                .iter()
                .filter(|(name, plugin, _)| name.to_lowercase() == word || *plugin == word);
            let before = chosen.len();
            chosen.extend(named.map(|(name, ..)| *name));
            let stem = word.trim_end_matches('s');
            for (score, (name, _, text)) in
                scores.iter_mut().zip(&all).filter(|_| chosen.len() == before)
            {
                let has = |text: &str| usize::from(text.to_lowercase().contains(stem));
                *score += 3 * has(name) + has(text);
            }
        }
        let mut ranked: Vec<_> =
            scores.into_iter().zip(all).filter(|(score, _)| *score > 0).collect();
        ranked.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        chosen.extend(ranked.into_iter().take(MAX_MATCHES).map(|(_, (name, ..))| name));
        chosen
    }
}

/// Declares everything briefly, or only what matches `query`, with comments on the fields.
pub fn declarations(api: &Api, query: Option<&str>) -> String {
    let chosen = query.filter(|query| !query.trim().is_empty()).map(|query| api.matches(query));
    let is_chosen = |name: &str| chosen.as_ref().is_none_or(|names| names.contains(&name));
    // A plugin's functions replace its tools in the declarations, unless a query selects those.
    let (tools, others): (Vec<_>, Vec<_>) = api
        .shown_tools()
        .partition(|tool| is_chosen(&tool.name) && (chosen.is_some() || !api.has_library(tool)));

    let mut types = Types::new(chosen.is_some());
    types.share(tools.iter().map(|tool| (&*tool.name, &tool.output_schema)));
    let mut members = String::new();
    for tool in tools {
        let (arguments, result) =
            (types.arguments(&tool.input_schema), types.result(&tool.output_schema));
        let (comment, name) = (types::comment(&tool.description), types::property(&tool.name));
        members += &format!("  /** {comment} */\n  {name}({arguments}): {result};\n");
    }
    let mut text =
        format!("{NOTES}{}declare const tools: {{\n{members}{PARALLEL}}};\n", types.aliases());

    for Library { plugin, bindings, .. } in &api.libraries {
        let functions = bindings.functions.iter().filter(|function| is_chosen(&function.name));
        let functions: String =
            functions.flat_map(|function| [&function.declaration, "\n"]).collect();
        if !functions.is_empty() {
            let types = types::used(&bindings.types, &functions);
            text += &format!("// Each of these is also in env.{plugin}.\n{types}{functions}");
        }
    }
    if query.is_none_or(|it| chosen.is_none() || it.contains("elicit") || it.contains("sample")) {
        text += ASKING;
    }
    let functions = api.functions().map(|(_, it)| it.name.clone()).filter(|name| !is_chosen(name));
    let others: Vec<_> = others.iter().map(|tool| tool.name.clone()).chain(functions).collect();
    if !others.is_empty() && chosen.as_ref().is_none_or(Vec::is_empty) {
        let start =
            if chosen.is_some() { "Nothing matches. Choose from" } else { "Also in `tools`" };
        text +=
            &format!("// {start} (pass a name as `query` for its types): {}\n", others.join(", "));
    }
    text
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use serde_json::json;

    use super::*;

    fn api() -> Api {
        let place = json!({"type": "object", "required": ["file", "line"], "properties": {
            "file": {"type": "string", "description": "From the top. */"},
            "line": {"type": "integer"},
            "state": {"type": ["string", "null"], "enum": ["active", "inactive", null]},
        }});
        let tool = |name: &str, plugin: &str, exposure: &str| {
            json!({
                "name": name, "plugin": plugin, "description": format!("Does {name}."), "exposure": exposure,
                "input_schema": {"type": "object", "required": ["func"], "properties": {
                    "func": {"type": "string", "description": "A name."},
                    "sizes": {"type": "array", "items": {"type": ["integer", "string"]}},
                }},
                "output_schema": {"type": "object", "required": ["places"], "properties": {
                    "places": {"type": "array", "items": place},
                    "by-name": {"type": "object", "additionalProperties": place},
                }},
            })
        };
        let tools = json!([
            tool("get_callers", "graph", "listed"),
            tool("web_find", "web", "behind-code-mode"),
            tool("web_plumbing", "web", "scripts"),
        ]);
        let bindings = json!({
            "types": "type Url = string;\ntype Hit = {\n  url: Url };\ntype Unused = 1;",
            "functions": [{"name": "lookUp", "declaration": "declare function lookUp(q: string): Hit;"}],
        });
        let bindings = serde_json::from_value(bindings).unwrap();
        Api {
            tools: serde_json::from_value(tools).unwrap(),
            libraries: vec![Library { plugin: "web".to_owned(), bindings, tools: Vec::new() }],
        }
    }

    fn declared(query: Option<&str>) -> String {
        declarations(&api(), query).replace(NOTES, "").replace(PARALLEL, "").replace(ASKING, "")
    }

    #[test]
    fn all_is_declared_in_brief() {
        expect![[r#"
            type Place = {file: string; line: number; state?: "active" | "inactive"};
            declare const tools: {
              /** Does get_callers. */
              get_callers(a: {func: string; sizes?: (number | string)[]}): {places: Place[]; "by-name"?: Record<string, Place>};
            };
            // Each of these is also in env.web.
            type Url = string;
            type Hit = {
              url: Url };
            declare function lookUp(q: string): Hit;
            // Also in `tools` (pass a name as `query` for its types): web_find
        "#]].assert_eq(&declared(None));
    }

    #[test]
    fn a_query_narrows_and_adds_comments() {
        expect![[r#"
            type Place = {file: string /* From the top. * / */; line: number; state?: "active" | "inactive"};
            declare const tools: {
              /** Does get_callers. */
              get_callers(a: {func: string /* A name. */; sizes?: (number | string)[]}): {places: Place[]; "by-name"?: Record<string, Place>};
            };
            // Each of these is also in env.web.
            type Url = string;
            type Hit = {
              url: Url };
            declare function lookUp(q: string): Hit;
        "#]].assert_eq(&declared(Some("who are the callers")));
        assert!(
            declared(Some("web")).contains("web_find(")
                && declared(Some("web")).contains("lookUp(")
        );
        assert!(declared(Some("zebra")).contains("types): get_callers, web_find, lookUp"));
    }

    #[test]
    fn the_tools_that_a_script_calls_give_their_keys() {
        let keys = api().result_keys("return tools.get_callers({func: 'f'}).map(String)");
        assert_eq!(keys.unwrap(), "tools.get_callers gives {places, by-name}");
        assert_eq!(api().result_keys("null.a"), None);
    }

    #[test]
    fn a_near_name_gives_its_signature() {
        let signature = "tools.get_callers(a: {func: string; sizes?: (number | string)[]})";
        assert_eq!(api().similar_signature("getCalers").unwrap(), signature);
        assert_eq!(api().similar_signature("getCallers").unwrap(), signature);
        assert!(api().similar_signature("look_up").unwrap().contains("lookUp("));
        assert_eq!(api().similar_signature("zebra"), None);
    }
}
