//! Which projects there are, and on which server.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::{join, join_all};
use mortise_sdk::http::Response;
use mortise_sdk::{Error, ErrorKind, Result};
use mortise_text::suggest::similar_names;
use serde::de::DeserializeOwned;

use super::{Ask, Server, are_several, listing, page};
use crate::{memo, paths, settings, text};

/// How long one of several servers is passed over after it has failed.
const OUTAGE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Catalog {
    pub projects: Vec<String>,
    /// Each with its projects.
    pub groups: Vec<(String, Vec<String>)>,
    /// The server has no projects, and its top directories stand in.
    pub is_of_directories: bool,
    pub version: String,
}

#[derive(Clone)]
pub struct Project {
    pub server: &'static Server,
    /// As its server knows it.
    pub name: String,
}

/// One server's part in a search.
pub struct Target {
    pub server: &'static Server,
    /// Empty for all.
    pub projects: Vec<String>,
}

/// The servers that answered, and a line for each that did not.
pub struct Survey {
    pub catalogs: Vec<(&'static Server, Rc<Catalog>)>,
    pub absences: Vec<String>,
}

impl Server {
    pub async fn catalog(&self) -> Result<Rc<Catalog>> {
        let settings = settings::get();
        let seconds = if settings.is_caching { settings.projects_seconds } else { 0 };
        let known = self.catalog.borrow().clone();
        match known.filter(|(read, _)| read.elapsed().as_secs() < seconds.into()) {
            Some((read, catalog)) => {
                memo::limit(read + Duration::from_secs(seconds.into()));
                Ok(catalog)
            }
            None => self.read_catalog(seconds).await,
        }
    }

    /// However old it is. It makes no request.
    pub fn known_catalog(&self) -> Option<Rc<Catalog>> {
        self.catalog.borrow().as_ref().map(|(_, catalog)| catalog.clone())
    }

    async fn read_catalog(&self, seconds: u32) -> Result<Rc<Catalog>> {
        let outage = self.outage.borrow().clone();
        if let Some((_, error)) = outage.filter(|(since, _)| since.elapsed() < OUTAGE) {
            memo::spoil();
            return Err(error);
        }
        // The other servers should not have to wait for one that is down.
        let ask = Ask { retries: are_several().then_some(1), ..Ask::cached(seconds) };
        let read = async {
            match self.catalog_from_api(ask).await? {
                Some(catalog) => Ok(self.remember(catalog)),
                None => self.catalog_from_page(&self.get("", ask).await?, ask).await,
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

    /// None if the endpoint is closed or absent.
    async fn offered<T: DeserializeOwned>(&self, url: &str, ask: Ask) -> Result<Option<T>> {
        let response = self.api("projects", url, ask).await?.filter(|it| it.status != 404);
        response.map(|response| self.json(&response)).transpose()
    }

    async fn catalog_from_api(&self, ask: Ask) -> Result<Option<Catalog>> {
        if !self.about.has_token {
            return Ok(None);
        }
        let lists = join(
            self.offered::<Vec<String>>("projects", ask),
            self.offered::<Vec<String>>("groups", ask),
        );
        let ((projects, groups), version) =
            join(lists, self.api("projects", "system/version", ask)).await;
        // The front page tells the same of many groups in one request.
        let (Some(projects), Some(groups)) =
            (projects?.filter(|it| !it.is_empty()), groups?.filter(|it| it.len() <= 10))
        else {
            return Ok(None);
        };
        let members = join_all(groups.into_iter().map(async |group| {
            let projects =
                self.offered(&format!("groups/{}/allprojects", paths::encode(&group)), ask).await?;
            Ok((group, projects.unwrap_or_default()))
        }));
        let groups = members.await.into_iter().collect::<Result<_>>()?;
        let version = version?.filter(|it| it.status == 200).map(|it| it.body).unwrap_or_default();
        let version =
            String::from_utf8_lossy(&version).split(' ').next().unwrap_or_default().to_owned();
        Ok(Some(Catalog { projects, groups, is_of_directories: false, version }))
    }

    pub async fn catalog_from_page(&self, front: &Response, ask: Ask) -> Result<Rc<Catalog>> {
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
        // The page's own heading for the projects that are in no group.
        groups.pop_if(|(name, _)| name == "Other");
        let mut projects = names(page.select("select#project option"));
        let is_of_directories = projects.is_empty();
        if is_of_directories {
            let top =
                listing::from_page(&self.page(&self.get("xref/", ask).await?)?).unwrap_or_default();
            let directories = top.iter().filter(|entry| entry.is_directory);
            projects =
                directories.filter_map(|it| it.name.split('/').next()).map(str::to_owned).collect();
        }
        Ok(self.remember(Catalog { projects, groups, is_of_directories, version: page.version }))
    }
}

/// An error if no server answers.
pub async fn survey() -> Result<Survey> {
    let outcomes =
        join_all(super::all().iter().map(async |server| (server, server.catalog().await))).await;
    let (catalogs, absences) = partition(outcomes)?;
    Ok(Survey { catalogs, absences })
}

/// What each server gave.
pub type Answers<T> = Vec<(&'static Server, T)>;

/// The answers, and a line for each server that failed. An error if all did.
pub fn partition<T>(outcomes: Answers<Result<T>>) -> Result<(Answers<T>, Vec<String>)> {
    let (mut answers, mut absences) = (Vec::new(), Vec::new());
    for (server, outcome) in outcomes {
        match outcome {
            Ok(answer) => answers.push((server, answer)),
            Err(error) if are_several() => absences.push(server.absence(&error)),
            Err(error) => return Err(error),
        }
    }
    if answers.is_empty() { Err(absences.join("\n").into()) } else { Ok((answers, absences)) }
}

impl Survey {
    pub fn projects(&self) -> impl Iterator<Item = Project> {
        self.catalogs.iter().flat_map(|(server, catalog)| {
            catalog.projects.iter().map(|name| Project { server, name: name.clone() })
        })
    }

    fn holders(&self, label: &str) -> Vec<Project> {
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
            self.absences.clone(),
        ];
        Error::new(ErrorKind::NotFound, lines.concat().join("\n"))
    }
}

/// Every project of that name. An error that names near ones if there is none.
pub async fn look_up(label: &str) -> Result<Vec<Project>> {
    let known = survey().await?;
    let holders = known.holders(label);
    if !holders.is_empty() {
        return Ok(holders);
    }
    // It may be newer than the list.
    join_all(known.catalogs.iter().map(|(server, _)| server.read_catalog(1))).await;
    let fresh = survey().await?;
    Some(fresh.holders(label)).filter(|it| !it.is_empty()).ok_or_else(|| fresh.unknown(label))
}

impl Project {
    /// With one server this makes no request, and the name is checked only if something is missing.
    pub async fn named(label: &str) -> Result<Self> {
        let name = paths::clean(label)?;
        if let ([server], false) = (super::all(), name.is_empty() || name.contains('/')) {
            return Ok(Self { server, name });
        }
        let mut holders = look_up(&name).await?;
        if holders.len() > 1 {
            let labels: Vec<_> = holders.iter().map(|it| text::quoted(&it.label())).collect();
            return Err(Error::invalid(format!(
                "several servers have that project; name one of {}",
                labels.join(", ")
            )));
        }
        Ok(holders.remove(0))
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

/// The projects that were asked for, or else the default one. Empty for all.
pub fn asked(projects: &Option<Vec<String>>) -> Vec<String> {
    projects.clone().unwrap_or_else(|| settings::get().default_project.iter().cloned().collect())
}

/// Where to search for `labels`, and a line for each server that is down. With one server this
/// makes no request, and leaves the names unchecked.
pub async fn targets(labels: &[String]) -> Result<(Vec<Target>, Vec<String>)> {
    if let [server] = super::all() {
        return Ok((vec![Target { server, projects: labels.to_vec() }], Vec::new()));
    }
    let mut wanted = Vec::new();
    for label in labels {
        wanted.extend(look_up(label).await?);
    }
    let Survey { catalogs, absences } = survey().await?;
    let targets = catalogs.into_iter().map(|(server, _)| {
        let own = wanted.iter().filter(|it| std::ptr::eq(it.server, server));
        Target { server, projects: own.map(|it| it.name.clone()).collect() }
    });
    Ok((targets.filter(|it| labels.is_empty() || !it.projects.is_empty()).collect(), absences))
}
