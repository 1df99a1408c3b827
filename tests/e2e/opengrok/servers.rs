//! Several servers at once, and one that has no projects.

use serde_json::json;

use super::replay::TOKEN;
use super::sample::{self, PROJECTS, holding};
use super::{Grok, NEW, OLD, Site, WITHOUT_PROJECTS, column, files_of, improvised, paths, sorted};
use crate::support::mock::{Mock, reply};
use crate::support::{Sandbox, assert_contains};

async fn connect(servers: &[(&str, &Site, &str)]) -> Grok {
    let sandbox = Sandbox::new();
    for (name, site, lines) in servers {
        sandbox.configure(&format!(
            "[plugins.opengrok.servers.{name}]\nurl = '{}'\n{lines}",
            site.url
        ));
    }
    Grok::start(sandbox, &[]).await
}

#[tokio::test]
async fn one_cursor_covers_all_servers_and_each_gets_its_own_credentials() {
    let (new, old, other) = (
        Site::replaying(&NEW),
        Site::replaying(&OLD),
        improvised(vec![("w.c", "widget\n".to_owned())]),
    );
    let token = format!("token = '{TOKEN}'");
    let grok = connect(&[
        ("new", &new, &token),
        ("old", &old, "username = 'a'\npassword = 'b'"),
        ("other", &other, ""),
    ])
    .await;
    let on_both = |names: Vec<String>| {
        names.into_iter().flat_map(|it| [format!("new:{it}"), format!("old:{it}")])
    };
    let projects = column(&grok.json("list_projects", json!({})).await["projects"], "name");
    assert_eq!(
        sorted(projects),
        sorted(on_both(PROJECTS.map(str::to_owned).into()).chain(["p".to_owned()]))
    );

    let arguments = json!({"query": "widget", "max_results": 40});
    let pages = grok.pages("search_code", arguments.clone()).await;
    assert_eq!(
        sorted(pages.iter().flat_map(paths)),
        sorted(on_both(files_of(holding("", "widget"))).chain(["p/w.c".to_owned()]))
    );
    assert_eq!(column(&pages[0]["results"], "project")[..3], ["new:bulk", "old:bulk", "p"]);
    assert_eq!(
        paths(&grok.json("search_code", super::with(arguments, json!({"start_index": 80}))).await),
        paths(&pages[2])
    );

    let read = |project| json!({"project": project, "path": "VERSION"});
    assert_eq!(
        grok.json("get_file_content", read("old:shop")).await["content"],
        sample::text("shop/VERSION")
    );
    assert_contains(
        grok.error("get_file_content", read("shop")).await,
        "\"new:shop\", \"old:shop\"",
    );
    for (site, sent) in
        [(&new, Some("Bearer sample-token")), (&old, Some("Basic YTpi")), (&other, None)]
    {
        assert!(site.requests().iter().all(|seen| seen.header("authorization") == sent));
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_named_while_the_others_answer() {
    let (up, down) =
        (Site::replaying(&NEW), Site::of(Mock::start(|_, out| reply(out, 503, &[], ""))));
    let grok = connect(&[("up", &up, ""), ("lab", &down, "")]).await;
    let found = grok.json("search_code", json!({"query": "cart_total"})).await;
    assert_eq!(sorted(paths(&found)), files_of(holding("", "cart_total")));
    assert_contains(found["notes"].clone(), "The server lab is left out");
    assert_contains(grok.text("list_projects", json!({})).await, "The server lab is left out");
    assert_contains(
        grok.error("search_code", json!({"query": "a", "projects": ["theirs"]})).await,
        "The server lab is left out",
    );
    let health = grok.json("index_health", json!({})).await;
    assert_eq!(
        json!([health["servers"]["up"]["connected"], health["servers"]["lab"]["connected"]]),
        json!([true, false])
    );
}

#[tokio::test]
async fn without_projects_the_top_directories_stand_in() {
    let site = Site::replaying(&WITHOUT_PROJECTS);
    let grok = site.connect(&[]).await;
    for project in ["shop", "my docs"] {
        let arguments = json!({"query": "cart_total", "projects": [project], "max_results": 2});
        assert_eq!(grok.places("search_code", arguments).await, holding(project, "cart_total"));
    }
    assert_eq!(column(&grok.json("list_projects", json!({})).await["projects"], "name"), PROJECTS);
    assert_contains(
        grok.error("search_code", json!({"query": "cart_total", "projects": ["shpo"]})).await,
        "\"shop\"",
    );
}

#[tokio::test]
async fn an_older_api_that_stops_at_125_files_or_cannot_sort_gives_way_to_the_page() {
    for (version, sort, counted, total) in [
        ("1.7.13", "relevancy", 125, 300),
        ("1.7.13", "relevancy", 124, 124),
        ("1.14.11", "fullpath", 124, 300),
        ("1.14.12", "fullpath", 125, 125),
    ] {
        let site = Site::of(Mock::start(move |seen, out| {
            if seen.target.contains("/raw/") {
                return reply(out, 200, &["content-type: text/plain"], "b");
            }
            if seen.target.contains("api/v1/search") {
                let body = json!({"time": 1, "resultCount": counted, "results": {"/a/b.c": []}});
                return reply(out, 200, &["content-type: application/json"], body.to_string());
            }
            let page = format!(
                "<meta name=generator content='{{OpenGrok {version} (unknown)'><table id=dirlist></table>\
                 <p class=pagetitle>(Results 1 – 1 of 300)</p><table><tbody class=search-result>\
                 <tr class=dir><td><a>/a/</a><tr><td class=f><a>b.c</a></table>"
            );
            reply(out, 200, &["content-type: text/html"], page)
        }));
        let arguments = json!({"query": "b", "max_results": 1, "sort": sort});
        let found = site.connect(&[]).await.json("search_code", arguments).await;
        assert_eq!(found["totalCount"], total, "{version} {sort}");
    }
}
