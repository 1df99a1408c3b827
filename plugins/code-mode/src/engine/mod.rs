//! Runs one script in QuickJS.
//!
//! The script has a realm, and so has each plugin's bindings. Only JSON passes between them, so
//! a plugin's JavaScript can neither see the script nor use its right to call other tools.

mod mentions;
mod realm;
mod replay;
mod session;

use mortise_sdk::plugins::Bindings;
use rquickjs::{Ctx, Function, Promise, Value};

use crate::answer::{Returned, Run};
use crate::api::Api;
use crate::failure::Failure;
use crate::typescript;
use realm::{Realm, Thrown};
use session::Session;

pub fn run(code: &str, arguments: &str, providers: Vec<Bindings>) -> Run {
    replay::start();
    // The instance ends with this call, and freeing it piece by piece would only take time.
    let session: &Session = Box::leak(Box::new(Session::new(arguments, providers)));
    let outcome =
        Realm::for_script(session, code).and_then(|realm| realm.enter(|ctx| evaluate(&ctx, code)));
    let outcome = outcome.map_err(|Thrown { message, stack }| {
        let bad_callee = session.bad_callee(&message);
        Failure::new(message).locate(&stack, code).with_hint(bad_callee, code, Api::load)
    });
    // The client's model may be asked about a failure, which replays the run.
    replay::keep();
    Run { outcome, console: session.console.take() }
}

fn evaluate(ctx: &Ctx<'_>, code: &str) -> Result<Returned, Thrown> {
    let promise: Promise<'_> = compile(ctx, code)?.call(()).map_err(|it| Thrown::catch(ctx, it))?;
    let value: Value<'_> = promise.finish().map_err(|error| match error {
        rquickjs::Error::WouldBlock => {
            Thrown::from("the script waits for a promise that nothing will settle")
        }
        error => Thrown::catch(ctx, error),
    })?;
    if value.is_undefined() || value.is_null() {
        return Ok(Returned::Nothing);
    }
    if let Some(number) = value.as_int() {
        return Ok(Returned::Json(number.to_string()));
    }
    if let Some(Ok(text)) = value.as_string().map(rquickjs::String::to_string) {
        return Ok(Returned::Text(text));
    }
    let is_text = value.is_string();
    let json = realm::encode(ctx, value).map_err(|thrown| Thrown {
        message: format!("the result cannot be made into JSON: {}", thrown.message),
        ..thrown
    })?;
    Ok(match is_text {
        true => Returned::Text(serde_json::from_str(&json).unwrap_or(json)),
        false => Returned::Json(json),
    })
}

/// JavaScript is run as it is. Only what may be TypeScript pays for a second parser.
fn compile<'js>(ctx: &Ctx<'js>, code: &str) -> Result<Function<'js>, Thrown> {
    let compile =
        |code: &str| realm::eval(ctx, "script", &format!("(async function () {{{code}\n}})"));
    let stripped = typescript::may_pass_for_javascript(code).then(|| typescript::strip(code));
    if let Some(stripped) = stripped.flatten().filter(|it| it.is_well_formed) {
        return compile(&stripped.code);
    }
    compile(code)
        .or_else(|thrown| typescript::strip(code).map_or(Err(thrown), |it| compile(&it.code)))
}
