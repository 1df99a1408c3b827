//! Code mode support: the functions that scripts can call, and the session's default project.

pub mod questions;

use mortise_sdk::manifest::{Alias, Bindings, Exposure, Function, Manifest, Resource};
use mortise_sdk::store::{Cell, Database, Scope};
use mortise_sdk::{Result, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{executor, settings, text};

const SET_UP: &str = "opengrok_choose_project";
const SCRIPTS_PER_MINUTE: u32 = 15;

pub fn declare(manifest: &mut Manifest) {
    // The component embeds its manifest, so only the native build needs to generate this.
    if cfg!(not(target_arch = "wasm32")) {
        manifest.bindings = Some(bindings());
    }
    manifest.capabilities.store = true;
    let alias = |end| Alias {
        name: format!("opengrok_{end}"),
        tool: format!("mortise_{end}"),
        listed: true,
    };
    manifest.aliases = ["api", "execute"].map(alias).into();
    manifest.resources.push(Resource {
        uri: "opengrok-docs://api".to_owned(),
        name: "opengrok-api-spec".to_owned(),
        mime_type: "text/typescript".to_owned(),
        tool: "script_declarations".to_owned(),
    });
}

/// `api.d.ts` has the types first, and then each function on one line, below its comment.
fn bindings() -> Bindings {
    let (mut types, mut comment, mut functions) = (String::new(), String::new(), Vec::new());
    for line in include_str!("api.d.ts").lines() {
        match line.strip_prefix("declare function ").and_then(|rest| rest.split_once('(')) {
            Some((name, _)) => {
                let declaration = std::mem::take(&mut comment) + line;
                functions.push(Function { name: name.to_owned(), declaration });
            }
            None if line.starts_with("/**") => comment = format!("{line}\n"),
            None => types.extend([line, "\n"]),
        }
    }
    let export =
        |Function { name, .. }: &Function| format!("{name}: (...all) => capped({name}(...all)),");
    let exports: String = functions.iter().map(export).collect();
    let source =
        [include_str!("arguments.js"), include_str!("searching.js"), include_str!("reading.js")];
    // Every script compiles this source, so comments are stripped to save time.
    let code = source.into_iter().flat_map(str::lines).map(str::trim);
    let code: Vec<_> =
        code.filter(|line| !line.is_empty() && !line.starts_with(['/', '*'])).collect();
    Bindings {
        source: format!("{}\nreturn {{{exports}}};", code.join("\n")),
        types,
        functions,
        setup_tool: Some(SET_UP.to_owned()),
        reminder: None,
        scripts_per_minute: Some(SCRIPTS_PER_MINUTE),
    }
}

pub fn tools() -> [Tool; 2] {
    let tools = [
        Tool::new(SET_UP, "Asks the user for a default project, unless there is one.", choose),
        Tool::new("opengrok_default_project", "The project of a script that names none.", default),
    ];
    tools.map(|tool| tool.read_only().exposed(Exposure::Scripts))
}

#[derive(Deserialize, JsonSchema)]
struct NoArguments {}

#[derive(Serialize, JsonSchema)]
struct DefaultProject {
    project: Option<String>,
    /// For the top of the declarations.
    note: Option<String>,
}

impl From<Option<String>> for DefaultProject {
    fn from(project: Option<String>) -> Self {
        let note =
            project.as_ref().map(|it| format!("The default project is {}.", text::quoted(it)));
        Self { project, note }
    }
}

fn session() -> Result<Database> {
    Ok(Database::open(&Scope::Caller, "session")?)
}

fn default(_: NoArguments) -> Result<DefaultProject> {
    settings::load()?;
    Ok(match &settings::get().default_project {
        Some(project) => Some(project.clone()),
        None => session()?.get("defaults", b"project")?.and_then(|it| String::from_utf8(it).ok()),
    }
    .into())
}

fn choose(arguments: NoArguments) -> Result<DefaultProject> {
    let known = default(arguments)?;
    if known.project.is_some() {
        return Ok(known);
    }
    let project = executor::block_on(questions::project(
        "Which project should scripts use when they name none?",
    ));
    if let Some(name) = &project {
        let value = Some(name.clone().into_bytes());
        session()?.commit(
            &[Cell { table: "defaults".to_owned(), key: b"project".to_vec(), value }],
            &[],
        )?;
    }
    Ok(project.into())
}
