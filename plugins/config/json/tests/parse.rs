use mortise_config_text::summary;

/// Each case is a file's content and the start of its summary, if that is an error, or all of it.
#[track_caller]
fn check(file_name: &str, cases: &[(&str, &str)]) {
    for (content, expected) in cases {
        for saved in [content.to_string(), format!("\u{FEFF}{}", content.replace('\n', "\r\n"))] {
            let found = summary(&config_json::parse(file_name, saved.as_bytes()));
            let is_error = expected.starts_with("line ") && found.starts_with(expected);
            assert!(is_error || found == *expected, "{content:?} gave {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn an_object_of_options() {
    check(
        "config.json",
        &[
            (
                r#"{"A": "y", "B": true, "C": "n", "D": false, "E": "m", "F": 0, "G": "x", "H": null}"#,
                "A=1 B=1 !C !D E=m F=0 G=x !H",
            ),
            ("// c\n{\n\"A\": 1, /* d */\n\"$schema\": \"s\",\n}", "A=1 ?4"),
            ("{\n\"A\": 1,\n\"B\": {\"C\": 1}}", "line 3: the value of \"B\" is nested"),
            ("{\n\"A\": 1,\n\"B\" 2}", "line 3: "),
            ("{}", "?0"),
            ("// nothing\n", "?0"),
        ],
    );
    check("config.json", &[(&"[".repeat(100_000), "line 1: ")]);
}

#[test]
fn compile_commands() {
    check(
        "compile_commands.json",
        &[
            (
                r#"[{"directory": "/p/build", "file": "../a.c",
                "command": "cc -DA -D B=2 -UC -DS=\\\"x\\\" '-DT=a b' -isystem /s -I../inc -I . -iquote q -include c.h -c /Users/a.c"}]"#,
                "/p/a.c: A=1 B=2 !C S=\"x\" T=a b -I/p/build/q -I/p/inc -I/p/build -I/s +/p/build/c.h",
            ),
            (
                r#"[{"directory": "/p", "file": "/p/a.c", "arguments": ["cc", "-Wp,-MMD,x,-DA=", "@more.rsp"]}]"#,
                "/p/a.c: A= ?1",
            ),
            (
                r#"[{"directory": "C:\\p\\b", "file": "..\\a.c", "command": "C:\\vc\\cl.exe /DA -DS=\\\"x\\\" /I\"..\\my inc\" /FIc.h"}]"#,
                "C:/p/a.c: A=1 S=\"x\" -IC:/p/my inc +C:/p/b/c.h",
            ),
            ("[\n{\"file\": \"a.c\"}]", "line 2: this entry has neither"),
            ("[\"A\"]", "line 1: this entry has no \"file\""),
            (
                r#"[{"file": "a.c", "command": "cc 'x"}]"#,
                "line 1: this entry's \"command\" has a quote",
            ),
        ],
    );
}

#[test]
fn content_decides_when_the_name_does_not() {
    check(
        "saved.txt",
        &[("{\"A\": 1}", "A=1"), ("[section]\na=1", "other format"), ("", "other format")],
    );
    check("a.json", &[("CONFIG_A=y", "other format"), ("Dear all", "other format")]);
}
