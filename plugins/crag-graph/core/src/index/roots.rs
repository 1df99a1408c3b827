//! Trees outside the workspace that its code is built against, such as a kernel or an SDK.
//!
//! Each has an index of its own, which all workspaces share. The workspace's reader shows their
//! files too, by absolute path and with the root's number in the high bits of the id.

use std::rc::Rc;

use mortise_kbuild::{Effect, Flag, Reason, Top};

use super::build::{Listed, Summary};
use super::external::is_external;
use super::{FileId, IndexReader};
use crate::paths::{self, join};

/// No index gives out an id with more bits.
const ID_BITS: u32 = 27;
pub const MAX_ROOTS: usize = 15;

pub struct Root {
    pub path: String,
    pub reader: IndexReader,
    /// What is added to its ids of files and of flag sets.
    offset: u32,
}

impl Root {
    pub(super) fn id(&self, own: u32) -> u32 {
        self.offset + own
    }

    pub(super) fn absolute(&self, path: &str) -> String {
        join(&self.path, path)
    }

    pub(super) fn flag(&self, flag: &Flag) -> Flag {
        let effect = match &flag.effect {
            Effect::IncludeDirectory(path) => Effect::IncludeDirectory(self.absolute(path)),
            Effect::ForcedInclude(path) => Effect::ForcedInclude(self.absolute(path)),
            other => other.clone(),
        };
        Flag { condition: flag.condition.clone(), effect }
    }

    pub(super) fn listed(&self, own: &Listed) -> Listed {
        Listed { flag_sets: own.flag_sets.iter().map(|&it| self.id(it)).collect(), ..own.clone() }
    }

    pub(super) fn reason(&self, own: Reason) -> Reason {
        Reason { file: self.absolute(&own.file), ..own }
    }

    fn top(&self, own: &Top) -> Top {
        Top {
            directory: self.absolute(&own.directory),
            flags: own.flags.iter().map(|it| self.flag(it)).collect(),
            exclusive: own
                .exclusive
                .iter()
                .map(|(it, holds)| (self.absolute(it), holds.clone()))
                .collect(),
            ..own.clone()
        }
    }

    /// The flags for a module that is built against this root, if it has Linux's headers. A package
    /// of headers has no makefiles that would give them.
    fn module_flags(&self) -> Vec<Flag> {
        if let Some(top) = self.reader.build().tops.iter().find(|it| it.directory.is_empty()) {
            return self.top(top).flags;
        }
        let files = self.reader.known_files("arch/");
        let mut architectures: Vec<String> = files
            .iter()
            .filter_map(|(path, _)| path.split('/').nth(1))
            .map(str::to_owned)
            .collect();
        architectures.dedup();
        let exists =
            |path: &str| self.reader.file_at(path).is_some() || self.reader.has_directory(path);
        let flags = mortise_kbuild::header_flags("", &architectures, &exists);
        flags.iter().map(|it| self.flag(it)).collect()
    }
}

impl IndexReader {
    /// A reader that also covers these directories. Each root's reader must be attached too.
    pub fn with_roots(paths: &[String]) -> Self {
        let root = |(number, path): (u32, &String)| Root {
            path: path.clone(),
            reader: Self::default(),
            offset: number << ID_BITS,
        };
        let mut reader = Self::default();
        reader.roots = (1..).zip(paths).take(MAX_ROOTS).map(root).collect();
        reader
    }

    /// The root that an id belongs to, and that root's own id.
    pub(crate) fn in_root(&self, id: u32) -> Option<(&Root, u32)> {
        let root = self.roots.get((id >> ID_BITS).checked_sub(1)? as usize)?;
        (!is_external(id)).then(|| (root, id - root.offset))
    }

    /// The root that holds an absolute path, and the path from that root.
    pub(super) fn root_of(&self, path: &str) -> Option<(&Root, String)> {
        let roots = self.roots.iter().filter(|_| paths::is_absolute(path));
        roots
            .filter(|it| paths::is_within(path, &it.path))
            .find_map(|it| Some((it, paths::relative_to(&it.path, path)?)))
    }

    /// Sorts the workspace's files before those of the roots.
    pub fn order_of(&self, file: FileId) -> (bool, Rc<str>) {
        (self.in_root(file).is_some(), self.path(file))
    }

    /// Adds the roots' builds. A module in the workspace gets the flags of the kernel.
    pub(super) fn with_builds_of_roots(&self, mut summary: Summary) -> Summary {
        let own = summary.tops.len();
        for root in &self.roots {
            let other = root.reader.build();
            if root.reader.has_directory("include/linux") {
                let modules = summary.tops[..own].iter_mut().filter(|it| it.exclusive.is_empty());
                let flags = root.module_flags();
                modules.for_each(|top| top.flags.extend(flags.iter().cloned()));
            }
            summary.tops.extend(other.tops.iter().map(|it| root.top(it)));
            summary.flag_names.extend(other.flag_names.iter().cloned());
            summary.other_builds.extend(
                other.other_builds.iter().map(|(it, name)| (root.absolute(it), name.clone())),
            );
            summary.sdk = summary.sdk.or(other.sdk);
        }
        summary
    }
}
