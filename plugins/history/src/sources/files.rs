//! A source for the usual layout: a folder with one file for each session.

use std::cell::RefCell;

use mortise_sdk::{Result, files};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::builder::Builder;
use super::locations::{if_granted, if_present};
use super::{ListContext, ReadMode, SessionRef, Source, json, lines};
use crate::model::Transcript;

pub struct Format {
    /// Globs on the names of the transcripts and their companions.
    pub patterns: &'static [&'static str],
    /// The directories of the folder that are searched.
    pub starts: fn(&str) -> Result<Vec<String>>,
    /// The id of a file's session, or `None` if the file is no transcript.
    pub id_of: fn(&File) -> Option<String>,
    /// Another file that says something about the session in this one.
    pub companion: fn(&str) -> Option<String>,
    pub read: fn(&File, &mut Builder) -> Result<()>,
}

impl Format {
    pub const USUAL: Self = Self {
        patterns: &["*.jsonl"],
        starts: |_| Ok(vec![String::new()]),
        id_of: |file| Some(file.stem().to_owned()),
        companion: |_| None,
        read: |_, _| Ok(()),
    };

    pub fn at(&'static self, root: String) -> Result<Box<dyn Source>> {
        Ok(Box::new(Folder { root, format: self }))
    }
}

/// The item of a JSON list whose `key` is `id`, or null. The list is parsed once for all sessions.
pub fn entry_in_list(root: &str, path: &str, key: &str, id: &str) -> Value {
    thread_local!(static LAST: RefCell<(i64, FxHashMap<String, Value>)> = RefCell::default());
    let Ok(file) = files::stat(root, path) else { return Value::Null };
    let version = crate::database::hash(&(root, path, file.stamp));
    LAST.with_borrow_mut(|(known, entries)| {
        if std::mem::replace(known, version) != version {
            let list = File { root, path }.json_at(path).unwrap_or_default();
            *entries =
                json::items(&list).iter().map(|it| (json::string(&it[key]), it.clone())).collect();
        }
        entries.get(id).cloned().unwrap_or_default()
    })
}

/// The path of `name` in each of a root's directories.
pub fn subdirectories(root: &str, name: &str) -> Result<Vec<String>> {
    let entries = if_granted(files::list_directory(root, ""))?.unwrap_or_default();
    let directories = entries.iter().filter(|it| it.kind == files::Kind::Directory);
    Ok(directories.map(|it| format!("{}/{name}", it.path)).collect())
}

pub struct File<'f> {
    pub root: &'f str,
    pub path: &'f str,
}

impl File<'_> {
    /// The file's name up to its first dot.
    pub fn stem(&self) -> &str {
        mortise_text::path::file_name(self.path).split('.').next().unwrap_or_default()
    }

    /// A component of the path, counted from the root.
    pub fn component(&self, index: usize) -> &str {
        self.path.split('/').nth(index).unwrap_or_default()
    }

    /// The text of a file under the same root. It is empty if there is none.
    pub fn text_at(&self, path: &str) -> Result<String> {
        let bytes = if_present(files::read(self.root, path))?.unwrap_or_default();
        Ok(mortise_text::decode(&bytes).into_owned())
    }

    /// The content of a JSON file under the same root. It is null if that is missing or broken.
    pub fn json_at(&self, path: &str) -> Result<Value> {
        Ok(json::parse(&self.text_at(path)?).unwrap_or_default())
    }

    /// The file's content. If it is no JSON, that is counted.
    pub fn json(&self, builder: &mut Builder) -> Result<Value> {
        let value = self.json_at(self.path)?;
        builder.transcript.skipped.count += u32::from(value.is_null());
        Ok(value)
    }

    /// Passes each line to `each`, and counts those that are no JSON.
    pub fn lines(
        &self,
        builder: &mut Builder,
        mut each: impl FnMut(&mut Builder, Value),
    ) -> Result<()> {
        let mut handler = |text: &str, _| {
            json::parse(text).filter(Value::is_object).map(|line| each(builder, line)).is_some()
        };
        let skipped = lines::read(self.root, self.path, lines::WHOLE, &mut handler)?;
        builder.transcript.skipped.count += skipped.unwrap_or_default();
        Ok(())
    }
}

struct Folder {
    root: String,
    format: &'static Format,
}

impl Source for Folder {
    fn key(&self) -> String {
        self.root.clone()
    }

    fn list(&self, context: &mut ListContext) -> Result<Vec<SessionRef>> {
        let Format { patterns, starts, id_of, companion, .. } = self.format;
        let entries = lines::find(&self.root, &starts(&self.root)?, patterns, context)?;
        let stamps: FxHashMap<&str, u64> = entries.iter().map(|it| (&*it.path, it.stamp)).collect();
        let ids: FxHashMap<&str, &str> =
            context.known.iter().map(|(id, it)| (&*it.listed.path, *id)).collect();
        let listed = |files::Entry { path, stamp, modified, .. }: &files::Entry| {
            let known = ids.get(&**path).map(|&id| id.to_owned());
            let other = companion(path).and_then(|it| stamps.get(&*it));
            Some(SessionRef {
                id: known.or_else(|| id_of(&File { root: &self.root, path }))?,
                path: path.clone(),
                stamp: crate::database::hash(&(stamp, path, other)),
                updated: *modified as i64,
            })
        };
        Ok(entries.iter().filter_map(listed).collect())
    }

    fn read(&self, session: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        if if_present(files::stat(&self.root, &session.path))?.is_none() {
            return Ok(None);
        }
        let mut builder = Builder::default();
        (self.format.read)(&File { root: &self.root, path: &session.path }, &mut builder)?;
        builder.transcript.fill_in_times(session.updated);
        Ok(Some(builder.transcript))
    }
}
