//! Collects the files that a walk meets.

use std::path::Path;

use cap_std::fs::Metadata;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use twox_hash::XxHash3_64;

use super::ignore_rules::IgnoreRules;
use super::root::{self, MAX_ENTRIES, Root};
use super::walk::{Visitor, visit};
use super::walk_context::WalkContext;
use super::{Endings, git, stable_stamp};
use mortise_bindings::Result;
use mortise_bindings::files::{Entry, Listing, Problem};
use mortise_config::Patterns;
use mortise_manifest::Reads;

/// Lists the files at or below `starts`, in no fixed order.
pub fn collect(
    root: &Root,
    starts: &[String],
    patterns: &Patterns,
    grammars: &[&Reads],
    cancelled: &CancellationToken,
) -> Result<Listing> {
    let context = WalkContext::of(root)?;
    let endings = Endings::resolve(&context.sources, grammars)?;
    let listing = Mutex::new(Listing { entries: vec![], problems: vec![] });
    let collector = Collector { root, patterns, endings, listing };
    visit(root, &IgnoreRules::inherited_by_root(&context), starts, &collector, cancelled)?;
    for (path, repository) in context.repositories() {
        if let Some(failure) = repository.failure() {
            let path = root::join(context.below_root(&path).unwrap_or(""), git::DIRECTORY);
            collector.problem(path, format!("git's index cannot be read: {failure}"));
        }
    }
    Ok(collector.listing.into_inner())
}

pub fn sort(listing: &mut Listing) {
    listing.entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    listing.problems.sort_unstable_by(|a, b| a.path.cmp(&b.path));
}

/// A digest of the paths, stamps and problems, whatever their order.
pub fn digest(listing: &Listing) -> u64 {
    let hash = |seed, text: &str| XxHash3_64::oneshot_with_seed(seed, text.as_bytes());
    let files = listing.entries.iter().map(|it| hash(hash(0, &it.path) ^ it.stamp, "file"));
    let problems = listing.problems.iter().map(|it| hash(hash(0, &it.path), &it.reason));
    files.chain(problems).fold(0, u64::wrapping_add)
}

struct Collector<'a> {
    root: &'a Root,
    patterns: &'a Patterns,
    endings: Endings,
    listing: Mutex<Listing>,
}

impl Visitor for Collector<'_> {
    fn wants(&self, file_name: &str) -> bool {
        let alias = self.endings.alias(file_name);
        self.patterns.is_empty()
            || self.patterns.matches(file_name)
            || (alias != file_name && self.patterns.matches(&alias))
    }

    fn file(&self, path: String, metadata: &Metadata) -> Result<()> {
        // A store lies in a hidden folder, and the root may be that folder.
        let may_be_store = !path.contains('/') || path.starts_with('.') || path.contains("/.");
        if may_be_store && self.root.privacy.hides(&Path::new(&self.root.path).join(&path)) {
            return Ok(());
        }
        let stamp = self.endings.stamp(&path, stable_stamp(metadata));
        let entry = Entry { stamp, ..root::entry(path, metadata) };
        let entries = &mut self.listing.lock().entries;
        if entries.len() == MAX_ENTRIES {
            return Err(root::too_many_entries(&self.root.path));
        }
        entries.push(entry);
        Ok(())
    }

    fn problem(&self, path: String, reason: String) {
        let problems = &mut self.listing.lock().problems;
        if problems.len() < MAX_ENTRIES {
            problems.push(Problem { path, reason });
        }
    }
}
