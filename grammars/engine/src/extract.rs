//! Extracts a definition's signature and comment, each as one line.

use std::ops::Range;

use crate::tree::{Node, Tree};

const MAX_SIGNATURE: usize = 300;
const MAX_COMMENT: usize = 300;
/// How many bytes of source are read for one signature or comment.
const MAX_READ: usize = 4000;

pub struct TextExtractor<'a> {
    pub tree: &'a Tree<'a>,
    pub decorators: &'a [Node<'a>],
}

impl TextExtractor<'_> {
    fn text(&self, range: Range<usize>) -> &str {
        let source = self.tree.source;
        let end = source.floor_char_boundary(range.end.min(range.start + MAX_READ));
        source.get(range.start..end).unwrap_or_default()
    }

    /// The header on one line, without comments or decorators that have arguments.
    pub fn signature(&self, header: Range<usize>, stops_at_brace: bool) -> String {
        let (comments, decorators) = (&self.tree.comments, self.decorators);
        let comments = &comments[comments.partition_point(|it| it.start < header.start)..];
        let decorators = &decorators[decorators.partition_point(|it| it.start() < header.start)..];
        let comments = comments.iter().take_while(|it| it.start < header.end).take(64).cloned();
        let decorators = decorators.iter().take_while(|it| it.start() < header.end).take(64);
        let with_arguments = decorators.filter(|it| it.text().trim_end().ends_with([')', ']']));
        let mut cuts: Vec<_> = with_arguments.map(|it| it.start()..it.end()).collect();
        cuts.extend(comments);
        cuts.sort_by_key(|cut| cut.start);

        let (mut line, mut from) = (String::new(), header.start);
        for cut in cuts.into_iter().chain(std::iter::once(header.end..header.end)) {
            let text = self.text(from..cut.start);
            let before_brace = text.split_once('{').filter(|_| stops_at_brace).map(|it| it.0);
            append(&mut line, before_brace.unwrap_or(text), MAX_SIGNATURE);
            if before_brace.is_some() {
                break;
            }
            from = from.max(cut.end);
        }
        line.truncate(line.trim_end_matches([' ', ':', ';', '=', '{', ',']).len());
        line
    }

    /// Where a definition starts, counting the decorators that stand before its node.
    pub fn decorated_start(&self, mut start: usize) -> usize {
        let earlier = &self.decorators[..self.decorators.partition_point(|it| it.start() < start)];
        for decorator in earlier.iter().rev() {
            if decorator.end() > start || !self.text(decorator.end()..start).trim().is_empty() {
                break;
            }
            start = decorator.start();
        }
        start
    }

    /// The comments on the lines right above `start`.
    pub fn comment_above(&self, start: usize) -> String {
        let comments = &self.tree.comments;
        let earlier = &comments[..comments.partition_point(|it| it.end <= start)];
        if let Some(section) = earlier.last().and_then(|last| self.pod_section(last, start)) {
            return self.comment(section);
        }
        let mut top = start;
        for comment in earlier.iter().rev() {
            // Some grammars count the end of the line as part of a comment.
            let gap = self.text(comment.end.saturating_sub(1)..top);
            let is_adjacent = self.text(comment.end..top).trim_start().is_empty()
                && gap.bytes().filter(|&byte| byte == b'\n').count() <= 1;
            let before = self.tree.source.as_bytes()[..comment.start].iter().rev();
            let starts_line = before.copied().find(|it| !b" \t".contains(it)).unwrap_or(b'\n');
            if !is_adjacent || starts_line != b'\n' {
                break;
            }
            top = comment.start;
        }
        self.comment(top..start)
    }

    /// The last section of the Perl POD block above `start`, which by convention documents the next
    /// sub.
    fn pod_section(&self, comment: &Range<usize>, start: usize) -> Option<Range<usize>> {
        let pod = self.tree.source.get(comment.clone()).filter(|text| text.starts_with("=h"))?;
        self.text(comment.end..start).trim_start().is_empty().then_some(())?;
        let heading = pod.rfind("=head")?;
        let section = heading + pod[heading..].find('\n')?;
        let end = pod.rfind("=cut").unwrap_or(pod.len());
        Some(comment.start + section..comment.start + end)
    }

    /// The words of a comment or a docstring, without its markers.
    pub fn comment(&self, range: Range<usize>) -> String {
        let mut words = String::new();
        for line in self.text(range).lines() {
            let line = line.trim().trim_end_matches("*/").trim_end_matches("#>");
            let line = line.trim_start_matches("<#").trim_start_matches("#'");
            let line = line.trim_start_matches(['/', '*', '#', '-', '!']);
            let line = line.trim_start().trim_start_matches("<summary>");
            append(&mut words, line.trim_end_matches("</summary>"), MAX_COMMENT);
        }
        words
    }
}

/// Appends text with its whitespace collapsed, and with no space just inside parentheses.
fn append(line: &mut String, text: &str, limit: usize) {
    for word in text.split_ascii_whitespace() {
        if line.len() + 4 > limit {
            return;
        }
        if word.starts_with(')') {
            line.truncate(line.trim_end_matches(',').len());
        } else if !line.is_empty() && !line.ends_with('(') {
            line.push(' ');
        }
        line.push_str(&word[..word.floor_char_boundary(limit - line.len())]);
    }
}
