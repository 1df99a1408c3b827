//! Prompts and resources, each with the tool that serves it.

use std::collections::HashSet;

use mortise_manifest::{Manifest, Prompt, Resource, Role};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::{Catalog, Tool};

impl Catalog {
    pub fn prompts(&self, role: Role) -> Vec<(&Prompt, &Tool)> {
        self.collect_declared(role, |manifest| &manifest.prompts, |it| (&it.name, &it.tool))
    }

    /// Returns the resources and resource templates that `role` may read.
    pub fn resources(&self, role: Role) -> Vec<(&Resource, &Tool)> {
        self.collect_declared(role, |manifest| &manifest.resources, |it| (&it.uri, &it.tool))
    }

    /// The resource at `uri`, with the arguments for its tool.
    pub fn resource(
        &self,
        uri: &str,
        role: Role,
    ) -> Option<(&Resource, &Tool, Map<String, Value>)> {
        let mut resources = self.resources(role);
        resources.sort_by_key(|(resource, _)| is_template(resource));
        resources.into_iter().find_map(|(it, tool)| Some((it, tool, fill(&it.uri, uri)?)))
    }

    /// Collects the prompts or resources of all plugins. If two share a name, the first plugin's
    /// wins.
    fn collect_declared<T>(
        &self,
        role: Role,
        list: fn(&Manifest) -> &Vec<T>,
        name_and_tool: fn(&T) -> (&String, &String),
    ) -> Vec<(&T, &Tool)> {
        let mut seen = HashSet::new();
        (self.plugins_in_use().flat_map(|plugin| list(plugin.manifest())))
            .filter(|offer| seen.insert(name_and_tool(offer).0))
            .filter_map(|offer| Some((offer, self.find(name_and_tool(offer).1)?)))
            .filter(|(_, tool)| tool.min_role() <= role && tool.plugin.is_in_use())
            .collect()
    }
}

pub fn is_template(resource: &Resource) -> bool {
    resource.uri.contains('{')
}

/// Matches `uri` against `template`, and returns the value of each `{name}`.
pub fn fill(mut template: &str, mut uri: &str) -> Option<Map<String, Value>> {
    let mut parts = Map::new();
    while let Some((before, rest)) = template.split_once('{') {
        uri = uri.strip_prefix(before)?;
        let name;
        (name, template) = rest.split_once('}')?;
        let segment = uri.split('/').next()?;
        let part = match template.split(['{', '/']).next()? {
            "" => segment,
            literal => &segment[..segment.rfind(literal)?],
        };
        uri = &uri[part.len()..];
        let part = percent_decode_str(part).decode_utf8().ok().filter(|it| !it.is_empty())?;
        parts.insert(name.to_owned(), part.into());
    }
    (template == uri).then_some(parts)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_part_is_one_decoded_segment() {
        let parts = |uri| json!(fill("a://{kind}/{name}.md", uri));
        assert_eq!(parts("a://x/b%20c.d.md"), json!({"kind": "x", "name": "b c.d"}));
        for uri in ["a://x/y/z.md", "a:///z.md", "a://x/z.txt", "b://x/z.md", "a://x/%ff.md"] {
            assert_eq!(parts(uri), Value::Null, "{uri}");
        }
    }
}
