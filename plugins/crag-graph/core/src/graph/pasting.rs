//! Finds the places where `##` may put a name together.

use mortise_frontend::fragments;
use rustc_hash::{FxHashMap, FxHashSet};

use super::CallGraph;
use super::sites::{Cause, Lead, Query, Site};
use crate::index::UsageKind;
use crate::index::macro_bodies::{GENERIC_PATTERNS, pattern_keys};
use crate::index::postings::{Defined, InMacro, Pastes};
use crate::preprocessor::Mode;

/// In more files than this, a macro's argument is looked for in the index and not in the text.
const MAX_SEARCHED_FILES: usize = 200;
/// A word that more macros than this mention, such as `dev`, is not taken for part of a name.
const MAX_MACROS_WITH_PART: usize = 48;

impl CallGraph {
    pub(super) fn pasted(&self, name: &str, query: Query) -> Vec<Site> {
        let mut sites = Vec::new();
        let mut by_rest = FxHashMap::<&str, Vec<Lead>>::default();
        for key in pattern_keys(name) {
            for (file, Pastes { by, pattern }) in
                self.index.postings::<Pastes>(&key).iter().filter(|(_, it)| query.admits(&it.by))
            {
                let start = (*file, by.clone(), pattern.clone());
                rest_of(pattern, name)
                    .into_iter()
                    .for_each(|rest| by_rest.entry(rest).or_default().push(start.clone()));
            }
        }
        let parts: Vec<&str> = fragments(name)
            .into_iter()
            .filter(|it| name.starts_with(it) || name.ends_with(it))
            .collect();
        let has_generic = !self.index.postings::<Pastes>(GENERIC_PATTERNS).is_empty();
        for &part in &parts {
            // `SYSCALL_DEFINE1(ping, …) {` is indexed as `sys_ping`, and makes `__do_sys_ping`.
            let defined = self.index.postings::<Defined>(part);
            let headers =
                defined.iter().filter(|(_, it)| it.has_macro_header && 3 * part.len() > name.len());
            sites.extend(headers.map(|(file, it)| self.header_site(*file, it)));
            if !has_generic || part.len() == name.len() {
                continue;
            }
            // A macro such as `a ## b` may join any two words.
            let rest = name.strip_prefix(part).or(name.strip_suffix(part)).unwrap_or_default();
            let bodies = self.index.postings::<InMacro>(part);
            if bodies.len() > MAX_MACROS_WITH_PART {
                continue;
            }
            let bodies = bodies.iter().filter(|(_, it)| query.admits(it));
            by_rest
                .entry(rest)
                .or_default()
                .extend(bodies.map(|(file, it)| (*file, it.clone(), part.into())));
            let arguments = self
                .written(part, false, query.role)
                .filter(|(_, it)| it.kind == UsageKind::Reference);
            sites.extend(self.with_word(
                arguments.map(|(file, used)| Site { file, used, cause: Cause::Pasted }).collect(),
                rest,
                query,
            ));
        }
        for (rest, starts) in by_rest.into_iter().filter(|(_, starts)| !starts.is_empty()) {
            let leads = self.leads(starts, query);
            let uses = [self.uses_of(&leads, query), self.included_sites("", &leads)].concat();
            sites.extend(self.with_word(uses, rest, query));
        }
        sites
    }

    /// Keeps the sites at which a macro's argument may be `rest`, or the start of it.
    fn with_word(&self, mut sites: Vec<Site>, rest: &str, query: Query) -> Vec<Site> {
        let core = rest.trim_matches('_');
        sites.retain(|site| {
            query.mode == Mode::Symbolic || !self.preprocessor.is_left_out(site.file)
        });
        if sites.is_empty() || !core.bytes().any(|it| it.is_ascii_alphabetic()) {
            return sites;
        }
        let mut words = vec![rest, core, rest.trim_start_matches('_'), rest.trim_end_matches('_')];
        words.sort_unstable();
        words.dedup();
        let key = |site: &Site| (site.file, site.used.within);
        let made: FxHashSet<_> = words
            .iter()
            .flat_map(|word| self.sites_for(word, query).all.iter().map(key).collect::<Vec<_>>())
            .collect();
        // The index has no argument that is named like a local, nor any that is a part of `rest`.
        let are_few =
            FxHashSet::from_iter(sites.iter().map(|it| it.file)).len() <= MAX_SEARCHED_FILES;
        let starts: Vec<&str> =
            fragments(core).into_iter().filter(|it| core.starts_with(it)).chain(words).collect();
        sites.retain(|site| {
            made.contains(&key(site)) || (are_few && self.has_argument(site, &starts, core))
        });
        sites
    }
}

/// What the parameters of a pattern such as `*_show` must make up, if it fits `name`.
fn rest_of<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    let (start, end) = (pattern.split('*').next()?, pattern.rsplit('*').next()?);
    let rest = name.strip_prefix(start)?.strip_suffix(end)?;
    let inner = &pattern[start.len()..pattern.len() - end.len()];
    inner.split('*').try_fold(rest, |left, part| Some(&left[left.find(part)? + part.len()..]))?;
    // With several parameters, the first stands for all.
    let first = inner.split('*').find(|it| it.len() > 1).and_then(|part| rest.find(part));
    Some(&rest[..first.unwrap_or(rest.len())])
}
