//! The JSON forms of the core types that appear in results, as serde remote definitions.
//!
//! The doc comments on fields become descriptions in `manifest.json`.

use crag_graph_core::gaps::Unlinked;
use crag_graph_core::graph::LinkKind;
use crag_graph_core::preprocessor::State;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
#[serde(remote = "State", rename_all = "lowercase")]
pub enum StateJson {
    Active,
    Maybe,
    Inactive,
}

#[derive(Serialize, JsonSchema)]
#[serde(remote = "LinkKind", rename_all = "lowercase")]
pub enum LinkKindJson {
    Call,
    Macro,
    Indirect,
    Reference,
}

#[derive(Serialize, JsonSchema)]
#[serde(remote = "Unlinked")]
pub struct UnlinkedJson {
    /// Places where a function is used as a value.
    references: usize,
    /// Calls through function pointers.
    indirect_calls: usize,
    /// Method calls whose receiver's type is not known.
    unknown_receivers: usize,
}
