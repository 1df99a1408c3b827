//! Chooses among the global functions of one name, as the linker does.

use mortise_kbuild::Image;

use super::{CallGraph, FunctionId};
use crate::index::FileId;
use crate::paths;
use crate::preprocessor::State;

/// How readily the linker takes a definition. Less is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Preference {
    /// It is in the caller's own separately linked image, or in the same archive.
    SameImage,
    Object,
    WeakObject,
    /// A member of an archive is taken only for a symbol that is still undefined.
    ArchiveMember,
    /// A separate image may borrow from another, as the boot code does from the EFI stub.
    OtherImage,
}

impl CallGraph {
    /// Keeps the definitions that code in `caller` may be linked to.
    pub(super) fn keep_linked(&self, caller: FileId, functions: &mut Vec<FunctionId>) {
        let own = self.images(caller);
        let preference = |id: FunctionId| {
            let images =
                if self.is_stray_header(id.file) { Vec::new() } else { self.images(id.file) };
            let pairs = own.iter().flat_map(|from| images.iter().map(move |to| (from, to)));
            pairs.filter_map(|(from, to)| preference(from, to, self.is_weak(id))).min()
        };
        let ranked: Vec<_> = functions
            .iter()
            .filter_map(|&id| Some((preference(id)?, self.is_weak(id), id)))
            .collect();
        // A definition that only some configs have does not hide the others.
        let certain = ranked.iter().filter(|(.., id)| self.state_of(*id) == State::Active);
        let best = certain.map(|&(preference, is_weak, _)| (preference, is_weak)).min();
        *functions = ranked
            .into_iter()
            .filter(|it| best.is_none_or(|best| (it.0, it.1) <= best))
            .map(|it| it.2)
            .collect();
    }

    /// Whether it is a header in a Kbuild tree that no compiled file includes.
    fn is_stray_header(&self, file: FileId) -> bool {
        let path = self.index.path(file);
        paths::is_header(&path)
            && self.config().is_closed()
            && self.preprocessor.top_of(&path).is_some()
            && self.preprocessor.presence(file).iter().all(|(unit, _)| unit.root == file)
    }

    /// What a file is linked into. One that is in the kernel counts as being only there.
    fn images(&self, file: FileId) -> Vec<Image> {
        if self.preprocessor.build().tops.is_empty() || self.config().database().is_some() {
            return vec![Image::Main];
        }
        let is_source = mortise_kbuild::is_source(&self.index.path(file));
        let units = if is_source { self.preprocessor.presence(file) } else { [].into() };
        let roots = units.iter().map(|(unit, _)| unit.root).chain(units.is_empty().then_some(file));
        let images: Vec<Image> = roots
            .filter_map(|root| self.preprocessor.listed(root))
            .flat_map(|it| it.images.clone())
            .collect();
        match images.iter().find(|it| matches!(it, Image::Main | Image::Archive(_))) {
            Some(image) => vec![image.clone()],
            None if images.is_empty() => vec![Image::Main],
            None => images,
        }
    }
}

fn preference(from: &Image, to: &Image, is_weak: bool) -> Option<Preference> {
    match (from, to) {
        _ if from == to && *from != Image::Main => Some(Preference::SameImage),
        (Image::Program(_), _) | (_, Image::Program(_)) => None,
        (_, Image::Main) if is_weak => Some(Preference::WeakObject),
        (_, Image::Main) => Some(Preference::Object),
        (_, Image::Archive(_)) => Some(Preference::ArchiveMember),
        (Image::Separate(_), Image::Separate(_)) => Some(Preference::OtherImage),
        (_, Image::Separate(_)) => None,
    }
}
