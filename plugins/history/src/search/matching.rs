//! Finds the pieces of text that match a word, a phrase or a `NEAR`, in one segment.

use mortise_sdk::Result;

use super::phrase::Variant;
use super::query::Pattern;
use crate::index::Key;
use crate::index::postings::{Found, Occurrences, Wanted};

impl Variant {
    pub fn wanted(&self) -> impl Iterator<Item = Wanted<'_>> {
        let last = self.terms.len() - 1;
        let each = self.terms.iter().enumerate();
        each.map(move |(at, term)| Wanted { term, is_prefix: self.is_prefix && at == last })
    }
}

/// Adds the keys of the matching pieces, in any order and perhaps more than once.
pub fn add_keys(pattern: &Pattern, found: &Found, keys: &mut Vec<Key>) -> Result<()> {
    let is_current = |key: &Key| found.is_current(*key);
    if let Some(distance) = pattern.distance {
        let variants: Vec<&Variant> = pattern.phrases.iter().map(|it| &it.0[0]).collect();
        keys.extend(near(&variants, distance, found)?.into_iter().filter(is_current));
        return Ok(());
    }
    for variant in pattern.phrases.iter().flat_map(|it| &it.0) {
        match Vec::from_iter(variant.wanted())[..] {
            [only] => {
                let lists = found.lists(only)?.into_iter();
                lists.for_each(|list| keys.extend(list.keys().filter(is_current)));
            }
            _ => keys.extend(starts(variant, found)?.into_iter().map(|it| it.0).filter(is_current)),
        }
    }
    Ok(())
}

/// Where a phrase starts, in order. Its rarest term gives the candidates.
fn starts(variant: &Variant, found: &Found) -> Result<Vec<(Key, u32)>> {
    let lists = variant.wanted().map(|it| found.lists(it)).collect::<Result<Vec<_>>>()?;
    let mut terms: Vec<(u32, Vec<Occurrences>)> = (0..).zip(lists).collect();
    terms.sort_by_key(|(_, lists)| lists.iter().map(Occurrences::size).sum::<usize>());
    let mut each = terms.into_iter().map(|(offset, lists)| {
        lists
            .into_iter()
            .flatten()
            .filter_map(move |(key, at)| Some((key, at.checked_sub(offset)?)))
    });
    let mut candidates: Vec<(Key, u32)> = each.next().into_iter().flatten().collect();
    candidates.sort_unstable();
    for others in each {
        if candidates.is_empty() {
            break;
        }
        let mut kept: Vec<_> = others.filter(|it| candidates.binary_search(it).is_ok()).collect();
        kept.sort_unstable();
        candidates = kept;
    }
    Ok(candidates)
}

/// The pieces in which each phrase ends at most `distance` terms before the last one starts.
fn near(variants: &[&Variant], distance: u32, found: &Found) -> Result<Vec<Key>> {
    let all = variants.iter().map(|it| starts(it, found)).collect::<Result<Vec<_>>>()?;
    let is_last = |&&(key, start): &&(Key, u32)| {
        all.iter().zip(variants).all(|(starts, variant)| {
            let before = starts[..starts.partition_point(|it| *it <= (key, start))].last();
            before.is_some_and(|it| {
                it.0 == key && start - it.1 <= distance + variant.terms.len() as u32
            })
        })
    };
    Ok(all.iter().flatten().filter(is_last).map(|it| it.0).collect())
}
