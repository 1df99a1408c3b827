//! Which files the `CMakeLists.txt` of ESP-IDF and Zephyr build, and with which flags.
//!
//! The lists are evaluated for one config. Its strings and numbers are filled in, since they name
//! directories. An option that an `if` tests stays symbolic, so that a file that is left out has
//! its reason. Nothing is run, and what is not understood makes the files near it uncertain.
//!
//! All paths are absolute.

mod commands;
mod condition;
pub mod esp_idf;
mod lists;
mod machine;
mod record;
mod syntax;
mod targets;
mod zephyr;

use mortise_kbuild::{Plan, Tree};
use serde::{Deserialize, Serialize};

/// The SDK whose functions a tree's lists call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sdk {
    EspIdf,
    Zephyr,
}

impl Sdk {
    /// Recognises the SDK by the text of one `CMakeLists.txt`.
    pub fn used_by(list: &str) -> Option<Self> {
        let has = |marks: &[&str]| marks.iter().any(|mark| list.contains(mark));
        if has(&["idf_component_register", "tools/cmake/project.cmake"]) {
            Some(Self::EspIdf)
        } else {
            let marks = [
                "zephyr_library",
                "zephyr_sources",
                "add_subdirectory_ifdef",
                "find_package(Zephyr",
            ];
            has(&marks).then_some(Self::Zephyr)
        }
    }
}

/// What a config says about a name.
pub enum Setting {
    Unset,
    /// `y` is `1`, and a string has no quotes.
    Text(String),
    Unknown,
}

pub struct Build<'a> {
    pub sdk: Sdk,
    /// The top of the SDK, if it is among the tree's paths.
    pub base: Option<&'a str>,
    /// The top of the application.
    pub application: &'a str,
    /// Zephyr's directory for the board.
    pub board: Option<&'a str>,
    pub setting: &'a dyn Fn(&str) -> Setting,
}

pub fn plan(tree: &dyn Tree, build: &Build) -> Plan {
    let mut machine = machine::Machine::new(tree, build);
    match build.sdk {
        Sdk::EspIdf => esp_idf::build(&mut machine),
        Sdk::Zephyr => zephyr::build(&mut machine),
    }
    machine.finish()
}
