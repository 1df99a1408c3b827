//! Which files can see a header, found by following includes in reverse.
//!
//! This over-approximates, and is much cheaper than walking each translation unit.

use std::rc::Rc;

use mortise_kbuild::{Effect, Flag};
use rustc_hash::FxHashSet;

use super::Preprocessor;
use crate::index::FileId;
use crate::index::postings::Included;
use crate::paths;

/// A header that more files than this include is taken to be visible everywhere.
const MANY_INCLUDERS: usize = 200;

/// The files that include a file, directly or not. It is `None` if there are too many to list.
pub type Includers = Option<Rc<FxHashSet<FileId>>>;

impl Preprocessor {
    /// Whether a private definition in `other` can be in the same translation unit as `file`.
    pub(crate) fn may_share_unit(&self, file: FileId, other: FileId) -> bool {
        !self.inclusions(other).is_empty()
            || (self.unit_for(file).id.root == other && !paths::is_header(&self.index.path(file)))
    }

    /// False only if no chain of includes leads from `user` to `header`.
    pub(crate) fn may_see(&self, user: FileId, header: FileId) -> bool {
        user == header || self.is_among(user, &self.includers(header))
    }

    pub(crate) fn has_few_users(&self, header: FileId) -> bool {
        self.includers(header).is_some()
    }

    /// The compiled files of C and C++ that may see what `header` defines.
    pub(crate) fn users_of(&self, header: FileId) -> Rc<[FileId]> {
        let is_user = |&file: &FileId| !self.is_left_out(file);
        if let Some(includers) = self.includers(header) {
            return includers.iter().copied().filter(is_user).collect();
        }
        let all = || {
            let files = self.index.known_files("").into_iter().filter_map(|(_, it)| it.outlined);
            let in_c =
                files.filter(|it| matches!(it.language.as_str(), "c" | "cpp") && it.functions > 0);
            in_c.map(|it| it.id).filter(is_user).collect()
        };
        self.compiled_files.get_or_init(all).clone()
    }

    fn is_among(&self, user: FileId, includers: &Includers) -> bool {
        let Some(includers) = includers else { return true };
        // Finding a header's unit is slow, so first see whether any file includes both.
        let may_meet = || {
            let own = || self.includers(user).is_some_and(|own| !own.is_disjoint(includers));
            !paths::is_header(&self.index.path(user))
                || self.config.database().is_some()
                || own()
                || self.is_forced(includers)
        };
        includers.contains(&user)
            || (may_meet() && self.entry_files(user).iter().any(|file| includers.contains(file)))
    }

    /// Whether Kbuild includes one of these files in every unit.
    fn is_forced(&self, files: &FxHashSet<FileId>) -> bool {
        let forced = self.forced_by_kbuild.get_or_init(|| {
            let build = self.build();
            let flags = build.tops.iter().flat_map(|top| &top.flags);
            let file = |flag: &Flag| match &flag.effect {
                Effect::ForcedInclude(path) => self.index.file_at(path),
                _ => None,
            };
            flags.filter_map(file).collect()
        });
        forced.iter().any(|file| files.contains(file))
    }

    /// The root of `file`'s translation unit, and that unit's forced includes.
    fn entry_files(&self, file: FileId) -> Rc<[FileId]> {
        self.entry_files.get_or(file, || {
            let unit = self.unit_for(file);
            let forced = self.forced_includes(&unit).into_iter().filter_map(|(_, file)| file);
            forced.chain([unit.id.root]).collect()
        })
    }

    fn includers(&self, file: FileId) -> Includers {
        self.includers.get_or(file, || {
            let (mut all, mut pending) = (FxHashSet::from_iter([file]), vec![file]);
            while let Some(inner) = pending.pop() {
                let path = self.index.path(inner);
                // Nearly every file of U-Boot sees the board's header, through a generated one.
                let is_boards = paths::ends_with(paths::directory(&path), "include/configs");
                if is_boards && self.board_header().is_some() && !self.presence(inner).is_empty() {
                    return None;
                }
                for &(outer, Included { index }) in
                    self.index.postings::<Included>(paths::file_name(&path)).iter()
                {
                    if !all.contains(&outer)
                        && self.may_include(outer, index as usize, inner).is_some()
                    {
                        all.insert(outer);
                        pending.push(outer);
                    }
                    if all.len() > MANY_INCLUDERS {
                        return None;
                    }
                }
            }
            Some(Rc::new(all))
        })
    }
}
