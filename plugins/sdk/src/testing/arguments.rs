//! What the host does to a call's arguments: it refuses unknown ones, and opens the paths.

use std::collections::BTreeMap;

use mortise_text::path;
use serde::Deserialize;
use serde_json::Value;

use super::CURRENT_DIRECTORY;
use crate::files::Kind;
use crate::manifest::{Fallback, PATH_KEYWORD, PathKind, PathMark};
use crate::native::files::absolute;
use crate::native::{require, settings, with};
use crate::{Error, ErrorKind, Result};

pub struct Opener {
    pub roots: Vec<String>,
    pub remembered: BTreeMap<String, String>,
    /// The paths that are open, by the name of their argument.
    opened: BTreeMap<String, String>,
}

fn mark_of(schema: &Value) -> Option<PathMark> {
    PathMark::deserialize(schema.get(PATH_KEYWORD)?).ok()
}

impl Opener {
    pub fn new(remembered: BTreeMap<String, String>) -> Self {
        Self { roots: Vec::new(), remembered, opened: BTreeMap::new() }
    }

    pub fn open_all(&mut self, schema: &Value, arguments: &mut Value) -> Result<()> {
        let members = arguments.as_object_mut().ok_or_else(|| Error::invalid("pass an object"))?;
        let is_closed = schema.get("additionalProperties").is_none_or(|it| it == false);
        let is_unknown = |name: &&String| is_closed && schema["properties"].get(name).is_none();
        if let Some(name) = members.keys().find(is_unknown) {
            return Err(Error::invalid(format!("there is no argument `{name}`")));
        }
        let mut properties: Vec<_> =
            schema["properties"].as_object().into_iter().flatten().collect();
        properties.sort_by_key(|(_, it)| mark_of(it).is_none_or(|mark| mark.relative_to.is_some()));
        for (name, property) in properties {
            if let Some(value) = members.get_mut(name).filter(|it| !it.is_null()) {
                self.open_value(name, property, value)?;
            } else if let Some(mark) = mark_of(property)
                && let Some(given) = mark.fallbacks.iter().find_map(|it| self.fallback(it))
            {
                members.insert(name.clone(), self.open(name, &mark, &given)?.into());
            }
        }
        Ok(())
    }

    fn open_value(&mut self, name: &str, schema: &Value, value: &mut Value) -> Result<()> {
        match (value, mark_of(schema)) {
            (Value::String(given), Some(mark)) => {
                *given = self.open(name, &mark, given)?;
                self.remembered.extend(mark.remember.map(|key| (key, given.clone())));
            }
            (Value::Array(items), mark) => {
                let schema = if mark.is_some() { schema } else { &schema["items"] };
                items.iter_mut().try_for_each(|item| self.open_value(name, schema, item))?;
            }
            (value @ Value::Object(_), _) if schema.get("properties").is_some() => {
                self.open_all(schema, value)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn fallback(&self, fallback: &Fallback) -> Option<String> {
        match fallback {
            Fallback::Remembered(key) => self.remembered.get(key).cloned(),
            Fallback::Setting(key) => settings::value(key)?.as_str().map(str::to_owned),
            Fallback::CurrentDirectory => Some(CURRENT_DIRECTORY.to_owned()),
        }
    }

    fn open(&mut self, name: &str, mark: &PathMark, given: &str) -> Result<String> {
        let kind = |whole: &str| with(|state| state.files.entry(whole, "")).map(|it| it.kind);
        let base = mark.relative_to.as_ref().and_then(|it| self.opened.get(it));
        let in_base = base.map(|base| path::join(base, given)).filter(|it| kind(it).is_some());
        let whole = in_base.unwrap_or_else(|| absolute(given));
        match (kind(&whole), mark.kind) {
            (None, PathKind::FileOrName) if !given.contains('/') => return Ok(given.to_owned()),
            (None, _) => {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("`{name}`: {whole} does not exist"),
                ));
            }
            (Some(Kind::Directory), PathKind::File | PathKind::FileOrName) => {
                return Err(Error::invalid(format!("`{name}`: {whole} is not a regular file")));
            }
            (Some(Kind::File), PathKind::Directory) => {
                return Err(Error::invalid(format!("`{name}`: {whole} is not a directory")));
            }
            _ => require(format_args!("be handed {whole}"), |asked| asked.workspaces)?,
        }
        self.roots.push(whole.clone());
        self.opened.insert(name.to_owned(), whole.clone());
        Ok(whole)
    }
}
