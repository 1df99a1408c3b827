//! Migrates settings and client entries from the legacy programs that the bundled plugins replace.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::draft::Draft;
use super::keys::{Form, Key};
use crate::clients;
use crate::clients::{Entry, Files, Launch};
use crate::document::Document;

/// A legacy server's client entry, or the settings of its editor extension.
pub struct LegacyServer {
    pub file: PathBuf,
    /// The program's name.
    pub program: String,
    /// The client entry, or `None` for an extension.
    pub entry: Option<Entry>,
    /// Each value's legacy name, the keys that it maps to, and its text.
    values: Vec<(String, Vec<Key>, String)>,
}

/// The values that cannot move to `mortise.toml`, because only the client can expand them or
/// because they would tie every client to one workspace.
#[derive(Default)]
pub struct UnmigratedValues {
    variables: Vec<(String, String)>,
    forwarded: Vec<String>,
    /// Whether one of the values configures a server, which then cannot be tested here.
    pub hides_server: bool,
}

impl LegacyServer {
    pub fn of_client(files: &Files, draft: &Draft) -> Vec<Self> {
        let settings = files.client.extension_settings().and_then(|it| Document::read(&it).ok());
        files.documents.iter().chain(&settings).flat_map(|it| Self::all_in(it, draft)).collect()
    }

    /// Whether an extension's settings have already been imported. They stay in their file, so
    /// importing them again would undo later changes.
    pub fn is_already_imported(&self, files: &Files) -> bool {
        self.entry.is_none() && files.own_entry().is_some()
    }

    /// Returns what would be lost by removing the entry. `planned` holds the variables that
    /// mortise's entry will get.
    pub fn reason_to_keep(
        &self,
        files: &Files,
        remainder: &UnmigratedValues,
        planned: &Map<String, Value>,
    ) -> Option<String> {
        let entry = self.entry.as_ref()?;
        let own = files.own_entry();
        let clash = remainder.variables.iter().find(|(name, text)| {
            let mut written = own.iter().flat_map(|it| &it.variables);
            written.any(|it| it.0 == *name && it.1 != *text)
                || planned.get(name).is_some_and(|it| it.as_str() != Some(text.as_str()))
        });
        if let Some(blocked_reason) = files.blocked_reason() {
            Some(blocked_reason.to_owned())
        } else if let Some(key) = entry.other_keys.first() {
            Some(format!("its `{key}` cannot be taken over"))
        } else if entry.hides_variables() {
            Some("the variables in its command cannot be taken over".to_owned())
        } else if let Some((name, _)) = clash {
            Some(format!("mortise's entry has another {name}"))
        } else {
            let is_closed = own.is_some_and(|it| it.flags().is_none());
            let name = remainder.names().next().filter(|_| is_closed)?;
            Some(format!("mortise's entry is left alone, and so cannot take its {name}"))
        }
    }

    pub fn of_file(path: &Path, draft: &Draft) -> Result<Vec<Self>> {
        ensure!(path.exists(), "{} does not exist", path.display());
        let found = Self::all_in(&Document::read(path)?, draft);
        ensure!(!found.is_empty(), "{} has no server that mortise stands in for", path.display());
        Ok(found)
    }

    fn all_in(document: &Document, draft: &Draft) -> Vec<Self> {
        let programs: Vec<_> = draft
            .plugins()
            .flat_map(|(plugin, it)| {
                it.programs.iter().map(move |it| (plugin.to_owned(), &it.name))
            })
            .collect();
        let new = |program: &String, entry, values| Self {
            file: document.path.clone(),
            program: program.clone(),
            entry,
            values,
        };

        let mut all = Vec::new();
        for entry in Entry::all_in(document) {
            let is_candidate = entry.is_enabled && entry.name() != clients::NAME;
            if let Some((_, program)) =
                programs.iter().find(|it| is_candidate && entry.starts(it.1))
            {
                let values = (entry.variables.iter())
                    .map(|(name, text)| (name.clone(), draft.keys.of_variable(name), text.clone()));
                let values = values.collect();
                all.push(new(program, Some(entry), values));
            }
        }
        for (plugin, program) in programs {
            let members = document.value.as_object().into_iter().flatten();
            let values = members.filter_map(|(name, value)| {
                let short = name.strip_prefix(program)?.strip_prefix('.')?;
                let mut keys =
                    draft.keys.find(short, std::slice::from_ref(&plugin)).unwrap_or_default();
                keys.retain(|key| !key.variables.is_empty());
                Some((name.clone(), keys, Entry::to_text(value)))
            });
            let values: Vec<_> = values.collect();
            all.extend((!values.is_empty()).then(|| new(program, None, values)));
        }
        all
    }

    pub fn label(&self) -> String {
        match &self.entry {
            Some(entry) => format!("`{}` in {}", entry.name(), self.file.display()),
            None => format!("`{}.*` in {}", self.program, self.file.display()),
        }
    }

    /// The variable by which it sets `key`, if it does.
    pub fn variable_for(&self, key: &Key) -> Option<&str> {
        let mut names = self.entry.iter().flat_map(|it| &it.variables).map(|(name, _)| name);
        names.find(|name| key.variables.contains(name)).map(String::as_str)
    }

    /// Imports the settings, keeping existing values in `mortise.toml`. Returns `None`, and imports
    /// nothing, if they are for another server or user.
    pub fn take(&self, draft: &mut Draft) -> Result<Option<UnmigratedValues>> {
        let label = self.label();
        let mut values: Vec<_> = self.values.iter().filter(|it| !it.2.is_empty()).collect();
        values.sort_by_key(|(_, keys, _)| !keys.iter().any(|key| key.form == Form::Address));
        let differs = |draft: &Draft, key: &Key, text: &str| {
            draft.is_cleared(key)
                || draft.has(key) && key.read(text).ok().flatten() != draft.get(key)
        };
        for (name, keys, text) in values.iter().filter(|it| !is_reference(&it.2)) {
            if keys.iter().any(|key| key.is_identity() && differs(draft, key, text)) {
                draft.remarks.push(format!(
                    "{label} is left as it is, since its {name} is not that of mortise.toml. \
                     A second server goes under [plugins.{}.servers.NAME].",
                    keys[0].plugin
                ));
                return Ok(None);
            }
        }

        let is_cleared = |draft: &Draft, keys: &[Key]| keys.iter().any(|key| draft.is_cleared(key));
        let mut forwarded: Vec<String> =
            self.entry.iter().flat_map(|it| it.forwarded.clone()).collect();
        forwarded.retain(|name| !is_cleared(draft, &draft.keys.of_variable(name)));
        let mut remainder = UnmigratedValues { forwarded, ..UnmigratedValues::default() };
        let is_of_server = |keys: &[Key]| keys.iter().any(|key| key.of_server.is_some());
        remainder.hides_server =
            remainder.forwarded.iter().any(|name| is_of_server(&draft.keys.of_variable(name)));
        remainder.hides_server |= self.entry.as_ref().is_some_and(Entry::hides_variables);
        let has_directory = self.entry.as_ref().is_some_and(|it| it.other_keys.contains(&"cwd"));
        let is_of_one_project = self.entry.as_ref().is_some_and(Entry::is_of_one_project);
        for (name, keys, text) in values {
            let leave_out = |why: &str| format!("{name} of {label} is left out: {why}.");
            let Some(first) = keys.first() else {
                draft.remarks.push(leave_out("mortise.toml has no such setting"));
                continue;
            };
            let has_reference =
                is_reference(text) || first.form != Form::Secret && text.contains("${");
            if is_cleared(draft, keys) {
                draft.remarks.push(leave_out("a flag clears it"));
            } else if has_directory && !has_reference && first.is_relative(text) {
                draft.remarks.push(leave_out("it starts at that entry's `cwd`"));
            } else if first.is_workspace && is_of_one_project {
                draft.remarks.push(leave_out("it would hold for every project"));
            } else if first.is_workspace || has_reference || first.is_relative(text) {
                remainder.hides_server |= is_of_server(keys);
                remainder
                    .variables
                    .extend(first.variables.first().map(|it| (it.clone(), text.clone())));
            } else if let Err(error) = first.read(text) {
                draft.remarks.push(leave_out(&format!("{error:#}")));
            } else {
                if first.form != Form::Secret && differs(draft, first, text) {
                    draft.remarks.push(leave_out("mortise.toml has another value"));
                }
                for key in keys {
                    if !draft.has(key) {
                        draft.set(key, text)?;
                    }
                }
            }
        }
        Ok(Some(remainder))
    }
}

impl UnmigratedValues {
    /// Adds the remaining variables to mortise's entry, without overwriting existing ones.
    pub fn add_to(self, files: &Files, launch: &mut Launch) {
        let written = files.own_entry().map(|it| it.variables).unwrap_or_default();
        for (name, text) in self.variables {
            if !written.iter().any(|it| it.0 == name) {
                launch.variables.entry(name).or_insert(text.into());
            }
        }
        for name in self.forwarded {
            if !launch.forwarded.contains(&name) {
                launch.forwarded.push(name);
            }
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.variables.iter().map(|(name, _)| name).chain(&self.forwarded)
    }
}

/// Whether all of `text` is something that a client fills in, such as `${input:password}`.
fn is_reference(text: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|it: char| it.is_ascii_uppercase())
            && name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
    };
    (["${", "{env:", "{file:"].iter().any(|start| text.starts_with(start)) && text.ends_with('}'))
        || text.strip_prefix('$').is_some_and(is_name)
}
