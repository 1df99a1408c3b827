//! The environment variables for the host's own settings.
//!
//! Each has a `MORTISE_` name, and a legacy name from `opengrok-mcp`, which mortise replaces.

/// The two names of one variable, in order of precedence.
pub type Variable = [&'static str; 2];

macro_rules! variables {
    ($($name:ident),* $(,)?) => {$(
        pub const $name: Variable =
            [concat!("MORTISE_", stringify!($name)), concat!("OPENGROK_", stringify!($name))];
    )*};
}

variables!(
    ALLOWED_ORIGINS,
    AUDIT_LOG_FILE,
    AUTH_SERVERS,
    CODE_MODE,
    GRAMMAR_DIR,
    HTTP_AUTH_TOKEN,
    HTTP_MAX_SESSIONS,
    HTTP_PORT,
    JWKS_URI,
    JWT_ISSUER,
    RBAC_TOKENS,
    RESOURCE_URI,
    SCOPE_MAP,
    STRICT_OAUTH,
);

pub const LOG_FORMAT: &str = "MORTISE_LOG_FORMAT";
pub const LOG: Variable = ["MORTISE_LOG", "OPENGROK_LOG_LEVEL"];

pub fn read(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Returns the variable's trimmed value. An empty one counts as unset.
pub fn get(variable: Variable) -> Option<String> {
    variable.into_iter().find_map(read)
}

/// Returns the name to use in a message: the one that is set, or else the `MORTISE_` one.
pub fn name(variable: Variable) -> &'static str {
    variable.into_iter().find(|name| read(name).is_some()).unwrap_or(variable[0])
}
