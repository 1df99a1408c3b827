//! The memory bank: two Markdown files that an agent keeps from one session to the next.
//!
//! `notes` has their formats and limits, `bank` finds and writes the files, and `tools` has the
//! tools. `archive` keeps the text that no longer fits.

mod archive;
mod bank;
mod notes;
mod tools;

use mortise_sdk::Plugin;
use mortise_sdk::manifest::{
    Bindings, DirectoryRequest, Function, Manifest, Resource, Setting, SettingKind,
};

use notes::Note;

mortise_sdk::export_tools!(plugin);

const INSTRUCTIONS: &str = "[Memory] opengrok_memory_status says what earlier sessions have noted.";
const ENABLED: &str = "enable_memory_tools";
const RATES: &str = "per_tool_ratelimit";

pub fn plugin() -> Plugin {
    let plugin = Plugin::new(
        env!("CARGO_PKG_NAME"),
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_DESCRIPTION"),
    );
    tools::all().into_iter().fold(plugin, Plugin::tool).declare(|manifest| {
        manifest.instructions = Some(INSTRUCTIONS.to_owned());
        manifest.instructions_tool = Some(tools::SUMMARY.to_owned());
        manifest.bindings = Some(bindings());
        let resource = |(note, tool): (Note, &str)| Resource {
            uri: note.uri(),
            name: note.file().to_owned(),
            mime_type: "text/markdown".to_owned(),
            tool: tool.to_owned(),
        };
        manifest.resources = tools::RESOURCES.map(resource).into();
        declare_settings(manifest);
    })
}

fn bindings() -> Bindings {
    let function = |name: &str, comment: &str, rest: &str| Function {
        name: name.to_owned(),
        declaration: format!("/** {comment} */\ndeclare function {name}(filename: Note{rest};"),
    };
    Bindings {
        source: [include_str!("bindings.js"), "return { readMemory, writeMemory };"].concat(),
        types: "type Note = 'active-task.md' | 'investigation-log.md';".to_owned(),
        functions: vec![
            function("readMemory", "A whole note, or null.", "): string | null"),
            function(
                "writeMemory",
                "At most five times in a script.",
                ", content: string, mode?: 'overwrite' | 'append'): string",
            ),
        ],
        reminder: Some("[Memory] Save what you have found with writeMemory.".to_owned()),
        ..Bindings::default()
    }
}

fn declare_settings(manifest: &mut Manifest) {
    use SettingKind::{Boolean, String};
    let setting = |(key, kind, description): (&str, SettingKind, &str)| Setting {
        key: key.to_owned(),
        description: description.to_owned(),
        kind,
        env: match key {
            bank::EDITOR => vec!["VSCODE_IPC_HOOK_CLI".to_owned()],
            bank::PROJECT_DIRECTORY | bank::BANKS => Vec::new(),
            _ => vec![format!("OPENGROK_{}", key.to_uppercase())],
        },
        default: None,
    };
    let settings = [
        (ENABLED, Boolean, "Whether to keep a memory bank"),
        (bank::DIRECTORY, String, "The directory of one bank for all projects"),
        (bank::BANKS, String, "The directory that holds a bank for each project"),
        (
            bank::PROJECT_DIRECTORY,
            String,
            "Their directory inside VS Code, unless the other is set",
        ),
        (bank::EDITOR, String, "Set by VS Code"),
        (tools::LOG_IS_CACHED, Boolean, "Whether an unchanged log is reported as such"),
        (RATES, String, "Calls a minute, as TOOL:N with commas between"),
    ];
    manifest.settings = settings.map(setting).into();
    manifest.project_setting = Some(bank::PROJECT.to_owned());
    manifest.requires = vec![ENABLED.to_owned()];
    manifest.rates_setting = Some(RATES.to_owned());

    let capabilities = &mut manifest.capabilities;
    capabilities.store = true;
    let shared =
        ["$XDG_CONFIG_HOME/opengrok-mcp/memory-bank", "~/.config/opengrok-mcp/memory-bank"];
    let banks = ["$XDG_CONFIG_HOME/opengrok-mcp/projects", "~/.config/opengrok-mcp/projects"];
    for (key, places) in [
        (bank::DIRECTORY, &shared[..]),
        (bank::BANKS, &banks),
        (bank::PROJECT_DIRECTORY, &["./.opengrok/memory-bank"]),
    ] {
        capabilities
            .places
            .insert(key.to_owned(), places.iter().map(|&it| it.to_owned()).collect());
        capabilities.files.push(DirectoryRequest { path: format!("{{{key}}}"), writable: true });
    }
}
