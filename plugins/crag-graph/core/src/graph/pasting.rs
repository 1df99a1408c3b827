//! Finds the places where `##` may put a name together.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use mortise_frontend::fragments;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::CallGraph;
use super::sites::{Cause, Lead, Query, Site};
use crate::index::macro_bodies::{GENERIC_PATTERNS, pattern_keys};
use crate::index::postings::{Defined, InMacro, Pastes};
use crate::index::{FileId, GuardId, UsageKind};
use crate::preprocessor::Mode;

/// In more files than this, a macro's argument is looked for in the index and not in the text.
const MAX_SEARCHED_FILES: usize = 200;
/// A word that more macros than this mention, such as `dev`, is not taken for part of a name.
const MAX_MACROS_WITH_PART: usize = 48;
const MAX_CACHED_USES: usize = 500;

/// Definitions of macros that paste, each with the word in its body that does.
pub type Pasters = Vec<(FileId, GuardId, Rc<str>, Rc<str>)>;

/// Sites that may paste, arranged so that finding those of one name does not visit them all. A
/// table of thousands of uses makes as many names, and each may be asked for.
pub struct PasteSites {
    all: Vec<Site>,
    by_holder: FxHashMap<(FileId, u32), Vec<usize>>,
    are_few: bool,
    /// Sorted hashes of the words near each site. An included list may hold any word, and has `None`.
    by_word: OnceCell<Vec<(Option<u64>, usize)>>,
}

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
            let uses = arguments.map(|(file, used)| Site { file, used, cause: Cause::Pasted });
            sites.extend(self.with_word(&self.paste_sites(uses.collect(), query), rest, query));
        }
        for (rest, starts) in by_rest.into_iter().filter(|(_, starts)| !starts.is_empty()) {
            sites.extend(self.with_word(&self.uses_of_pasters(starts, query), rest, query));
        }
        sites
    }

    fn uses_of_pasters(&self, starts: Vec<Lead>, query: Query) -> Rc<PasteSites> {
        let key = |(file, by, word): &Lead| (*file, by.guard, by.name.clone(), word.clone());
        self.paste_sites.limit(MAX_CACHED_USES);
        self.paste_sites.get_or((starts.iter().map(key).collect(), query), || {
            let leads = self.leads(starts, query);
            let uses = [self.uses_of(&leads, query), self.included_sites("", &leads)].concat();
            Rc::new(self.paste_sites(uses, query))
        })
    }

    fn paste_sites(&self, mut all: Vec<Site>, query: Query) -> PasteSites {
        all.retain(|site| {
            query.mode == Mode::Symbolic || !self.preprocessor.is_left_out(site.file)
        });
        let mut by_holder = FxHashMap::<_, Vec<usize>>::default();
        for (at, site) in all.iter().enumerate() {
            by_holder.entry((site.file, site.used.within)).or_default().push(at);
        }
        let are_few =
            FxHashSet::from_iter(all.iter().map(|it| it.file)).len() <= MAX_SEARCHED_FILES;
        PasteSites { all, by_holder, are_few, by_word: OnceCell::new() }
    }

    /// Keeps the sites at which a macro's argument may be `rest`, or the start of it.
    fn with_word(&self, sites: &PasteSites, rest: &str, query: Query) -> Vec<Site> {
        let core = rest.trim_matches('_');
        if sites.all.is_empty() || !core.bytes().any(|it| it.is_ascii_alphabetic()) {
            return sites.all.clone();
        }
        let mut words = vec![rest, core, rest.trim_start_matches('_'), rest.trim_end_matches('_')];
        words.sort_unstable();
        words.dedup();
        let mut holders = FxHashSet::default();
        for word in &words {
            let made = self.sites_for(word, query);
            holders.extend(made.all.iter().map(|it| (it.file, it.used.within)));
        }
        let mut kept: Vec<usize> =
            holders.iter().filter_map(|it| sites.by_holder.get(it)).flatten().copied().collect();
        // The index has no argument that is named like a local, nor any that is a part of `rest`.
        if sites.are_few {
            let starts: Vec<&str> = fragments(core)
                .into_iter()
                .filter(|it| core.starts_with(it))
                .chain(words)
                .collect();
            let near = self.sites_near(sites, &starts).into_iter();
            kept.extend(near.filter(|&at| self.has_argument(&sites.all[at], &starts, core)));
        }
        kept.sort_unstable();
        kept.dedup();
        kept.into_iter().map(|at| sites.all[at].clone()).collect()
    }

    /// The positions of the sites near which one of these words may be written.
    fn sites_near(&self, sites: &PasteSites, words: &[&str]) -> FxHashSet<usize> {
        let hash = |word: &[u8]| Some(FxBuildHasher.hash_one(word));
        let by_word = sites.by_word.get_or_init(|| {
            let mut pairs = Vec::new();
            for (at, site) in sites.all.iter().enumerate() {
                self.read_arguments(site, |all| pairs.extend(all.iter().map(|it| (hash(it), at))));
                pairs.extend(self.includes_list(site).then_some((None, at)));
            }
            pairs.sort_unstable();
            pairs.dedup();
            pairs
        });
        let with = |key: Option<u64>| {
            let first = by_word.partition_point(|it| it.0 < key);
            by_word[first..].iter().take_while(move |it| it.0 == key).map(|it| it.1)
        };
        words.iter().map(|it| hash(it.as_bytes())).chain([None]).flat_map(with).collect()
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
