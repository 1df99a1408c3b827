//! Follows values from the arguments of calls into the parameters that have no declared type.

use std::rc::Rc;

use super::calls::Call;
use super::{Certainty, Id, Name, Resolver, Subquery, Value, gather};
use crate::index::postings::Mentioned;
use crate::index::route::{Qualifier, VALUE};
use crate::index::{FileId, UsageKind};

/// Through how many calls in a row a value is followed.
pub const MAX_HOPS: u8 = 3;
/// What more calls of one name than this pass is unknown.
const MAX_SITES: usize = 400;
/// With more files than this that call values, only named calls are searched for arguments.
const MAX_DYNAMIC_FILES: usize = 8;
const MAX_VALUES: usize = 256;

/// A file, and the index of a usage in it.
pub type Site = (FileId, usize);

impl Resolver<'_> {
    /// What the calls of a function pass for one parameter. If any is unknown, so is the last value.
    pub(super) fn passed_to(self, function: Id, parameter: u32) -> Vec<Value> {
        let Some(hops) = self.hops.checked_sub(1) else { return vec![Value::Unknown] };
        let inner = Self { hops, ..self.for_values() };
        self.for_values().memoized(Subquery::Passed(function, parameter), || {
            let (parameters, mut is_partial) = (self.parameters(function), false);
            let mut dynamic = self.calls_named(function, &[VALUE.into()], MAX_DYNAMIC_FILES);
            dynamic.retain(|&site| inner.calls(site, function));
            let mut found =
                gather(self.call_sites(function).iter().chain(&dynamic), |&(file, index)| {
                    let symbols = self.symbols(file);
                    let (site, text) = (
                        Id { file, index: symbols.body.usages[index].within },
                        symbols.qualifier(index),
                    );
                    let qualifier = Qualifier::of(&text);
                    let receivers = if qualifier.receiver.is_empty() {
                        Vec::new()
                    } else {
                        self.without_flow().follow(site, qualifier.receiver)
                    };
                    let passed = self.passed(
                        function,
                        &parameters,
                        receivers.first(),
                        &Call::new(site, qualifier.arguments),
                    );
                    let own = passed.iter().filter(|it| it.parameter == parameter as usize);
                    let values = inner.concrete(gather(own, |it| inner.linked(site, it.link)));
                    is_partial |= values.contains(&Value::Unknown);
                    values
                });
            found.retain(|it| *it != Value::Unknown);
            is_partial |= found.is_empty() || found.len() > MAX_VALUES;
            found.truncate(MAX_VALUES);
            found.extend(is_partial.then_some(Value::Unknown));
            found
        })
    }

    fn calls(self, (file, index): Site, function: Id) -> bool {
        let resolution = self.resolution(file, index);
        resolution.certainty == Certainty::Resolved && resolution.functions.contains(&function)
    }

    /// The calls that name a function.
    fn call_sites(self, function: Id) -> Rc<[Site]> {
        self.graph.scoped.call_sites.get_or(function, || {
            let names = self.graph.names_for(self.without_flow().call_names(function));
            let mut sites = self.calls_named(function, &names, MAX_SITES);
            sites.truncate(MAX_SITES);
            sites.retain(|&site| self.without_flow().calls(site, function));
            sites.into()
        })
    }

    /// The calls with arguments that have one of some names, in the function's own ecosystem. A name
    /// that is in too many files is searched for only in the function's own.
    fn calls_named(self, function: Id, names: &[Name], most_files: usize) -> Vec<Site> {
        let (ecosystem, mut sites) = (self.symbols(function.file).language, Vec::new());
        for name in names {
            let postings = self.graph.index.postings::<Mentioned>(name);
            let mut files: Vec<FileId> =
                postings.iter().filter(|it| it.1.ecosystem == ecosystem).map(|it| it.0).collect();
            if files.len() > most_files {
                files.retain(|&it| it == function.file);
            }
            files.sort_by_cached_key(|&it| self.graph.index.path(it));
            for file in files {
                let symbols = self.symbols(file);
                let is_call = |&index: &usize| {
                    symbols.body.usages[index].kind != UsageKind::Reference
                        && symbols.qualifier(index).contains('#')
                };
                sites.extend(symbols.usages_named(name).filter(is_call).map(|index| (file, index)));
            }
        }
        sites
    }
}
