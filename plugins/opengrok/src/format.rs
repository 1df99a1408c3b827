//! The formats of a reply. A call or a setting chooses one.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Auto,
    Markdown,
    Json,
    Tsv,
    Yaml,
    Text,
    Toon,
}
