//! Vue's and Svelte's components. All but the scripts and the template's expressions is blanked out.

use std::ops::Range;

use mortise_grammar::Prepared;

/// Svelte's blocks that start with an expression.
const BLOCKS: [&str; 8] =
    ["#if ", ":else if ", "#each ", "#await ", "#key ", "@html ", "@render ", "..."];

struct View<'s> {
    source: &'s str,
    bytes: Vec<u8>,
    /// The end of what was kept last.
    kept: usize,
}

impl View<'_> {
    fn keep(&mut self, span: Range<usize>) {
        self.bytes[span.clone()].copy_from_slice(&self.source.as_bytes()[span.clone()]);
        self.kept = span.end;
    }

    /// Keeps an expression as the statement `;[…]`, in the place of the signs around it.
    fn expression(&mut self, span: Range<usize>) {
        let free = (self.kept..span.start).rev().filter(|&at| self.bytes[at] == b' ');
        let free: Vec<usize> = free.take(2).collect();
        if span.is_empty() || free.is_empty() || self.bytes.get(span.end) != Some(&b' ') {
            return;
        }
        free.iter().zip(b"[;").for_each(|(&at, &sign)| self.bytes[at] = sign);
        self.bytes[span.end] = b']';
        self.keep(span.clone());
        self.kept += 1;
    }

    /// The offset of the next `text`, or the end.
    fn find(&self, text: &str, from: usize) -> usize {
        self.source
            .get(from..)
            .and_then(|rest| rest.find(text))
            .map_or(self.source.len(), |it| from + it)
    }

    /// Reads what starts at an offset, and returns the offset after it.
    fn read(&mut self, at: usize, is_vue: bool) -> usize {
        let rest = &self.source[at..];
        let starts_word = || self.source[..at].ends_with(char::is_whitespace);
        if rest.starts_with("<!--") {
            self.find("-->", at)
        } else if rest.starts_with("<style") {
            self.find("</style", at)
        } else if rest.starts_with("<script") {
            let start = self.end_of_tag(at);
            let end = self.find("</script", start);
            self.keep(start..end);
            end
        } else if is_vue && rest.starts_with("{{") {
            let end = self.find("}}", at);
            self.expression((at + 2).min(end)..end);
            end
        } else if is_vue
            && (rest.starts_with([':', '@']) || rest.starts_with("v-"))
            && starts_word()
        {
            self.directive(at)
        } else if !is_vue && rest.starts_with('{') {
            self.block(at)
        } else {
            at + 1
        }
    }

    /// An attribute may hold a `>`, as in `generic="T extends A<B>"`.
    fn end_of_tag(&self, start: usize) -> usize {
        let mut is_quoted = false;
        let closes = |byte: u8| {
            is_quoted ^= byte == b'"';
            byte == b'>' && !is_quoted
        };
        self.source
            .bytes()
            .skip(start)
            .position(closes)
            .map_or(self.source.len(), |it| start + it + 1)
    }

    /// Vue's `@click="save"` and the like.
    fn directive(&mut self, start: usize) -> usize {
        let rest = &self.source[start..];
        let name =
            rest.find(|it: char| it.is_whitespace() || "=<>".contains(it)).unwrap_or(rest.len());
        let Some(quote) = ["=\"", "='"].into_iter().find(|it| rest[name..].starts_with(it)) else {
            return start + name;
        };
        let end = self.find(&quote[1..], start + name + 2);
        if !rest.starts_with("v-slot") {
            self.expression(start + name + 2..end);
        }
        end
    }

    /// Svelte's `{value}` and `{#if test}`.
    fn block(&mut self, start: usize) -> usize {
        let mut depth = 0;
        let closes = |byte: u8| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            depth == 0
        };
        let end = self
            .source
            .bytes()
            .skip(start)
            .position(closes)
            .map_or(self.source.len(), |it| start + it);
        let inner = &self.source[start + 1..end];
        let code = BLOCKS
            .iter()
            .find_map(|it| inner.strip_prefix(it))
            .or(inner.strip_prefix("@const "))
            .unwrap_or(inner);
        let length = if inner.starts_with('#') {
            [" as ", " then "].iter().find_map(|it| code.find(it))
        } else {
            None
        };
        if !code.starts_with(['#', ':', '/', '@']) {
            let first = end - code.len();
            self.expression(first..first + length.unwrap_or(code.len()));
        }
        end
    }
}

#[allow(clippy::unnecessary_wraps, reason = "the engine calls it as a `Prepare`")]
pub fn prepare(file_name: &str, source: &str) -> Result<Prepared, String> {
    let blank = source.bytes().map(|it| if it == b'\n' { it } else { b' ' });
    let (mut view, mut at) = (View { source, bytes: blank.collect(), kept: 0 }, 0);
    while at < source.len() {
        at = source.ceil_char_boundary(view.read(at, file_name.ends_with(".vue")).max(at + 1));
    }
    Ok(Prepared { views: Vec::from_iter(String::from_utf8(view.bytes)), ..Prepared::default() })
}
