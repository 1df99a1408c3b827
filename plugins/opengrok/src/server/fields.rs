//! The fields that OpenGrok can search, and the orders in which it can sort.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    #[default]
    Full,
    Defs,
    Refs,
    Path,
    Hist,
}

impl Field {
    pub fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Defs => "defs",
            Self::Refs => "refs",
            Self::Path => "path",
            Self::Hist => "hist",
        }
    }

    pub fn name_in_api(self) -> &'static str {
        match self {
            Self::Defs => "def",
            Self::Refs => "symbol",
            other => other.name(),
        }
    }

    /// Whether a match in this field is on a line of the file.
    pub fn has_lines(self) -> bool {
        !matches!(self, Self::Path | Self::Hist)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    #[default]
    Relevancy,
    Lastmodtime,
    Fullpath,
}

impl Sort {
    pub fn name(self) -> &'static str {
        match self {
            Self::Relevancy => "relevancy",
            Self::Lastmodtime => "lastmodtime",
            Self::Fullpath => "fullpath",
        }
    }
}
