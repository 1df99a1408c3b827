//! Keeps `config_path` from being a way to read secrets that the client would not let an agent
//! read.

use crate::{Error, ErrorKind, Result, paths};

/// Files that hold a program's environment or credentials, in lower case.
const NEVER_CONFIGS: [&str; 16] = [
    ".env",
    ".env[._-]*",
    "*.env",
    "*.env.{local,dev,development,prod,production,staging,test,bak,backup,example}",
    "env",
    ".envrc*",
    ".flaskenv",
    ".dev.vars*",
    "*.tfvars*",
    "credentials",
    ".git-credentials",
    "[._]netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
];

/// If the name of a file or an option contains one of these, its string values are never shown.
const SECRET_WORDS: [&str; 11] = [
    "access_key",
    "api_key",
    "apikey",
    "credential",
    "passphrase",
    "passwd",
    "password",
    "private_key",
    "psk",
    "secret",
    "token",
];

pub fn refuse_environment(path: &str) -> Result<()> {
    match paths::matches_any(&path.to_lowercase(), &NEVER_CONFIGS) {
        true => Err(Error::invalid(format!(
            "{path} is an environment or credentials file, which is never read as a build config. \
             Give the names that matter in define_overrides."
        ))),
        false => Ok(()),
    }
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Whether a value could be a secret. A tristate or a short number cannot.
pub fn is_text(value: &str) -> bool {
    let digits = value.trim_matches(['(', ')', '-']).trim_end_matches(['u', 'U', 'l', 'L']);
    let is_number = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).is_ok(),
        None => digits.parse::<u32>().is_ok(),
    };
    !is_number && !matches!(value, "" | "y" | "m" | "n")
}

pub fn without_text(value: &str) -> &str {
    if is_text(value) { HIDDEN } else { value }
}

pub const HIDDEN: &str = "(not shown)";

/// Reduces a parser's error to its line number, since the message may quote the file.
pub fn without_quotation(error: Error, path: &str) -> Error {
    let after_name = error.message.strip_prefix(paths::file_name(path)).unwrap_or_default();
    if error.kind != ErrorKind::Invalid || !after_name.starts_with(':') {
        return error;
    }
    let line = after_name.strip_prefix(": line ").and_then(|rest| rest.split(':').next());
    let line = line.map(|line| format!(" line {line}:")).unwrap_or_default();
    Error::invalid(format!("{path}:{line} this is not valid in a config. {WHY}"))
}

pub const WHY: &str =
    "The details could quote the file, and are given only for one in the workspace.";
