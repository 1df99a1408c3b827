//! Lists the servers' projects, and resolves a project's name to its server.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::{join, join_all};
use mortise_sdk::http::Response;
use mortise_sdk::{Error, ErrorKind, Result};
use mortise_text::suggest::similar_names;
use serde::de::DeserializeOwned;

use super::{RequestOptions, Server, are_several, listing, page};
use crate::{paths, reply_cache, settings, text};

/// How long a failed server is skipped, if there are several.
const OUTAGE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Catalog {
    pub projects: Vec<String>,
    /// Each group's name, with its projects.
    pub groups: Vec<(String, Vec<String>)>,
    /// Whether the server has no projects. Its top-level directories are then listed as projects.
    pub is_projectless: bool,
    pub version: String,
}

#[derive(Clone)]
pub struct Project {
    pub server: &'static Server,
    /// The project's name on its server, without a `SERVER:` prefix.
    pub name: String,
}

/// One server, and the projects to search on it.
pub struct Target {
    pub server: &'static Server,
    /// An empty list means all of the server's projects.
    pub projects: Vec<String>,
}

/// The projects of each server that answered, and a note for each server that did not.
pub struct Inventory {
    pub catalogs: Vec<(&'static Server, Rc<Catalog>)>,
    pub failure_notes: Vec<String>,
}

impl Server {
    pub async fn catalog(&self) -> Result<Rc<Catalog>> {
        let settings = settings::get();
        let seconds = if settings.is_caching { settings.projects_seconds } else { 0 };
        let known = self.catalog.borrow().clone();
        match known.filter(|(read, _)| read.elapsed().as_secs() < seconds.into()) {
            Some((read, catalog)) => {
                reply_cache::expire_by(read + Duration::from_secs(seconds.into()));
                Ok(catalog)
            }
            None => self.read_catalog(seconds).await,
        }
    }

    /// The cached catalog, however old it is. This makes no request.
    pub fn known_catalog(&self) -> Option<Rc<Catalog>> {
        self.catalog.borrow().as_ref().map(|(_, catalog)| catalog.clone())
    }

    async fn read_catalog(&self, seconds: u32) -> Result<Rc<Catalog>> {
        let outage = self.outage.borrow().clone();
        if let Some((_, error)) = outage.filter(|(since, _)| since.elapsed() < OUTAGE) {
            reply_cache::mark_uncacheable();
            return Err(error);
        }
        // The other servers should not have to wait for one that is down.
        let options = RequestOptions {
            retries: are_several().then_some(1),
            ..RequestOptions::cached(seconds)
        };
        let read = async {
            match self.catalog_from_api(options).await? {
                Some(catalog) => Ok(self.remember(catalog)),
                None => self.catalog_from_page(&self.get("", options).await?, options).await,
            }
        };
        let catalog: Result<_> = read.await;
        if let (Err(error), true) = (&catalog, are_several()) {
            self.outage.replace(Some((Instant::now(), error.clone())));
        }
        catalog
    }

    fn remember(&self, mut catalog: Catalog) -> Rc<Catalog> {
        catalog.projects.sort_by_key(|name| (name.to_lowercase(), name.clone()));
        catalog.projects.dedup();
        catalog.groups.iter_mut().for_each(|(_, projects)| projects.sort());
        let catalog = Rc::new(catalog);
        self.catalog.replace(Some((Instant::now(), catalog.clone())));
        catalog
    }

    /// Fetches JSON from the API. Returns `None` if the endpoint is denied or missing.
    async fn optional_api<T: DeserializeOwned>(
        &self,
        url: &str,
        options: RequestOptions,
    ) -> Result<Option<T>> {
        let response = self.api("projects", url, options).await?.filter(|it| it.status != 404);
        response.map(|response| self.json(&response)).transpose()
    }

    async fn catalog_from_api(&self, options: RequestOptions) -> Result<Option<Catalog>> {
        if !self.about.has_token {
            return Ok(None);
        }
        let lists = join(
            self.optional_api::<Vec<String>>("projects", options),
            self.optional_api::<Vec<String>>("groups", options),
        );
        let ((projects, groups), version) =
            join(lists, self.api("projects", "system/version", options)).await;
        // With many groups, scraping the front page is cheaper than one API request for each.
        let (Some(projects), Some(groups)) =
            (projects?.filter(|it| !it.is_empty()), groups?.filter(|it| it.len() <= 10))
        else {
            return Ok(None);
        };
        let members = join_all(groups.into_iter().map(async |group| {
            let projects = self
                .optional_api(&format!("groups/{}/allprojects", paths::encode(&group)), options)
                .await?;
            Ok((group, projects.unwrap_or_default()))
        }));
        let groups = members.await.into_iter().collect::<Result<_>>()?;
        let version = version?.filter(|it| it.status == 200).map(|it| it.body).unwrap_or_default();
        let version =
            String::from_utf8_lossy(&version).split(' ').next().unwrap_or_default().to_owned();
        Ok(Some(Catalog { projects, groups, is_projectless: false, version }))
    }

    pub async fn catalog_from_page(
        &self,
        front: &Response,
        options: RequestOptions,
    ) -> Result<Rc<Catalog>> {
        let page = self.page(front)?;
        let names = |options: Vec<scraper::ElementRef>| -> Vec<String> {
            options.iter().filter_map(|option| Some(option.attr("value")?.to_owned())).collect()
        };
        let mut groups: Vec<_> = (page.select("select#project optgroup").into_iter())
            .map(|group| {
                (
                    group.attr("label").unwrap_or_default().to_owned(),
                    names(page::select(group, "option")),
                )
            })
            .collect();
        // "Other" is the page's heading for the projects that are in no group.
        groups.pop_if(|(name, _)| name == "Other");
        let mut projects = names(page.select("select#project option"));
        let is_projectless = projects.is_empty();
        if is_projectless {
            let top = listing::from_page(&self.page(&self.get("xref/", options).await?)?)
                .unwrap_or_default();
            let directories = top.iter().filter(|entry| entry.is_directory);
            projects =
                directories.filter_map(|it| it.name.split('/').next()).map(str::to_owned).collect();
        }
        Ok(self.remember(Catalog { projects, groups, is_projectless, version: page.version }))
    }
}

/// Lists the projects of every server. Fails if no server answers.
pub async fn inventory() -> Result<Inventory> {
    let outcomes =
        join_all(super::all().iter().map(async |server| (server, server.catalog().await))).await;
    let (catalogs, failure_notes) = partition(outcomes)?;
    Ok(Inventory { catalogs, failure_notes })
}

/// One value from each server.
pub type PerServer<T> = Vec<(&'static Server, T)>;

/// Separates the successful results from notes about the servers that failed. Fails if all of them
/// did.
pub fn partition<T>(outcomes: PerServer<Result<T>>) -> Result<(PerServer<T>, Vec<String>)> {
    let (mut answers, mut failure_notes) = (Vec::new(), Vec::new());
    for (server, outcome) in outcomes {
        match outcome {
            Ok(answer) => answers.push((server, answer)),
            Err(error) if are_several() => failure_notes.push(server.failure_note(&error)),
            Err(error) => return Err(error),
        }
    }
    if answers.is_empty() {
        Err(failure_notes.join("\n").into())
    } else {
        Ok((answers, failure_notes))
    }
}

impl Inventory {
    pub fn projects(&self) -> impl Iterator<Item = Project> {
        self.catalogs.iter().flat_map(|(server, catalog)| {
            catalog.projects.iter().map(|name| Project { server, name: name.clone() })
        })
    }

    fn matching(&self, label: &str) -> Vec<Project> {
        let is_meant = |it: &Project| {
            it.name == label || label.split_once(':') == Some((&it.server.about.name, &it.name))
        };
        self.projects().filter(is_meant).collect()
    }

    fn unknown(&self, label: &str) -> Error {
        let labels: Vec<_> = self.projects().map(|project| project.label()).collect();
        let near = similar_names(label, labels.iter().map(String::as_str));
        let near: Vec<_> = near.into_iter().map(text::quoted).collect();
        let hint = match &near[..] {
            _ if label.contains(',') => "give each project as an item of its own".to_owned(),
            [] => "opengrok_list_projects lists them".to_owned(),
            near => format!("did you mean {}?", near.join(" or ")),
        };
        let lines = [
            vec![format!("there is no project {}; {hint}", text::quoted(label))],
            self.failure_notes.clone(),
        ];
        Error::new(ErrorKind::NotFound, lines.concat().join("\n"))
    }
}

/// Returns every project with this name. If there is none, the error suggests similar names.
pub async fn look_up(label: &str) -> Result<Vec<Project>> {
    let known = inventory().await?;
    let matching = known.matching(label);
    if !matching.is_empty() {
        return Ok(matching);
    }
    // The project may have been added since the list was cached.
    join_all(known.catalogs.iter().map(|(server, _)| server.read_catalog(1))).await;
    let fresh = inventory().await?;
    Some(fresh.matching(label)).filter(|it| !it.is_empty()).ok_or_else(|| fresh.unknown(label))
}

impl Project {
    /// Resolves a project's name. With one server this makes no request, and a wrong name is found
    /// only when a later request fails.
    pub async fn named(label: &str) -> Result<Self> {
        let name = paths::clean(label)?;
        if let ([server], false) = (super::all(), name.is_empty() || name.contains('/')) {
            return Ok(Self { server, name });
        }
        let mut matching = look_up(&name).await?;
        if matching.len() > 1 {
            let labels: Vec<_> = matching.iter().map(|it| text::quoted(&it.label())).collect();
            return Err(Error::invalid(format!(
                "several servers have that project; name one of {}",
                labels.join(", ")
            )));
        }
        Ok(matching.remove(0))
    }

    /// The name that callers use: `SERVER:PROJECT` if another server has a project of that name.
    pub fn label(&self) -> String {
        let has_it = |server: &&Server| {
            server.known_catalog().is_some_and(|it| it.projects.contains(&self.name))
        };
        match are_several() && super::all().iter().filter(has_it).count() > 1 {
            true => format!("{}:{}", self.server.about.name, self.name),
            false => self.name.clone(),
        }
    }

    pub async fn check(&self) -> Result<()> {
        look_up(&self.label()).await.map(drop)
    }
}

/// The requested projects, or else the default project. An empty list means all.
pub fn asked(projects: &Option<Vec<String>>) -> Vec<String> {
    projects.clone().unwrap_or_else(|| settings::get().default_project.iter().cloned().collect())
}

/// Groups the requested projects by server, and adds a note for each server that is down. With one
/// server this makes no request, and does not check the names.
pub async fn targets(labels: &[String]) -> Result<(Vec<Target>, Vec<String>)> {
    if let [server] = super::all() {
        return Ok((vec![Target { server, projects: labels.to_vec() }], Vec::new()));
    }
    let mut wanted = Vec::new();
    for label in labels {
        wanted.extend(look_up(label).await?);
    }
    let Inventory { catalogs, failure_notes } = inventory().await?;
    let targets = catalogs.into_iter().map(|(server, _)| {
        let own = wanted.iter().filter(|it| std::ptr::eq(it.server, server));
        Target { server, projects: own.map(|it| it.name.clone()).collect() }
    });
    Ok((targets.filter(|it| labels.is_empty() || !it.projects.is_empty()).collect(), failure_notes))
}
