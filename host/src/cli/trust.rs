//! `mortise trust`.

use std::fmt::Write;

use anyhow::{Context, Result};

use mortise_config::{Config, Project, file};
use mortise_terminal::{consent, output};

pub fn run(config: &Config, is_revoked: bool, yes: bool) -> Result<()> {
    let project = config.project.as_ref();
    let project = project
        .context("there is no mortise.toml in this directory, or above it in its repository")?;
    let project = Project::to_review(project.directory.clone(), &config.home)?;
    let directory = project.directory.display();
    if is_revoked {
        project.revoke()?;
        return output::report(&format!("{directory} is no longer trusted."));
    }

    let mut shown = String::new();
    let settings = project.directory.join(file::NAME);
    for (path, bytes) in
        [(&settings, &project.settings_bytes), (&project.lock_file(), &project.lock_bytes)]
    {
        if !bytes.is_empty() {
            writeln!(shown, "{}:", path.display())?;
            String::from_utf8_lossy(bytes)
                .lines()
                .try_for_each(|line| writeln!(shown, "  {line}"))?;
        }
    }
    if !project.code.is_empty() {
        shown += "It could also run:\n";
        project.code.iter().try_for_each(|(path, _)| writeln!(shown, "  {}", path.display()))?;
    }
    output::report(&shown)?;
    consent::ask("Let this project add plugins and grants, and change settings?", yes)?;
    project.trust(&[&project.lock_bytes])?;
    output::report(&format!("{directory} is trusted until one of these files changes."))
}
