//! Fits a result into a number of bytes. JSON stays valid where it can.

use crate::json::{indented, key, parts};

pub fn json(json: &str, available: usize) -> String {
    let shortened = || match json.as_bytes().first() {
        _ if json.len() <= available => Some(json.to_owned()),
        Some(b'[') => array(&parts(json), available),
        Some(b'{') => object(&parts(json), available),
        _ => None,
    };
    indented(json, available).or_else(shortened).unwrap_or_else(|| text(json, available))
}

pub fn text(text: &str, available: usize) -> String {
    if text.len() <= available {
        return text.to_owned();
    }
    let note = format!("[truncated: it is {} bytes; return less]", text.len());
    let kept = &text[..text.floor_char_boundary(available.saturating_sub(note.len() + 1))];
    // Cut at the end of a line, unless that loses more than half.
    let end = kept.rfind('\n').filter(|&end| end >= kept.len() / 2).unwrap_or(kept.len());
    format!("{}\n{note}", &kept[..end])
}

/// How many of the first `parts` fit in `available`, each with a comma.
fn fitting(parts: &[&str], mut available: usize) -> usize {
    let fits =
        |part: &&&str| available.checked_sub(part.len() + 1).map(|left| available = left).is_some();
    parts.iter().take_while(fits).count()
}

fn array(elements: &[&str], available: usize) -> Option<String> {
    let marker = |dropped: usize| format!(r#"{{"_truncated":true,"_droppedCount":{dropped}}}"#);
    let kept = fitting(elements, available.checked_sub(marker(elements.len()).len() + 2)?);
    if kept > 0 {
        return Some(format!("[{},{}]", elements[..kept].join(","), marker(elements.len() - kept)));
    }
    let share = ((available - 1) / elements.len()).checked_sub(1)?;
    let shorter = elements.iter().map(|&element| match element.len() <= share {
        true => Some(element.to_owned()),
        false => with_fewer_results(element, share),
    });
    Some(format!("[{}]", shorter.collect::<Option<Vec<_>>>()?.join(",")))
}

fn with_fewer_results(element: &str, available: usize) -> Option<String> {
    const RESULTS: &str = r#""results":"#;
    let mut members = parts(Some(element).filter(|it| it.starts_with('{'))?);
    members.retain(|member| key(member) != r#""_truncated""#);
    members.push(r#""_truncated":true"#);
    let at = members.iter().position(|member| member.starts_with(r#""results":["#))?;
    let results = parts(&std::mem::take(&mut members[at])[RESULTS.len()..]);
    let left = available.checked_sub(members.join(",").len() + RESULTS.len() + 4)?;
    let kept = format!("{RESULTS}[{}]", results[..fitting(&results, left)].join(","));
    members[at] = &kept;
    Some(format!("{{{}}}", members.join(",")))
}

fn object(members: &[&str], available: usize) -> Option<String> {
    const MARKER: &str = r#""_truncated":true,"_droppedKeyNames":["#;
    let keys: Vec<_> = members.iter().map(|member| key(member)).collect();
    // Every key appears in the output, as a member or in the list of dropped keys. So keeping a
    // member costs only its value.
    let fixed = MARKER.len() + 3 + keys.iter().map(|key| key.len() + 1).sum::<usize>();
    let values: Vec<_> = members.iter().zip(&keys).map(|(it, key)| &it[key.len() + 1..]).collect();
    let kept = fitting(&values, available.checked_sub(fixed)?);
    let first: String = members[..kept].iter().flat_map(|member| [member, ","]).collect();
    Some(format!("{{{first}{MARKER}{}]}}", keys[kept..].join(",")))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn fitted(value: Value, available: usize) -> Value {
        serde_json::from_str(&json(&value.to_string(), available)).unwrap()
    }

    #[test]
    fn the_indentation_goes_first() {
        assert_eq!(json("[1,2]", 12), "[\n  1,\n  2\n]");
        assert_eq!(json("[1,2]", 11), "[1,2]");
    }

    #[test]
    fn an_array_and_an_object_keep_their_start() {
        let word = "x".repeat(20);
        let marker = json!({"_truncated": true, "_droppedCount": 8});
        assert_eq!(fitted(json!(vec![&word; 10]), 100), json!([word, word, marker]));
        assert_eq!(
            fitted(json!({"a": 1, "b": word.repeat(9), "c": 2}), 100),
            json!({"a": 1, "_truncated": true, "_droppedKeyNames": ["b", "c"]})
        );
    }

    #[test]
    fn if_no_element_fits_each_loses_results() {
        let hits = |count| json!({"query": "q", "results": vec!["0123456789"; count]});
        let mut shorter = hits(2);
        shorter["_truncated"] = true.into();
        assert_eq!(fitted(json!([hits(50), hits(1)]), 160), json!([shorter, hits(1)]));
    }

    #[test]
    fn anything_else_is_cut_as_text() {
        assert_eq!(
            text(&"éé\n".repeat(20), 55),
            "éé\néé\n[truncated: it is 100 bytes; return less]"
        );
        assert!(json(&json!(["x".repeat(200)]).to_string(), 100).ends_with("return less]"));
    }

    fn any(random: &mut fastrand::Rng, depth: u8) -> Value {
        let count = random.usize(..8);
        match random.u8(..if depth == 0 { 1 } else { 4 }) {
            0 => "é\",]}\\".repeat(count).into(),
            1 => (0..count).map(|_| any(random, depth - 1)).collect(),
            2 => json!({"results": (0..count).map(|_| any(random, depth - 1)).collect::<Value>()}),
            _ => (0..count).map(|it| (format!("k\"{it}"), any(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn whatever_is_fitted_fits_and_is_json_or_says_that_it_was_cut() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..2000 {
            let (value, available) = (any(&mut random, 3), random.usize(60..600));
            let fitted = json(&value.to_string(), available);
            assert!(fitted.len() <= available, "{available}: {fitted}");
            match serde_json::from_str::<Value>(&fitted) {
                Ok(parsed) => assert!(parsed == value || fitted.contains("_truncated"), "{fitted}"),
                Err(_) => assert!(fitted.ends_with("return less]"), "{fitted}"),
            }
        }
    }
}
