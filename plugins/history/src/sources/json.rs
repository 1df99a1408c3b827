//! Lenient parsing of the JSON that JavaScript programs write.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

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

/// The text of a result: a string, a list of blocks, or an error with a message.
pub fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Array(blocks) => {
            let texts = blocks.into_iter().map(text_of).filter(|text| !text.is_empty());
            texts.reduce(|all, text| all + "\n" + &text).unwrap_or_default()
        }
        Value::Object(mut block) => ["text", "message", "content"]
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
