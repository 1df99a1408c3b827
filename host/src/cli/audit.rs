//! `mortise export-audit`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use mortise_config::{Config, format, home, private};
use mortise_terminal::output;

/// An event of a later format says so in its field `format`.
const FORMAT: u32 = 1;

/// Each heading, and the key that it shows.
const COLUMNS: [(&str, &str); 11] = [
    ("timestamp", "ts"),
    ("type", "type"),
    ("tool", "tool"),
    ("project", "project"),
    ("detail", "detail"),
    ("caller", "caller"),
    ("role", "role"),
    ("via", "via"),
    ("peer", "peer"),
    ("outcome", "outcome"),
    ("duration_ms", "duration_ms"),
];

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_parser = ["json", "csv"], default_value = "json")]
    format: String,
    /// Write here, and not to stdout
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn export(config: &Config, Arguments { format, output }: Arguments) -> Result<()> {
    let path = config.audit.file.as_ref();
    let path = path
        .context("there is no audit log; set `file` under [audit], or $MORTISE_AUDIT_LOG_FILE")?;
    let log = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let to: Box<dyn Write> = match &output {
        Some(output) => {
            ensure!(home::real(output) != home::real(path), "--output names the audit log itself");
            Box::new(
                create_private(output)
                    .with_context(|| format!("cannot write {}", output.display()))?,
            )
        }
        None => Box::new(io::stdout().lock()),
    };
    match convert(BufReader::new(log), BufWriter::new(to), format == "csv") {
        Ok(0) => {}
        Ok(skipped) => {
            output::note(&format!("Lines that were no events, and were skipped: {skipped}"))
        }
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        Err(error) => return Err(error).context("cannot export the audit log"),
    }
    Ok(())
}

/// Creates the output file with owner-only permissions, like the log. A pipe or a device keeps its
/// own.
fn create_private(path: &Path) -> io::Result<File> {
    let file = private::open(File::options().write(true).create(true).truncate(true), path)?;
    if path.is_file() {
        private::restrict(path)?;
    }
    Ok(file)
}

/// Returns how many lines it skipped.
fn convert(log: impl BufRead, mut to: impl Write, is_csv: bool) -> io::Result<usize> {
    let (mut skipped, mut separator) = (0, "\n");
    to.write_all(
        if is_csv { COLUMNS.map(|it| it.0).join(",") } else { "[".to_owned() }.as_bytes(),
    )?;
    for line in log.split(b'\n') {
        let line = line?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let event = serde_json::from_slice::<Value>(line).ok().filter(Value::is_object);
        let found = event.as_ref().and_then(|event| event["format"].as_u64());
        format::check(found.unwrap_or(1), FORMAT).map_err(io::Error::other)?;
        match event {
            Some(event) if is_csv => {
                write!(to, "\n{}", COLUMNS.map(|it| cell(&event[it.1])).join(","))?
            }
            Some(event) => write!(to, "{}{event}", std::mem::replace(&mut separator, ",\n"))?,
            None => skipped += usize::from(!line.is_empty()),
        }
    }
    to.write_all(if is_csv { b"\n" } else { b"\n]\n" })?;
    to.flush().map(|()| skipped)
}

/// Formats a CSV cell. Text that starts like a formula is escaped, since a spreadsheet would run it
/// even in quotes.
fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
}
