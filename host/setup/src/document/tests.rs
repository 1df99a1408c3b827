use serde_json::json;

use super::*;

fn edited(format: Format, text: &str, path: &str, value: Option<Value>) -> Result<String> {
    let mut document = Document::parse(format, Path::new("file"), text.into())?;
    document.set(&path.split('.').collect::<Vec<_>>(), value)?;
    Ok(String::from_utf8(document.bytes())?)
}

#[track_caller]
fn check_adding(format: Format, cases: &[(&str, &str)]) {
    for (before, after) in cases {
        assert_eq!(edited(format, before, "s.m", Some(json!({"c": "x"}))).unwrap(), *after);
    }
}

#[test]
fn yaml_gets_a_key_in_its_own_indentation() {
    check_adding(
        Format::Yaml,
        &[
            ("", "s:\n  m:\n    c: \"x\"\n"),
            ("{}\n", "s:\n  m:\n    c: \"x\"\n"),
            ("---\na: 1 # one\n# s:", "---\na: 1 # one\n# s:\ns:\n  m:\n    c: \"x\"\n"),
            ("s: {} # none\nb: 2\n", "s: # none\n  m:\n    c: \"x\"\nb: 2\n"),
            ("s: null\n...\n", "s:\n  m:\n    c: \"x\"\n...\n"),
            ("s: {a: {b: 1}}\n", "s:\n  a:\n    b: 1\n  m:\n    c: \"x\"\n"),
            (
                "'s':\n    a:\n      l:\n      - 1\n\n# next\nb:\n  s: 1\n",
                "'s':\n    a:\n      l:\n      - 1\n    m:\n      c: \"x\"\n\n# next\nb:\n  s: 1\n",
            ),
            ("\u{feff}a: 1\r\n", "\u{feff}a: 1\r\ns:\r\n  m:\r\n    c: \"x\"\r\n"),
        ],
    );
}

#[test]
fn toml_gets_a_table_in_its_own_style() {
    check_adding(
        Format::Toml,
        &[
            ("", "[s.m]\nc = \"x\"\n"),
            ("# mine\n", "# mine\n\n[s.m]\nc = \"x\"\n"),
            ("[s.a] # a\r\n[t]\r\n", "[s.a] # a\r\n\r\n[s.m]\r\nc = \"x\"\r\n[t]\r\n"),
            ("s = {}\n", "s = { m = { c = \"x\" } }\n"),
        ],
    );
}

#[test]
fn json_gets_a_member_in_its_own_style() {
    check_adding(
        Format::Json,
        &[
            ("", "{\n  \"s\": {\n    \"m\": {\n      \"c\": \"x\"\n    }\n  }\n}\n"),
            (
                "{\n\t\"s\": {\n\t\t\"a\": 1.0, // a\n\t},\n}",
                "{\n\t\"s\": {\n\t\t\"a\": 1.0, // a\n\t\t\"m\": {\n\t\t\t\"c\": \"x\",\n\t\t},\n\t},\n}",
            ),
        ],
    );
}

#[test]
fn removing_a_key_keeps_the_comments_around_it() {
    for (format, before, after) in [
        (Format::Toml, "# top\n[s.m]\nc = 1\n[s.m.e]\nd = 1\n# t\n[t]\n", "# top\n# t\n[t]\n"),
        (Format::Toml, "[s]\n# why\nm = [\n1]\nn = 2\n", "[s]\n# why\nn = 2\n"),
        (Format::Yaml, "s:\n  # a\n  m:\n  - 1\n  # n\n  n: 2\n", "s:\n  # a\n  # n\n  n: 2\n"),
        (
            Format::Json,
            "{\"s\": {\n  // a\n  \"m\": 1,\n  // n\n  \"n\": 2\n}}",
            "{\"s\": {\n  // a\n  // n\n  \"n\": 2\n}}",
        ),
    ] {
        assert_eq!(edited(format, before, "s.m", None).unwrap(), after);
    }
}

#[test]
fn an_edit_that_would_change_more_is_refused() {
    for (format, text, cause) in [
        (Format::Json, r#"{"s": []}"#, "`s` is no table"),
        (Format::Json, r#"{"s": {"a": 1}, "s": {"b": 1}}"#, "more than this key"),
        (Format::Json, "[]", "must hold keys"),
        (Format::Yaml, "s: &all\n  a: 1\nt: *all\n", "more than this key"),
        (Format::Yaml, "s: {a: 1} # kept\n", "comments would be lost"),
    ] {
        let error = format!("{:#}", edited(format, text, "s.m", Some(json!(1))).unwrap_err());
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn any_text_stays_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet: Vec<_> = "a\"'\\#:{}[]$&*!|>%@`, \t\né🚀".chars().collect();
    for _ in 0..200 {
        let text: String = (0..6).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        for format in [Format::Json, Format::Toml, Format::Yaml] {
            let value = json!({"c": text, "l": [text]});
            let written = edited(format, "", "s.m", Some(value.clone())).unwrap();
            assert_eq!(format.parse(&written).unwrap()["s"]["m"], value);
        }
    }
}

#[test]
fn saving_keeps_what_another_program_wrote_meanwhile() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.json");
    let mut document = Document::read(&path).unwrap();
    document.set(&["mine"], Some(json!(1))).unwrap();
    std::fs::write(&path, r#"{"theirs": 2}"#).unwrap();
    document.save(false).unwrap();
    assert_eq!(Document::read(&path).unwrap().value, json!({"theirs": 2, "mine": 1}));
}
