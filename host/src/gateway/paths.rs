//! A path argument is a capability. This finds each one, fills in its fallback, checks it
//! against the plugin's grant and opens it for the call.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mortise_manifest::{Fallback, PATH_KEYWORD, PathMark};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Call;
use crate::capabilities::files::Root;
use crate::config::home::{expand_tilde, real};
use crate::runtime::bindings::types::ErrorKind;

const PATH_ARGUMENTS: usize = 64;

/// Gives `call` its roots, and makes each path in `arguments` absolute. Returns the paths to
/// remember if the call succeeds, by name. `on_denial` hears of a path that is not allowed.
pub fn open(
    call: &mut Call,
    schema: &Value,
    arguments: &mut Value,
    on_denial: &dyn Fn(&str),
) -> Result<Vec<(String, String)>, String> {
    let mut opener = Opener { call, on_denial, directories: Map::new(), to_remember: Vec::new() };
    if let Value::Object(members) = arguments {
        opener.members(schema, members, true)?;
    }
    let to_remember = opener.to_remember;

    // A granted directory that does not exist is simply not among the roots.
    let privacy = &call.gateway.services.privacy;
    let granted = call.plugin.grants.directories.iter();
    call.roots.extend(granted.filter_map(|it| Root::open_granted(it, privacy).ok().map(Arc::new)));
    Ok(to_remember)
}

struct Opener<'a> {
    call: &'a mut Call,
    on_denial: &'a dyn Fn(&str),
    /// The top-level paths opened so far, for `relative_to`.
    directories: Map<String, Value>,
    to_remember: Vec<(String, String)>,
}

fn mark_of(schema: &Value) -> Option<PathMark> {
    PathMark::deserialize(schema.get(PATH_KEYWORD)?).ok()
}

impl Opener<'_> {
    fn members(
        &mut self,
        schema: &Value,
        members: &mut Map<String, Value>,
        is_top: bool,
    ) -> Result<(), String> {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let mut properties: Vec<_> = properties.map(|(name, it)| (name, it, mark_of(it))).collect();
        // What others may be relative to comes first.
        properties
            .sort_by_key(|(.., mark)| mark.as_ref().is_none_or(|it| it.relative_to.is_some()));

        for (name, property, mark) in properties {
            if let Some(value) = members.get_mut(name) {
                self.value(name, property, value)?;
            } else if let Some(mark) = &mark
                && let Some(path) = self.fallback(name, mark)?
            {
                members.insert(name.clone(), self.open(name, mark, &path)?.into());
            }
            if is_top
                && mark.is_some()
                && let Some(path) = members.get(name)
            {
                self.directories.insert(name.clone(), path.clone());
            }
        }
        Ok(())
    }

    fn value(&mut self, name: &str, schema: &Value, value: &mut Value) -> Result<(), String> {
        match value {
            Value::Object(members) => self.members(schema, members, false),
            Value::Array(items) => {
                items.iter_mut().try_for_each(|it| self.value(name, &schema["items"], it))
            }
            Value::String(path) => {
                if let Some(mark) = mark_of(schema) {
                    *path = self.open(name, &mark, Path::new(path))?;
                    self.to_remember.extend(mark.remember.map(|key| (key, path.clone())));
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn fallback(&self, name: &str, mark: &PathMark) -> Result<Option<PathBuf>, String> {
        let Call { plugin, caller, .. } = &*self.call;
        let mut too_wide = None;
        for fallback in &mark.fallbacks {
            let path = match fallback {
                Fallback::Remembered(key) => {
                    caller.remembered(plugin.name(), key).map(PathBuf::from)
                }
                Fallback::Setting(key) => plugin.settings.path(key),
                Fallback::CurrentDirectory => {
                    let current = current_directory(name)?;
                    let is_home = std::env::home_dir().is_some_and(|home| real(&home) == current);
                    if is_home || current.parent().is_none() {
                        too_wide = Some(current);
                        continue;
                    }
                    Some(current)
                }
            };
            if let Some(path) = path.filter(|path| !path.as_os_str().is_empty()) {
                return Ok(Some(path));
            }
        }
        too_wide.map_or(Ok(None), |current| {
            Err(format!(
                "the current directory is {}, which is used only when it is named: \
                 pass the project's directory as `{name}`",
                current.display()
            ))
        })
    }

    fn open(&mut self, name: &str, mark: &PathMark, given: &Path) -> Result<String, String> {
        if self.call.roots.len() >= PATH_ARGUMENTS {
            return Err(format!("a call may have at most {PATH_ARGUMENTS} path arguments"));
        }
        let mut path = expand_tilde(given);
        if path.is_relative() {
            let base = mark.relative_to.as_ref().and_then(|it| self.directories.get(it)?.as_str());
            let in_base = base.map(|base| Path::new(base).join(&path));
            let in_current = current_directory(name).map(|current| current.join(&path));
            path = match (in_base, in_current) {
                (Some(in_base), Ok(in_current)) if !in_base.exists() && in_current.exists() => {
                    in_current
                }
                (Some(in_base), _) => in_base,
                (None, in_current) => in_current?,
            };
        }
        let on_denial = self.on_denial;
        let Call { plugin, gateway, roots, .. } = &mut *self.call;
        let root = Root::open_argument(&path, mark.kind, &plugin.grants, &gateway.services.privacy)
            .map_err(|error| {
                if matches!(error.kind, ErrorKind::Denied) {
                    on_denial(error.message.lines().next().unwrap_or_default());
                }
                format!("`{name}`: {}", error.message)
            })?;
        let path = root.path.clone();
        roots.push(Arc::new(root));
        Ok(path)
    }
}

fn current_directory(name: &str) -> Result<PathBuf, String> {
    std::env::current_dir().map_err(|error| {
        format!("the current directory is unusable ({error}): pass an absolute `{name}`")
    })
}
