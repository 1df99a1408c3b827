//! Which files can see a header, found by following includes in reverse.
//!
//! This over-approximates, and is much cheaper than walking each translation unit.

use std::rc::Rc;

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

    pub(crate) fn is_among(&self, user: FileId, includers: &Includers) -> bool {
        let Some(includers) = includers else { return true };
        includers.contains(&user)
            || self.entry_files(user).iter().any(|file| includers.contains(file))
    }

    /// The root of `file`'s translation unit, and that unit's forced includes.
    fn entry_files(&self, file: FileId) -> Rc<[FileId]> {
        self.entry_files.get_or(file, || {
            let unit = self.unit_for(file);
            let forced = self.forced_includes(&unit).into_iter().filter_map(|(_, file)| file);
            forced.chain([unit.id.root]).collect()
        })
    }

    pub(crate) fn includers(&self, file: FileId) -> Includers {
        self.includers.get_or(file, || {
            let (mut all, mut pending) = (FxHashSet::from_iter([file]), vec![file]);
            while let Some(inner) = pending.pop() {
                let path = self.index.path(inner);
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
