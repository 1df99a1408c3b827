//! Reads the dependencies in an `idf_component.yml`, the manifest of ESP-IDF's component manager.

use std::collections::BTreeMap;

use mortise_conditions::Cond;
use serde::Deserialize;
use yaml_serde::Value;

pub const MANIFEST: &str = "idf_component.yml";

/// YAML that nests deeply takes quadratic time, and a real manifest has a tenth of this.
const MAX_BYTES: usize = 32 << 10;

pub struct Dependency {
    /// As it is written, such as `espressif/mdns`.
    pub name: String,
    /// Where a local component is, as it is written.
    pub path: Option<String>,
    pub applies: Cond,
    /// Whether the component that has the manifest also requires it.
    pub is_required: bool,
}

#[derive(Deserialize)]
struct Manifest {
    dependencies: Option<BTreeMap<String, Value>>,
}

/// Returns `None` if the manifest is invalid or too long.
pub fn dependencies(bytes: &[u8], chip: Option<&str>) -> Option<Vec<Dependency>> {
    let text = Some(bytes).filter(|it| it.len() <= MAX_BYTES).map(mortise_text::decode_source)?;
    let manifest: Option<Manifest> = yaml_serde::from_str(&text).ok()?;
    let dependency = |(name, fields): (String, Value)| {
        let clauses = |key: &str| {
            let rules = fields[key].as_sequence().into_iter().flatten();
            rules.filter_map(|it| it["if"].as_str()).map(|it| holds(it, chip)).collect::<Vec<_>>()
        };
        let (all, any) = (clauses("rules"), clauses("matches"));
        let matches = if any.is_empty() { Cond::True } else { Cond::any(any) };
        // Beside `git`, a path is one in that repository.
        let path = fields["path"].as_str().filter(|_| fields["git"].is_null());
        Dependency {
            name,
            path: fields["override_path"].as_str().or(path).map(str::to_owned),
            applies: Cond::all(all).and(matches),
            is_required: fields["require"] != "no" && fields["require"] != false,
        }
    };
    let all = manifest.and_then(|it| it.dependencies).into_iter().flatten();
    Some(all.filter(|(name, _)| name != "idf").map(dependency).collect())
}

/// Evaluates a test of the chip, such as `target not in [esp32, linux]`. Any other is unknown.
fn holds(clause: &str, chip: Option<&str>) -> Cond {
    let test = || {
        let rest = clause.trim().strip_prefix("target").filter(|it| !it.contains(['&', '|']))?;
        let operators = [("==", true), ("in", true), ("!=", false), ("not in", false)];
        let (chips, is_positive) = operators
            .iter()
            .find_map(|(it, sign)| Some((rest.trim_start().strip_prefix(it)?, *sign)))?;
        let chip = chip?;
        Some(chips.split(|c: char| !c.is_ascii_alphanumeric()).any(|it| it == chip) == is_positive)
    };
    test().map_or_else(|| Cond::Unknown(clause.into()), Cond::from)
}
