//! What stands in front of OpenGrok, and arguments that make no sense. Each server is a mock.

use std::io::{self, Write};
use std::time::Duration;

use serde_json::json;

use super::sample::holding;
use super::{Grok, NEW, OLD, Site, Variables, shop};
use crate::support::mock::{Mock, Seen, private_tls, reply};
use crate::support::{Sandbox, assert_contains};

const HTML: &str = "content-type: text/html";

/// Every kind of request fails with these words, and the health check warns with them.
async fn assert_all_fail(grok: &Grok, words: &[&str]) {
    let calls = [
        ("search_code", json!({"query": "cart"})),
        ("get_file_content", shop("src/cart.c", json!({}))),
        ("get_file_history", shop("src/cart.c", json!({}))),
        ("browse_directory", shop("", json!({}))),
        ("search_suggest", json!({"query": "cart"})),
        ("list_projects", json!({})),
    ];
    let health = grok.json("index_health", json!({})).await;
    assert_ne!(health["stalenessScore"], "healthy");
    let mut messages = vec![health["warnings"].to_string()];
    for (tool, arguments) in calls {
        messages.push(grok.error(tool, arguments).await);
    }
    messages
        .iter()
        .for_each(|message| words.iter().for_each(|word| assert_contains(&**message, word)));
}

async fn assert_fails(
    answer: fn(&Seen, &mut dyn Write) -> io::Result<()>,
    variables: Variables<'_>,
    words: &[&str],
) {
    assert_all_fail(&Site::of(Mock::start(answer)).connect(variables).await, words).await;
}

#[tokio::test]
async fn a_login_page_or_a_sign_on_is_never_a_result() {
    assert_fails(
        |_, out| reply(out, 200, &[HTML], "<form><input type=\"password\"></form>"),
        &[],
        &["a login page", "OPENGROK_TOKEN"],
    )
    .await;
    let sign_on = Mock::start(|_, out| reply(out, 200, &[], ""));
    let location = format!("location: {}", sign_on.url("/login"));
    let site = Site::of(Mock::start(move |_, out| reply(out, 302, &[&location], "")));
    assert_all_fail(&site.connect(&[]).await, &[&sign_on.origin, "sign-on page"]).await;
    assert_eq!(sign_on.connections(), 0);
}

#[tokio::test]
async fn a_missing_context_path_is_suggested() {
    let mock = Mock::start(|_, out| reply(out, 404, &[HTML], "Not Found"));
    let grok = Grok::start(Sandbox::new(), &[("OPENGROK_BASE_URL", &mock.origin)]).await;
    assert_all_fail(&grok, &[&format!("try {}/source/ in $OPENGROK_BASE_URL", mock.origin)]).await;
}

#[tokio::test]
async fn a_reply_that_is_cut_off_drips_or_is_too_large_says_so() {
    assert_fails(
        |_, out| out.write_all(b"HTTP/1.1 200 -\r\ncontent-length: 99\r\n\r\n{\"time\":"),
        &[],
        &["broke off"],
    )
    .await;
    assert_fails(
        |_, out| reply(out, 200, &[], [b'a'; 2000]),
        &[("OPENGROK_MAX_FILE_SIZE", "1000")],
        &["larger than 1000", "OPENGROK_MAX_FILE_SIZE"],
    )
    .await;

    let unframed = Site::of(Mock::start(|_, out| {
        out.write_all(b"HTTP/1.1 200 -\r\nconnection: close\r\n\r\n{\"time\":1,\"res")
    }));
    assert_contains(
        unframed.connect(&[]).await.error("search_code", json!({"query": "a"})).await,
        "cut off",
    );
    let dripping = Site::of(Mock::start(|_, out| {
        out.write_all(b"HTTP/1.1 200 -\r\ncontent-length: 999\r\n\r\n")?;
        (0..999).try_for_each(|_| {
            out.write_all(b" ").map(|()| std::thread::sleep(Duration::from_millis(100)))
        })
    }));
    let error = dripping
        .connect(&[("OPENGROK_TIMEOUT", "1")])
        .await
        .error("search_code", json!({"query": "a"}))
        .await;
    assert!(error.contains("did not finish") && error.contains("OPENGROK_TIMEOUT"), "{error}");
}

#[tokio::test]
async fn a_proxy_with_a_private_certificate_and_a_password_is_passed_only_with_both() {
    let (tls, authority) = private_tls("127.0.0.1");
    let site =
        Site::of(Mock::with_tls(Some(tls), |seen, out| match seen.header("authorization") {
            Some("Basic YWRhOnJpZ2h0") => OLD.find(seen).unwrap().send(out),
            _ => reply(out, 401, &["www-authenticate: Basic realm=\"code\"", HTML], ""),
        }));
    let files = Sandbox::new();
    let [authority, password] = [("ca.pem", &*authority), ("password", "right\n")]
        .map(|(name, text)| files.write(name, text).display().to_string());
    let (trust, user) = (("OPENGROK_CA_FILE", &*authority), ("OPENGROK_USERNAME", "ada"));
    assert_all_fail(&site.connect(&[]).await, &["is not trusted", "OPENGROK_CA_FILE"]).await;
    assert_all_fail(&site.connect(&[trust]).await, &["wants a user name and password"]).await;
    assert_all_fail(
        &site.connect(&[trust, user, ("OPENGROK_PASSWORD", "wrong")]).await,
        &["refused the user name or password", "OPENGROK_PASSWORD"],
    )
    .await;
    // The token would take the password's header.
    for token in ["", "of-no-use-here"] {
        let grok = site
            .connect(&[
                trust,
                user,
                ("OPENGROK_PASSWORD_FILE", &password),
                ("OPENGROK_TOKEN", token),
            ])
            .await;
        assert_eq!(
            grok.places("search_code", json!({"query": "cart_total"})).await,
            holding("", "cart_total")
        );
    }
}

#[tokio::test]
async fn a_wrong_token_spoils_nothing_that_is_open() {
    let site = Site::replaying(&NEW);
    let grok = site.connect(&[("OPENGROK_TOKEN", "another-token")]).await;
    assert_eq!(grok.json("list_projects", json!({})).await["total"], 4);
    assert_contains(
        grok.text("get_project_repositories", json!({"project": "shop"})).await,
        "did not accept",
    );
    assert_contains(grok.text("index_health", json!({})).await, "did not accept the token");
}

#[tokio::test]
async fn a_passing_fault_is_retried() {
    let site = Site::altered(&NEW, |seen, mut exchange| {
        exchange.status = [500, 429, exchange.status][seen.repeats];
        exchange
    });
    assert_eq!(
        site.connect(&[]).await.places("search_code", json!({"query": "cart_total"})).await,
        holding("", "cart_total")
    );
}

#[tokio::test]
async fn bad_arguments_and_settings_reach_no_server() {
    let site = Site::replaying(&NEW);
    let grok = site.connect(&[]).await;
    for path in ["../web/a", "a/%2e%2e/b", "a/%252E%252e/b", "./a", "a\0", "a\u{202e}b", ""] {
        grok.error("get_file_content", shop(path, json!({}))).await;
        grok.error("get_file_content", json!({"project": path, "path": "a"})).await;
    }
    for more in [
        json!({"max_results": 101}),
        json!({"max_results": 0}),
        json!({"start_index": -1}),
        json!({"sort": "size"}),
        json!({"dir": ".."}),
    ] {
        grok.error("search_code", super::with(json!({"query": "a"}), more)).await;
    }
    grok.error("batch_search", json!({"queries": vec![json!({"query": "a"}); 11]})).await;
    for (name, value) in [
        ("OPENGROK_CONTEXT_BUDGET", "huge"),
        ("OPENGROK_API_VERSION", "v3"),
        ("OPENGROK_CACHE_FILE_TTL", "0"),
        ("OPENGROK_STRICT_SSRF", "true"),
    ] {
        assert_contains(
            site.connect(&[(name, value)]).await.error("search_code", json!({"query": "a"})).await,
            name,
        );
    }
    assert_eq!(site.requests().len(), 0);
}

#[tokio::test]
async fn a_query_and_a_revision_stay_text_in_a_url() {
    let site = Site::of(Mock::start(|_, out| {
        reply(out, 200, &[], r#"{"time":0,"resultCount":0,"results":{}}"#)
    }));
    let grok = site.connect(&[]).await;
    grok.text("search_code", json!({"query": "a&projects=b#c d%20"})).await;
    grok.text("get_file_diff", shop("a?b#c", json!({"rev1": "1&x=2", "rev2": "3"}))).await;
    let targets = super::sorted(site.requests().into_iter().map(|seen| seen.target));
    assert_eq!(
        targets[0],
        "/source/api/v1/search?full=a%26projects%3Db%23c%20d%2520&start=0&maxresults=10"
    );
    assert_eq!(targets[1], "/source/raw/shop/a%3Fb%23c?r=1%26x%3D2");
}

#[tokio::test]
async fn an_argument_may_reach_its_limit_and_not_pass_it() {
    let site = Site::of(Mock::start(|_, out| {
        reply(out, 200, &[], r#"{"time":0,"resultCount":0,"results":{}}"#)
    }));
    let grok = site.connect(&[]).await;
    let query = |bytes: usize| json!({"query": "a".repeat(bytes)});
    let results = |count: usize| json!({"query": "a", "max_results": count});
    let batch = |count: usize| json!({"queries": vec![query(1); count]});
    for (tool, within, past, cause) in [
        ("search_code", query(2000), query(2001), "2000"),
        ("search_code", results(100), results(101), "`max_results`"),
        ("search_and_read", results(10), results(11), "`max_results`"),
        ("batch_search", batch(10), batch(11), "`queries`"),
    ] {
        grok.text(tool, within).await;
        assert_contains(grok.error(tool, past).await, cause);
    }
}

#[tokio::test]
async fn the_pages_answer_when_a_proxy_closes_the_api() {
    let login = "<form><input type=\"password\"></form>";
    let sign_on = Mock::start(|_, out| reply(out, 200, &[], ""));
    let elsewhere = format!("location: {}", sign_on.url("/login"));
    for (status, header) in [
        (403, HTML),
        (404, HTML),
        (405, HTML),
        (200, HTML),
        (401, "www-authenticate: Basic realm=\"api\""),
        (302, "location: /source/api/login"),
        (302, &elsewhere),
    ] {
        let sent = header.to_owned();
        let site = Site::of(Mock::start(move |seen, out| {
            if seen.target.ends_with("/api/login") {
                return reply(out, 200, &[HTML], login);
            }
            if seen.target.starts_with("/source/api/") {
                return reply(out, status, &[&sent], login);
            }
            // This page was recorded in another order only.
            let target = seen.target.replace("&searchall", "&sort=fullpath&searchall");
            OLD.find(&Seen { target, ..seen.clone() }).unwrap().send(out)
        }));
        let grok = site.connect(&[("OPENGROK_CACHE_ENABLED", "false")]).await;
        for _ in 0..2 {
            let found = grok.places("search_code", json!({"query": "cart_total"})).await;
            assert_eq!(found, holding("", "cart_total"), "{status} {header}");
        }
        let searches = site.requests().into_iter().filter(|it| it.target.contains("v1/search"));
        assert_eq!(searches.count(), 1, "a closed endpoint is asked once");
        let history = grok.json("get_file_history", shop("src/cart.c", json!({}))).await;
        assert!(history["entries"][0]["revision"].is_string(), "{status} {header}: {history}");
    }
}
