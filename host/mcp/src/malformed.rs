//! Replies to messages that rmcp cannot parse. rmcp drops them, which would leave the sender
//! waiting forever.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId};
use serde::Deserialize;

pub enum Parsed {
    Message(Box<ClientJsonRpcMessage>),
    /// A request that gets this error as its reply.
    Refused(Option<RequestId>, ErrorData),
    /// Nobody waits for a reply.
    Ignored,
}

pub fn parse(json: &[u8]) -> Parsed {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let error = match serde_json::from_slice(json) {
        // A request whose id is of no allowed type reads as a notification.
        Ok(JsonRpcMessage::Notification(_)) if member(json, "id").is_some_and(is_not_null) => {
            ErrorData::invalid_request("the id must be a string or a whole number", None)
        }
        Ok(message) => return Parsed::Message(Box::new(message)),
        Err(error) if error.is_data() => ErrorData::invalid_request(
            "this is no JSON-RPC 2.0 request: it needs `jsonrpc`, `method`, and an object as `params`",
            None,
        ),
        Err(error) => ErrorData::parse_error(format!("the JSON is malformed: {error}"), None),
    };
    refuse(json, error)
}

/// Decides how to answer an unparsable message. The middle of `json` may have been cut out.
pub fn refuse(json: &[u8], error: ErrorData) -> Parsed {
    let id = member(json, "id").and_then(leading_id).or_else(|| trailing_id(json));
    let has = |key| member(json, key).is_some();
    let is_response = !has("method") && (has("result") || has("error"));
    match id {
        // A malformed response fails the host's own request. Nothing is sent back to the client.
        Some(id) if is_response => {
            Parsed::Message(Box::new(JsonRpcMessage::error(error, Some(id))))
        }
        Some(id) => Parsed::Refused(Some(id), error),
        None if is_response || error.code == rmcp::model::ErrorCode::PARSE_ERROR => Parsed::Ignored,
        None if has("method") && !has("id") => Parsed::Ignored,
        None => Parsed::Refused(None, error),
    }
}

fn is_not_null(value: &[u8]) -> bool {
    !value.starts_with(b"null")
}

fn leading_id(value: &[u8]) -> Option<RequestId> {
    RequestId::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()
}

/// Finds an id at the end of a message, where a stray quote or truncation would hide it from
/// [`member`].
fn trailing_id(json: &[u8]) -> Option<RequestId> {
    let rest = &json[memchr::memmem::rfind(json, b"\"id\"")? + 4..];
    let value = rest.trim_ascii().strip_prefix(b":")?.strip_suffix(b"}")?;
    serde_json::from_slice(value).ok()
}

/// All that follows the top-level key `name`, in text that need not be valid JSON.
fn member<'a>(json: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (mut depth, mut at) = (0, 0);
    while let Some(&byte) = json.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b'"' => {
                let start = at;
                while *json.get(at)? != b'"' {
                    at += if json[at] == b'\\' { 2 } else { 1 };
                }
                at += 1;
                if depth == 1
                    && json[start..at - 1] == *name.as_bytes()
                    && let Some(value) = json[at..].trim_ascii_start().strip_prefix(b":")
                {
                    return Some(value.trim_ascii_start());
                }
            }
            _ => {}
        }
    }
    None
}

/// A client that cuts a string inside an emoji sends half a surrogate pair, which no Rust string
/// can hold. Each becomes U+FFFD.
pub fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match unit(at) {
            Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => at += 6,
            Some(0xd800..=0xdfff) => mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_request_gets_an_error_and_it_has_the_requests_id() {
        for (json, expected) in [
            (r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#, "read"),
            (r#"{"jsonrpc":"2.0","method":"a","params":{"id":1}}"#, "read"),
            (r#"{"jsonrpc":"2.0","id":1,"result":{"a":}}"#, "read"),
            (r#"{"id":1,"method":"ping"}"#, "1"),
            (r#"{"params":{"id":2,"a":"\"id\":3",},"id" : "x","method":"a"}"#, "x"),
            (r#"{"method":"a","params":{"a":"stray " quote"},"id":4}"#, "4"),
            (r#"{"id":5,"method":"a","params":{"a":"cut\"#, "5"),
            (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, "no id"),
            (r#"{"a":1}"#, "no id"),
            (r#"{"method":"a","params":{"a":,"id":6}}"#, "ignored"),
            (r#"{"method":"a"}"#, "ignored"),
            (r#"{"id":null,"error":7}"#, "ignored"),
            ("not JSON", "ignored"),
        ] {
            let found = match parse(json.as_bytes()) {
                Parsed::Message(_) => "read".to_owned(),
                Parsed::Refused(id, _) => id.map_or("no id".to_owned(), |id| id.to_string()),
                Parsed::Ignored => "ignored".to_owned(),
            };
            assert_eq!(found, expected, "{json}");
        }
    }
}
