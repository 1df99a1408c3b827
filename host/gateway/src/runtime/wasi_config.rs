//! A plain component's environment variables, and `wasi:config`.

use std::collections::BTreeMap;

use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower};

use super::State;
use crate::Plugin;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the values are in memory, so no read fails")]
enum Error {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

/// The granted variables that are set. One that supplies a setting is left out, as it may be a secret.
pub fn variables(plugin: &Plugin) -> Vec<(String, String)> {
    let is_setting =
        |name: &String| plugin.manifest().settings.iter().any(|it| it.env.contains(name));
    let names = plugin.permissions.grants.variables().iter().filter(|name| !is_setting(name));
    names.filter_map(|name| Some((name.clone(), std::env::var(name).ok()?))).collect()
}

/// The plugin's variables and its settings. A setting wins.
fn values(store: &mut StoreContextMut<State>) -> BTreeMap<String, String> {
    let plugin = &store.data_mut().access().call.plugin;
    let settings = plugin.manifest().settings.iter().filter_map(|setting| {
        let value = plugin.settings.value(&setting.key)?;
        Some((setting.key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    });
    variables(plugin).into_iter().chain(settings).collect()
}

/// Defines the interface under `name`. Its drafts differ in nothing else, and no two are compatible.
pub fn add_to_linker(linker: &mut Linker<State>, name: &str) -> wasmtime::Result<()> {
    let mut interface = linker.instance(name)?;
    interface.func_wrap("get", |mut store, (key,): (String,)| {
        Ok((Ok::<_, Error>(values(&mut store).remove(&key)),))
    })?;
    interface.func_wrap("get-all", |mut store, ()| {
        Ok((Ok::<_, Error>(Vec::from_iter(values(&mut store))),))
    })
}
