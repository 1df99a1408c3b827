//! The names that the workspace's conditions test.

use super::Graph;
use crate::index::build;
use crate::index::postings::Tested;
use crate::index::segment::NameList;
use crate::near;

impl Graph {
    /// Whether an override of this name could decide anything.
    pub fn is_option(&self, name: &str) -> bool {
        let bare = name.strip_prefix("CONFIG_").unwrap_or(name);
        let spellings = [
            name.to_owned(),
            format!("CONFIG_{bare}"),
            format!("CONFIG_{bare}_MODULE"),
            format!("ENABLE_{bare}"),
        ];
        crate::config::targets::is_key(name)
            || spellings.iter().any(|name| !self.postings::<Tested>(name).is_empty())
            || self
                .read(build::options)
                .lines()
                .any(|option| spellings[..2].iter().any(|name| name == option))
    }

    /// A sentence with the options that `name` may be a misspelling of, or nothing.
    pub fn suggest_options(&self, name: &str) -> String {
        let mut lists = self.names(NameList::Tested);
        lists.push(self.read(build::options));
        let names = || lists.iter().flat_map(|list| list.lines());
        let mut near = near::near_names(name, names());
        if near.is_empty() {
            near =
                near::near_names(name, names().filter_map(|option| option.strip_prefix("CONFIG_")));
        }
        near::did_you_mean(&near)
    }
}
