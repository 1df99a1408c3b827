//! `mortise status`. It changes nothing, and builds no index.

mod clients;
mod files;
mod indexes;
mod plugins;
mod view;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::setup;
use crate::setup::Draft;
use mortise_config::load_errors;
use mortise_config::{Config, file, home};
use mortise_gateway::{Gateway, Mode};
use mortise_terminal::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The workspace whose indexes to show, by default the current directory
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    /// The plugin that stands in for the older program under whose name mortise was started.
    #[arg(skip)]
    pub stands_in: Option<String>,
}

#[derive(Serialize)]
struct Status {
    version: &'static str,
    config: String,
    workspace: String,
    /// `auto`, `direct` or `code`.
    tools: String,
    plugins: Vec<plugins::Report>,
    indexes: Vec<indexes::Report>,
    clients: Vec<clients::Report>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Problem {
    problem: String,
    /// A shell command that fixes the problem.
    fix: String,
}

struct Problems {
    all: Vec<Problem>,
    /// The command that runs mortise with the same configuration file.
    mortise: String,
}

impl Problems {
    fn add(&mut self, problem: String, fix: String) {
        self.all.push(Problem { problem, fix });
    }

    fn run(&mut self, problem: String, arguments: &str) {
        self.run_on(problem, arguments, &[]);
    }

    /// Adds a problem whose fix is a mortise command that writes `files`.
    fn run_on(&mut self, problem: String, arguments: &str, files: &[&Path]) {
        let fix = format!("{}{} {arguments}", chmod_prefix(files), self.mortise);
        self.add(problem, fix);
    }

    fn unset(&mut self, problem: String, variables: &[&str]) {
        self.add(problem, unset_command(variables));
    }

    fn on_file(&mut self, problem: String, command: &str, path: &Path) {
        self.add(problem, format!("{command} {}", quoted(path)));
    }

    fn edit(&mut self, problem: String, path: &Path) {
        let editor = if cfg!(windows) { "notepad" } else { "${EDITOR:-vi}" };
        self.on_file(problem, &format!("{}{editor}", chmod_prefix(&[path])), path);
    }
}

pub async fn run(arguments: Arguments, config: &Config, only: &[String]) -> Result<()> {
    let directory = home::expand_tilde(&arguments.directory.unwrap_or_else(|| ".".into()));
    let workspace = home::canonicalize(&directory).ok().filter(|it| it.is_dir());
    let workspace =
        workspace.with_context(|| format!("{} is not a directory", directory.display()))?;
    load_errors::silence();
    let draft = Draft::new(config, only)?;
    let config = &setup::config_with_legacy_server(&draft, arguments.stands_in.as_deref())?;
    // An audit log that cannot be written is listed as a problem, so it needs no warning too.
    let mut usable = config.clone();
    usable.audit.file.take_if(|path| files::check_writable(path).is_err());
    let gateway =
        std::mem::ManuallyDrop::new(Gateway::without_warnings(&usable, only, Mode::Command)?);

    let mut problems = Problems { all: Vec::new(), mortise: "mortise".to_owned() };
    if config.file != config.home.config.join(file::NAME) {
        problems.mortise += &format!(" --config {}", quoted(&config.file));
    }
    if let Some(warning) = config.project.as_ref().and_then(|project| project.warning()) {
        problems.run(warning, "trust");
    }
    for stray in &gateway.catalog.stray_sections {
        problems.edit(stray.message.clone(), &stray.file);
    }
    files::check(config, &mut problems);
    let status = Status {
        version: env!("CARGO_PKG_VERSION"),
        config: config.file.display().to_string(),
        workspace: workspace.display().to_string(),
        tools: format!("{:?}", config.tool_set).to_lowercase(),
        plugins: plugins::all(&draft, config, &gateway, only, &mut problems).await,
        indexes: indexes::all(&config.home, &gateway.catalog, &workspace),
        clients: clients::all(&draft, &mut problems),
        problems: problems.all,
    };
    if arguments.json {
        output::print(&serde_json::to_string(&status)?)
    } else {
        output::report(&view::text(&status))
    }
}

fn unset_command(variables: &[&str]) -> String {
    match cfg!(windows) {
        true => {
            variables.iter().map(|name| format!("set \"{name}=\"")).collect::<Vec<_>>().join(" && ")
        }
        false => format!("unset {}", variables.join(" ")),
    }
}

/// Returns a shell command prefix that makes any read-only `files` writable.
fn chmod_prefix(files: &[&Path]) -> String {
    let command = if cfg!(windows) { "attrib -r" } else { "chmod u+w" };
    let locked =
        files.iter().filter(|path| path.metadata().is_ok_and(|it| it.permissions().readonly()));
    let mut steps: Vec<_> = locked.map(|path| format!("{command} {} && ", quoted(path))).collect();
    steps.dedup();
    steps.concat()
}

fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it));
    match (is_plain, cfg!(windows)) {
        (true, _) => text,
        (false, true) => format!("\"{text}\""),
        (false, false) => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
