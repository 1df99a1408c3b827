//! The tools, on the SDK's host in memory. `tests/e2e/opengrok` has the real server's replies.

use mortise_sdk::testing::{Host, json, response};

#[test]
fn a_path_stays_text_in_the_request_and_a_missing_file_is_named() {
    let host =
        Host::new(opengrok::plugin())
            .server("default", "https://grok.example/source", |request| match request.url.ends_with("/source/") {
 true => response(200, "<meta name=generator content='{OpenGrok 1.14.0'><select id=project><option value=shop></select>"), false => response(404, "") });
    let error = host
        .view("opengrok_get_file_history", json!({"project": "shop", "path": "a&max=1#.c"}))
        .unwrap_err();
    assert!(error.message.contains("a&max=1#.c"), "{error}");
    let urls: Vec<_> = host.requests().into_iter().map(|it| it.url).collect();
    assert!(
        urls.iter().any(|url| url.contains("history?path=%2Fshop%2Fa%26max%3D1%23.c")),
        "{urls:?}"
    );
}
