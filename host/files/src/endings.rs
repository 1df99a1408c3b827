//! Applies `[sources] endings`, which maps file extensions to languages. A mapped file gets an
//! alias that selects its grammar: with `inc = "c"`, `table.inc` is treated as `table.inc.c`.

use std::borrow::Cow;

use twox_hash::XxHash3_64;

use super::Root;
use super::walk_context::WalkContext;
use mortise_bindings::{Error, Result};
use mortise_config::sources::Sources;
use mortise_manifest::Reads;

/// Pairs of an extension and the extension to append, both with their dot, longest first.
#[derive(Default)]
pub struct Endings(Vec<(String, String)>);

impl Endings {
    pub fn of(root: &Root, grammars: &[&Reads]) -> Result<Self> {
        Self::resolve(&WalkContext::of(root)?.sources, grammars)
    }

    pub fn resolve(sources: &Sources, grammars: &[&Reads]) -> Result<Self> {
        let languages = || grammars.iter();
        let mut endings = Vec::new();
        for (ending, language) in &sources.endings {
            let named = languages().filter(|it| it.name.eq_ignore_ascii_case(language));
            let usual = named.flat_map(|it| &it.patterns).find_map(|it| it.strip_prefix("*."));
            let is_ending = || languages().any(|it| it.patterns.contains(&format!("*.{language}")));
            let Some(added) = usual.or_else(|| is_ending().then_some(language)) else {
                let mut names: Vec<&str> = languages().map(|it| it.name.as_str()).collect();
                names.sort_unstable();
                return Err(Error::invalid(format_args!(
                    "{}: [sources] endings maps {ending:?} to {language:?}, which is none of the \
                     languages: {}",
                    sources.file.display(),
                    names.join(", ")
                )));
            };
            endings.push((format!(".{ending}"), format!(".{added}")));
        }
        endings.sort_by_key(|(ending, _)| std::cmp::Reverse(ending.len()));
        Ok(Self(endings))
    }

    fn added_to(&self, path: &str) -> Option<&str> {
        self.0.iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, added)| added.as_str())
    }

    /// Returns the path to use when choosing a grammar for `path`.
    pub fn alias<'a>(&self, path: &'a str) -> Cow<'a, str> {
        self.added_to(path).map_or(path.into(), |added| [path, added].concat().into())
    }

    /// A stamp that also changes when the file is mapped to another language.
    pub fn stamp(&self, path: &str, stamp: u64) -> u64 {
        let mixed = |added: &str| XxHash3_64::oneshot_with_seed(stamp, added.as_bytes()).max(1);
        self.added_to(path).map_or(stamp, mixed)
    }
}
