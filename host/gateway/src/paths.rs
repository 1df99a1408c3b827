//! A path argument is a capability. This finds each one, fills in its fallback, checks it
//! against the plugin's grant and opens it for the call.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mortise_manifest::{Fallback, PATH_KEYWORD, PathKind, PathMark};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::client_roots::is_too_broad;
use super::{Call, Caller, Plugin, Tool};
use mortise_bindings::types::ErrorKind;
use mortise_config::home::expand_tilde;
use mortise_files::Root;

const PATH_ARGUMENTS: usize = 64;

/// Opens the call's roots, and makes each path in `arguments` absolute. Returns the paths to
/// remember, by name, if the call succeeds. `on_denial` is called for a path that is not allowed.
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
    let granted = call.plugin.permissions.grants.directories.iter().filter(|it| it.path.exists());
    call.roots.extend(granted.filter_map(|it| Root::open_granted(it, privacy).ok().map(Arc::new)));
    Ok(to_remember)
}

/// Whether a call may depend on the current directory, so that the client's roots must be known.
pub fn may_use_current_directory(
    tool: &Tool,
    arguments: &Map<String, Value>,
    caller: &Caller,
) -> bool {
    let (plugin, schema) = (&tool.plugin, &tool.spec().input_schema);
    // A plugin that calls other tools may need it for any of them.
    !plugin.manifest().capabilities.tools.is_empty()
        || plugin.manifest().project_setting.is_some()
        || has_relative_member(schema, arguments, plugin, caller)
}

fn has_relative_member(
    schema: &Value,
    members: &Map<String, Value>,
    plugin: &Plugin,
    caller: &Caller,
) -> bool {
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    properties.any(|(name, it)| is_relative(it, members.get(name), plugin, caller))
}

/// Whether `value`, or the fallback that replaces it, is or holds a relative path.
fn is_relative(schema: &Value, value: Option<&Value>, plugin: &Plugin, caller: &Caller) -> bool {
    match (value, mark_of(schema)) {
        (Some(Value::Object(members)), _) => has_relative_member(schema, members, plugin, caller),
        (Some(Value::Array(items)), _) => {
            items.iter().any(|item| is_relative(of_items(schema), Some(item), plugin, caller))
        }
        (Some(Value::String(path)), Some(_)) if !path.is_empty() => {
            expand_tilde(Path::new(path)).is_relative()
        }
        (_, Some(mark)) => {
            let first = mark.fallbacks.iter().find_map(|fallback| match fallback {
                Fallback::CurrentDirectory => Some(PathBuf::from(".")),
                fallback => stored_path(fallback, plugin, caller),
            });
            first.is_some_and(|path| path.is_relative())
        }
        // An object or a list may arrive as JSON text, and is parsed later.
        (Some(Value::String(_)), None) if schema["type"] != "string" => {
            schema.to_string().contains(PATH_KEYWORD)
        }
        (_, None) => false,
    }
}

/// The path that the caller or the operator has chosen earlier.
fn stored_path(fallback: &Fallback, plugin: &Plugin, caller: &Caller) -> Option<PathBuf> {
    let path = match fallback {
        Fallback::Remembered(key) => caller.remembered(plugin.name(), key).map(PathBuf::from),
        Fallback::Setting(key) => plugin.settings.path(key),
        Fallback::CurrentDirectory => None,
    };
    path.filter(|path| !path.as_os_str().is_empty())
}

struct Opener<'a> {
    call: &'a mut Call,
    on_denial: &'a dyn Fn(&str),
    /// The top-level paths opened so far, for `relative_to`.
    directories: Map<String, Value>,
    to_remember: Vec<(String, String)>,
}

/// A mark on an argument that is a string or a list applies to each string of the list.
fn of_items(schema: &Value) -> &Value {
    if schema.get(PATH_KEYWORD).is_some() { schema } else { &schema["items"] }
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
        // Process first the paths that other paths may be relative to.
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
                items.iter_mut().try_for_each(|it| self.value(name, of_items(schema), it))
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
            if let Some(path) = stored_path(fallback, plugin, caller) {
                return Ok(Some(path));
            }
            if *fallback == Fallback::CurrentDirectory {
                let current = self.current_directory(name)?;
                if !is_too_broad(&current) {
                    return Ok(Some(current));
                }
                too_wide = Some(current);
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
            let in_current = self.current_directory(name).map(|current| current.join(&path));
            path = match (in_base, in_current) {
                (Some(in_base), Ok(in_current)) if !in_base.exists() && in_current.exists() => {
                    in_current
                }
                (Some(in_base), _) => in_base,
                (None, in_current) => in_current?,
            };
        }
        let is_name =
            given.components().count() == 1 && given.file_name().is_some() && given.is_relative();
        if mark.kind == PathKind::FileOrName && is_name && path.symlink_metadata().is_err() {
            return Ok(given.to_string_lossy().into_owned());
        }
        let on_denial = self.on_denial;
        let Call { plugin, gateway, roots, .. } = &mut *self.call;
        let root = Root::open_argument(
            &path,
            mark.kind,
            &plugin.permissions.grants,
            &gateway.services.privacy,
        )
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

    /// Returns the current directory from the client's roots, or else that of the process.
    fn current_directory(&self, name: &str) -> Result<PathBuf, String> {
        let Call { plugin, caller, client_roots, .. } = &*self.call;
        let working = std::env::current_dir();
        // A remote client's roots are usually on its own machine, so unusable ones are skipped. A
        // local client's roots are deliberate, so a denial is better than an answer about another
        // tree.
        let is_allowed = |root: &Path| {
            caller.identity.is_none() || plugin.permissions.grants.covers_workspace(root)
        };
        let chosen = client_roots.choose(working.as_deref().ok(), is_allowed);
        chosen.map_or(working, Ok).map_err(|error| {
            format!("the current directory is unusable ({error}): pass an absolute `{name}`")
        })
    }
}
