//! Finds the messages that a fork has copied from its original.

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, values};
use rustc_hash::{FxHashMap, FxHashSet};

use super::SessionNumber;
use super::catalog::{Catalog, Session};
use crate::database::query;

/// Of the sessions that start alike, this many are tried as a fork's original.
const MAX_ORIGINALS: usize = 8;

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
        members.sort_by_key(|it| {
            let header = &it.summary.header;
            (header.forked_from.is_some(), header.created, header.updated, it.number)
        });
        for (position, session) in members.iter().enumerate() {
            let header = &session.summary.header;
            let named = header
                .forked_from
                .as_ref()
                .and_then(|id| catalog.with_id(&session.summary.agent, id));
            // Two forks of each other would hide each other's messages.
            let is_own_fork = |it: &&Session| {
                members[position..].iter().any(|later| later.number == it.number)
                    && it.summary.header.forked_from.as_ref() == Some(&session.summary.id)
            };
            let is_copy = header.forked_from.is_some() || header.lineage.is_some();
            let older = members[..position.min(MAX_ORIGINALS)].iter().copied().filter(|_| is_copy);
            let originals: Vec<&Session> = older
                .chain(named.filter(|it| !is_own_fork(it)))
                .filter(|it| it.number != session.number)
                .collect();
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
        let mut rows = query(database, text, values![session.number])?;
        Ok(rows.rows().next().map(|mut row| row.blob()).unwrap_or_default())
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
