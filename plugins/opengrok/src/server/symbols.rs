//! Lists a file's definitions, merging the server's ctags with our grammars' outline.

use futures_util::future::join;
use mortise_sdk::Result;
use serde::Deserialize;

use super::{File, RequestOptions, page};
use crate::source::Symbol;
use crate::{paths, settings};

/// Maps the CSS class of a definition on a page to its ctags kind.
const CLASSES: [(&str, &str); 18] = [
    ("xa", "argument"),
    ("xc", "class"),
    ("xe", "enum"),
    ("xer", "enumerator"),
    ("xf", "function"),
    ("xfld", "field"),
    ("xi", "interface"),
    ("xl", "local"),
    ("xlbl", "label"),
    ("xm", "macro"),
    ("xmb", "member"),
    ("xmt", "method"),
    ("xn", "namespace"),
    ("xp", "package"),
    ("xs", "struct"),
    ("xsr", "subroutine"),
    ("xt", "typedef"),
    ("xv", "variable"),
];

#[derive(Deserialize)]
struct Tag {
    symbol: String,
    #[serde(rename = "type")]
    kind: String,
    signature: Option<String>,
    namespace: Option<String>,
    line: usize,
}

impl File {
    /// The file's definitions in line order, without parameters and local variables.
    pub async fn symbols(&self) -> Result<Vec<Symbol>> {
        let (source, tags) = join(self.read(), self.tags()).await;
        let mut symbols = source?.outline().map(|outline| outline.symbols()).unwrap_or_default();
        let is_inner = |tag: &Symbol| matches!(&*tag.kind, "argument" | "local" | "parameter");
        let outlined = symbols.len();
        for tag in tags?.into_iter().filter(|tag| !is_inner(tag)) {
            let first = symbols[..outlined].partition_point(|it| it.line < tag.line);
            let mut on_line =
                symbols[first..outlined].iter_mut().take_while(|it| it.line == tag.line);
            match on_line.find(|it| it.name == tag.name) {
                Some(known) => known.kind = tag.kind,
                None => symbols.push(tag),
            }
        }
        symbols.sort_by(|a, b| (a.line, &a.name).cmp(&(b.line, &b.name)));
        symbols.dedup_by(|a, b| a.line == b.line && a.name == b.name);
        Ok(symbols)
    }

    /// The definitions that the server's ctags found.
    pub async fn tags(&self) -> Result<Vec<Symbol>> {
        let symbol = |Tag { symbol: name, kind, signature, namespace, line }| {
            let (signature, owner) = (signature.unwrap_or_default(), namespace.unwrap_or_default());
            Symbol { name, kind, line, end_line: None, signature, owner }
        };
        Ok(self.read_tags().await?.into_iter().map(symbol).collect())
    }

    async fn read_tags(&self) -> Result<Vec<Tag>> {
        let (server, options) =
            (self.project.server, RequestOptions::cached(settings::get().file_seconds));
        let url = paths::with_query("file/defs", [("path", &*self.full_path())]);
        match server.api("file/defs", &url, options).await? {
            Some(response) if response.status == 204 => return Ok(Vec::new()),
            Some(response) if response.status != 404 => return server.json(&response),
            _ => {}
        }
        let response = server.get(&self.url("xref"), options).await?;
        if response.status == 404 {
            return Ok(Vec::new());
        }
        let page = server.page(&response)?;
        // The file exists, so the API's 404 meant that the endpoint does not.
        server.close_endpoint("file/defs");
        let (mut tags, mut line) = (Vec::new(), 0);
        for anchor in page.select("pre a[name]") {
            let name = anchor.attr("name").unwrap_or_default();
            if let Some((_, kind)) =
                CLASSES.iter().find(|(class, _)| page::has_class(anchor, class))
            {
                tags.push(Tag {
                    symbol: name.to_owned(),
                    kind: (*kind).to_owned(),
                    signature: None,
                    namespace: None,
                    line,
                });
            } else {
                line = name.parse().unwrap_or(line);
            }
        }
        Ok(tags)
    }
}
