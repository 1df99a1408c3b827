//! Asks the user for confirmation at the terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};

pub fn ask(question: &str, is_given: bool) -> Result<()> {
    if is_given {
        return Ok(());
    }
    ensure!(
        io::stdin().is_terminal(),
        "nothing was changed: there is no terminal to ask on; pass --yes to accept what is shown"
    );
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "nothing was changed");
    Ok(())
}
