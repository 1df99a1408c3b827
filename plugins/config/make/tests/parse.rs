use mortise_config_text::summary;

/// Each case is a file's content and the start of its summary, if that is an error, or all of it.
#[track_caller]
fn check(file_name: &str, cases: &[(&str, &str)]) {
    for (content, expected) in cases {
        for saved in [content.to_string(), format!("\u{FEFF}{}", content.replace('\n', "\r\n"))] {
            let found = summary(&config_make::parse(file_name, saved.as_bytes()));
            let is_error = expected.starts_with("line ") && found.starts_with(expected);
            assert!(is_error || found == *expected, "{content:?} gave {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn flags_and_options() {
    check(
        "Makefile",
        &[
            ("CFLAGS += -O2 -DA=1 -UB \\\n\t-D C -Wp,-DD # -DE", "A=1 !B C=1 D=1"),
            ("export DEFS = -DS=\\\"x\\\" '-DT=a b' -DU='\"a b\"'", "S=\"x\" T=a b U=\"a b\""),
            ("CFLAGS=\"-DA -DB\"", "A=1 B=1"),
            (
                "CONFIG_A = y\nCONFIG_B := m\nCONFIG_C ?= n\nCONFIG_A ?= n",
                "CONFIG_A=1 CONFIG_B=m !CONFIG_C",
            ),
            ("CFLAGS = $(addprefix -D,$(ON)) -DN=${N}\nON = A B\nN := 4", "A=1 B=1 N=4"),
            (
                "CFLAGS := -DA -DB\nCFLAGS := $(filter-out -DA,$(CFLAGS))\nINSTALL = install -D x",
                "B=1",
            ),
            ("# nothing", "?0"),
        ],
    );
}

#[test]
fn conditionals_are_evaluated() {
    check(
        "Makefile",
        &[
            (
                "M = b\nifeq ($(M),a)\nCFLAGS += -DA\nelse ifeq \"$(M)\" \"b\"\nCFLAGS += -DB\nelse\nCFLAGS += -DC\nendif",
                "B=1",
            ),
            (
                "D = -DDEBUG\nR = -DNDEBUG\nifdef DEBUG\nCFLAGS += $(D)\nelse\nCFLAGS += $(R)\nendif",
                "NDEBUG=1 ?3",
            ),
            ("A = y\nB = n\nflags-$(A) += -DA\nflags-$(B) += -DB", "A=1"),
        ],
    );
}

#[test]
fn what_cannot_be_evaluated_earns_a_warning() {
    check(
        "Makefile",
        &[
            ("CFLAGS = -DA\nifeq ($(shell uname),Linux)\nCFLAGS += -DL\nendif", "A=1 ?3"),
            ("CFLAGS = -DA -DV=$(shell git describe)", "A=1 ?1"),
            (
                "CFLAGS = -DA\nCFLAGS += $(shell pkg-config --cflags x)\ninclude more.mk",
                "A=1 ?2 ?3",
            ),
            ("CFLAGS = -DA\ndebug: CFLAGS += -DB\na.o: a.c\n\t$(CC) -DC -c a.c", "A=1 ?2 ?4"),
            ("CFLAGS = -DA $(CFLAGS)", "A=1 ?1"),
        ],
    );
}

#[test]
fn a_broken_line_is_named() {
    check(
        "Makefile",
        &[
            ("A = 1\nifdef A\nB = 2\n", "line 2: this conditional is never closed"),
            ("A = 1\nendif\n", "line 2: this has no ifeq"),
            ("A = 1\nCFLAGS -DB\n", "line 2: this is neither"),
            ("A = 1\nB = $(A\n", "line 2: a $( is never closed"),
            ("ifeq ($(A))\nendif\n", "line 1: this test cannot be read"),
        ],
    );
}

#[test]
fn content_decides_when_the_name_does_not() {
    check(
        "saved.txt",
        &[("CFLAGS=-DA", "A=1"), ("Note: hello", "other format"), ("", "other format")],
    );
    check(".config", &[("CONFIG_A=y\nCONFIG_F=\"-DX $(Y)\"", "other format")]);
    for content in ["#define A 1", "{\"A\": 1}", "Dear all,\nhello.", "A=-DB\0\x01B"] {
        check("Makefile", &[(content, "other format")]);
    }
}
