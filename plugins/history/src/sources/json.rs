//! Lenient parsing of the JSON that JavaScript programs write.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::model::TokenUsage;
use crate::time::Time;

/// Returns `None` if the JSON is truncated or has another shape.
pub fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text)
        .ok()
        .or_else(|| serde_json::from_str(&without_lone_surrogates(text)?).ok())
}

/// Replaces unpaired UTF-16 surrogates, which serde rejects. Agents write them when they truncate
/// output inside an emoji.
fn without_lone_surrogates(text: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut repaired, mut at) = (None, 0);
    while let Some(next) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += next;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                repaired
                    .get_or_insert_with(|| text.to_owned())
                    .replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    repaired
}

/// For a field that may be null, or of another type in another version.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(deserializer)?).unwrap_or_default())
}

/// A value's text, or the empty string if it is no string.
pub fn string(value: &Value) -> String {
    text(value).to_owned()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A value's items, or none if it is no array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn take(value: &mut Value, key: &str) -> Value {
    value.get_mut(key).map(Value::take).unwrap_or_default()
}

/// What a string holds as JSON. Any other value is returned as it is.
pub fn nested(value: &Value) -> Value {
    value.as_str().and_then(parse).unwrap_or_else(|| value.clone())
}

/// A time that is given in RFC 3339, or in milliseconds or seconds since 1970. It is 0 if unknown.
pub fn time(value: &Value) -> Time {
    /// In milliseconds this is 1973, and in seconds it is far in the future.
    const MAX_SECONDS: f64 = 1e11;
    match value.as_f64().or_else(|| text(value).parse().ok()) {
        Some(seconds) if seconds < MAX_SECONDS => (seconds * 1000.0) as Time,
        Some(milliseconds) => milliseconds as Time,
        None => crate::time::parse(text(value)).unwrap_or_default(),
    }
}

/// Reads the counts at these keys: input with cached tokens, output, reasoning, cache reads and
/// cache writes.
pub fn tokens(usage: &Value, keys: [&str; 5]) -> TokenUsage {
    let [input, output, reasoning, cache_read, cache_write] =
        keys.map(|key| usage[key].as_u64().unwrap_or_default());
    TokenUsage {
        input: input.saturating_sub(cache_read),
        output,
        reasoning,
        cache_read,
        cache_write,
    }
}

/// The text of a result: a string, a list of blocks, or an error with a message.
pub fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Array(blocks) => {
            let texts = blocks.into_iter().map(text_of).filter(|text| !text.is_empty());
            texts.reduce(|all, text| all + "\n" + &text).unwrap_or_default()
        }
        Value::Object(mut block) => ["text", "message", "content", "output", "result", "error"]
            .iter()
            .find_map(|key| block.remove(*key))
            .map(text_of)
            .unwrap_or_default(),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_an_emoji_loses_nothing_else() {
        let parsed: Option<String> = super::parse(r#""\\ud83d \ud83d\ude80 \ude80 cut \ud83d""#);
        assert_eq!(parsed.unwrap(), "\\ud83d 🚀 \u{fffd} cut \u{fffd}");
    }
}
