//! `mortise run`.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::call;
use mortise_gateway::{Gateway, scripts};
use mortise_terminal::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The script, or - for stdin
    #[arg(required_unless_present = "eval")]
    file: Option<PathBuf>,
    /// What the script finds in `args`
    #[arg(value_name = "KEY=VALUE")]
    arguments: Vec<String>,
    /// Run this code in place of a file
    #[arg(short, long, value_name = "CODE", allow_hyphen_values = true)]
    eval: Option<String>,
    /// Refuse every tool that may write
    #[arg(long)]
    read_only: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn script(gateway: &Arc<Gateway>, arguments: Arguments) -> Result<()> {
    let Arguments { file, arguments: mut pairs, eval, read_only, json } = arguments;
    let runner = gateway.catalog.script_tool().context("no plugin in use runs scripts")?;
    let code = match (eval, file) {
        (Some(code), first) => {
            pairs.splice(..0, first.map(|pair| pair.to_string_lossy().into_owned()));
            code
        }
        (None, file) => {
            let file = file.unwrap_or_default();
            read(&file).with_context(|| format!("cannot run {}", file.display()))?
        }
    };

    // Enforce a saved script's header, as when a client calls it.
    let reply = if let Some(tool) = scripts::declared(runner, &code, read_only)? {
        let arguments = call::read_pairs(&tool.spec().input_schema, &pairs)?;
        mortise_terminal::call(gateway, &tool, arguments, json).await?
    } else {
        let arguments = Map::from_iter([
            ("code".to_owned(), code.into()),
            ("arguments".to_owned(), call::read_pairs(&Value::Null, &pairs)?.into()),
            ("read_only".to_owned(), read_only.into()),
        ]);
        mortise_terminal::call(gateway, runner, arguments, json).await?
    };
    output::print_reply(reply, json)
}

fn read(file: &PathBuf) -> Result<String> {
    let source: Box<dyn Read> =
        if file.as_os_str() == "-" { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    source.take(scripts::SCRIPT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= scripts::SCRIPT_BYTES, scripts::TOO_LONG);
    scripts::decode(bytes)
}
