//! Calls a plain component's function with JSON, in the shapes of `packages/functions.rs`.

use serde_json::{Map, Number, Value, json};
use wasmtime::Store;
use wasmtime::component::{Instance, Type, Val};

use super::instance::State;
use mortise_bindings::tools::Reply;
use mortise_config::packages::functions::{Export, json_name};

type Result<T> = std::result::Result<T, String>;

pub(super) async fn call(
    store: &mut Store<State>,
    instance: &Instance,
    export: &Export,
    arguments: &str,
) -> wasmtime::Result<Result<Reply>> {
    let within =
        export.interface.as_ref().and_then(|it| instance.get_export_index(&mut *store, None, it));
    let index = instance.get_export_index(&mut *store, within.as_ref(), &export.function);
    let Some(function) = index.and_then(|index| instance.get_func(&mut *store, index)) else {
        wasmtime::bail!("it does not export {}", export.function);
    };
    let (signature, arguments) = (function.ty(&*store), serde_json::from_str(arguments)?);
    let parameters = signature.params().map(|(name, of)| member(&arguments, name, &of));
    let parameters = match parameters.collect::<Result<Vec<_>>>() {
        Ok(parameters) => parameters,
        Err(problem) => return Ok(Err(format!("bad arguments: {problem}"))),
    };
    let mut results = vec![Val::Bool(false); signature.results().len()];
    function.call_async(store, &parameters, &mut results).await?;
    Ok(reply(results.pop()).map(|value| Reply { value: Some(value.to_string()), view: Vec::new() }))
}

fn reply(returned: Option<Val>) -> Result<Value> {
    let returned = match returned {
        Some(Val::Result(Ok(value))) => value.map(|it| *it),
        Some(Val::Result(Err(error))) => {
            return Err(match error.map(|it| to_json(*it)).transpose()? {
                Some(Value::String(message)) => message,
                Some(other) => other.to_string(),
                None => "the function failed, and gave no reason".to_owned(),
            });
        }
        other => other,
    };
    to_json(match returned {
        Some(record @ Val::Record(_)) => record,
        other => Val::Record(other.map(|it| ("result".to_owned(), it)).into_iter().collect()),
    })
}

fn member(object: &Value, name: &str, of: &Type) -> Result<Val> {
    let name = json_name(name);
    from_json(&object[&name], of).map_err(|problem| format!("`{name}`: {problem}"))
}

fn from_json(value: &Value, of: &Type) -> Result<Val> {
    let wrong = || {
        format!("{} does not fit its type", mortise_config::text::prefix(&value.to_string(), 100))
    };
    let text = || value.as_str().ok_or_else(wrong);
    let items = || value.as_array().ok_or_else(wrong);
    let payload = |of: Option<Type>| match of {
        Some(of) => member(value, "value", &of).map(|it| Some(Box::new(it))),
        None if value["value"].is_null() => Ok(None),
        None => Err(format!("the tag {} takes no `value`", value["tag"])),
    };
    macro_rules! scalar {
        ($kind:ident) => {
            Val::$kind(serde::Deserialize::deserialize(value).map_err(|_| wrong())?)
        };
    }
    Ok(match of {
        Type::Bool => scalar!(Bool),
        Type::U8 => scalar!(U8),
        Type::U16 => scalar!(U16),
        Type::U32 => scalar!(U32),
        Type::U64 => scalar!(U64),
        Type::S8 => scalar!(S8),
        Type::S16 => scalar!(S16),
        Type::S32 => scalar!(S32),
        Type::S64 => scalar!(S64),
        Type::Float32 => scalar!(Float32),
        Type::Float64 => scalar!(Float64),
        Type::Char => scalar!(Char),
        Type::String => scalar!(String),
        Type::Flags(_) => scalar!(Flags),
        Type::Enum(_) => Val::Enum(text()?.to_owned()),
        Type::Option(_) if value.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(Some(Box::new(from_json(value, &option.ty())?))),
        Type::List(list) => {
            let of = list.ty();
            Val::List(items()?.iter().map(|item| from_json(item, &of)).collect::<Result<_>>()?)
        }
        Type::Tuple(tuple) if items()?.len() == tuple.types().len() => {
            let pairs = items()?.iter().zip(tuple.types());
            Val::Tuple(pairs.map(|(item, of)| from_json(item, &of)).collect::<Result<_>>()?)
        }
        Type::Record(record) if value.is_object() => {
            let fields =
                record.fields().map(|it| Ok((it.name.to_owned(), member(value, it.name, &it.ty)?)));
            Val::Record(fields.collect::<Result<_>>()?)
        }
        Type::Variant(variant) => {
            let case = variant.cases().find(|case| value["tag"] == case.name).ok_or_else(wrong)?;
            Val::Variant(case.name.to_owned(), payload(case.ty)?)
        }
        Type::Result(result) if value["tag"] == "ok" => Val::Result(Ok(payload(result.ok())?)),
        Type::Result(result) if value["tag"] == "err" => Val::Result(Err(payload(result.err())?)),
        _ => return Err(wrong()),
    })
}

fn to_json(value: Val) -> Result<Value> {
    let number = |it: f64| {
        Number::from_f64(it)
            .map(Value::from)
            .ok_or(format!("it returned {it}, which JSON cannot hold"))
    };
    let tagged = |tag: &str, payload: Option<Box<Val>>| match payload {
        Some(payload) => Ok(json!({"tag": tag, "value": to_json(*payload)?})),
        None => Result::Ok(json!({"tag": tag})),
    };
    Ok(match value {
        Val::Bool(it) => it.into(),
        Val::U8(it) => it.into(),
        Val::U16(it) => it.into(),
        Val::U32(it) => it.into(),
        Val::U64(it) => it.into(),
        Val::S8(it) => it.into(),
        Val::S16(it) => it.into(),
        Val::S32(it) => it.into(),
        Val::S64(it) => it.into(),
        // Convert through the shortest decimal form, so that 0.1 stays 0.1.
        Val::Float32(it) => number(it.to_string().parse().unwrap_or(f64::NAN))?,
        Val::Float64(it) => number(it)?,
        Val::Char(it) => it.to_string().into(),
        Val::String(it) | Val::Enum(it) => it.into(),
        Val::Flags(names) => names.into(),
        Val::Option(inner) => inner.map_or(Ok(Value::Null), |it| to_json(*it))?,
        Val::List(items) | Val::Tuple(items) => {
            items.into_iter().map(to_json).collect::<Result<_>>()?
        }
        Val::Record(fields) => {
            let present = fields.into_iter().filter(|(_, it)| !matches!(it, Val::Option(None)));
            let members = present.map(|(name, it)| Ok((json_name(&name), to_json(it)?)));
            members.collect::<Result<Map<_, _>>>()?.into()
        }
        Val::Variant(tag, payload) => tagged(&tag, payload)?,
        Val::Result(Ok(payload)) => tagged("ok", payload)?,
        Val::Result(Err(payload)) => tagged("err", payload)?,
        _ => return Err("it returned something that JSON cannot hold".to_owned()),
    })
}
