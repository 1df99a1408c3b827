//! A config file, given to each parser, and then read as a compiler's command line.

#![no_main]

use mortise_compiler_flags::{self as flags, Dialect, Flag};
use mortise_fuzz::{as_utf16, last_line, unix_text, with_bom, with_crlf};
use mortise_sdk::config::{Configuration, Refusal};
use mortise_text::path;

type Parser = fn(&str, &[u8]) -> Result<Configuration, Refusal>;

const PARSERS: [(&str, Parser); 4] = [
    (".config", config_kconfig::parse),
    ("config.h", config_header::parse),
    ("Makefile", config_make::parse),
    ("config.json", config_json::parse),
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let lines = mortise_config_text::decode(data).map_or(0, |text| last_line(text.as_bytes()));
    let twins = unix_text(data)
        .map_or(Vec::new(), |text| vec![with_bom(&with_crlf(text)).into_bytes(), as_utf16(text)]);
    for (name, parse) in PARSERS {
        let answer = parse(name, data);
        check_lines(&answer, lines);
        check_lines(&parse("unknown", data), lines);
        for twin in &twins {
            assert_eq!(parse(name, twin), answer, "{name}");
        }
    }
    check_command(&String::from_utf8_lossy(data));
}

fn check_lines(answer: &Result<Configuration, Refusal>, lines: u32) {
    match answer {
        Ok(config) => assert!(config.warnings.iter().all(|it| it.line <= lines), "{config:?}"),
        Err(Refusal::Malformed(error)) => assert!(error.line <= lines, "{error:?}"),
        Err(Refusal::OtherFormat) => {}
    }
}

fn check_command(command: &str) {
    for arguments in [flags::split_posix(command), flags::split_windows(command)].iter().flatten() {
        for flag in flags::read(arguments, Dialect::of(arguments)) {
            if let Flag::IncludeDirectory(_, given) | Flag::ForcedInclude(given) = flag {
                let joined = path::join("build/out", &given);
                assert_eq!(path::join("", &joined), joined);
            }
        }
    }
}
