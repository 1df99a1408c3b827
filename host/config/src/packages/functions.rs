//! Tools from the exported functions of a component that knows nothing of mortise.
//!
//! `runtime/values.rs` converts values to match the schemas that are derived here.

use anyhow::{Result, anyhow, bail, ensure};
use mortise_manifest::Tool;
use serde_json::{Map, Value, json};
use wit_parser::decoding::{DecodedWasm, decode};
use wit_parser::{Docs, Function, FunctionKind, Resolve, Type, TypeDefKind, WorldItem};

use super::schema;
use crate::text;

/// The maximum number of type nodes to expand. Types can share nodes, so a small component could
/// describe a huge schema.
const MAX_TYPE_NODES: usize = 2000;

/// The function behind a tool.
#[derive(Clone)]
pub struct Export {
    pub interface: Option<String>,
    pub function: String,
}

#[derive(Default)]
pub struct Functions {
    pub tools: Vec<(Tool, Export)>,
    /// Each function that cannot be a tool, and why.
    pub skipped: Vec<String>,
    /// The version of the first exported package that has one.
    pub version: Option<String>,
}

/// The name that a WIT name has in JSON.
pub fn json_name(name: &str) -> String {
    name.replace('-', "_")
}

pub fn derive(component: &[u8]) -> Result<Functions> {
    // The decoder may panic on malformed input, and this input is untrusted.
    let decoded = std::panic::catch_unwind(|| decode(component));
    let decoded = decoded.unwrap_or_else(|_| Err(anyhow!("its types cannot be written in WIT")));
    let DecodedWasm::Component(resolve, world) = decoded? else {
        bail!("it is a package of WIT, and has no code");
    };
    let (mut functions, mut exported) = (Functions::default(), Vec::new());
    for (key, item) in &resolve.worlds[world].exports {
        match item {
            WorldItem::Function(function) => exported.push((None, function)),
            WorldItem::Interface { id, .. } => {
                let (name, interface) = (resolve.name_world_key(key), &resolve.interfaces[*id]);
                if !name.starts_with("wasi:") {
                    let version = name.split_once('@').map(|(_, version)| version.to_owned());
                    functions.version = functions.version.take().or(version);
                    exported
                        .extend(interface.functions.values().map(|it| (Some(name.clone()), it)));
                }
            }
            WorldItem::Type { .. } => {}
        }
    }
    for (interface, function) in &exported {
        let is_shared = exported.iter().filter(|(_, it)| it.name == function.name).count() > 1;
        let name = match interface.as_deref().filter(|_| is_shared) {
            Some(interface) => {
                let short = interface.rsplit('/').next().and_then(|it| it.split('@').next());
                format!("{}-{}", short.unwrap_or(interface), function.name)
            }
            None => function.name.clone(),
        };
        let export = Export { interface: interface.clone(), function: function.name.clone() };
        match tool(&resolve, &json_name(&name).to_lowercase(), function) {
            Ok(tool) => functions.tools.push((tool, export)),
            Err(error) => functions.skipped.push(format!("{}: {error:#}", function.name)),
        }
    }
    Ok(functions)
}

fn tool(resolve: &Resolve, name: &str, function: &Function) -> Result<Tool> {
    ensure!(
        function.kind == FunctionKind::Freestanding,
        "it is asynchronous, or part of a resource"
    );
    ensure!(text::is_plain_name(name, "_"), "its name is longer than 48 characters");
    let mut schemas = Schemas { resolve, parts: 0 };
    let input = schemas.object(function.params.iter().map(|it| (&*it.name, it.ty, None)))?;
    // The function's `err` case becomes the tool's error.
    let returned = match function.result.map(|it| (it, schemas.kind(it))) {
        Some((_, Some(TypeDefKind::Result(result)))) => {
            result.err.map(|error| schemas.of(error)).transpose()?;
            result.ok
        }
        other => other.map(|(it, _)| it),
    };
    let output = match returned {
        Some(it) if matches!(schemas.kind(it), Some(TypeDefKind::Record(_))) => schemas.of(it)?,
        other => schemas.object(other.map(|it| ("result", it, None)))?,
    };
    schema::check_input(&input)?;
    schema::check_output(&output)?;
    let description = prose(&function.docs).unwrap_or_else(|| format!("Calls {}.", function.name));
    Ok(serde_json::from_value(json!({
        "name": name, "description": description, "input_schema": input, "output_schema": output,
    }))?)
}

fn prose(docs: &Docs) -> Option<String> {
    docs.contents.as_deref().map(|it| text::printable(it.trim())).filter(|it| !it.is_empty())
}

struct Schemas<'a> {
    resolve: &'a Resolve,
    parts: usize,
}

impl<'a> Schemas<'a> {
    /// Returns the type's definition after resolving aliases, or `None` for a primitive.
    fn kind(&self, of: Type) -> Option<&'a TypeDefKind> {
        let Type::Id(id) = of else { return None };
        match &self.resolve.types[id].kind {
            TypeDefKind::Type(aliased) => self.kind(*aliased),
            kind => Some(kind),
        }
    }

    fn of(&mut self, of: Type) -> Result<Value> {
        self.parts += 1;
        ensure!(self.parts <= MAX_TYPE_NODES, "its types have more than {MAX_TYPE_NODES} parts");
        let between =
            |least: i64, most: u64| json!({"type": "integer", "minimum": least, "maximum": most});
        Ok(match of {
            Type::Bool => json!({"type": "boolean"}),
            Type::U8 => between(0, u8::MAX.into()),
            Type::U16 => between(0, u16::MAX.into()),
            Type::U32 => between(0, u32::MAX.into()),
            Type::U64 => json!({"type": "integer", "minimum": 0}),
            Type::S8 => between(i8::MIN.into(), i8::MAX as u64),
            Type::S16 => between(i16::MIN.into(), i16::MAX as u64),
            Type::S32 => between(i32::MIN.into(), i32::MAX as u64),
            Type::S64 => json!({"type": "integer"}),
            Type::F32 | Type::F64 => json!({"type": "number"}),
            Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Type::String => json!({"type": "string"}),
            Type::ErrorContext => bail!("JSON cannot hold an error-context"),
            Type::Id(id) => self.defined(&self.resolve.types[id].kind)?,
        })
    }

    fn defined(&mut self, kind: &'a TypeDefKind) -> Result<Value> {
        let one_of = |names: Vec<&String>| json!({"type": "string", "enum": names});
        Ok(match kind {
            TypeDefKind::Type(aliased) => self.of(*aliased)?,
            TypeDefKind::List(item) => json!({"type": "array", "items": self.of(*item)?}),
            TypeDefKind::Option(inner) => json!({"anyOf": [self.of(*inner)?, {"type": "null"}]}),
            TypeDefKind::Record(record) => {
                self.object(record.fields.iter().map(|it| (&*it.name, it.ty, prose(&it.docs))))?
            }
            TypeDefKind::Enum(it) => one_of(it.cases.iter().map(|case| &case.name).collect()),
            TypeDefKind::Flags(it) => {
                json!({"type": "array", "items": one_of(it.flags.iter().map(|flag| &flag.name).collect())})
            }
            TypeDefKind::Tuple(tuple) => {
                let items =
                    tuple.types.iter().map(|it| self.of(*it)).collect::<Result<Vec<_>>>()?;
                let length = items.len();
                json!({"type": "array", "prefixItems": items, "items": {"anyOf": items},
                       "minItems": length, "maxItems": length})
            }
            TypeDefKind::Variant(it) => {
                self.tagged(it.cases.iter().map(|it| (&*it.name, it.ty)))?
            }
            TypeDefKind::Result(it) => self.tagged([("ok", it.ok), ("err", it.err)])?,
            other => bail!("JSON cannot hold a {}", other.as_str()),
        })
    }

    /// Builds an object schema, in which `option` members are not required.
    fn object<'n>(
        &mut self,
        members: impl IntoIterator<Item = (&'n str, Type, Option<String>)>,
    ) -> Result<Value> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, of, description) in members {
            let mut schema = match self.kind(of) {
                Some(TypeDefKind::Option(inner)) => self.of(*inner)?,
                _ => {
                    required.push(json_name(name));
                    self.of(of)?
                }
            };
            if let Some(description) = description {
                schema["description"] = description.into();
            }
            properties.insert(json_name(name), schema);
        }
        Ok(json!({"type": "object", "properties": properties, "required": required}))
    }

    fn tagged<'n>(
        &mut self,
        cases: impl IntoIterator<Item = (&'n str, Option<Type>)>,
    ) -> Result<Value> {
        let (mut tags, mut values) = (Vec::new(), Vec::new());
        for (tag, payload) in cases {
            tags.push(tag);
            if let Some(payload) = payload {
                let mut schema = self.of(payload)?;
                schema["description"] = format!("With the tag {tag}.").into();
                values.push(schema);
            }
        }
        let mut properties = json!({"tag": {"type": "string", "enum": tags}});
        if !values.is_empty() {
            properties["value"] = json!({"anyOf": values});
        }
        Ok(json!({"type": "object", "properties": properties, "required": ["tag"]}))
    }
}
