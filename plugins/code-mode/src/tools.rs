//! The tools.

use mortise_sdk::manifest::{Exposure, READ_ONLY_KEYWORD};
use mortise_sdk::{Audience, Reply, Result, Tool, audience, plugins};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::answer::{self, Run};
use crate::api::{self, Api};
use crate::failure::Failure;
use crate::masker::Journal;
use crate::{ask, settings, source};

pub const RUN: &str = "run_script";

/// Plugins' reminders are appended to one result in this many.
const REMINDER_PERIOD: u64 = 5;

pub fn all() -> [Tool; 4] {
    let api = "TypeScript declarations of all that a script can call. Read them before your first \
               mortise_execute.";
    let execute = "Runs JavaScript or TypeScript in a sandbox, where every tool is a synchronous \
                   function: tools.NAME({…}). Only what the script returns is sent back, so chain \
                   calls, filter and count in one script. mortise_api gives the declarations.";
    let declarations_alone = "TypeScript declarations of all that a script can call.";
    [
        Tool::with_reply("mortise_api", api, describe).read_only().exposed(Exposure::CodeMode),
        Tool::with_reply("mortise_execute", execute, self::execute)
            .annotated(mortise_sdk::manifest::Annotations {
                destructive: false,
                ..Default::default()
            })
            .exposed(Exposure::CodeMode),
        Tool::with_reply(RUN, "Runs a saved script, or one from the command line.", run_saved)
            .exposed(Exposure::Host),
        Tool::with_reply("script_declarations", declarations_alone, declarations)
            .read_only()
            .exposed(Exposure::Host),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Describe {
    /// Names or words. Only what matches is declared, in more detail.
    query: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Execute {
    /// The body of an async function. `return` the answer.
    #[schemars(length(min = 1, max = 65_536))]
    code: String,
    /// Refuse every tool that may write.
    #[schemars(transform = enforced)]
    #[expect(dead_code, reason = "the host enforces it")]
    read_only: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct RunSaved {
    code: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    #[schemars(transform = enforced)]
    #[expect(dead_code, reason = "the host enforces it")]
    read_only: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

fn enforced(schema: &mut schemars::Schema) {
    schema.insert(READ_ONLY_KEYWORD.to_owned(), true.into());
}

fn describe(Describe { query }: Describe) -> Result<Reply> {
    let api = Api::load();
    let setups = api.libraries.iter().filter_map(|library| library.bindings.setup_tool.clone());
    let calls: Vec<_> =
        setups.map(|tool| plugins::ToolCall { tool, arguments: "{}".to_owned() }).collect();
    // A plugin that cannot be set up says so when a script uses it.
    let notes = plugins::call_tools(&calls).into_iter().flatten().filter_map(|json| {
        Some(format!("// {}\n", serde_json::from_str::<Value>(&json).ok()?["note"].as_str()?))
    });
    Ok(Reply::text(notes.collect::<String>() + &api::declarations(&api, query.as_deref())))
}

fn declarations(_: Nothing) -> Result<Reply> {
    Ok(Reply::text(api::declarations(&Api::load(), None)))
}

fn execute(Execute { code, .. }: Execute) -> Result<Reply> {
    let (budget, turns) = (settings::budget()?, settings::masker_turns()?);
    let providers = plugins::list_bindings();
    let in_use = providers.iter().filter(|provider| provider.absence.is_none());
    let reminders: Vec<_> = in_use.filter_map(|provider| provider.reminder.clone()).collect();
    let run = run(&code, "{}", providers)?;

    let (mut digest, mut endings) = (Vec::new(), Vec::new());
    if turns.is_some() || !reminders.is_empty() {
        let journal = Journal::open()?;
        let number = journal.add(turns.map(|_| (&*code, run.text())))?;
        if let Some(turns) = turns {
            digest = journal.before(number, turns)?;
        }
        if number.is_multiple_of(REMINDER_PERIOD) {
            endings = reminders;
        }
    }
    let run = run.succeed(|failure| suggestion(&code, failure))?;
    Ok(match audience() {
        Audience::Model => Reply::text(answer::for_model(&run, &digest, &endings, budget)),
        Audience::Person => Reply::text(answer::for_person(&run)),
        Audience::Program => value(answer::with_console(&run)),
    })
}

fn run_saved(RunSaved { code, arguments, .. }: RunSaved) -> Result<Reply> {
    let run = run(&code, &Value::Object(arguments).to_string(), plugins::list_bindings())?;
    let run = run.succeed(|_| None)?;
    Ok(match audience() {
        Audience::Model => Reply::text(answer::for_model(&run, &[], &[], settings::budget()?)),
        Audience::Person => Reply::text(answer::for_person(&run)),
        Audience::Program => value(answer::as_object(&run)),
    })
}

fn value(json: String) -> Reply {
    Reply { value: Some(json), view: Vec::new() }
}

#[cfg(target_arch = "wasm32")]
fn run(code: &str, arguments: &str, providers: Vec<plugins::Bindings>) -> Result<Run> {
    Ok(crate::engine::run(&source::prepare(code)?, arguments, providers))
}

#[cfg(not(target_arch = "wasm32"))]
fn run(code: &str, _: &str, _: Vec<plugins::Bindings>) -> Result<Run> {
    source::prepare(code)?;
    Err("scripts run only inside the component".into())
}

fn suggestion(code: &str, failure: &Failure) -> Option<String> {
    let code = &code[..code.floor_char_boundary(4000)];
    let prompt =
        format!("This script failed. Say in two sentences how to fix it.\n\n{code}\n\n{failure}");
    ask::sample("suggestion", &prompt, None, None)
}
