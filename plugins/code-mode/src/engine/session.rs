//! Serves the requests that JavaScript makes through `host` in `globals.js`.

use std::cell::{Cell, RefCell};

use mortise_sdk::plugins::{self, Bindings, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use super::realm::Realm;
use super::replay;
use crate::api::{Api, Library};
use crate::{ask, json};

/// The size limit for the arguments of one call.
const ARGUMENT_BYTES: usize = 8 << 20;
const CONSOLE_BYTES: usize = 4 << 20;

pub struct Session {
    pub console: RefCell<String>,
    arguments: String,
    providers: Vec<Bindings>,
    /// The realm of each plugin whose bindings have been used.
    realms: RefCell<Vec<(String, &'static Realm)>>,
    questions: Cell<u32>,
    /// The last call with a wrong name or wrong arguments, and its message.
    bad_call: RefCell<Option<(String, String)>>,
}

impl Session {
    pub fn new(arguments: &str, providers: Vec<Bindings>) -> Self {
        let (console, realms, questions, bad_call) = Default::default();
        Self { console, arguments: arguments.to_owned(), providers, realms, questions, bad_call }
    }

    /// The names of all bindings, including those of disabled plugins, so that calling one says how
    /// to enable it.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.providers.iter().flat_map(|provider| &provider.functions).map(String::as_str)
    }

    /// The tool or function whose misuse led to this exception.
    pub fn bad_callee(&self, exception: &str) -> Option<String> {
        self.bad_call
            .take()
            .filter(|(_, message)| exception.contains(message))
            .map(|(name, _)| name)
    }

    /// Handles one request, and returns JSON. `library` is the plugin whose bindings made it, or
    /// `None` for the script.
    pub fn serve(
        &'static self,
        library: Option<&Library>,
        request: &str,
        name: &str,
        json: String,
    ) -> Result<String, String> {
        if request == "print" {
            self.print(&json);
            return Ok("null".to_owned());
        }
        if json.len() > ARGUMENT_BYTES {
            return Err(format!(
                "the arguments of one call may be at most {} MiB",
                ARGUMENT_BYTES >> 20
            ));
        }
        match (request, library) {
            ("call", _) => {
                let call = ToolCall { tool: name.to_owned(), arguments: json };
                call_tools(library, vec![call])?.remove(0).inspect_err(|message| {
                    let starts = ["bad arguments", "there is no tool", "the arguments must"];
                    if library.is_none() && starts.iter().any(|start| message.starts_with(start)) {
                        self.bad_call.replace(Some((name.to_owned(), message.clone())));
                    }
                })
            }
            ("parallel", _) => parallel(library, &json),
            ("elicit" | "sample", _) => Ok(self.ask(request, &json).to_string()),
            ("tools", Some(library)) => Ok(json!(library.tools).to_string()),
            ("tools", None) => {
                Ok(Value::from_iter(Api::load().tools.into_iter().map(|it| it.name)).to_string())
            }
            ("args", None) => Ok(self.arguments.clone()),
            ("functions", None) => {
                let plugins =
                    self.providers.iter().map(|it| (it.plugin.clone(), json!(it.functions)));
                Ok(Value::from_iter(plugins).to_string())
            }
            ("function", None) => self.call_function(name, &json),
            _ => Ok("{}".to_owned()),
        }
    }

    fn print(&self, line: &str) {
        let mut console = self.console.borrow_mut();
        let Some(available) = CONSOLE_BYTES.checked_sub(console.len()) else { return };
        let end =
            if line.len() < available { "\n" } else { "\n[the rest of the output was dropped]\n" };
        console.extend([&line[..line.floor_char_boundary(available)], end]);
    }

    fn ask(&self, request: &str, json: &str) -> Value {
        let arguments: Value = serde_json::from_str(json).unwrap_or_default();
        let (text, options) = (&arguments[0], &arguments[1]);
        self.questions.set(self.questions.get() + 1);
        let key = format!("question-{}", self.questions.get());
        replay::keep();
        if request == "sample" {
            let (tokens, system) =
                (options["maxTokens"].as_u64(), options["systemPrompt"].as_str());
            return json!(
                text.as_str().and_then(|prompt| ask::sample(&key, prompt, tokens, system))
            );
        }
        let answer =
            ask::elicit(&key, text, options).inspect_err(|it| self.print(&format!("elicit: {it}")));
        answer.ok().flatten().unwrap_or_else(|| json!({"action": "cancel"}))
    }

    /// Calls `PLUGIN.FUNCTION`. If that plugin has no such function, the first one of that name is
    /// used.
    fn call_function(&'static self, name: &str, arguments: &str) -> Result<String, String> {
        let (plugin, name) = name.split_once('.').unwrap_or_default();
        let bad_call = |message: String| {
            self.bad_call.replace(Some((name.to_owned(), message.clone())));
            message
        };
        let providers =
            self.providers.iter().filter(|it| it.functions.iter().any(|known| known == name));
        let provider = providers
            .min_by_key(|provider| (provider.plugin != plugin, provider.absence.is_some()));
        let provider =
            provider.ok_or_else(|| bad_call(format!("there is no function `{name}`")))?;
        if let Some(absence) = &provider.absence {
            return Err(absence.clone());
        }
        self.realm(&provider.plugin)?.call(name, arguments).map_err(|thrown| {
            match thrown.message.strip_prefix("TypeError: ") {
                Some(message) => bad_call(format!("{name}: {message}")),
                None => thrown.message,
            }
        })
    }

    fn realm(&'static self, plugin: &str) -> Result<&'static Realm, String> {
        if let Some((_, realm)) = self.realms.borrow().iter().find(|(name, _)| name == plugin) {
            return Ok(realm);
        }
        let faulty = |cause: &str| format!("the bindings of {plugin} are faulty: {cause}");
        let library = Library::load(plugin).ok_or_else(|| faulty("they cannot be read"))?;
        let realm = Realm::for_library(self, Box::leak(Box::new(library)));
        let realm = realm.map_err(|thrown| faulty(&thrown.message))?;
        self.realms.borrow_mut().push((plugin.to_owned(), realm));
        Ok(realm)
    }
}

fn call_tools(
    library: Option<&Library>,
    calls: Vec<ToolCall>,
) -> Result<Vec<Result<String, String>>, String> {
    if let Some(Library { plugin, tools, .. }) = library
        && let Some(foreign) = calls.iter().find(|call| !tools.contains(&call.tool))
    {
        return Err(format!(
            "the bindings of {plugin} may call only its own tools, not {}",
            foreign.tool
        ));
    }
    replay::keep();
    let values = plugins::call_tools(&calls);
    for (call, value) in calls.iter().zip(&values) {
        value.iter().try_for_each(|json| refuse_partial(&call.tool, json))?;
    }
    Ok(values.into_iter().map(|it| it.map_err(|error| error.message)).collect())
}

/// Rejects a partial result. A script would compute its answer from half an index, and drop the
/// warning.
fn refuse_partial(tool: &str, json: &str) -> Result<(), String> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Answer {
        partial: bool,
        notes: Value,
    }
    let answer = json.contains("\"partial\"").then(|| serde_json::from_str::<Answer>(json));
    let Some(Ok(Answer { partial: true, notes })) = answer else { return Ok(()) };
    let notes = notes.as_array().into_iter().flatten().filter_map(Value::as_str);
    let reason = Some(notes.collect::<Vec<_>>().join(" ")).filter(|it| !it.is_empty());
    let reason = reason.as_deref().unwrap_or("Indexing may still be going on. Ask again shortly.");
    Err(format!("the answer of {tool} is partial, so a script does not get it. {reason}"))
}

fn parallel(library: Option<&Library>, json: &str) -> Result<String, String> {
    let call = |pair: &str| {
        let parts = json::parts(Some(pair).filter(|pair| pair.starts_with('['))?);
        let arguments = parts.get(1).filter(|it| **it != "null").unwrap_or(&"{}");
        Some(ToolCall {
            tool: serde_json::from_str(parts.first()?).ok()?,
            arguments: (*arguments).to_owned(),
        })
    };
    let pairs = Some(json).filter(|json| json.starts_with('[')).map(json::parts);
    let calls = pairs.and_then(|pairs| pairs.into_iter().map(call).collect());
    let calls = calls.ok_or(r#"tools.parallel takes a list of pairs: [["name", {…}], …]"#)?;
    let values = call_tools(library, calls)?.into_iter();
    let values = values.map(|value| value.unwrap_or_else(|it| json!({"error": it}).to_string()));
    Ok(format!("[{}]", values.collect::<Vec<_>>().join(",")))
}
