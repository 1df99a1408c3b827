//! The worlds of `wit/`. The small ones share the types of the first.

pub mod tool {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "tool-plugin",
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_tool_plugin",
        default_bindings_module: "mortise_sdk::bindings::tool",
    });
}

pub mod git_reader {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "git-reader",
        with: { "mortise:plugin/types@1.0.0": super::tool::mortise::plugin::types },
    });
}

pub mod config_parser {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "config-parser",
        with: { "mortise:plugin/config@1.0.0": super::tool::mortise::plugin::config },
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_config_parser_world",
        default_bindings_module: "mortise_sdk::bindings::config_parser",
    });
}

pub mod grammar {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "grammar",
        with: { "mortise:plugin/outlines@1.0.0": super::tool::mortise::plugin::outlines },
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_grammar_world",
        default_bindings_module: "mortise_sdk::bindings::grammar",
    });
}
