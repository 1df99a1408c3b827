//! One QuickJS runtime, with the globals of `globals.js`.

use rquickjs::context::{EvalOptions, intrinsic};
use rquickjs::{Coerced, Context, Ctx, Exception, FromJs, Function, Object, Runtime, Value};

use super::mentions::Mentions;
use super::replay;
use super::session::Session;
use crate::api::Library;

const HEAP_BYTES: usize = 128 << 20;

/// The script's share of the component's 1 MiB stack. Bindings run on top of the script.
const SCRIPT_STACK_BYTES: usize = 640 << 10;
const BINDINGS_STACK_BYTES: usize = 128 << 10;

const GLOBALS: [&str; 5] = ["args", "elicit", "env", "sample", "tools"];

/// Our own JavaScript, each with the built-ins that it uses.
const ENCODE: (&str, &str) = (include_str!("encode.js"), "JSON Map");
const CONSOLE_PART: (&str, &str) = (include_str!("console.js"), "Date RegExp");
const GLOBALS_PART: (&str, &str) = (include_str!("globals.js"), "Proxy");

pub struct Realm(Context);

/// An exception, as text.
pub struct Thrown {
    pub message: String,
    pub stack: String,
}

impl Realm {
    pub fn for_script(session: &'static Session, code: &str) -> Result<&'static Self, Thrown> {
        Self::new(session, None, code, SCRIPT_STACK_BYTES)
    }

    /// Creates the realm for a plugin's bindings. Its global `functions` holds what their source
    /// returned.
    pub fn for_library(
        session: &'static Session,
        library: &'static Library,
    ) -> Result<&'static Self, Thrown> {
        let realm =
            Self::new(session, Some(library), &library.bindings.source, BINDINGS_STACK_BYTES)?;
        let source = format!("var functions = (function () {{{}\n}})()", library.bindings.source);
        realm.enter(|ctx| eval::<()>(&ctx, &library.plugin, &source)).map(|()| realm)
    }

    fn new(
        session: &'static Session,
        library: Option<&'static Library>,
        code: &str,
        stack_bytes: usize,
    ) -> Result<&'static Self, Thrown> {
        let start = || {
            let runtime = Runtime::new()?;
            runtime.set_memory_limit(HEAP_BYTES);
            runtime.set_max_stack_size(stack_bytes);
            Context::custom::<(intrinsic::Eval, intrinsic::Promise)>(&runtime)
        };
        let context = start().map_err(|error| Thrown::from(&*error.to_string()))?;
        let realm: &Self = Box::leak(Box::new(Self(context)));
        realm.enter(|ctx| {
            install(&ctx, session, library, &Mentions::of(code))
                .map_err(|it| Thrown::catch(&ctx, it))
        })?;
        Ok(realm)
    }

    pub fn enter<R>(&self, work: impl FnOnce(Ctx<'_>) -> R) -> R {
        self.0.with(work)
    }

    /// Calls one of a library's functions. The arguments and the result are JSON.
    pub fn call(&self, name: &str, arguments: &str) -> Result<String, Thrown> {
        self.enter(|ctx| {
            let call = || {
                let function: Function<'_> =
                    ctx.globals().get::<_, Object<'_>>("functions")?.get(name)?;
                let arguments = Vec::<Value<'_>>::from_js(&ctx, ctx.json_parse(arguments)?)?;
                // JSON has no `undefined`, so a null argument is converted to it and gets its
                // default.
                let absent = || Value::new_undefined(ctx.clone());
                let arguments =
                    arguments.into_iter().map(|it| if it.is_null() { absent() } else { it });
                let result: Value<'_> =
                    function.call((rquickjs::function::Rest(arguments.collect()),))?;
                ctx.json_stringify(result)?.map_or(Ok("null".to_owned()), |json| json.to_string())
            };
            call().map_err(|error| Thrown::catch(&ctx, error))
        })
    }
}

fn install<'js>(
    ctx: &Ctx<'js>,
    session: &'static Session,
    library: Option<&'static Library>,
    mentions: &Mentions<'_>,
) -> rquickjs::Result<()> {
    mentions.add_built_ins(ctx)?;
    let globals = ctx.globals();
    if mentions.has("random") {
        let random = Function::new(ctx.clone(), replay::random)?;
        globals.get::<_, Object<'js>>("Math")?.set("random", random)?;
    }
    let functions = session.function_names().filter(|_| library.is_none());
    let names: Vec<_> =
        GLOBALS.into_iter().chain(functions).filter(|it| mentions.has(it)).collect();
    if names.is_empty() && !mentions.has("console") {
        return Ok(());
    }

    let host = move |ctx: Ctx<'js>, request: String, name: String, json: String| {
        session
            .serve(library, &request, &name, json)
            .map_err(|it| Exception::throw_message(&ctx, &it))
    };
    let shared = (Function::new(ctx.clone(), host)?, load(ctx, ENCODE)?);
    if mentions.has("console") {
        globals.set("console", load(ctx, CONSOLE_PART)?.call::<_, Value<'js>>(shared.clone())?)?;
    }
    if !names.is_empty() {
        let make: Function<'js> = load(ctx, GLOBALS_PART)?.call(shared)?;
        for name in names {
            // A plugin's function never takes the place of a built-in.
            if !globals.contains_key(name)? {
                globals.set(name, make.call::<_, Value<'js>>((name,))?)?;
            }
        }
    }
    Ok(())
}

fn load<'js>(ctx: &Ctx<'js>, (source, needs): (&str, &str)) -> rquickjs::Result<Function<'js>> {
    Mentions::of(needs).add_built_ins(ctx)?;
    ctx.eval_with_options(source, options("mortise"))
}

fn options(file: &str) -> EvalOptions {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(file.to_owned()));
    options
}

pub fn eval<'js, T: FromJs<'js>>(ctx: &Ctx<'js>, file: &str, source: &str) -> Result<T, Thrown> {
    ctx.eval_with_options(source, options(file)).map_err(|error| Thrown::catch(ctx, error))
}

pub fn encode<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> Result<String, Thrown> {
    load(ctx, ENCODE)
        .and_then(|encode| encode.call((value,)))
        .map_err(|error| Thrown::catch(ctx, error))
}

impl From<&str> for Thrown {
    fn from(message: &str) -> Self {
        Self { message: message.to_owned(), stack: String::new() }
    }
}

impl Thrown {
    pub fn catch(ctx: &Ctx<'_>, error: rquickjs::Error) -> Self {
        if !error.is_exception() {
            return Self::from(&*error.to_string());
        }
        let value = ctx.catch();
        let text = |value: Value<'_>| value.get::<Coerced<String>>().map(|it| it.0).ok();
        let stack = value.as_exception().and_then(Exception::stack).unwrap_or_default();
        // With no room left for an error, QuickJS throws null.
        let is_full = value.is_null() && core::arch::wasm32::memory_size(0) << 16 >= HEAP_BYTES / 2;
        let is_plain_object = value.is_object() && !value.is_error();
        let json = is_plain_object.then(|| ctx.json_stringify(&value).ok()??.to_string().ok());
        let message =
            json.flatten().or_else(|| text(value)).unwrap_or_else(|| "an exception".to_owned());
        let message = match message.strip_prefix("Error: ").unwrap_or(&message) {
            it if is_full || it.starts_with("InternalError: out of memory") => {
                format!("the script ran out of memory, at its limit of {} MiB", HEAP_BYTES >> 20)
            }
            it => it.to_owned(),
        };
        Self { message, stack }
    }
}
