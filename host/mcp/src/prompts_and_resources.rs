//! Prompts, resources and completion.

use rmcp::model::{
    CompleteRequestParams, CompleteResult, CompletionInfo, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Prompt, PromptArgument, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Reference, Resource,
    ResourceTemplate, Role,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Map, Value, json};

use super::exchange::{Outcome, Request};
use super::{Server, reply};
use mortise_config::text;
use mortise_gateway::{Audience, Body, Catalog, Content, Embedded, Origin, Tool, is_template};

impl Server {
    pub(crate) fn prompts(&self) -> Vec<Prompt> {
        let gateway = self.gateway();
        let prompts = gateway.catalog.prompts(self.caller.role).into_iter();
        let describe = |(prompt, tool): (&mortise_manifest::Prompt, &Tool)| {
            let schema = &tool.spec().input_schema;
            let required = schema["required"].as_array();
            let arguments =
                schema["properties"].as_object().into_iter().flatten().map(|(name, it)| {
                    let is_required = required.is_some_and(|all| all.iter().any(|it| it == name));
                    let mut argument = PromptArgument::new(name).with_required(is_required);
                    argument.description = it["description"].as_str().map(str::to_owned);
                    argument
                });
            Prompt::new(&prompt.name, Some(tool.description()), Some(arguments.collect()))
        };
        prompts.map(describe).collect()
    }

    pub(crate) async fn prompt(
        &self,
        request: GetPromptRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let gateway = self.gateway();
        let tool = self.prompt_tool(&gateway.catalog, &request.name)?;
        let request = Request {
            tool,
            arguments: request.arguments.unwrap_or_default(),
            audience: Audience::Model,
            answers: request.input_responses,
            state: request.request_state,
        };
        let reply = match self.exchange(request, context).await? {
            Outcome::Asks(questions) => return Ok(questions.into()),
            Outcome::Done(reply) => reply.map_err(|it| ErrorData::invalid_params(it, None))?,
        };
        let blocks = reply::capped(reply::view(reply)).into_iter();
        let messages = blocks.map(|block| PromptMessage::new(Role::User, block));
        Ok(GetPromptResult::new(messages.collect()).with_description(tool.description()).into())
    }

    fn prompt_tool<'a>(&self, catalog: &'a Catalog, name: &str) -> Result<&'a Tool, ErrorData> {
        let prompts = catalog.prompts(self.caller.role);
        let found = prompts.iter().find(|(prompt, _)| prompt.name == name);
        found.map(|(_, tool)| *tool).ok_or_else(|| {
            let hint = text::suggest(name, prompts.iter().map(|(it, _)| it.name.as_str()));
            let message = format!("there is no prompt `{}`; {hint}", text::prefix(name, 100));
            ErrorData::invalid_params(message, None)
        })
    }

    pub(crate) fn resources(&self) -> Vec<Resource> {
        let gateway = self.gateway();
        let all = gateway.catalog.resources(self.caller.role).into_iter();
        let described = all.filter(|(it, _)| !is_template(it)).map(|(it, tool)| {
            let resource = Resource::new(&it.uri, &it.name).with_mime_type(&it.mime_type);
            resource.with_description(tool.description())
        });
        described.collect()
    }

    pub(crate) fn templates(&self) -> Vec<ResourceTemplate> {
        let gateway = self.gateway();
        let all = gateway.catalog.resources(self.caller.role).into_iter();
        let described = all.filter(|(it, _)| is_template(it)).map(|(it, tool)| {
            let template = ResourceTemplate::new(&it.uri, &it.name).with_mime_type(&it.mime_type);
            template.with_description(tool.description())
        });
        described.collect()
    }

    pub(crate) async fn resource(
        &self,
        request: ReadResourceRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let ReadResourceRequestParams { uri, input_responses, request_state, .. } = request;
        let gateway = self.gateway();
        let found = gateway.catalog.resource(&uri, self.caller.role);
        let (resource, tool, arguments) = found.ok_or_else(|| not_found(&uri, None))?;
        let audience = Audience::Model;
        let request =
            Request { tool, arguments, audience, answers: input_responses, state: request_state };
        let reply = match self.exchange(request, context).await? {
            Outcome::Asks(questions) => return Ok(questions.into()),
            Outcome::Done(reply) => reply.map_err(|message| not_found(&uri, Some(message)))?,
        };
        let contents = reply::view(reply).into_iter().filter_map(|content| {
            let (mime_type, body) = match content {
                Content::Text(text) => (resource.mime_type.clone(), Body::Text(text)),
                Content::Image(it) | Content::Audio(it) => (it.mime_type, Body::Bytes(it.data)),
                Content::Embedded(embedded) => return Some(reply::contents(embedded)),
                Content::Link(_) => return None,
            };
            Some(reply::contents(Embedded { uri: uri.clone(), mime_type, body }))
        });
        Ok(ReadResourceResult::new(contents.collect()).into())
    }

    pub(crate) async fn completion(
        &self,
        request: CompleteRequestParams,
    ) -> Result<CompleteResult, ErrorData> {
        let catalog = &self.gateway().catalog;
        let (reference, tool) = match &request.r#ref {
            Reference::Prompt(prompt) => (&prompt.name, self.prompt_tool(catalog, &prompt.name)?),
            Reference::Resource(template) => {
                let mut resources = catalog.resources(self.caller.role).into_iter();
                let found = resources.find(|(resource, _)| resource.uri == template.uri);
                let unknown = || ErrorData::invalid_params("there is no such template", None);
                (&template.uri, found.ok_or_else(unknown)?.1)
            }
            _ => return Ok(CompleteResult::default()),
        };
        let (name, typed) = (&request.argument.name, &request.argument.value);
        let completer = tool.plugin.manifest().completion_tool.as_ref();
        let choices = tool.spec().input_schema["properties"][name]["enum"].as_array();
        let mut values: Vec<String> = match (choices, completer.and_then(|it| catalog.find(it))) {
            (Some(choices), _) => (choices.iter().filter_map(Value::as_str))
                .filter(|choice| choice.to_lowercase().starts_with(&typed.to_lowercase()))
                .map(str::to_owned)
                .collect(),
            (None, Some(completer)) => {
                let context = request.context.and_then(|it| it.arguments).unwrap_or_default();
                let arguments = Map::from_iter([
                    ("reference".to_owned(), json!(reference)),
                    ("argument".to_owned(), json!(name)),
                    ("value".to_owned(), json!(typed)),
                    ("context".to_owned(), json!(context)),
                ]);
                self.complete_with(completer, arguments).await.unwrap_or_default()
            }
            (None, None) => Vec::new(),
        };
        let mut completion = CompletionInfo::default();
        completion.total = u32::try_from(values.len()).ok();
        completion.has_more = Some(values.len() > CompletionInfo::MAX_VALUES);
        values.truncate(CompletionInfo::MAX_VALUES);
        completion.values = values;
        Ok(CompleteResult::new(completion))
    }

    /// Gets completions from a tool. A failure yields no suggestions rather than an error, since
    /// the user is still typing.
    async fn complete_with(
        &self,
        tool: &Tool,
        arguments: Map<String, Value>,
    ) -> Option<Vec<String>> {
        let origin = Origin::plain(&self.caller);
        let reply = self.gateway().call(tool, arguments, Audience::Program, origin).await.ok()?;
        let mut value: Value = serde_json::from_str(&reply.value?).ok()?;
        serde_json::from_value(value["values"].take()).ok()
    }
}

pub fn not_found(uri: &str, why: Option<String>) -> ErrorData {
    let uri = text::prefix(uri, 500);
    let message = why.unwrap_or_else(|| format!("there is no resource {uri}"));
    ErrorData::resource_not_found(message, Some(json!({"uri": uri})))
}
