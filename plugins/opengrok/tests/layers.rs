//! Keeps the plugin's imports pointing down its layers.

#[path = "../../check_layers.rs"]
mod check_layers;

/// The top-level modules, lowest first. Each may import only those before it.
const LAYERS: &[&str] = &[
    "text",
    "paths",
    "format",
    "cursor",
    "settings",
    "reply_cache",
    "executor",
    "source",
    "local",
    "server",
    "search",
    "graph",
    "scripting",
    "render",
    "tools",
    "declaration",
    "fuzz",
];

#[test]
fn no_module_imports_a_higher_layer() {
    check_layers::check(LAYERS);
}
