//! The settings that the plugin reads itself. The host reads those that describe a server.

use std::cell::OnceCell;

use mortise_sdk::{Error, Result, settings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::format::Format;

#[derive(Default)]
pub struct Settings {
    pub default_project: Option<String>,
    pub default_max_results: usize,
    pub response_bytes: usize,
    pub search_and_read_bytes: usize,
    pub function_lines: usize,
    pub inline_lines: usize,
    pub format: Option<Format>,
    pub compile_databases: Vec<String>,
    pub is_caching: bool,
    pub search_seconds: u32,
    pub file_seconds: u32,
    pub history_seconds: u32,
    pub projects_seconds: u32,
}

thread_local!(static SETTINGS: OnceCell<&'static Settings> = const { OnceCell::new() });

/// Reads the settings, once for each instance. Every tool calls this first.
pub fn load() -> Result<()> {
    if SETTINGS.with(|it| it.get().is_none()) {
        let settings = Box::leak(Box::new(read()?));
        SETTINGS.with(|it| _ = it.set(settings));
    }
    Ok(())
}

pub fn get() -> &'static Settings {
    SETTINGS.with(|it| *it.get_or_init(|| Box::leak(Box::default())))
}

fn read() -> Result<Settings> {
    let budget = value::<String>("context_budget").unwrap_or_default();
    let (response_bytes, function_lines) = match &*budget {
        "minimal" => (8192, 200),
        "standard" => (16_384, 400),
        "generous" => (32_768, 600),
        _ => return Err(bad("context_budget", "minimal, standard or generous")),
    };
    if !matches!(value::<String>("api_version").as_deref(), Some("v1" | "v2")) {
        return Err(bad("api_version", "v1 or v2"));
    }
    let format = value::<String>("response_format_override").map(|it| it.trim().to_lowercase());
    Ok(Settings {
        default_project: value::<String>("default_project").filter(|it| !it.trim().is_empty()),
        default_max_results: required("default_max_results")? as usize,
        response_bytes: positive("max_response_bytes").unwrap_or(response_bytes) as usize,
        search_and_read_bytes: positive("search_and_read_cap").unwrap_or(response_bytes / 4)
            as usize,
        function_lines,
        inline_lines: required("max_inline_lines")? as usize,
        format: format
            .and_then(|name| serde_json::from_value(Value::from(name)).ok())
            .filter(|format| *format != Format::Auto),
        compile_databases: value("local_compile_db_paths").unwrap_or_default(),
        is_caching: value("cache_enabled").unwrap_or(true),
        search_seconds: required("cache_search_ttl")?,
        file_seconds: required("cache_file_ttl")?,
        history_seconds: required("cache_history_ttl")?,
        projects_seconds: required("cache_projects_ttl")?,
    })
}

fn value<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&settings::get(key)?).ok()
}

fn positive(key: &str) -> Option<u32> {
    value::<i64>(key).filter(|number| *number >= 1).map(|number| number.min(1 << 30) as u32)
}

fn required(key: &str) -> Result<u32> {
    positive(key).ok_or_else(|| bad(key, "at least 1"))
}

fn bad(key: &str, expected: &str) -> Error {
    Error::invalid(format!(
        "$OPENGROK_{}, or `{key}` under [plugins.opengrok.settings] in mortise.toml, must be {expected}",
        key.to_uppercase()
    ))
}
