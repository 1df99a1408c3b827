use mortise_config_text::summary;

/// Each case is a file's content and the start of its summary, if that is an error, or all of it.
#[track_caller]
fn check(file_name: &str, cases: &[(&str, &str)]) {
    for (content, expected) in cases {
        for saved in [content.to_string(), format!("\u{FEFF}{}", content.replace('\n', "\r\n"))] {
            let found = summary(&config_header::parse(file_name, saved.as_bytes()));
            let is_error = expected.starts_with("line ") && found.starts_with(expected);
            assert!(is_error || found == *expected, "{content:?} gave {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn defines() {
    check(
        "config.h",
        &[
            (
                "#define A 1 // on\n#  define B\n#undef C\n#define S \"a//b\" /* c\n */",
                "A=1 B= !C S=\"a//b\"",
            ),
            ("#define N \\\n  (1 + 2)\n/*\n#define X 1\n*/\n// #define Y 1", "N=(1 + 2)"),
            ("#define A 1\n/* #undef A */\n/* #undef B */", "A=1 !B"),
            ("#include <x.h>\n#define F(x) x\n#if F(1)\n#define A 1\n#endif", "A=1 ?1 ?2"),
            ("#ifndef C_H\n#define C_H\n#define A 0\nint f(void);\n#endif", "A=0"),
            ("#ifndef A\n#define A 1\n#endif\n#ifndef B\n#define B 1\n#endif", "A=1 B=1"),
            ("/* nothing */", "?0"),
        ],
    );
}

#[test]
fn conditionals_run_in_order() {
    check(
        "config.h",
        &[
            (
                "#define N 9\n#if N < 8\n#define A\n#elif N * 2 > 0x10\n#define B\n#else\n#define C\n#endif",
                "N=9 B=",
            ),
            (
                "#if 0\nit's old\n#if 1\n#define A\n#else\n#define B\n#endif\n#else\n#define C\n#endif",
                "C=",
            ),
            (
                "#if __has_include(<x.h>)\n#define A\n#else\n#define B\n#endif\n#define C",
                "C= ?1 ?1",
            ),
            ("#ifdef _WIN32\n#define A\n#else\n#define B\n#endif", "B= ?1"),
        ],
    );
}

#[test]
fn a_broken_line_is_named() {
    check(
        "config.h",
        &[
            ("#define A\n#ifdef A\n", "line 2: this #if is never closed"),
            ("#define A\n#endif\n", "line 2: this #endif has no #if"),
            ("#define A\n#define\n", "line 2: #define has no name"),
            ("#define A\n#defien B\n", "line 2: #defien is not a directive"),
            ("#define A=1\n", "line 1: #define takes no `=`"),
            ("#define A\n/* open\n", "line 2: this comment never ends"),
        ],
    );
}

#[test]
fn content_decides_when_the_name_does_not() {
    check(
        "saved.txt",
        &[("/* c */\n#define A 1", "A=1"), ("# define the compiler\nCC = gcc", "other format")],
    );
    for name in ["saved.txt", "config.h"] {
        for content in [
            "# CONFIG_A is not set\nCONFIG_B=y",
            "CFLAGS += -DA",
            "{\"A\": 1}",
            "Dear all,\nhello.",
            "#define A\0\x01B",
        ] {
            check(name, &[(content, "other format")]);
        }
    }
}
