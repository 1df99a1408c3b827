//! The names that the workspace's conditions test.

use mortise_text::suggest::similar_symbols;

use crate::error::did_you_mean;
use crate::index::postings::Tested;
use crate::index::segment::NameList;
use crate::index::{IndexReader, build};

/// Whether a condition tests this name or Kconfig declares it, so that overriding it could have an
/// effect.
pub fn is_option(index: &IndexReader, config: &super::Config, name: &str) -> bool {
    let bare = name.strip_prefix("CONFIG_").unwrap_or(name);
    let spellings = [
        name.to_owned(),
        format!("CONFIG_{bare}"),
        format!("CONFIG_{bare}_MODULE"),
        format!("ENABLE_{bare}"),
    ];
    super::targets::is_key(name)
        || super::is_stage_macro(name)
        || name == "BOOTLOADER_BUILD"
        || spellings.iter().any(|name| !index.postings::<Tested>(name).is_empty())
        || index
            .read(build::options)
            .lines()
            .any(|option| spellings[..2].iter().any(|name| name == option))
        || config
            .model(index)
            .is_some_and(|(_, it)| super::resolve::find_option(&it, name).is_some())
}

/// A "Did you mean" sentence with the options that resemble `name`. It may be empty.
pub fn suggest_options(index: &IndexReader, name: &str) -> String {
    let mut lists = index.names(NameList::Tested);
    lists.push(index.read(build::options));
    let names = || lists.iter().flat_map(|list| list.lines());
    let mut near = similar_symbols(name, names());
    if near.is_empty() {
        near = similar_symbols(name, names().filter_map(|option| option.strip_prefix("CONFIG_")));
    }
    did_you_mean(&near)
}
