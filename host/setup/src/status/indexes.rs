//! Each index, from the sizes and times of its files. None is opened.

use std::path::Path;

use serde::Serialize;

use mortise_config::Home;
use mortise_gateway::{Catalog, Plugin};
use mortise_store::store_folders;

#[derive(Serialize)]
pub struct Report {
    pub plugin: String,
    /// The index's directory, or `None` if it has not been built.
    pub directory: Option<String>,
    pub bytes: u64,
    /// The time since the index was last written.
    pub age_seconds: Option<u64>,
}

pub fn all(home: &Home, catalog: &Catalog, workspace: &Path) -> Vec<Report> {
    let report = |plugin: &Plugin| {
        let mut folders = store_folders(home, &plugin.permissions, workspace);
        folders.push(home.databases());
        let name = plugin.name();
        let mut report =
            Report { plugin: name.to_owned(), directory: None, bytes: 0, age_seconds: None };
        let entries = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        for entry in entries {
            let file = entry.file_name().to_string_lossy().into_owned();
            let is_data = [".redb", ".sqlite", ".sqlite-wal"].iter().any(|it| file.ends_with(it));
            let is_own = file.split('.').next() == Some(name);
            let Some(found) = entry.metadata().ok().filter(|it| is_data && is_own && it.len() > 0)
            else {
                continue;
            };
            let folder = entry.path().parent().map(|it| it.display().to_string());
            let age = found.modified().ok().map(|it| it.elapsed().unwrap_or_default().as_secs());
            report.directory = report.directory.or(folder);
            report.bytes += found.len();
            report.age_seconds = report.age_seconds.into_iter().chain(age).min();
        }
        report
    };
    catalog.index_tools().map(|tool| &*tool.plugin).map(report).collect()
}
