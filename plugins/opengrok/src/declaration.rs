//! The parts of the manifest other than the tools: settings, servers, prompts and resources.

use mortise_sdk::manifest::{
    Address, DirectoryRequest, ErrorStyle, Manifest, Program, Prompt, Resource, Servers, Setting,
    SettingIs, SettingKind,
};
use serde_json::{Value, json};

use crate::tools::guidance;

const INSTRUCTIONS: &str = "The opengrok_* tools search and read code that OpenGrok has indexed. \
    For a name, start with opengrok_get_symbol_context. Put related searches in one \
    opengrok_batch_search, and read files by line range.";

/// Maps each of the host's per-server keys to the plugin setting that supplies its value.
const SERVER_KEYS: [(&str, &str); 17] = [
    ("username", "username"),
    ("password", "password"),
    ("password_file", "password_file"),
    ("token", "token"),
    ("token_file", "token_file"),
    ("verify", "verify_ssl"),
    ("ca_file", "ca_file"),
    ("proxy", "proxy"),
    ("no_proxy", "no_proxy"),
    ("public_only", "strict_ssrf"),
    ("timeout_seconds", "timeout"),
    ("response_bytes", "max_file_size"),
    ("rate_limit", "ratelimit_enabled"),
    ("requests_per_minute", "ratelimit_rpm"),
    ("cache", "cache_enabled"),
    ("cache_entries", "cache_max_size"),
    ("cache_bytes", "cache_max_bytes"),
];

pub fn declare(manifest: &mut Manifest) {
    manifest.instructions = Some(INSTRUCTIONS.to_owned());
    manifest.status_tool = Some("opengrok_index_health".to_owned());
    manifest.completion_tool = Some(guidance::COMPLETE.to_owned());
    manifest.keep_warm = true;
    manifest.programs = vec![Program { name: "opengrok-mcp".to_owned(), flags: Vec::new() }];
    manifest.companions = ["code-mode", "memory"].map(str::to_owned).into();
    // This allows a minute of waiting at the rate limit, followed by a slow reply.
    manifest.limits.seconds = Some(120);
    manifest.settings = settings();
    manifest.errors = Some(ErrorStyle { prefix: "**Error:** ".to_owned(), characters: 2048 });
    manifest.brief_when =
        Some(SettingIs { setting: "context_budget".to_owned(), value: "minimal".into() });
    manifest.rates_setting = Some("per_tool_ratelimit".to_owned());

    let capabilities = &mut manifest.capabilities;
    capabilities.parsers = true;
    capabilities.files =
        ["{local_compile_db_paths}", "{local_compile_db_paths}/..", "{local_build_roots}"]
            .map(|path| DirectoryRequest { path: path.to_owned(), writable: false })
            .into();
    let defaults = [
        ("cookies", json!(true)),
        ("requests_per_minute", json!(60)),
        ("allow_unmetered", json!(true)),
    ];
    capabilities.servers = Some(Servers {
        required: true,
        address: vec![Address { setting: "base_url".to_owned(), ..Address::default() }],
        settings: SERVER_KEYS.map(|(key, setting)| (key.to_owned(), setting.to_owned())).into(),
        defaults: defaults.map(|(key, value)| (key.to_owned(), value)).into(),
    });

    let prompt =
        |(name, tool): (&str, &str)| Prompt { name: name.to_owned(), tool: tool.to_owned() };
    manifest.prompts = guidance::PROMPTS.map(prompt).into();
    manifest.resources = vec![Resource {
        uri: "opengrok-docs://tools/{name}".to_owned(),
        name: "opengrok-tool-docs".to_owned(),
        mime_type: "text/markdown".to_owned(),
        tool: guidance::HELP.to_owned(),
    }];
    crate::scripting::declare(manifest);
}

fn settings() -> Vec<Setting> {
    use SettingKind::{Boolean, Integer, Paths, Secret, String};
    let none = || Value::Null;
    let table = [
        ("base_url", String, none(), "OpenGrok's address, with its context path"),
        ("username", String, none(), "The user name for Basic authentication"),
        ("password", Secret, none(), "The password for Basic authentication"),
        ("password_file", String, none(), "A file that holds the password"),
        ("token", Secret, none(), "A bearer token for OpenGrok's API"),
        ("token_file", String, none(), "A file that holds the token"),
        ("verify_ssl", Boolean, json!(true), "Whether to check the server's certificate"),
        ("ca_file", String, none(), "A PEM file of private certificate authorities"),
        ("proxy", Secret, none(), "An http, https or socks5 proxy"),
        ("no_proxy", String, none(), "Hosts to reach without the proxy"),
        ("strict_ssrf", Boolean, json!(false), "Whether to refuse a private address"),
        ("timeout", Integer, json!(30), "Seconds for one request"),
        ("api_version", String, json!("v1"), "v1 or v2; both mean v1, since OpenGrok has no other"),
        ("default_project", String, none(), "The project of a search that names none"),
        ("default_max_results", Integer, json!(25), "The files that a call graph looks at"),
        ("context_budget", String, json!("standard"), "minimal, standard or generous"),
        ("max_response_bytes", Integer, none(), "The size of a reply, in place of the budget's"),
        ("search_and_read_cap", Integer, none(), "The bytes of code that a search and read shows"),
        ("max_inline_lines", Integer, json!(200), "The lines of a file that one reply shows"),
        ("max_file_size", Integer, json!(16 << 20), "The bytes of the largest file or page"),
        ("response_format_override", String, none(), "The format of every reply"),
        ("local_compile_db_paths", Paths, none(), "compile_commands.json files"),
        ("local_build_roots", Paths, none(), "More directories that hold the files they compile"),
        ("cache_enabled", Boolean, json!(true), "Whether to keep replies in memory"),
        ("cache_max_size", Integer, json!(500), "The replies kept for each server"),
        ("cache_max_bytes", Integer, json!(50 << 20), "The bytes kept for each server"),
        ("cache_search_ttl", Integer, json!(300), "Seconds to keep a search"),
        (
            "cache_file_ttl",
            Integer,
            json!(600),
            "Seconds to keep a file, its blame and its symbols",
        ),
        ("cache_history_ttl", Integer, json!(1800), "Seconds to keep a history"),
        ("cache_projects_ttl", Integer, json!(3600), "Seconds to keep the list of projects"),
        ("ratelimit_enabled", Boolean, json!(true), "Whether to limit the requests to a server"),
        ("ratelimit_rpm", Integer, json!(60), "Requests a minute to each server"),
        ("enable_elicitation", Boolean, json!(true), "Whether to ask the user for a project"),
        ("enable_sampling", Boolean, json!(false), "Whether the client's model may be asked"),
        ("sampling_model", String, none(), "The model to suggest to the client"),
        ("sampling_max_tokens", Integer, json!(256), "The tokens of that model's answer"),
        ("per_tool_ratelimit", String, none(), "Calls a minute, as TOOL:N with commas between"),
    ];
    let setting = |(key, kind, default, description): (&str, SettingKind, Value, &str)| Setting {
        key: key.to_owned(),
        description: description.to_owned(),
        kind,
        env: match key {
            "proxy" => {
                ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"].map(Into::into).into()
            }
            "no_proxy" => ["NO_PROXY", "no_proxy"].map(Into::into).into(),
            _ => vec![format!("OPENGROK_{}", key.to_uppercase())],
        },
        default: Some(default).filter(|value| !value.is_null()),
    };
    table.map(setting).into()
}
