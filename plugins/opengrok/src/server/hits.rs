//! One search request, and the files in its reply.

use std::ops::Range;

use mortise_sdk::Result;
use scraper::ElementRef;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::page::{self, HtmlPage};
use super::{Field, File, Project, RequestOptions, Server, Sort};
use crate::paths;

/// If more than 100 files match, OpenGrok 1.7 stops at each file's tenth match. It then adds
/// matching definitions, so a longer list may be incomplete too.
const MATCH_LIMIT: usize = 10;
/// On a server without projects, older versions of the API find at most this many files, and report
/// it as the total.
const FILES_WITHOUT_PROJECTS: usize = 125;

pub struct SearchRequest<'a> {
    pub field: Field,
    /// The query. Like `path`, it is in Lucene's syntax.
    pub terms: &'a str,
    pub path: &'a str,
    pub file_type: &'a str,
    pub projects: &'a [String],
    pub sort: Sort,
    pub start: usize,
    pub size: usize,
    pub cache_seconds: u32,
}

#[derive(Default)]
pub struct Block {
    /// How many files match the whole search.
    pub total: usize,
    pub millis: u64,
    pub files: Vec<FileHits>,
}

#[derive(Clone)]
pub struct FileHits {
    pub file: File,
    /// The matching lines. It is empty if the server did not report them.
    pub lines: Vec<Line>,
    /// The server may have stopped before the file's last match.
    pub may_have_more: bool,
}

#[derive(Clone, Default)]
pub struct Line {
    /// The line number, or 0 for text outside the file, such as a commit message.
    pub number: usize,
    pub text: String,
    /// The range of the first match in `text`.
    pub mark: Range<usize>,
    /// The ctags kind of the definition on this line, if the server reports it.
    pub tag: Option<String>,
}

impl Line {
    pub fn marked(&self) -> &str {
        &self.text[self.mark.clone()]
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SearchResponse {
    time: u64,
    result_count: usize,
    results: Map<String, Value>,
}

impl Server {
    /// Runs a search. Returns `None` if the server cannot parse the query.
    pub async fn search(&'static self, request: &SearchRequest<'_>) -> Result<Option<Block>> {
        if request.sort != Sort::Relevancy
            && !has_reliable_search_api(&self.catalog().await?.version)
        {
            return self.search_by(request, true).await;
        }
        let block = self.search_by(request, false).await?;
        if block.as_ref().is_some_and(|block| block.total == FILES_WITHOUT_PROJECTS) {
            let catalog = self.catalog().await?;
            if catalog.is_projectless && !has_reliable_search_api(&catalog.version) {
                return self.search_by(request, true).await;
            }
        }
        Ok(block)
    }

    async fn search_by(
        &'static self,
        request: &SearchRequest<'_>,
        by_page: bool,
    ) -> Result<Option<Block>> {
        let (start, size) = (request.start.to_string(), request.size.to_string());
        let field = if by_page { request.field.name() } else { request.field.name_in_api() };
        let mut pairs =
            vec![(field, request.terms), ("path", request.path), ("type", request.file_type)];
        pairs.retain(|(_, value)| !value.is_empty());
        pairs.extend(
            request.projects.iter().map(|it| (if by_page { "project" } else { "projects" }, &**it)),
        );
        pairs.extend([("start", &*start), (if by_page { "n" } else { "maxresults" }, &size)]);
        pairs.extend((request.sort != Sort::Relevancy).then(|| ("sort", request.sort.name())));
        let options = RequestOptions {
            retry_on_500: !by_page,
            ..RequestOptions::cached(request.cache_seconds)
        };
        if by_page {
            pairs.extend(request.projects.is_empty().then_some(("searchall", "true")));
            // Without `xrd`, a search with one result redirects to that file.
            pairs.push(("xrd", "1"));
            let response = self.get(&paths::with_query("search", pairs), options).await?;
            return match response.status {
                400 | 414 | 500 => Ok(None),
                _ => Ok(Some(self.block_from_page(&self.page(&response)?))),
            };
        }
        let response = self.api("search", &paths::with_query("search", pairs), options).await?;
        let response = match response {
            Some(response) if response.status != 404 => response,
            _ => return Box::pin(self.search_by(request, true)).await,
        };
        if matches!(response.status, 400 | 414) {
            return Ok(None);
        }
        let SearchResponse { time, result_count: total, results } = self.json(&response)?;
        let is_limited = total > 100 && !results.values().any(proves_no_limit);
        let files = results.iter().map(|(path, hits)| FileHits {
            file: self.file_at(path),
            lines: hit_list(hits).filter_map(line_of_hit).collect(),
            may_have_more: is_limited && reaches_limit(hits),
        });
        Ok(Some(Block { total, millis: time, files: files.collect() }))
    }

    fn file_at(&'static self, full_path: &str) -> File {
        let full_path = full_path.trim_start_matches('/');
        let (name, path) = full_path.split_once('/').unwrap_or(("", full_path));
        File { project: Project { server: self, name: name.to_owned() }, path: path.to_owned() }
    }

    fn block_from_page(&'static self, page: &HtmlPage) -> Block {
        // The title ends with "(Results 1 – 5 of 5) sorted by path".
        let title =
            page.select("p.pagetitle").into_iter().map(page::text).next().unwrap_or_default();
        let total = title
            .rsplit_once(" of ")
            .and_then(|(_, rest)| rest.split(')').next()?.trim().parse().ok());
        let (mut files, mut directory) = (Vec::new(), String::new());
        for row in page.select("tbody.search-result > tr") {
            let first = |selector| page::select(row, selector).first().copied().map(page::text);
            if page::has_class(row, "dir") {
                directory = first("a").unwrap_or_default();
            } else if let Some(name) = first("td.f a") {
                files.push(FileHits {
                    file: self.file_at(&format!("{directory}{name}")),
                    lines: page::select(row, "a.s").into_iter().filter_map(line_of_link).collect(),
                    may_have_more: first("a[href*='/more/']").is_some(),
                });
            }
        }
        Block { total: total.unwrap_or(files.len()), millis: 0, files }
    }
}

fn hit_list(hits: &Value) -> impl Iterator<Item = &Value> {
    hits.as_array().into_iter().flatten()
}

fn reaches_limit(hits: &Value) -> bool {
    let lines = hit_list(hits).filter_map(|hit| hit["line"].as_str());
    lines.map(|line| line.matches("<b>").count().max(1)).sum::<usize>() >= MATCH_LIMIT
}

/// Whether a file has more than ten hits that are not definitions, which proves that the server
/// applied no limit.
fn proves_no_limit(hits: &Value) -> bool {
    hit_list(hits).filter(|hit| hit.get("tag") == Some(&Value::Null)).count() > MATCH_LIMIT
}

/// Whether this version's search API respects the sort order and counts every file.
fn has_reliable_search_api(version: &str) -> bool {
    version.split(['.', '-']).map_while(|number| number.parse::<u32>().ok()).ge([1, 14, 12])
}

fn line_of_hit(hit: &Value) -> Option<Line> {
    let number = hit["lineNumber"].as_str().and_then(|it| it.parse().ok()).unwrap_or(0);
    let html = hit["line"].as_str().filter(|html| number > 0 || *html != "...")?;
    Some(Line { number, tag: hit["tag"].as_str().map(str::to_owned), ..plain(html) })
}

fn line_of_link(link: ElementRef) -> Option<Line> {
    let number = page::text(*page::select(link, "span.l").first()?).parse().ok()?;
    let html = link.inner_html();
    let (_, code) = html.split_once("</span>")?;
    Some(Line { number, ..plain(code.strip_prefix(' ').unwrap_or(code)) })
}

/// Converts a highlighted line to text. Tags are removed before entities are decoded, so that a
/// `<b>` in the source survives.
fn plain(html: &str) -> Line {
    let mut line = Line::default();
    for piece in html.trim_end_matches(['\r', '\n']).split("<b>") {
        let (marked, rest) = piece.split_once("</b>").unwrap_or(("", piece));
        let start = line.text.len();
        line.text += &html_escape::decode_html_entities(marked);
        if line.mark.is_empty() {
            line.mark = start..line.text.len();
        }
        line.text += &html_escape::decode_html_entities(rest);
    }
    line
}

#[test]
fn only_uses_past_the_tenth_prove_that_a_list_is_whole() {
    use serde_json::json;
    let hits = |count, hit: Value| Value::from(vec![hit; count]);
    let untagged = hits(15, json!({"line": "<b>a</b>"}));
    assert!(reaches_limit(&untagged) && !proves_no_limit(&untagged));
    assert!(!proves_no_limit(&hits(15, json!({"line": "<b>a</b>", "tag": "function"}))));
    assert!(proves_no_limit(&hits(11, json!({"line": "<b>a</b>", "tag": null}))));
    let doubled = json!({"line": "<b>a</b> <b>a</b>"});
    assert!(reaches_limit(&hits(5, doubled.clone())) && !reaches_limit(&hits(4, doubled)));
}
