//! Typed functions as tools and jobs.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::manifest::{Annotations, Exposure, Manifest, QuestionKind, Role, TOOL_NAMES, World};
use crate::{Audience, Content, Error, Reply, Result};

thread_local! {
    static AUDIENCE: Cell<Audience> = const { Cell::new(Audience::Program) };
}

/// Who will read the reply to the current call.
pub fn audience() -> Audience {
    AUDIENCE.get()
}

/// A result that has a compact form for people and models.
pub trait View {
    fn view(&self) -> String;

    /// Override it to send more than one text, such as a link.
    fn content(&self) -> Vec<Content> {
        vec![Content::Text(self.view())]
    }
}

type Handler = Box<dyn Fn(&str) -> Result<Reply>>;
type Job = Box<dyn Fn(&str) -> Result<String>>;

pub struct Tool {
    name: &'static str,
    handler: Handler,
    entry: Entry,
}

/// The part of a tool that only the manifest needs. A component embeds its manifest, so the code
/// that generates schemas is left out of it.
#[cfg_attr(target_arch = "wasm32", expect(dead_code))]
struct Entry {
    description: &'static str,
    annotations: Annotations,
    exposure: Exposure,
    has_view: bool,
    brief: Option<&'static str>,
    role: Option<Role>,
    calls_per_minute: Option<u32>,
    needs: Vec<QuestionKind>,
    #[cfg(not(target_arch = "wasm32"))]
    input_schema: fn() -> serde_json::Value,
    #[cfg(not(target_arch = "wasm32"))]
    output_schema: Option<fn() -> serde_json::Value>,
}

impl Entry {
    #[cfg_attr(target_arch = "wasm32", allow(clippy::extra_unused_type_parameters))]
    fn new<A: JsonSchema>(description: &'static str, has_view: bool) -> Self {
        Self {
            description,
            annotations: Annotations::default(),
            exposure: Exposure::Listed,
            has_view,
            brief: None,
            role: None,
            calls_per_minute: None,
            needs: Vec::new(),
            #[cfg(not(target_arch = "wasm32"))]
            input_schema: crate::schema::for_input::<A>,
            #[cfg(not(target_arch = "wasm32"))]
            output_schema: None,
        }
    }
}

impl Reply {
    /// A reply that is this text, and to a program `{"text": …}`.
    pub fn text(text: impl Into<String>) -> Self {
        let text = text.into();
        match audience() {
            Audience::Program => {
                Self { value: Some(serde_json::json!({"text": text}).to_string()), view: vec![] }
            }
            _ => Self { value: None, view: vec![Content::Text(text)] },
        }
    }
}

impl Tool {
    /// A tool whose reply is its value, as JSON.
    pub fn new<A, R>(name: &'static str, description: &'static str, run: fn(A) -> Result<R>) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + 'static,
    {
        Self::build(name, description, run, None)
    }

    /// A tool whose reply is its view, except to programs.
    pub fn with_view<A, R>(
        name: &'static str,
        description: &'static str,
        run: fn(A) -> Result<R>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + View + 'static,
    {
        Self::build(name, description, run, Some(R::content))
    }

    /// A tool that makes its own reply, whose value has no schema. It suits a prompt or a resource.
    pub fn with_reply<A>(
        name: &'static str,
        description: &'static str,
        run: fn(A) -> Result<Reply>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
    {
        let entry = Entry::new::<A>(description, true);
        Self { name, handler: Box::new(move |json| run(serde_json::from_str(json)?)), entry }
    }

    fn build<A, R>(
        name: &'static str,
        description: &'static str,
        run: fn(A) -> Result<R>,
        view: Option<fn(&R) -> Vec<Content>>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + 'static,
    {
        let handler = move |arguments: &str| {
            let result = run(serde_json::from_str(arguments)?)?;
            Ok(match view.filter(|_| audience() != Audience::Program) {
                Some(view) => Reply { value: None, view: view(&result) },
                None => Reply { value: Some(serde_json::to_string(&result)?), view: Vec::new() },
            })
        };
        let entry = Entry {
            #[cfg(not(target_arch = "wasm32"))]
            output_schema: Some(crate::schema::for_output::<R>),
            ..Entry::new::<A>(description, view.is_some())
        };
        Self { name, handler: Box::new(handler), entry }
    }

    /// Marks the tool as read-only: it changes nothing that the user would notice, and reaches
    /// nothing beyond this machine.
    pub fn read_only(self) -> Self {
        let mut tool = self.harmless();
        tool.entry.annotations.read_only = true;
        tool
    }

    /// Marks the tool as changing only the plugin's own state, and as safe to repeat.
    pub fn harmless(self) -> Self {
        self.annotated(Annotations {
            read_only: false,
            destructive: false,
            idempotent: true,
            open_world: false,
        })
    }

    pub fn annotated(mut self, annotations: Annotations) -> Self {
        self.entry.annotations = annotations;
        self
    }

    pub fn exposed(mut self, exposure: Exposure) -> Self {
        self.entry.exposure = exposure;
        self
    }

    /// Declares the result's schema for a tool made with [`Self::with_reply`]. Scripts get their
    /// types from it.
    #[cfg_attr(target_arch = "wasm32", allow(unused_mut, clippy::extra_unused_type_parameters))]
    pub fn returns<R: JsonSchema>(mut self) -> Self {
        #[cfg(not(target_arch = "wasm32"))]
        let _ = self.entry.output_schema.insert(crate::schema::for_output::<R>);
        self
    }

    /// Sets the short description that is used while the manifest's `brief_when` holds.
    pub fn brief(mut self, description: &'static str) -> Self {
        self.entry.brief = Some(description);
        self
    }

    /// Sets the lowest role that may call the tool.
    pub fn role(mut self, role: Role) -> Self {
        self.entry.role = Some(role);
        self
    }

    pub fn per_minute(mut self, calls: u32) -> Self {
        self.entry.calls_per_minute = Some(calls);
        self
    }

    /// Makes a call fail unless the client can answer questions of this kind.
    pub fn needs(mut self, kind: QuestionKind) -> Self {
        self.entry.needs.push(kind);
        self
    }
}

/// A `tool-plugin`: its manifest, tools and jobs.
pub struct Plugin {
    manifest: Manifest,
    tools: Vec<Tool>,
    jobs: Vec<(&'static str, Job)>,
    #[cfg_attr(
        target_arch = "wasm32",
        expect(dead_code, reason = "a component makes no manifest")
    )]
    revise: fn(&mut Manifest),
}

impl Plugin {
    pub fn new(name: &str, version: &str, description: &str) -> Self {
        let manifest = Manifest::new(World::ToolPlugin, name, version, description);
        Self { manifest, tools: Vec::new(), jobs: Vec::new(), revise: |_| {} }
    }

    /// Fills in the rest of the manifest: capabilities, settings, limits and so on.
    pub fn declare(mut self, declare: impl FnOnce(&mut Manifest)) -> Self {
        declare(&mut self.manifest);
        self
    }

    /// Edits the manifest once it has the tools and their schemas.
    pub fn revise(self, revise: fn(&mut Manifest)) -> Self {
        Self { revise, ..self }
    }

    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Registers a background job, which [`crate::jobs::run`] starts by this name.
    pub fn job<A, R>(mut self, name: &'static str, run: fn(A) -> Result<R>) -> Self
    where
        A: DeserializeOwned + 'static,
        R: Serialize + 'static,
    {
        let job = move |arguments: &str| {
            Ok(serde_json::to_string(&run(serde_json::from_str(arguments)?)?)?)
        };
        self.jobs.push((name, Box::new(job)));
        self
    }

    pub fn call(&self, name: &str, arguments: &str, audience: Audience) -> Result<Reply> {
        if name == TOOL_NAMES {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.name).collect();
            let value = serde_json::json!({"tools": names}).to_string();
            return Ok(Reply { value: Some(value), view: Vec::new() });
        }
        let tool = self.tools.iter().find(|tool| tool.name == name);
        let tool = tool.ok_or_else(|| self.lacks("tool", name))?;
        AUDIENCE.set(audience);
        (tool.handler)(arguments)
    }

    pub fn run_job(&self, name: &str, arguments: &str) -> Result<String> {
        let job = self.jobs.iter().find(|(known, _)| *known == name);
        let (_, run) = job.ok_or_else(|| self.lacks("job", name))?;
        run(arguments)
    }

    fn lacks(&self, what: &str, name: &str) -> Error {
        Error::invalid(format!("{} has no {what} named {name}", self.manifest.name))
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub fn manifest(&self) -> Manifest {
        let tools = self.tools.iter().map(|Tool { name, entry, .. }| crate::manifest::Tool {
            name: (*name).to_owned(),
            description: entry.description.to_owned(),
            input_schema: (entry.input_schema)(),
            output_schema: entry.output_schema.map(|schema| schema()),
            has_view: entry.has_view,
            annotations: entry.annotations,
            exposure: entry.exposure,
            brief: entry.brief.map(str::to_owned),
            role: entry.role,
            calls_per_minute: entry.calls_per_minute,
            needs: entry.needs.clone(),
        });
        let mut manifest = Manifest { tools: tools.collect(), ..self.manifest.clone() };
        (self.revise)(&mut manifest);
        manifest
    }
}
