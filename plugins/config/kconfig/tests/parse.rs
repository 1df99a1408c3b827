use mortise_config_text::summary;

/// Each case is a file's content and the start of its summary, if that is an error, or all of it.
#[track_caller]
fn check(file_name: &str, cases: &[(&str, &str)]) {
    for (content, expected) in cases {
        for saved in [content.to_string(), format!("\u{FEFF}{}", content.replace('\n', "\r\n"))] {
            let found = summary(&config_kconfig::parse(file_name, saved.as_bytes()));
            let is_error = expected.starts_with("line ") && found.starts_with(expected);
            assert!(is_error || found == *expected, "{content:?} gave {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn values() {
    check(
        ".config",
        &[
            (
                "CONFIG_A=y\nCONFIG_B=m\n# CONFIG_C is not set\nD=n\nE=",
                "CONFIG_A=1 CONFIG_B=m !CONFIG_C !D !E",
            ),
            (
                "N=0\nH=0x10\nQ=\"-8\"\nY=\"y\"\nS=\"a # b\"\nE=\"\"",
                "N=0 H=0x10 Q=-8 Y=1 S=\"a # b\" E=\"\"",
            ),
            ("  export A = y  # on\nB=\\\n 'm'\nS=\"a\\\"b\" # c", "A=1 B=m S=\"a\\\"b\""),
            ("CONFIG_EXTRA_CFLAGS=\"-DX $(Y)\"", "CONFIG_EXTRA_CFLAGS=\"-DX $(Y)\""),
            ("# this is not set\n# A=y\n", "?0"),
            ("", "?0"),
        ],
    );
}

#[test]
fn a_broken_line_is_named() {
    check(
        ".config",
        &[
            ("A=y\nCONFIG_B y\n", "line 2: `CONFIG_B y` is not an option"),
            ("CONFIG_S=\"abc\n", "line 1: the value of CONFIG_S has no closing quote"),
            ("A=y\nB=y C=y\n", "line 2: the value of B has a space"),
            ("A=y\n<<<<<<< HEAD\nB=y\n", "line 2: `<<<<<<< HEAD`"),
        ],
    );
}

#[test]
fn content_decides_when_the_name_does_not() {
    check("saved.txt", &[("# define the board\nA=y\n", "A=1"), ("", "other format")]);
    for name in ["saved.txt", ".config"] {
        for content in [
            "CFLAGS=-DA",
            "CFLAGS += -O2",
            "CC=gcc\nall: a.o\n",
            "#define A 1",
            "{\"A\": 1}",
            "Dear all,\nhello.",
            "A=y\0\x01B",
        ] {
            check(name, &[(content, "other format")]);
        }
    }
}
