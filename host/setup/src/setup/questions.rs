//! The interactive prompts. Each one is skipped if its flag is given.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};

use super::draft::Draft;
use super::keys::Form;
use crate::clients::Entry;
use mortise_config::text;
use mortise_terminal::output;

pub fn confirm(question: &str, is_usual: bool) -> Result<bool> {
    loop {
        let answer = line(&format!("{question} [{}]", if is_usual { "Y/n" } else { "y/N" }))?;
        match &*answer.to_lowercase() {
            "" => return Ok(is_usual),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

/// Prompts for the address of a plugin's server, and then for its credentials.
pub fn server(draft: &mut Draft, plugin: &str) -> Result<()> {
    for name in ["url", "username", "password", "token"] {
        let has = |name| draft.server_has(plugin, name);
        let is_wanted = name == "url" || has("url") && (name != "password" || has("username"));
        let Some(key) = draft.keys.of_server(plugin, name).filter(|_| is_wanted) else { continue };
        let hint = match draft.get(&key) {
            _ if !draft.has(&key) => "Enter for none".to_owned(),
            Some(value) if key.form != Form::Secret => Entry::to_text(&value) + ", or - for none",
            _ => "Enter to keep it, or - for none".to_owned(),
        };
        let question = text::printable(&format!("{} [{hint}]:", key.description));
        loop {
            let answer = match key.form {
                Form::Secret => rpassword::prompt_password(format!("{question} "))
                    .context("cannot ask for a secret")?,
                _ => line(&question)?,
            };
            let outcome = match &*answer {
                "" => Ok(()),
                "-" => draft.set(&key, ""),
                answer => draft.set(&key, answer),
            };
            let Err(error) = outcome else { break };
            output::note(&format!("{error:#}"));
        }
    }
    Ok(())
}

pub fn settings(draft: &mut Draft) -> Result<()> {
    loop {
        match &*line("Any other setting, as KEY=VALUE [Enter for none, ? for a list]:")? {
            "" => return Ok(()),
            "?" => {
                for key in draft.keys.0.iter().filter(|key| key.form != Form::Secret) {
                    output::note(&format!("  {:36} {}", key.full_name(), key.description));
                }
            }
            pair => {
                if let Err(error) = super::set(draft, &[pair.to_owned()]) {
                    output::note(&format!("{error:#}"));
                }
            }
        }
    }
}

fn line(question: &str) -> Result<String> {
    write!(io::stderr(), "{} ", text::printable(question))?;
    let mut answer = String::new();
    ensure!(io::stdin().read_line(&mut answer)? > 0, "nothing was changed");
    Ok(answer.trim().to_owned())
}
