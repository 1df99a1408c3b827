//! Chat completions, as OpenAI, Ollama and llama.cpp serve them.

use crag_graph_core::{Error, Result};
use mortise_sdk::http::{Request, Response};
use mortise_sdk::manifest::DEFAULT_SERVER;
use serde_json::{Value, json};

use super::prompts::{Prompt, one_line};
use crate::environment::ModelServer;

const REPLY_BYTES: u64 = 256 << 10;

pub struct Chat<'a> {
    server: &'a dyn ModelServer,
    pub model: String,
}

impl<'a> Chat<'a> {
    pub fn new(server: &'a dyn ModelServer, model: String) -> Self {
        Self { server, model }
    }

    pub fn endpoint(&self) -> Result<String> {
        self.server.address().map(|address| completions_url(&address))
    }

    /// Sends all prompts concurrently, and returns the text of each reply.
    pub fn ask(&self, prompts: &[Prompt]) -> Vec<Result<String>> {
        let url = match self.endpoint() {
            Ok(url) => url,
            Err(error) => return vec![Err(error); prompts.len()],
        };
        let request = |prompt: &Prompt| {
            let messages: Value = prompt
                .messages
                .iter()
                .map(|(role, text)| json!({"role": role, "content": text}))
                .collect();
            let body = json!({"model": self.model, "messages": messages, "max_tokens": prompt.max_tokens, "temperature": 0});
            let mut request = Request::new("POST", &url).to(DEFAULT_SERVER).json(&body);
            request.options.max_bytes = Some(REPLY_BYTES);
            request
        };
        let requests: Vec<_> = prompts.iter().map(request).collect();
        self.server.send_all(&requests).into_iter().map(text_of).collect()
    }
}

/// Accepts a server's bare address, its API's base URL, or the full endpoint.
fn completions_url(address: &str) -> String {
    let address = address.trim_end_matches('/');
    match address.matches('/').count() {
        _ if address.ends_with("/chat/completions") => address.to_owned(),
        2 => format!("{address}/v1/chat/completions"),
        _ => format!("{address}/chat/completions"),
    }
}

fn text_of(outcome: Result<Response>) -> Result<String> {
    let Response { status, url, body, .. } = outcome?;
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    if !(200..300).contains(&status) {
        let said =
            [&reply["error"]["message"], &reply["error"]].into_iter().find_map(Value::as_str);
        let said = said.map(|text| format!(" ({})", one_line(text))).unwrap_or_default();
        let fix = match status {
            401 | 403 => "; check CRAG_LLM_TOKEN",
            400 | 404 => "; check the model's name, and CRAG_LLM_URL",
            _ => "",
        };
        return Err(Error::failed(format!("{url} answered {status}{said}{fix}")));
    }
    match &reply["choices"][0]["message"] {
        Value::Null => Err(Error::failed(format!(
            "{url} gave no chat completion; CRAG_LLM_URL must name an OpenAI-compatible endpoint"
        ))),
        message => {
            // A reasoning model's `<think>` block comes first, and may use up all of its tokens.
            let text = message["content"].as_str().unwrap_or_default();
            let answer = text.rsplit("</think>").next().unwrap_or_default().trim();
            if answer.is_empty() || answer.starts_with("<think>") {
                return Err(Error::failed(
                    "the model gave no answer; choose one that does not reason first",
                ));
            }
            Ok(answer.to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_form_of_an_address_leads_to_the_endpoint() {
        for address in ["http://a:1/", "http://a:1/v1/", "http://a:1/v1/chat/completions/"] {
            assert_eq!(completions_url(address), "http://a:1/v1/chat/completions");
        }
        assert_eq!(completions_url("https://a/api/v3/"), "https://a/api/v3/chat/completions");
    }
}
