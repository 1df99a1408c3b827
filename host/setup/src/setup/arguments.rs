//! The flags of `mortise setup`.

use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;

use super::draft::Draft;
use super::secrets::Store;
use crate::clients;
use mortise_config::file;
use mortise_config::text;

const SECRET_BYTES: u64 = 64 << 10;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Connect these clients, in place of all that are found
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', value_parser = client_names())]
    pub client: Vec<String>,
    /// What to do with the older servers that mortise stands in for [default: replace]
    #[arg(long, value_name = "CHOICE")]
    pub old: Option<Old>,
    /// Also take their settings from this file, such as a project's. It is not changed
    #[arg(long, value_name = "FILE")]
    pub from: Vec<PathBuf>,
    /// Add a marked passage to each client's instruction file, which says when to use mortise
    #[arg(long)]
    pub instructions: bool,
    /// The address of the server; an empty one removes it
    #[arg(long)]
    url: Option<String>,
    /// The user name for that server
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// Read its password from stdin
    #[arg(long, conflicts_with = "token_stdin")]
    password_stdin: bool,
    /// Read its token from stdin
    #[arg(long)]
    token_stdin: bool,
    /// The plugin whose server that is [default: the one that is off without a server]
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// Where to keep a secret [default: the keychain, or else a file]
    #[arg(long, value_name = "PLACE")]
    pub secrets: Option<Store>,
    /// Change a setting; an empty value clears it. By itself, it changes nothing else
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Test the servers that are set up, and change nothing
    #[arg(long, conflicts_with_all = [
        "client", "old", "from", "url", "username", "password_stdin", "token_stdin", "plugin",
        "secrets", "set", "no_test", "dry_run", "instructions",
    ])]
    pub test: bool,
    /// Undo what set-up has written, or with --client only what it wrote for those
    #[arg(long, conflicts_with_all = [
        "old", "from", "url", "username", "password_stdin", "token_stdin", "plugin", "secrets", "set",
        "test", "instructions",
    ])]
    pub remove: bool,
    /// Save a server without testing it
    #[arg(long)]
    pub no_test: bool,
    /// Leave each plugin to be compiled when it is first used
    #[arg(long)]
    pub no_warm: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Ask nothing, and take the usual answers
    #[arg(short, long)]
    pub yes: bool,
    /// The plugin that stands in for the older program under whose name mortise was started.
    #[arg(skip)]
    pub stands_in: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Old {
    /// Take their settings, and remove their entries
    Replace,
    /// Take their settings, and leave their entries
    Keep,
    /// Leave both
    Ignore,
}

fn client_names() -> PossibleValuesParser {
    PossibleValuesParser::new(clients::ALL.iter().map(|client| client.name).chain(["none"]))
}

impl Arguments {
    pub fn names_server(&self) -> bool {
        self.url.is_some() || self.username.is_some() || self.gives_secret()
    }

    pub fn gives_secret(&self) -> bool {
        self.password_stdin || self.token_stdin
    }

    pub fn only_sets(&self) -> bool {
        let asks_for_more = self.yes
            || self.instructions
            || self.old.is_some()
            || !self.client.is_empty()
            || !self.from.is_empty();
        !self.set.is_empty() && !asks_for_more && !self.names_server()
    }

    pub async fn set_server(&self, draft: &mut Draft) -> Result<()> {
        if !self.names_server() {
            return Ok(());
        }
        let plugin = match (&self.plugin, &draft.needing_server[..]) {
            (Some(plugin), _) | (None, [plugin]) => plugin.clone(),
            (None, _) => bail!("say with --plugin whose server this is"),
        };
        let known = || draft.plugins().map(|(name, _)| name);
        let hint = text::suggest(&plugin, known());
        ensure!(known().any(|name| name == plugin), "there is no plugin `{plugin}`; {hint}");
        for (name, given) in [
            ("url", self.url.clone()),
            ("username", self.username.clone()),
            ("password", self.password_stdin.then(read_secret).transpose()?),
            ("token", self.token_stdin.then(read_secret).transpose()?),
        ] {
            let Some(given) = given else { continue };
            let key = draft.keys.of_server(&plugin, name);
            let key = key.with_context(|| format!("{plugin} takes no {name}"))?;
            // A secret is stored under its address and user name, so it must be stored again if
            // either changes.
            if !draft.changed.is_empty() || !draft.keeps(&key, &given, self.secrets).await {
                draft.set(&key, &given)?;
            }
        }
        Ok(())
    }
}

fn read_secret() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(SECRET_BYTES + 1).read_to_end(&mut bytes)?;
    let text = file::text(&bytes).context("stdin")?;
    let secret = text.trim_end_matches(['\r', '\n']);
    ensure!(
        !secret.is_empty() && !secret.contains('\n') && bytes.len() as u64 <= SECRET_BYTES,
        "stdin must hold the secret, as one line of at most 64 KiB"
    );
    Ok(secret.to_owned())
}
