//! Finds a function's callers and callees.

use std::collections::HashSet;

use futures_util::future::join_all;
use mortise_sdk::outline::{Definition, DefinitionKind, Usage, UsageKind};
use mortise_sdk::{Error, ErrorKind, Result};
use serde::Serialize;

use super::definition::{DefinitionSite, Definitions};
use crate::search::{Field, Query, Results, Scope, Search};
use crate::server::File;
use crate::server::hits::FileHits;
use crate::source::{Outline, is_function};

#[derive(Clone, Default, Serialize)]
pub struct Call {
    /// The caller or callee. For a call outside any function, it is `PATH:LINE`.
    pub symbol: String,
    pub project: String,
    pub path: String,
    pub line: usize,
    /// The `#if` condition under which the call is compiled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// Whether the function is stored or passed as a value here, rather than called.
    #[serde(rename = "isReference", skip_serializing_if = "std::ops::Not::not")]
    pub is_reference: bool,
    /// Whether `symbol` is a function that can be followed further.
    #[serde(skip)]
    pub is_resolved: bool,
}

impl Call {
    fn at(file: &File, line: usize) -> Self {
        let (project, path) = (file.project.label(), file.path.clone());
        Self { symbol: format!("{path}:{line}"), project, path, line, ..Self::default() }
    }
}

pub struct Callers {
    /// Every mention of the name, including declarations.
    pub mentions: Results,
    pub calls: Vec<Call>,
}

pub async fn callers(symbol: &str, scope: &Scope, files: usize) -> Result<Callers> {
    let (query, name) = Query::name(Field::Refs, symbol)?;
    let mentions = Search::new(query, scope)?.first(files).await?;
    let calls = join_all(mentions.files.iter().map(|found| callers_in(found, &name))).await;
    Ok(Callers { calls: calls.into_iter().collect::<Result<Vec<_>>>()?.concat(), mentions })
}

async fn callers_in(FileHits { file, lines, .. }: &FileHits, name: &str) -> Result<Vec<Call>> {
    let source = file.read_if_exists(None).await.or_else(skip_unreadable)?;
    let Some(outline) = source.as_ref().and_then(|source| source.outline()) else {
        let uses = lines.iter().filter(|line| line.tag.is_none() && line.number > 0);
        return Ok(uses.map(|line| Call::at(file, line.number)).collect());
    };
    let calls = outline.parts.usages.iter().filter(|it| outline.text(it.name) == name).filter_map(
        |usage| {
            let call = Call {
                condition: outline.condition(usage.guard, usage.line),
                is_reference: usage.kind == UsageKind::Reference,
                ..Call::at(file, usage.line as usize)
            };
            match outline.enclosing(usage) {
                Some(enclosing) if outline.text(enclosing.name) == name => None,
                Some(enclosing) => Some(Call {
                    symbol: outline.full_name(enclosing),
                    is_resolved: enclosing.kind != DefinitionKind::Variable,
                    ..call
                }),
                None => Some(call),
            }
        },
    );
    let mut calls: Vec<_> = calls.collect();
    calls.sort_by_key(|call| call.line);
    calls.dedup_by_key(|call| call.line);
    Ok(calls)
}

/// Turns the error for a binary or oversized file into `None`.
pub fn skip_unreadable<T>(error: Error) -> Result<Option<T>> {
    if matches!(error.kind, ErrorKind::Invalid | ErrorKind::TooLarge) {
        Ok(None)
    } else {
        Err(error)
    }
}

/// Lists each callee once. It is located at its definition if that is in the same file, and
/// otherwise at the call. Returns `None` if no grammar can parse the function.
pub fn callees(DefinitionSite { file, line, source }: &DefinitionSite) -> Option<Vec<Call>> {
    let outline = source.outline()?;
    let function = outline.parts.definitions.iter().find(|it| it.line as usize == line.number)?;
    let is_inside = |it: &&Usage| {
        it.kind != UsageKind::Reference
            && is_written(outline, it)
            && (function.first_line..=function.last_line).contains(&it.line)
    };
    let mut usages: Vec<_> = outline.parts.usages.iter().filter(is_inside).collect();
    usages.sort_by_key(|usage| usage.line);
    let mut seen = HashSet::from([outline.text(function.name)]);
    usages.retain(|usage| seen.insert(outline.text(usage.name)));
    let own_condition = outline.condition(function.guard, function.line);
    let call = |usage: &Usage| {
        let local = local_function(outline, usage);
        Call {
            symbol: outline.text(usage.name).to_owned(),
            condition: outline
                .condition(usage.guard, usage.line)
                .filter(|it| Some(it) != own_condition.as_ref()),
            is_resolved: local.is_some(),
            ..Call::at(file, local.map_or(usage.line, |it| it.line) as usize)
        }
    };
    Some(usages.into_iter().map(call).collect())
}

/// Whether a call names its function. An operator, a loop and the call of a value do not.
fn is_written(outline: &Outline, usage: &Usage) -> bool {
    let name = outline.text(usage.name);
    let is_sign = |it: char| it.is_ascii_punctuation() && it != '_';
    !name.starts_with('@')
        && !name.strip_prefix("operator").is_some_and(|it| it.starts_with(is_sign))
        && !outline.text(usage.qualifier).ends_with("@implicit")
}

fn local_function<'a>(outline: &'a Outline, usage: &Usage) -> Option<&'a Definition> {
    outline
        .parts
        .definitions
        .iter()
        .find(|it| is_function(it) && outline.text(it.name) == outline.text(usage.name))
}

/// Points a callee to its definition in the same project, if there is one.
pub async fn resolve(call: Call) -> Result<Call> {
    if call.is_resolved {
        return Ok(call);
    }
    let definitions = Definitions::find(&call.symbol, &Scope::of(&call.project), None).await?;
    Ok(match definitions.locations.first() {
        Some((file, line)) => {
            Call { path: file.path.clone(), line: line.number, is_resolved: true, ..call }
        }
        None => call,
    })
}
