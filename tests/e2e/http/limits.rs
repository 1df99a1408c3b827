//! Each limit of a request, at its value and one past it.

use serde_json::{Map, Value, json};

use super::{sandbox_for, send};
use crate::support::assert_contains;
use crate::support::mock::{Mock, reply};

#[test]
fn a_request_may_reach_each_limit_and_not_pass_it() {
    // `/N` is N redirects from its end.
    let site = Mock::start(|seen, out| match seen.target[1..].parse::<usize>() {
        Ok(left @ 1..) => reply(out, 302, &[&format!("location: /{}", left - 1)], ""),
        _ => reply(out, 200, &[], ""),
    });
    let (sandbox, top) = (sandbox_for(&site.origin, ""), site.url("/"));
    let check = |limit: usize, cause: &str, request: &dyn Fn(usize) -> Value| {
        assert_eq!(send(&sandbox, json!([request(limit)]))[0]["status"], 200, "{cause}");
        assert_contains(send(&sandbox, json!([request(limit + 1)])), cause);
    };
    check(32 << 10, "at most 32 KiB", &|bytes| json!(top.clone() + &"a".repeat(bytes - top.len())));
    check(64, "at most 64 headers", &|count| {
        let headers = Map::from_iter((0..count).map(|number| (format!("x-{number}"), json!("a"))));
        json!({"url": top, "headers": headers})
    });
    check(
        64 << 10,
        "64 KiB together",
        &|bytes| json!({"url": top, "headers": {"x": "a".repeat(bytes - 1)}}),
    );
    check(10, "more than 10 times", &|count| json!(format!("{top}{count}")));
}
