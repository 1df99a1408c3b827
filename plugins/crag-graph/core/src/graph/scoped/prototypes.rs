//! What C++ says of a method only inside its class: whether it is virtual, and its defaults.

use super::{Id, Resolver};
use crate::languages::tag;

struct Prototype {
    required: usize,
    optional: usize,
    is_virtual: bool,
}

impl Resolver<'_> {
    /// A class's prototypes of this name that are virtual or have defaults.
    fn prototypes(self, class: Id, name: &str) -> Vec<Prototype> {
        let symbols = self.symbols(class.file);
        let all = &symbols.scope().prototypes;
        let own = all[all.partition_point(|it| it.0 < class.index)..]
            .iter()
            .take_while(|it| it.0 == class.index);
        let read = |text: &str| {
            let mut parts = text.strip_prefix(name)?.strip_prefix(',')?.split(',');
            let (required, optional) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            Some(Prototype { required, optional, is_virtual: parts.next() == Some("virtual") })
        };
        own.filter_map(|it| read(symbols.body.text(it.1))).collect()
    }

    /// How many of a method's parameters, of which it has `count`, have no default.
    pub(super) fn required_parameters(self, method: Id, count: usize) -> usize {
        let symbols = self.symbols(method.file);
        if count == 0 || symbols.language != tag("cpp") || symbols.class_around(method).is_some() {
            return count;
        }
        let all = self
            .class_of(method)
            .into_iter()
            .flat_map(|it| self.prototypes(it, &symbols.name(method)));
        all.filter(|it| it.required + it.optional == count)
            .map(|it| it.required)
            .min()
            .unwrap_or(count)
    }

    /// Whether a class of C++ or any of its bases says that a method of this name is virtual. A
    /// base from outside the tree may.
    pub(super) fn may_be_virtual(self, class: Id, name: &str) -> bool {
        let says_so = |&it: &Id| {
            ["virtual", "override", "final"]
                .iter()
                .any(|word| self.symbols(it.file).signature_has(it, word))
        };
        self.has_outside_base(class)
            || self.ancestor_classes(class).into_iter().any(|it| {
                self.prototypes(it, name).iter().any(|it| it.is_virtual)
                    || self.declared_in(it, name).iter().any(says_so)
            })
    }
}
