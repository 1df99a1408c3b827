//! `mortise setup --remove`. A value that the user has changed since set-up wrote it stays.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::record::{Edit, Record, Write};
use super::{Arguments, connect, draft, instructions, secrets};
use crate::clients::{self, Client, Entry, Launch, NAME};
use crate::document::{Document, FILE_MIB};
use mortise_config::{Config, Home, file, home, schema};
use mortise_terminal::{consent, output};

/// The plan for one file.
struct Undoing {
    file: PathBuf,
    client: Option<&'static Client>,
    found: Vec<u8>,
    wanted: Vec<u8>,
    created: Option<PathBuf>,
    lines: Vec<String>,
    /// The references to stored secrets that the file loses.
    secrets: Vec<Value>,
    /// The backups whose entries are back in the file.
    spent_backups: Vec<PathBuf>,
    /// Whether something goes that the user may have written.
    needs_backup: bool,
}

pub async fn run(arguments: &Arguments, config: &Config) -> Result<()> {
    let mut record = Record::read(&config.home)?;
    let is_whole = arguments.client.is_empty();
    let mut files = Vec::new();
    for client in clients::ALL
        .iter()
        .filter(|it| is_whole || arguments.client.iter().any(|name| name == it.name))
    {
        let recorded = record.writes.iter().filter(|it| it.client.as_deref() == Some(client.name));
        let known = client.files_in_use().into_iter().chain(client.instruction_file());
        let mut own: Vec<_> = known.chain(recorded.map(|it| it.file.clone())).collect();
        own.sort();
        own.dedup();
        files.extend(own.into_iter().map(|file| (file, Some(client))));
    }
    files.extend(is_whole.then(|| (config.file.clone(), None)));

    let (mut plans, mut failures) = (Vec::new(), Vec::new());
    for (file, client) in files {
        match Undoing::plan(file, client, &record) {
            Ok(plan) => plans.push(plan),
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    let changes: Vec<_> = plans.iter().filter(|it| it.wanted != it.found).collect();
    for Undoing { file, client, lines, .. } in &changes {
        let title = client.map(|it| format!("{}, ", it.title)).unwrap_or_default();
        output::report(&format!("{title}{}\n  {}", file.display(), lines.join("\n  ")))?;
    }
    match (changes.is_empty(), arguments.dry_run) {
        (true, _) => output::report("There is nothing to remove.")?,
        (false, true) => output::report("Nothing was changed, since this is a dry run.")?,
        (false, false) => consent::ask("Make these changes?", arguments.yes)?,
    }
    if !arguments.dry_run {
        for plan in &plans {
            match plan.carry_out(&config.home).await {
                Ok(()) => record.writes.retain(|it| it.file != plan.file),
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        let made: BTreeSet<_> = plans.iter().flat_map(Undoing::made_directories).collect();
        made.iter().rev().for_each(|directory| _ = fs::remove_dir(directory));
        record.save(&config.home)?;
        if is_whole && failures.is_empty() {
            _ = fs::remove_file(Launch::kept_copy(&config.home));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

impl Undoing {
    fn plan(file: PathBuf, client: Option<&'static Client>, record: &Record) -> Result<Self> {
        let found = file::read_up_to(&file, FILE_MIB)?;
        let writes: Vec<_> = record.writes.iter().filter(|it| it.file == file).collect();
        let is_prose = file.extension().is_some_and(|it| it == "md");
        let (lines, secrets, spent_backups, needs_backup) = Default::default();
        let (wanted, created) = (found.clone(), writes.iter().find_map(|it| it.created.clone()));
        let mut plan = Self {
            file,
            client,
            found,
            wanted,
            created,
            lines,
            secrets,
            spent_backups,
            needs_backup,
        };
        if plan.found.is_empty() {
            return Ok(plan);
        }
        for write in writes.into_iter().rev() {
            let exact = write.earlier_bytes(&plan.wanted);
            if !is_prose {
                plan.undo(write)?;
            }
            plan.wanted = exact.unwrap_or(plan.wanted);
        }
        // An older mortise kept no record.
        if is_prose {
            plan.wanted = instructions::without_passage(&plan.file, &plan.wanted)?;
            plan.lines.push("remove the marked passage".to_owned());
        } else if let Some(client) = client {
            let (mut document, path) = (plan.document()?, [client.section, NAME]);
            if document.get(&path).is_some_and(|it| Entry::read(Vec::new(), it).is_as_set_up()) {
                document.set(&path, None)?;
                (plan.wanted, plan.needs_backup) = (document.bytes(), true);
                plan.lines.retain(|line| !line.contains(&path.join(".")));
                plan.lines.push(format!("remove `{}`", path.join(".")));
            }
        }
        Ok(plan)
    }

    fn document(&self) -> Result<Document> {
        Document::from_bytes(&self.file, self.client.is_none(), self.wanted.clone())
    }

    fn undo(&mut self, write: &Write) -> Result<()> {
        let mut document = self.document()?;
        let backup = write.backup.as_deref().map(Document::read).transpose()?;
        let mut is_complete = true;
        for Edit { path, existing, before, after } in write.edits.iter().rev() {
            let (now, key) = (document.get(path).cloned(), path.join("."));
            let before = before.as_ref().or(backup.as_ref().and_then(|it| it.get(path))).cloned();
            // The entry that set-up added goes even if it was edited, or the client would stay connected.
            let is_added_entry = self.client.is_some_and(|it| *path == [it.section, NAME])
                && now.as_ref().is_some_and(|it| Entry::read(Vec::new(), it).starts_mortise());
            if now == before {
                continue;
            } else if now != *after && !is_added_entry {
                output::note(&format!(
                    "`{key}` in {} has changed since set-up, and stays.",
                    self.file.display()
                ));
                is_complete = false;
                continue;
            }
            self.needs_backup |= now != *after;
            self.lines
                .push(format!("{} `{key}`", if before.is_some() { "restore" } else { "remove" }));
            self.secrets
                .extend(now.filter(|_| self.client.is_none() && secrets::is_reference(&key)));
            document.set(path, before)?;
            for table in (existing + 1..path.len()).rev().map(|depth| &path[..depth]) {
                if document.get(table).and_then(Value::as_object).is_some_and(|it| it.is_empty()) {
                    document.set(table, None)?;
                }
            }
        }
        self.spent_backups.extend(write.backup.clone().filter(|it| is_complete && it.exists()));
        self.wanted = document.bytes();
        Ok(())
    }

    async fn carry_out(&self, home: &Home) -> Result<()> {
        let Self { file, found, wanted, .. } = self;
        if wanted == found {
            return Ok(());
        }
        let shown = file.display();
        ensure!(
            file::read_up_to(file, FILE_MIB)? == *found,
            "{shown} has just changed; run this again"
        );
        ensure!(!file.metadata()?.permissions().readonly(), "{shown} is read-only");
        if let Some(client) = self.client.filter(|_| self.needs_backup) {
            let copy = connect::back_up(home, client, file, found)?;
            output::report(&format!("What {} had is kept in {}", client.title, copy.display()))?;
        }
        let rest = String::from_utf8_lossy(wanted).replace(&draft::schema_line(), "");
        if self.created.is_some() && rest.chars().all(|it| it.is_whitespace() || "{}".contains(it))
        {
            fs::remove_file(file).with_context(|| format!("cannot remove {shown}"))?;
        } else {
            home::replace(file, wanted)?;
        }
        let names_schema = |text: &[u8]| text.starts_with(draft::schema_line().as_bytes());
        if names_schema(found) && !names_schema(&file::read(file)?) {
            _ = fs::remove_file(file.with_file_name(schema::FILE_NAME));
        }
        self.spent_backups.iter().for_each(|it| _ = fs::remove_file(it));
        for reference in &self.secrets {
            secrets::remove_unless_used(reference, &self.document()?.value, home).await?;
        }
        Ok(())
    }

    /// The directories that set-up made for the file.
    fn made_directories(&self) -> impl Iterator<Item = &Path> {
        let was_made = |path: &&Path| self.created.as_ref().is_some_and(|it| path.starts_with(it));
        self.file.ancestors().skip(1).take_while(was_made)
    }
}
