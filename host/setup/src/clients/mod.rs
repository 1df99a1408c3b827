//! The agents and editors that start mortise, and the entries in their files.

mod entry;
mod known;
mod launch;

use anyhow::Result;

use crate::document::Document;
pub use entry::Entry;
pub use known::{ALL, Client, find_program};
pub use launch::Launch;

/// The name of mortise's entry. Clients put it before each tool's name.
pub const NAME: &str = "mortise";

/// A client's files, as they are now.
pub struct Files {
    pub client: &'static Client,
    /// The parsed files. The first one has, or will get, mortise's entry.
    pub documents: Vec<Document>,
}

impl Files {
    pub fn read(client: &'static Client) -> Result<Self> {
        let mut paths = client.files_in_use();
        if paths.is_empty() {
            paths.push(client.file());
        }
        let mut documents: Vec<_> =
            paths.iter().map(|it| Document::read(it)).collect::<Result<_>>()?;
        documents.sort_by_key(|it| it.get(&[client.section, NAME]).is_none());
        // The client does not read these files, so a parse error in one is ignored.
        documents.extend(client.legacy_files().iter().flat_map(|it| Document::read(it)));
        Ok(Self { client, documents })
    }

    /// Returns why the client's settings block mortise's entry, if they do.
    pub fn blocked_reason(&self) -> Option<&'static str> {
        let lists = &self.documents[0].value["mcp"];
        let names_it = |key: &str| {
            let list =
                lists[key].as_array().filter(|it| self.client.name == "gemini" && !it.is_empty());
            list.map(|names| names.iter().any(|name| name.as_str() == Some(NAME)))
        };
        if names_it("allowed") == Some(false) {
            Some("`mcp.allowed` leaves mortise out")
        } else if names_it("excluded") == Some(true) {
            Some("`mcp.excluded` names mortise")
        } else {
            self.own_entry().filter(|it| !it.is_enabled).map(|_| "mortise's entry is turned off")
        }
    }

    pub fn own_entry(&self) -> Option<Entry> {
        let path = [self.client.section, NAME];
        Some(Entry::read(path.map(str::to_owned).into(), self.documents[0].get(&path)?))
    }
}
