//! Helpers for scraping OpenGrok's web pages.

use mortise_sdk::Result;
use mortise_sdk::http::Response;
use scraper::{ElementRef, Html, Node, Selector};

use super::Server;

pub struct HtmlPage {
    html: Html,
    pub version: String,
}

impl Server {
    /// Parses a response as HTML. Fails unless OpenGrok generated it.
    pub(super) fn page(&self, response: &Response) -> Result<HtmlPage> {
        let html = Html::parse_document(&String::from_utf8_lossy(&response.body));
        let generator = select(html.root_element(), "meta[name=generator]");
        let version = generator.iter().find_map(|it| it.attr("content")?.split_once("OpenGrok"));
        let version =
            version.map(|(_, rest)| rest.split_whitespace().next().unwrap_or_default().to_owned());
        match version {
            Some(version) if response.status == 200 => Ok(HtmlPage { html, version }),
            _ => Err(self.unexpected(response)),
        }
    }
}

impl HtmlPage {
    pub fn select(&self, selector: &str) -> Vec<ElementRef<'_>> {
        select(self.html.root_element(), selector)
    }
}

pub fn select<'a>(within: ElementRef<'a>, selector: &str) -> Vec<ElementRef<'a>> {
    within.select(&Selector::parse(selector).expect("a fixed selector")).collect()
}

pub fn has_class(element: ElementRef, class: &str) -> bool {
    element.value().classes().any(|it| it == class)
}

/// An element's text, with its line breaks. It restores e-mail addresses in `<…>`, which 1.7 does
/// not escape.
pub fn text(element: ElementRef) -> String {
    let mut text = String::new();
    for node in element.descendants() {
        match node.value() {
            Node::Text(piece) => text += piece,
            Node::Element(tag) if tag.name() == "br" => text.push('\n'),
            Node::Element(tag) if tag.name().contains('@') => text += &format!("<{}>", tag.name()),
            _ => {}
        }
    }
    text.trim().to_owned()
}

/// The revision in a link's query parameter `r`.
pub fn revision_in(link: ElementRef) -> Option<String> {
    let (_, query) = link.attr("href")?.rsplit_once('?')?;
    let revision = query.split('&').find_map(|pair| pair.strip_prefix("r="))?;
    Some(crate::paths::decode(revision.trim()))
}
