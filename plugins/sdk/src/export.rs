//! Macros that turn a library into a component. In a native build they only add a test.

/// Exports the `tool-plugin` that `$plugin: fn() -> Plugin` describes.
#[macro_export]
macro_rules! export_tools {
    ($plugin:path) => {
        $crate::embed_manifest!($plugin().manifest());

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use $crate::bindings::tool::exports::mortise::plugin::tools::Guest;

    thread_local!(static PLUGIN: $crate::Plugin = $plugin());

            struct Component;

            impl Guest for Component {
                fn call(
                    tool: String,
                    arguments: String,
                    audience: $crate::Audience,
                ) -> ::core::result::Result<$crate::Reply, String> {
                    PLUGIN
                        .with(|plugin| plugin.call(&tool, &arguments, audience))
                        .map_err(|error| error.message)
                }

                fn run_job(
                    name: String,
                    arguments: String,
                ) -> ::core::result::Result<String, String> {
                    PLUGIN
                        .with(|plugin| plugin.run_job(&name, &arguments))
                        .map_err(|error| error.message)
                }
            }

            $crate::bindings::tool::export_tool_plugin!(Component);
        };
    };
}

/// Exports `$parse: fn(&str, &[u8]) -> Result<Configuration, config::Refusal>` as a
/// `config-parser`. The plugin's name, version and description are the crate's.
#[macro_export]
macro_rules! export_config_parser {
    ($parse:path, format: $format:expr, patterns: $patterns:expr $(,)?) => {
        $crate::embed_manifest!($crate::reader_manifest!(ConfigParser, $format, $patterns));

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use $crate::bindings::config_parser::exports::mortise::plugin::parse_config::Guest;
            use $crate::config::{Configuration, Refusal};

            struct Component;

            impl Guest for Component {
                fn parse(
                    file_name: String,
                    content: Vec<u8>,
                ) -> ::core::result::Result<Configuration, Refusal> {
                    $parse(&file_name, &content)
                }
            }

            $crate::bindings::config_parser::export_config_parser_world!(Component);
        };
    };
}

/// Exports `$parse: fn(&str, &[u8]) -> Result<Outline, outline::Refusal>` as a `grammar`.
/// The plugin's name, version and description are the crate's.
#[macro_export]
macro_rules! export_grammar {
    ($parse:path, language: $language:expr, patterns: $patterns:expr $(,)?) => {
        $crate::embed_manifest!($crate::reader_manifest!(Grammar, $language, $patterns));

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use $crate::bindings::grammar::exports::mortise::plugin::parse_source::Guest;
            use $crate::outline::{Outline, Refusal};

            struct Component;

            impl Guest for Component {
                fn parse(
                    file_name: String,
                    content: Vec<u8>,
                ) -> ::core::result::Result<Outline, Refusal> {
                    $parse(&file_name, &content)
                }
            }

            $crate::bindings::grammar::export_grammar_world!(Component);
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! reader_manifest {
    ($world:ident, $name:expr, $patterns:expr) => {
        $crate::manifest::Manifest {
            reads: Some($crate::manifest::Reads {
                name: $name.to_owned(),
                patterns: $patterns.map(str::to_owned).to_vec(),
            }),
            ..$crate::manifest::Manifest::new(
                $crate::manifest::World::$world,
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
                env!("CARGO_PKG_DESCRIPTION"),
            )
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! embed_manifest {
    ($manifest:expr) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            const JSON: &[u8] =
                include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/manifest.json"));

            #[used]
            #[unsafe(link_section = "mortise:manifest")]
            static MANIFEST: [u8; JSON.len()] = *JSON.first_chunk().unwrap();
        };

        #[cfg(not(target_arch = "wasm32"))]
        #[test]
        fn manifest_json_is_current() {
            // The template's build script sets this.
            let is_generated = option_env!("MORTISE_GENERATES_MANIFEST").is_some();
            $crate::assert_manifest_is_current(
                env!("CARGO_MANIFEST_DIR"),
                &$manifest,
                is_generated,
            );
        }
    };
}

/// # Panics
/// If `manifest.json` in `directory` says anything else. If it `is_generated`, or with
/// `UPDATE_EXPECT` set, it is rewritten.
#[cfg(not(target_arch = "wasm32"))]
pub fn assert_manifest_is_current(
    directory: &str,
    manifest: &crate::manifest::Manifest,
    is_generated: bool,
) {
    let path = std::path::Path::new(directory).join("manifest.json");
    let current = serde_json::to_string_pretty(manifest).expect("a manifest is JSON") + "\n";
    if std::fs::read_to_string(&path).is_ok_and(|saved| saved.lines().eq(current.lines())) {
        return;
    }
    assert!(
        is_generated || std::env::var_os("UPDATE_EXPECT").is_some(),
        "{} is stale: run this test with UPDATE_EXPECT=1",
        path.display()
    );
    std::fs::write(&path, current).expect("manifest.json can be written");
}
