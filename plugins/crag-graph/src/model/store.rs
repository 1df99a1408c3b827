//! The model that a workspace has picked, and the terms that it gave for recent questions.

use crag_graph_core::ports::Tables;
use crag_graph_core::{Result, index};
use xxhash_rust::xxh3::xxh3_64;

const PICKED: &str = "model";
const TERMS: &str = "related-terms";

/// Questions are hashed into this many slots, which bounds the size of the table.
const SLOTS: u64 = 4096;

pub fn pick(tables: &dyn Tables, model: &str) -> Result<()> {
    tables.commit(vec![index::put_bytes(PICKED, b"", model.into())], vec![])
}

pub fn picked(tables: &dyn Tables) -> Result<Option<String>> {
    let name = tables.get(PICKED, b"")?.and_then(|bytes| String::from_utf8(bytes).ok());
    Ok(name.filter(|name| !name.is_empty()))
}

pub fn terms(tables: &dyn Tables, model: &str, question: &str) -> Result<Option<Vec<String>>> {
    let (slot, digest) = slot(model, question);
    let kept = tables.get(TERMS, &slot)?.and_then(|bytes| index::decode::<(u64, _)>(&bytes).ok());
    Ok(kept.filter(|(owner, _)| *owner == digest).map(|(_, terms)| terms))
}

pub fn keep_terms(
    tables: &dyn Tables,
    model: &str,
    question: &str,
    terms: &[String],
) -> Result<()> {
    let (slot, digest) = slot(model, question);
    tables.commit(vec![index::put(TERMS, &slot, &(digest, terms))], vec![])
}

fn slot(model: &str, question: &str) -> ([u8; 8], u64) {
    let digest = xxh3_64(format!("{model}\0{question}").as_bytes());
    ((digest % SLOTS).to_be_bytes(), digest)
}
