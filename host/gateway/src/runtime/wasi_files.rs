//! A plain component's files: the call's roots, as WASI's preopened directories.
//!
//! wasmtime keeps a guest inside a directory, but cannot hide a part of it. So each function that
//! opens or changes a path is replaced by one that first checks where the path really leads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tokio::sync::RwLock;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Descriptor, DescriptorFlags, ErrorCode, HostDescriptor, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use super::State;
use crate::Call;
use mortise_config::home::{real, with_slashes};

/// These must be the names under which wasmtime defines the interfaces.
const TYPES: &str = "wasi:filesystem/types@0.2.12";
const PREOPENS: &str = "wasi:filesystem/preopens@0.2.12";

/// A rename excludes all else, so that no guest can change where a path leads after its check.
static RENAMES: RwLock<()> = RwLock::const_new(());

type Directory = Resource<Descriptor>;

#[derive(Default)]
pub struct OpenPaths {
    /// The real path of each descriptor.
    paths: HashMap<u32, PathBuf>,
    /// Set if the guest has looked for files, and has none.
    pub has_found_none: bool,
}

/// Preopens each root under its real path, and under the path by which it was granted.
pub fn preopen(call: &Call, wasi: &mut WasiCtxBuilder) -> wasmtime::Result<()> {
    let mut roots: Vec<_> = call.roots.iter().collect();
    roots.sort_by_key(|root| !root.is_writable);
    let mut names = Vec::new();
    for root in roots {
        let granted = call.plugin.permissions.grants.directories.iter();
        let aliases =
            granted.filter(|it| it.path == Path::new(&root.path)).map(|it| &*it.requested);
        let permissions = if root.is_writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
        for path in aliases.chain([Path::new(&root.path)]) {
            // A single file is reached through its directory, of which the checks allow nothing else.
            let path = path.parent().filter(|_| root.directory().is_err()).unwrap_or(path);
            let name = with_slashes(path);
            if !names.contains(&name) {
                wasi.preopened_dir(real(path), &name, permissions)?;
                names.push(name);
            }
        }
    }
    Ok(())
}

impl State {
    /// Returns where `path` in `directory` really leads, if the guest may use that.
    fn check(&mut self, directory: &Directory, path: &str, to_write: bool) -> FsResult<PathBuf> {
        let start = self.open_paths.paths.get(&directory.rep()).ok_or(ErrorCode::BadDescriptor)?;
        let whole = start.join(path);
        // Some operations follow a last symlink and some act on it, so both ends must pass.
        let link =
            whole.parent().zip(whole.file_name()).map(|(parent, name)| real(parent).join(name));
        let (target, Call { roots, gateway, .. }) = (real(&whole), &self.access().call);
        let is_allowed = |path: &PathBuf| {
            !gateway.services.privacy.hides(path)
                && roots
                    .iter()
                    .any(|it| (it.is_writable || !to_write) && path.starts_with(&it.path))
        };
        // Opening a FIFO would block a thread, and opening a device can have an effect.
        let is_special = target.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        match is_allowed(&target) && link.iter().all(is_allowed) && !is_special {
            true => Ok(target),
            false => Err(ErrorCode::NotPermitted.into()),
        }
    }
}

/// Replaces a method of `descriptor`. `$body` is asynchronous, and gives an `FsResult`.
macro_rules! replace {
    ($types:ident, $name:literal, $state:ident, $parameters:tt: $tuple:ty, $body:expr) => {
        $types.func_wrap_async(
            concat!("[method]descriptor.", $name),
            |mut store, $parameters: $tuple| {
                Box::new(async move {
                    let $state: &mut State = store.data_mut();
                    let outcome: FsResult<_> = async { $body }.await;
                    Ok((match outcome {
                        Ok(value) => Ok(value),
                        Err(error) => Err(error.downcast()?),
                    },))
                })
            },
        )?
    };
}

/// Call this after WASI has been added.
pub fn guard(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    linker.instance(PREOPENS)?.func_wrap("get-directories", |mut store, ()| {
        let state = store.data_mut();
        let mut files = state.filesystem();
        let all =
            wasmtime_wasi::p2::bindings::filesystem::preopens::Host::get_directories(&mut files)?;
        state.open_paths.has_found_none = all.is_empty();
        state
            .open_paths
            .paths
            .extend(all.iter().map(|(it, name)| (it.rep(), real(Path::new(name)))));
        Ok((all,))
    })?;

    let mut types = linker.instance(TYPES)?;
    replace!(types, "open-at", state, (directory, follow, path, how, flags): (Directory, PathFlags, String, OpenFlags, DescriptorFlags), {
        let _unmoved = RENAMES.read().await;
        let to_write = flags.contains(DescriptorFlags::WRITE) || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        let target = state.check(&directory, &path, to_write)?;
        let opened = state.filesystem().open_at(directory, follow, path, how, flags).await?;
        state.open_paths.paths.insert(opened.rep(), target);
        Ok(opened)
    });
    replace!(types, "read-directory", state, (directory,): (Directory,), {
        state.check(&directory, ".", false)?;
        state.filesystem().read_directory(directory).await
    });
    replace!(types, "stat-at", state, (directory, follow, path): (Directory, PathFlags, String), {
        state.check(&directory, &path, false)?;
        state.filesystem().stat_at(directory, follow, path).await
    });
    replace!(types, "set-times-at", state, (directory, follow, path, accessed, modified): (Directory, PathFlags, String, NewTimestamp, NewTimestamp), {
        state.check(&directory, &path, true)?;
        state.filesystem().set_times_at(directory, follow, path, accessed, modified).await
    });
    replace!(types, "create-directory-at", state, (directory, path): (Directory, String), {
        let _unmoved = RENAMES.read().await;
        state.check(&directory, &path, true)?;
        state.filesystem().create_directory_at(directory, path).await
    });
    replace!(types, "remove-directory-at", state, (directory, path): (Directory, String), {
        let _unmoved = RENAMES.read().await;
        state.check(&directory, &path, true)?;
        state.filesystem().remove_directory_at(directory, path).await
    });
    replace!(types, "unlink-file-at", state, (directory, path): (Directory, String), {
        let _unmoved = RENAMES.read().await;
        state.check(&directory, &path, true)?;
        state.filesystem().unlink_file_at(directory, path).await
    });
    replace!(types, "rename-at", state, (from, old, to, new): (Directory, String, Directory, String), {
        let _alone = RENAMES.write().await;
        let ends = [state.check(&from, &old, true)?, state.check(&to, &new, true)?];
        // Moving a directory would take its private files out from under their names.
        let privacy = &state.access().call.gateway.services.privacy;
        if ends[0].is_dir() && ends.iter().any(|it| privacy.lies_in(it)) {
            return Err(ErrorCode::NotPermitted.into());
        }
        state.filesystem().rename_at(from, old, to, new).await
    });
    // A link would give a private file a second name.
    let refusal = || Ok((Err::<(), _>(ErrorCode::NotPermitted),));
    types.func_wrap(
        "[method]descriptor.link-at",
        move |_, _: (Directory, PathFlags, String, Directory, String)| refusal(),
    )?;
    types.func_wrap("[method]descriptor.symlink-at", move |_, _: (Directory, String, String)| {
        refusal()
    })
}
