//! How to reach a server: `[plugins.NAME.servers.SERVER]` and `[plugins.NAME.http]`, as written.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::KeychainEntry;

/// Text that no message may quote.
#[derive(Clone, PartialEq, JsonSchema)]
#[schemars(description = "")]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("<secret>")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer) {
            Ok(Value::String(text)) => Ok(Self(text)),
            _ => Err(D::Error::custom("this must be a string in quotes")),
        }
    }
}

/// Declares the per-server keys and the inheritable keys, and the methods that merge them.
macro_rules! connection {
    (own { $($own:ident: $own_type:ty,)* } shared { $($shared:ident: $shared_type:ty,)* }) => {
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct Connection {
            $(pub $own: Option<$own_type>,)*
            $(pub $shared: Option<$shared_type>,)*
        }

        impl Connection {
            /// The keys that are specific to one server, and are never inherited.
            pub const OWN_KEYS: &[&str] = &[$(stringify!($own)),*];

            /// Merges two layers. A key that is unset here takes its value from `lower`.
            pub fn merged_over(self, lower: Self) -> Self {
                Self { $($own: self.$own.or(lower.$own),)* $($shared: self.$shared.or(lower.$shared),)* }
            }

            /// Returns only the keys that other servers inherit.
            pub fn shared(&self) -> Self {
                Self { $($shared: self.$shared.clone(),)* ..Self::default() }
            }
        }
    };
}

connection! {
    own {
        url: Secret,
        username: String,
        password: Secret,
        password_env: String,
        password_file: PathBuf,
        password_keychain: KeychainEntry,
        token: Secret,
        token_env: String,
        token_file: PathBuf,
        token_keychain: KeychainEntry,
        token_header: String,
        verify: bool,
    }
    shared {
        ca_file: PathBuf,
        proxy: Secret,
        no_proxy: String,
        public_only: bool,
        cookies: bool,
        timeout_seconds: f64,
        response_bytes: u64,
        retries: u8,
        retry_wait_seconds: f64,
        rate_limit: bool,
        requests_per_minute: u32,
        allow_unmetered: bool,
        cache: bool,
        cache_entries: usize,
        cache_bytes: usize,
    }
}

impl Connection {
    pub fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.password_file, &mut self.token_file, &mut self.ca_file].into_iter().flatten()
    }
}
