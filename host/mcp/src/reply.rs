//! Shapes a tool's reply for the client.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use serde_json::Value;

use super::truncate;
use super::truncate::MODEL_BYTES;
use mortise_gateway::{Audience, Body, Content, Embedded, Reply, Tool};

/// Whether to send the view without structured content. Some clients hide the text from the model
/// if both are present.
pub fn is_view_alone(tool: &Tool, audience: Audience) -> bool {
    tool.spec().has_view && audience == Audience::Model
}

pub fn shape(tool: &Tool, audience: Audience, reply: Result<Reply, String>) -> CallToolResult {
    let shaped = reply.and_then(|Reply { value, view }| match value {
        Some(json) if !is_view_alone(tool, audience) => structured(tool, audience, json),
        Some(json) if view.is_empty() => {
            Ok(CallToolResult::success(capped(vec![Content::Text(json)])))
        }
        None if !tool.spec().has_view => {
            Err(format!("{} is faulty: it returned no value", tool.plugin.name()))
        }
        _ => Ok(CallToolResult::success(capped(view))),
    });
    shaped.unwrap_or_else(|error| {
        CallToolResult::error(capped(vec![Content::Text(styled(tool, error))]))
    })
}

fn styled(tool: &Tool, error: String) -> String {
    let Some(style) = &tool.plugin.manifest().errors else { return error };
    let message = error.strip_prefix(&style.prefix).unwrap_or(&error);
    style.prefix.chars().chain(message.chars()).take(style.characters).collect()
}

/// The view, or else the value as text.
pub fn view(reply: Reply) -> Vec<Content> {
    match reply.value {
        Some(json) if reply.view.is_empty() => vec![Content::Text(json)],
        _ => reply.view,
    }
}

pub fn contents(Embedded { uri, mime_type, body }: Embedded) -> ResourceContents {
    let contents = match body {
        Body::Text(text) => ResourceContents::text(text, uri),
        Body::Bytes(bytes) => ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri),
    };
    contents.with_mime_type(mime_type)
}

fn structured(tool: &Tool, audience: Audience, json: String) -> Result<CallToolResult, String> {
    if audience == Audience::Model && json.len() >= MODEL_BYTES {
        return Err(format!(
            "the result is {} bytes, and a model is sent under {MODEL_BYTES}: \
             ask for less, or use `mortise call {} --json`",
            json.len(),
            tool.spec().name
        ));
    }
    let value: Value = serde_json::from_str(&json)
        .map_err(|error| format!("the value of {} is unusable: {error}", tool.spec().name))?;
    tool.check_value(&value)?;
    let mut result = CallToolResult::success(vec![ContentBlock::text(json)]);
    result.structured_content = Some(value);
    Ok(result)
}

pub fn capped(view: Vec<Content>) -> Vec<ContentBlock> {
    let blocks = truncate::view(view).into_iter().map(|content| match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image(media) => {
            ContentBlock::image(BASE64_STANDARD.encode(media.data), media.mime_type)
        }
        Content::Audio(media) => {
            ContentBlock::audio(BASE64_STANDARD.encode(media.data), media.mime_type)
        }
        Content::Embedded(embedded) => ContentBlock::resource(contents(embedded)),
        Content::Link(link) => {
            let mut resource = Resource::new(link.uri, link.name);
            resource.mime_type = link.mime_type;
            ContentBlock::resource_link(resource)
        }
    });
    blocks.collect()
}
