//! The command line of `opengrok-mcp`, which has commands where the other programs have flags.

use std::ffi::OsString;
use std::process::exit;

use clap::Parser;

use crate::cli::{Arguments, Command};
use mortise_config::text;
use mortise_terminal::output;

pub const NAME: &str = "opengrok-mcp";

const COMMANDS: [&str; 6] = ["server", "setup", "status", "export-audit", "version", "help"];

const USAGE: &str = "\
Usage: opengrok-mcp [COMMAND]

This is mortise, with the tools of opengrok-mcp alone.

Commands:
  server                 Serve MCP on stdin and stdout; the default
  setup                  Ask for a server, test it, and connect the clients that are found
  setup --test           Test the server that is set up
  setup --set KEY=VALUE  Change one setting
  status                 Show the server's health, the settings and the clients
  export-audit           Print the audit log; takes --format json|csv and --output FILE
  version                Print the version
  help                   Print this";

/// `plugins` starts with the one that stands in for the program.
pub fn arguments(plugins: Vec<String>) -> Arguments {
    let mut words = std::env::args_os().skip(1);
    let given = words.next().map_or("server".into(), |it| it.to_string_lossy().into_owned());
    let command = match given.strip_prefix("--").unwrap_or(&given) {
        // `serve` is what set-up writes into a client's file.
        "server" | "serve" => "serve",
        command @ ("setup" | "status" | "export-audit") => command,
        "version" | "-v" => finish(env!("CARGO_PKG_VERSION")),
        "help" | "-h" => finish(USAGE),
        unknown => {
            let hint = text::suggest(unknown, COMMANDS);
            output::note(&format!("error: there is no command `{given}`; {hint}\n\n{USAGE}"));
            exit(1)
        }
    };
    let words = [NAME, command].map(OsString::from).into_iter().chain(words);
    let mut arguments = Arguments::try_parse_from(words).unwrap_or_else(|error| {
        let _ = error.print();
        exit(error.use_stderr().into())
    });
    let stands_in = plugins.first().cloned();
    match &mut arguments.command {
        // A client gets one entry, for all plugins.
        Command::Setup(setup) => {
            setup.stands_in = stands_in;
            return arguments;
        }
        Command::Status(status) => status.stands_in = stands_in,
        _ => {}
    }
    Arguments { only: plugins, ..arguments }
}

fn finish(text: &str) -> ! {
    exit(output::print(text).is_err().into())
}
