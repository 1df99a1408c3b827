//! The tools that follow calls and imports.

use std::collections::HashSet;

use futures_util::future::{join, join_all};
use mortise_sdk::{Reply, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::{Location, non_blank, number};
use super::hits::{self, FORMATS, Hit, ROWS, Section};
use crate::graph::calls::{self, Call};
use crate::graph::definition::{DefinitionSite, Definitions};
use crate::graph::dependencies::{self, Direction, MAX_NODES, Map};
use crate::render::{self, Draft, Format, FormatArgument, markup};
use crate::scripting::questions;
use crate::search::Scope;
use crate::server::FanOut;
use crate::{settings, text};

const MAX_DEPTH: u32 = 4;
const MAX_LOOKUPS: usize = 50;

/// A larger map may be summarised by the client's model.
const SUMMARIZED_NODES: usize = 10;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Graph {
    #[schemars(length(min = 1))]
    project: String,
    #[schemars(length(min = 1))]
    symbol: String,
    #[serde(flatten)]
    format: FormatArgument,
}

async fn definition(
    symbol: &str,
    scope: &Scope,
    file: Option<&str>,
) -> Result<Option<DefinitionSite>> {
    Definitions::find(symbol, scope, file).await?.best().await
}

pub async fn graph(it: Graph) -> Result<Reply> {
    let (scope, format) = (Scope::of(&it.project), it.format.resolve(FORMATS));
    let (callers, defined) = join(
        calls::callers(&it.symbol, &scope, settings::get().default_max_results),
        definition(&it.symbol, &scope, None),
    )
    .await;
    let (callers, callees) =
        (callers?, defined?.and_then(|it| calls::callees(&it)).unwrap_or_default());
    let mentions = &callers.mentions;
    let hits: Vec<_> = mentions.files.iter().map(|found| Hit::new(found, None)).collect();
    Ok(render::fit_to_budget(format, hits.len(), |shown| {
        let hits = &hits[..shown];
        let calls: Vec<_> = callers
            .calls
            .iter()
            .filter(|call| hits.iter().any(|hit| hit.path[1..] == call.path))
            .collect();
        let results = hits.iter().map(|hit| {
            let lines = hit
                .matches
                .iter()
                .map(|it| json!({"number": it.line_number, "content": it.line_content}));
            json!({"file": hit.path, "project": hit.project, "lines": Value::from_iter(lines)})
        });
        let value = json!({"results": Value::from_iter(results), "totalCount": mentions.total, "callers": calls, "callees": callees});
        let sections = [Section {
            heading: hits::heading(&it.symbol, mentions.total, "file", mentions.millis),
            label: None,
            hits,
            rows: ROWS,
        }];
        let mut notes = mentions.notes.clone();
        if format != Format::Json && !render::is_for_program() {
            let same = |a: &&Call, b: &&Call| {
                (&a.symbol, &a.path, &a.condition, a.is_reference)
                    == (&b.symbol, &b.path, &b.condition, b.is_reference)
            };
            notes.extend(calls.chunk_by(same).map(|run| {
                let lines: Vec<_> = run.iter().map(|call| call.line.to_string()).collect();
                let role = if run[0].is_reference { "Referrer" } else { "Caller" };
                format!(
                    "{role}: {} at {}:{}{}",
                    run[0].symbol,
                    run[0].path,
                    lines.join(","),
                    condition(run[0])
                )
            }));
            notes.extend(
                callees.iter().map(|call| format!("Callee: {}{}", call.symbol, condition(call))),
            );
        }
        notes.extend((shown < mentions.total).then(|| {
            format!(
                "These are {shown} of the files; opengrok_search_code with refs pages through all."
            )
        }));
        Draft::new(value, hits::write(format, &sections))
            .notes(notes.into_iter().chain(hits::omission_notes(format, &sections)))
    }))
}

fn condition(call: &Call) -> String {
    call.condition.as_ref().map(|it| format!(", under #if {it}")).unwrap_or_default()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TraceDirection {
    #[default]
    Callers,
    Callees,
    Both,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Trace {
    #[schemars(length(min = 1))]
    symbol: String,
    #[serde(default)]
    direction: TraceDirection,
    #[serde(default = "number::<2>")]
    #[schemars(range(min = 1, max = 1_000_000_000))]
    depth: u32,
    project: Option<String>,
}

/// Follows calls within a budget of searches.
struct Tracer {
    scope: Scope,
    lookups: usize,
    is_exhausted: bool,
}

impl Tracer {
    /// Takes up to `wanted` lookups from the budget, and returns how many it got.
    fn spend(&mut self, wanted: usize) -> usize {
        let granted = wanted.min(self.lookups);
        (self.lookups, self.is_exhausted) =
            (self.lookups - granted, self.is_exhausted || granted < wanted);
        granted
    }

    async fn callers(&mut self, symbols: &[Call]) -> Result<Vec<Call>> {
        let (count, files) = (self.spend(symbols.len()), settings::get().default_max_results);
        let mut found = Vec::new();
        for callers in join_all(
            symbols[..count].iter().map(|it| calls::callers(&it.symbol, &self.scope, files)),
        )
        .await
        {
            let callers = callers?;
            self.is_exhausted |= callers.mentions.total > callers.mentions.files.len();
            found.extend(callers.calls);
        }
        Ok(found)
    }

    async fn callees(&mut self, symbols: &[Call]) -> Result<Vec<Call>> {
        let defined = join_all(symbols.iter().map(async |it| {
            let own = Some(Scope::of(&it.project)).filter(|_| !it.project.is_empty());
            definition(
                &it.symbol,
                own.as_ref().unwrap_or(&self.scope),
                Some(&*it.path).filter(|it| !it.is_empty()),
            )
            .await
        }));
        let defined = defined.await.into_iter().collect::<Result<Vec<_>>>()?;
        let calls: Vec<_> = defined.iter().flatten().filter_map(calls::callees).flatten().collect();
        let calls: Vec<_> = calls.into_iter().map(|call| (self.spend(1) == 1, call)).collect();
        let resolved = join_all(calls.into_iter().map(async |(may, call)| {
            if may { calls::resolve(call).await } else { Ok(Call { is_resolved: false, ..call }) }
        }));
        resolved.await.into_iter().collect()
    }

    async fn follow(
        &mut self,
        symbol: &str,
        way: TraceDirection,
        depth: u32,
    ) -> Result<Vec<Value>> {
        let (mut chain, mut seen) = (Vec::new(), HashSet::from([symbol.to_owned()]));
        let mut frontier = vec![Call { symbol: symbol.to_owned(), ..Call::default() }];
        for level in 1..=depth {
            let calls = if way == TraceDirection::Callers {
                self.callers(&frontier).await?
            } else {
                self.callees(&frontier).await?
            };
            chain.extend(calls.iter().map(|call| {
                let mut value = json!(call);
                value["depth"] = level.into();
                value
            }));
            frontier = calls
                .into_iter()
                .filter(|it| it.is_resolved && seen.insert(it.symbol.clone()))
                .collect();
        }
        Ok(chain)
    }
}

pub async fn trace(it: Trace) -> Result<Reply> {
    let _fan_out = FanOut::begin();
    let scope = non_blank(&it.project).map_or_else(Scope::default, Scope::of);
    let defined = definition(&it.symbol, &scope, None).await?;
    let mut tracer = Tracer { scope, lookups: MAX_LOOKUPS, is_exhausted: false };
    let mut chains = [Vec::new(), Vec::new()];
    for (chain, way) in chains.iter_mut().zip([TraceDirection::Callers, TraceDirection::Callees]) {
        if [way, TraceDirection::Both].contains(&it.direction) {
            *chain = tracer.follow(&it.symbol, way, it.depth.min(MAX_DEPTH)).await?;
        }
    }
    let [callers, callees] = &chains;
    let mut value = json!({"symbol": it.symbol, "direction": it.direction, "callers": callers, "callees": callees, "budgetExhausted": tracer.is_exhausted});
    if it.depth > MAX_DEPTH {
        value["truncatedAt"] = MAX_DEPTH.into();
    }
    if defined.is_none() && callers.is_empty() {
        (value["found"], value["error"]) =
            (false.into(), format!("nothing defines or calls {}", text::quoted(&it.symbol)).into());
    } else if it.direction != TraceDirection::Callers && callees.is_empty() {
        value["calleesNote"] = json!(match defined.map(|it| calls::callees(&it)) {
            None => "Its definition was not found.",
            Some(None) => "No grammar finds a function at its definition.",
            Some(Some(_)) => "It calls nothing.",
        });
    }
    Ok(Draft::new(value, "").reply(Format::Json))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Dependencies {
    #[serde(flatten)]
    location: Location,
    #[serde(default = "number::<2>")]
    #[schemars(range(min = 1, max = 3))]
    depth: u32,
    #[serde(default)]
    direction: Direction,
    #[serde(flatten)]
    format: FormatArgument,
}

pub async fn dependencies(it: Dependencies) -> Result<Reply> {
    let file = it.location.file().await?;
    let is_outlined = file.read().await?.outline().is_some();
    let _fan_out = FanOut::begin();
    let ways = [(Direction::Uses, "Uses"), (Direction::UsedBy, "Used by")];
    let ways: Vec<_> = ways
        .into_iter()
        .filter(|(way, _)| [*way, Direction::Both].contains(&it.direction))
        .collect();
    let maps = join_all(ways.iter().map(|(way, _)| dependencies::map(&file, *way, it.depth))).await;
    let maps = maps.into_iter().collect::<Result<Vec<Map>>>()?;
    let mut text = format!("## Dependencies of {}\n", markup::code(&file.title()));
    let mut notes = Vec::from_iter(
        (!is_outlined)
            .then(|| "No grammar reads this file, so its imports are unknown.".to_owned()),
    );
    for ((_, title), map) in ways.iter().zip(&maps) {
        text += &format!("\n### {title} {}\n", text::count(map.nodes.len(), "file"));
        text += &markup::list(
            map.nodes
                .iter()
                .map(|node| format!("level {}: {}", node.level, markup::code(&node.path))),
        );
        notes.extend(map.is_partial.then(|| format!("\"{title}\" may be incomplete: it stops at {MAX_NODES} files, and reads only the likeliest.")));
    }
    let nodes: Vec<_> = maps.iter().flat_map(|map| &map.nodes).collect();
    if nodes.len() > SUMMARIZED_NODES && it.format.plain() != Format::Json {
        notes.extend(questions::summary("Describe these dependencies in two sentences.", &text));
    }
    Ok(Draft::new(json!({"nodes": nodes}), text).notes(notes).reply(it.format.plain()))
}
