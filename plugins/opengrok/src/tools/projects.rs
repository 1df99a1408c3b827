//! The tools that are about whole projects.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use mortise_sdk::{Reply, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{non_blank, number};
use crate::render::{self, Draft, Format, FormatArgument, markup};
use crate::search::Field;
use crate::server::projects::{self, Inventory, Target};
use crate::server::{Project, are_several};
use crate::text;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct List {
    /// A part of the name, or a glob.
    #[schemars(length(max = 100))]
    filter: Option<String>,
    #[serde(flatten)]
    format: FormatArgument,
}

/// Maps each group to the labels of its projects, merging groups of the same name across servers.
fn groups_in(inventory: &Inventory) -> BTreeMap<&str, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (server, catalog) in &inventory.catalogs {
        for (group, names) in &catalog.groups {
            groups
                .entry(&**group)
                .or_default()
                .extend(names.iter().map(|name| Project { server, name: name.clone() }.label()));
        }
    }
    groups
}

pub async fn list(it: List) -> Result<Reply> {
    let inventory = projects::inventory().await?;
    let (groups, filter) =
        (groups_in(&inventory), non_blank(&it.filter).unwrap_or_default().to_lowercase());
    let is_wanted = |name: &str| {
        if filter.contains(['*', '?']) {
            fast_glob::glob_match(&filter, name)
        } else {
            name.contains(&filter)
        }
    };
    let wanted = inventory
        .projects()
        .filter(|it| is_wanted(&it.name.to_lowercase()) || is_wanted(&it.label().to_lowercase()));
    let group_of = |label: &String| {
        groups.iter().find(|(_, labels)| labels.contains(label)).map(|(group, _)| *group)
    };
    let mut listed: Vec<_> =
        wanted.map(|it| (group_of(&it.label()), it.label(), &it.server.about.name)).collect();
    listed.sort_by_cached_key(|(group, label, _)| (group.is_none(), *group, label.to_lowercase()));
    Ok(render::fit_to_budget(it.format.plain(), listed.len(), |shown| {
        let values = listed[..shown].iter().map(|(group, label, server)| {
            let fields = [
                ("name", Some(&**label)),
                ("category", *group),
                ("server", are_several().then_some(&***server)),
            ];
            Value::from_iter(fields.into_iter().filter_map(|(key, value)| Some((key, value?))))
        });
        let mut text = format!("## {}\n", text::count(listed.len(), "project"));
        for run in listed[..shown].chunk_by(|a, b| a.0 == b.0) {
            text.extend((!groups.is_empty()).then(|| {
                format!("\n### {}\n", markup::escape_inline(run[0].0.unwrap_or("In no group")))
            }));
            text += &markup::list(run.iter().map(|(_, label, _)| markup::escape_inline(label)));
        }
        Draft::new(json!({"projects": Value::from_iter(values), "total": listed.len()}), text)
            .notes(inventory.failure_notes.clone())
    }))
}

pub async fn groups(format: FormatArgument) -> Result<Reply> {
    let inventory = projects::inventory().await?;
    let groups = groups_in(&inventory);
    let value = json!({"groups": Value::from_iter(groups.iter().map(|(name, projects)| json!({"name": name, "projects": projects})))});
    let rows = markup::list(groups.iter().map(|(name, projects)| {
        markup::escape_inline(&format!("{name}: {}", projects.join(", ")))
    }));
    let text = format!("## {}\n{rows}", text::count(groups.len(), "group"));
    Ok(Draft::new(value, text).notes(inventory.failure_notes.clone()).reply(format.plain()))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Suggest {
    /// The start of a word.
    #[schemars(length(min = 1, max = 1000))]
    query: String,
    #[serde(default)]
    field: Field,
    /// Absent: the default project, or else all. Empty: all.
    projects: Option<Vec<String>>,
    /// An older form of `projects`.
    project: Option<String>,
    /// Queries of the other fields, which the files must match.
    context: Option<Context>,
    #[serde(flatten)]
    format: FormatArgument,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
struct Context {
    full: Option<String>,
    defs: Option<String>,
    refs: Option<String>,
    path: Option<String>,
    hist: Option<String>,
}

pub async fn suggest(it: Suggest) -> Result<Reply> {
    let labels = projects::asked(
        &it.projects.clone().or(non_blank(&it.project).map(|name| vec![name.to_owned()])),
    );
    let Context { full, defs, refs, path, hist } = it.context.unwrap_or_default();
    let context = [
        (Field::Full, full),
        (Field::Defs, defs),
        (Field::Refs, refs),
        (Field::Path, path),
        (Field::Hist, hist),
    ];
    let context: Vec<_> =
        context.iter().filter_map(|(field, text)| Some((*field, non_blank(text)?))).collect();
    for label in &labels {
        projects::look_up(label).await?;
    }
    let (targets, mut notes) = projects::targets(&labels).await?;
    let ask = async |Target { server, projects }: &Target| {
        // OpenGrok suggests nothing unless projects are named.
        let catalog = server.catalog().await?;
        let projects = if projects.is_empty() { &catalog.projects } else { projects };
        server
            .suggest(
                if catalog.is_projectless { &[] } else { projects },
                it.field,
                &it.query,
                &context,
            )
            .await
    };
    let (answers, failure_notes) = projects::partition(
        join_all(targets.iter().map(async |target| (target.server, ask(target).await))).await,
    )?;
    notes.extend(failure_notes);
    let answers: Vec<_> = answers.into_iter().filter_map(|(_, answer)| answer).collect();
    let mut scored: Vec<_> = answers.iter().flat_map(|(scored, _)| scored).collect();
    scored.sort_by_key(|(_, score)| std::cmp::Reverse(*score));
    let mut phrases: Vec<&String> = Vec::new();
    scored
        .into_iter()
        .for_each(|(phrase, _)| phrases.extend((!phrases.contains(&phrase)).then_some(phrase)));
    let value = json!({"query": it.query, "field": it.field, "suggestions": phrases, "time": answers.iter().map(|it| it.1).max().unwrap_or(0)});
    let draft = match (&answers[..], &phrases[..]) {
        ([], _) => Draft::notice(
            value,
            "The server's suggester is off, or cannot take this. A search for PREFIX* does much the same.",
        ),
        (_, []) => Draft::notice(
            value,
            format!("No word in the index starts with {}.", text::quoted(&it.query)),
        ),
        _ => Draft::new(
            value,
            phrases.iter().map(|it| markup::escape_inline(it) + "\n").collect::<String>(),
        ),
    };
    Ok(draft.notes(notes).reply(it.format.plain()))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Popularity {
    #[schemars(length(min = 1))]
    project: String,
    #[serde(default)]
    field: Field,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 100))]
    page_size: u32,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Repositories {
    #[schemars(length(min = 1))]
    project: String,
}

async fn checked(label: &str) -> Result<Project> {
    let project = Project::named(label).await?;
    project.check().await.map(|()| project)
}

/// Renders a list from an endpoint that needs an API token. Each item is given as JSON and as a
/// line of text.
fn privileged(project: &Project, key: &str, items: Option<Vec<(Value, String)>>) -> Reply {
    let (server, nothing) = (project.server, json!({key: []}));
    let setting_name = server.setting_name("TOKEN", "token");
    let draft = match items {
        None if server.about.has_token => Draft::notice(
            nothing,
            format!(
                "OpenGrok did not accept the API token. Check {setting_name}, and that the address is HTTPS."
            ),
        ),
        None => Draft::notice(
            nothing,
            format!("OpenGrok tells this only to a holder of an API token. Set {setting_name}."),
        ),
        Some(items) if items.is_empty() => Draft::notice(
            nothing,
            format!("OpenGrok knows no {key} of {}.", text::quoted(&project.label())),
        ),
        Some(items) => {
            let (values, lines): (Vec<_>, String) = items
                .into_iter()
                .map(|(value, line)| (value, markup::escape_inline(&line) + "\n"))
                .unzip();
            Draft::new(json!({key: values}), lines)
        }
    };
    draft.reply(Format::Markdown)
}

pub async fn popularity(it: Popularity) -> Result<Reply> {
    let project = checked(&it.project).await?;
    let terms = project.popular_terms(it.field, it.page_size).await?;
    let item = |(term, count): (String, Value)| {
        (json!({"term": term, "count": count}), format!("{term} ({count})"))
    };
    Ok(privileged(&project, "searches", terms.map(|terms| terms.into_iter().map(item).collect())))
}

pub async fn repositories(it: Repositories) -> Result<Reply> {
    let project = checked(&it.project).await?;
    let items = project.repositories().await?.map(|repositories| {
        let items = repositories.into_iter().map(|it| {
            let (url, kind) = (
                it.url.unwrap_or_else(|| it.path.clone()),
                it.kind.unwrap_or_else(|| "unknown".to_owned()),
            );
            (
                json!({"path": it.path, "url": url, "type": kind}),
                format!("{}: url {url}, type {kind}", it.path),
            )
        });
        items.collect()
    });
    Ok(privileged(&project, "repositories", items))
}
