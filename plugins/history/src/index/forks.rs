//! Finds the messages that a fork has copied from its original.

use mortise_sdk::Result;
use mortise_sdk::sql::Database;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SessionNumber;
use super::catalog::{Catalog, Session};
use crate::database::blob_of;

/// Of the sessions that start alike, this many are tried as a fork's original.
const MAX_ORIGINALS: usize = 8;
/// A longer chain of originals is treated as a cycle.
const MAX_DEPTH: usize = 64;

/// The start of a session that another has too.
#[derive(Clone, Copy)]
pub struct Inheritance {
    pub original: SessionNumber,
    pub messages: usize,
}

/// What a session has in common with its forks.
fn family(session: &Session) -> (&str, Option<&String>, i64) {
    let summary = &session.summary;
    (&summary.agent, summary.header.lineage.as_ref(), summary.start)
}

fn named_original<'c>(catalog: &'c Catalog, session: &Session) -> Option<&'c Session> {
    catalog.with_id(&session.summary.agent, session.summary.header.forked_from.as_ref()?)
}

/// Orders an original before its forks. A session inherits only from an earlier one, so that no two
/// hide each other's messages.
fn seniority(catalog: &Catalog, session: &Session) -> impl Ord + use<> {
    let header = &session.summary.header;
    let chain = std::iter::successors(Some(session), |it| named_original(catalog, it));
    let depth = chain.take(MAX_DEPTH).count();
    (depth, header.forked_from.is_some(), header.created, header.updated, session.number)
}

/// Finds the inheritance of each session that has changed, or whose original has.
pub fn find(
    catalog: &Catalog,
    database: &Database,
    changed: &FxHashSet<SessionNumber>,
) -> Result<Vec<(SessionNumber, Option<Inheritance>)>> {
    let mut families = FxHashMap::<_, Vec<&Session>>::default();
    for session in catalog.all().filter(|it| it.summary.stats.messages > 0) {
        families.entry(family(session)).or_default().push(session);
    }
    let mut found = Vec::new();
    for members in families.values_mut() {
        members.sort_by_cached_key(|it| seniority(catalog, it));
        for (position, session) in members.iter().enumerate() {
            let header = &session.summary.header;
            let named = named_original(catalog, session)
                .filter(|it| seniority(catalog, it) < seniority(catalog, session));
            let is_copy = header.forked_from.is_some() || header.lineage.is_some();
            let older = members[..position.min(MAX_ORIGINALS)].iter().copied().filter(|_| is_copy);
            let originals: Vec<&Session> = older.chain(named).collect();
            if !originals.is_empty()
                && originals.iter().chain([session]).any(|it| changed.contains(&it.number))
            {
                found.push((session.number, longest(database, session, &originals)?));
            }
        }
    }
    Ok(found)
}

fn longest(
    database: &Database,
    fork: &Session,
    originals: &[&Session],
) -> Result<Option<Inheritance>> {
    let fingerprints = |session: &Session| -> Result<Vec<u8>> {
        let text = "SELECT fingerprints FROM details WHERE number = ?";
        blob_of(database, text, session.number)
    };
    let (own, mut best) = (fingerprints(fork)?, None::<Inheritance>);
    for original in originals {
        // A fork leaves out the turns that were taken back, so the positions may differ.
        let theirs = fingerprints(original)?;
        let theirs: FxHashSet<&[u8]> = theirs.chunks(4).collect();
        let messages = own.chunks(4).take_while(|it| theirs.contains(it)).count();
        if messages > best.map_or(0, |it| it.messages) {
            best = Some(Inheritance { original: original.number, messages });
        }
    }
    Ok(best)
}
