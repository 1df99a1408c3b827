//! The command line: a thin layer over the gateway. Results go to stdout, all else to stderr.

mod audit;
mod call;
mod editors;
mod forget;
mod programs;
mod run;
mod serve;
mod tools;
mod trust;

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use tokio::runtime::Builder;

use crate::log;
use mortise_config::Config;
use mortise_gateway::{Gateway, Mode};
use mortise_install as plugin;
use mortise_setup::{setup, status};

/// Code intelligence for coding agents over MCP, from sandboxed WebAssembly plugins.
#[derive(Parser)]
#[command(name = "mortise", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Read this file in place of the user's mortise.toml
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Offer the tools of these plugins only
    #[arg(long, global = true, value_name = "PLUGIN,…", value_delimiter = ',')]
    only: Vec<String>,

    /// How the log on stderr is written [default: $MORTISE_LOG_FORMAT, or text]
    #[arg(long, global = true, value_name = "FORMAT", value_enum)]
    log_format: Option<log::Format>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP on stdin and stdout, or over HTTP
    Serve(serve::Arguments),
    /// List the tools, or describe one
    Tools {
        /// The tool to describe
        name: Option<String>,
    },
    /// Call one tool
    Call {
        /// A name from `mortise tools`
        tool: String,
        /// Arguments; objects and arrays are written as JSON
        #[arg(value_name = "KEY=VALUE")]
        arguments: Vec<String>,
        /// Print the whole value as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        development: plugin::Development,
    },
    /// Run a script, in JavaScript or TypeScript
    Run(run::Arguments),
    /// Bring every index up to date
    Index {
        /// The workspace, by default the current directory
        #[arg(value_name = "DIR")]
        directory: Option<String>,
        /// Start from nothing
        #[arg(long)]
        rebuild: bool,
        /// Print each plugin's result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Erase past sessions from history for good, including their archived copies
    Forget(forget::Arguments),
    /// Add, pin and update plugins, or write and publish one
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Let this project's mortise.toml, mortise.lock and scripts do more than narrow
    Trust {
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
        /// Accept what is shown
        #[arg(short, long)]
        yes: bool,
    },
    /// Print the audit log as JSON or CSV
    ExportAudit(audit::Arguments),
    /// Connect the clients that are installed, and set up a server
    Setup(setup::Arguments),
    /// Show the plugins, indexes, servers and clients, and how to fix each problem
    Status(status::Arguments),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of mortise.toml
    Schema,
    /// What a flag of an older program stands for.
    #[command(skip)]
    Flag(mortise_manifest::Flag),
}

pub fn run() -> ExitCode {
    let arguments = programs::arguments().unwrap_or_else(Arguments::parse);
    let chosen = arguments.log_format.map_or_else(log::Format::from_environment, Ok);
    let format = chosen.as_ref().copied().unwrap_or_default();
    let is_developing = matches!(&arguments.command, Command::Call { development, .. } if development.path.is_some());
    let log = log::start(format, is_developing);
    mortise_store::silence_caught_panics();
    let outcome = chosen.and_then(|_| execute(arguments));
    drop(log);
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    log::fatal(format, &format!("{error:#}"));
    ExitCode::FAILURE
}

fn execute(Arguments { command, config, only, .. }: Arguments) -> Result<()> {
    let config = match command {
        Command::Completions { shell } => return editors::completions(shell, config.as_deref()),
        Command::Schema => return editors::schema(config.as_deref()),
        _ => Config::load(config.as_deref())?,
    };
    // Jobs end with the process, and every commit is already durable: there is nothing to wait for.
    let gateway_for =
        |config: &Config| Gateway::new(config, &only, Mode::Command).map(ManuallyDrop::new);
    let gateway = || gateway_for(&config);

    // A single-user server runs on one thread, which avoids thread switches in a call. Guests yield
    // every few milliseconds, and jobs, parsing and blocking I/O have their own threads.
    let mut builder = match &command {
        Command::Serve(arguments) if arguments.address()?.is_some() => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    let runtime = ManuallyDrop::new(builder.enable_all().build()?);
    runtime.block_on(async {
        match command {
            Command::Serve(arguments) => serve::run(arguments, config.clone(), &only).await,
            Command::Run(arguments) => run::script(&*gateway()?, arguments).await,
            Command::Tools { name: None } => tools::list(&gateway()?.catalog),
            Command::Tools { name: Some(name) } => tools::describe(&gateway()?.catalog, &name),
            Command::Call { tool, arguments, json, development } => {
                let mut config = config.clone();
                development.load(&mut config).await?;
                call::call(&*gateway_for(&config)?, &tool, &arguments, json).await
            }
            Command::Flag(flag) => call::flag(&*gateway()?, flag).await,
            Command::Index { directory, rebuild, json } => {
                call::index(&*gateway()?, directory, rebuild, json).await
            }
            Command::Forget(arguments) => forget::run(&*gateway()?, arguments).await,
            Command::ExportAudit(arguments) => audit::export(&config, arguments),
            Command::Plugin(command) => plugin::run(command, config.clone()).await,
            Command::Trust { revoke, yes } => trust::run(&config, revoke, yes),
            Command::Setup(arguments) => setup::run(arguments, &config, &only).await,
            Command::Status(arguments) => status::run(arguments, &config, &only).await,
            Command::Completions { .. } | Command::Schema => Ok(()),
        }
    })
}
