//! Macros that only wrap plain items, like `cfg_if!` and tokio's `cfg_net!`.
//!
//! The parser would leave the items as tokens. So the wrapping is blanked out, and each branch
//! of a `cfg_if!` becomes a region, like an arm of C's `#if`.

use std::ops::Range;

use mortise_grammar::Prepared;
use mortise_sdk::outline::{Guard, GuardId, GuardKind, Outline, Region};

use crate::braces::braces;
use crate::predicates;

enum Block {
    Code,
    Wrapper,
    /// A `cfg_if!`, with the guard under which all its branches so far have failed.
    Choice(GuardId),
    Branch {
        outer: GuardId,
        first_line: u32,
    },
}

pub fn open(_file_name: &str, source: &str) -> Result<Prepared, String> {
    if !source.match_indices("! {").any(|(at, _)| wrapper_before(source, at + 2).is_some()) {
        return Ok(Prepared::default());
    }
    let (mut outline, mut view) = (Outline::default(), source.as_bytes().to_vec());
    let mut blank = |span: Range<usize>| {
        view[span].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    };
    let (mut blocks, mut guard, mut line, mut from) = (Vec::new(), 0, 1, 0);
    for at in braces(source) {
        let between = std::mem::replace(&mut from, at + 1)..at;
        line += source[between.clone()].matches('\n').count() as u32;
        if source.as_bytes()[at] == b'}' {
            match blocks.pop() {
                None | Some(Block::Code) => continue,
                Some(Block::Branch { outer, first_line }) => {
                    if first_line < line {
                        outline.regions.push(Region { guard, first_line, last_line: line - 1 });
                    }
                    guard = outer;
                }
                Some(_) => {}
            }
            blank(at..at + 1);
        } else if let Some(Block::Choice(reached)) = blocks.last_mut() {
            let (outer, header) = (guard, &source[between.clone()]);
            guard = *reached;
            if let Some((_, attribute)) = header.rsplit_once("#[cfg") {
                let expression = predicates::translate(attribute.trim_end().trim_end_matches(']'));
                guard = add_guard(&mut outline, *reached, &expression, line);
                *reached = add_guard(&mut outline, *reached, &format!("!({expression})"), line);
            }
            blocks.push(Block::Branch { outer, first_line: line + 1 });
            blank(between.start..at + 1);
        } else if let Some((start, name)) = wrapper_before(source, at) {
            blocks.push(if name == "cfg_if" { Block::Choice(guard) } else { Block::Wrapper });
            blank(start..at + 1);
        } else {
            blocks.push(Block::Code);
        }
    }
    Ok(Prepared { outline, views: Vec::from_iter(String::from_utf8(view)) })
}

/// Where the macro before a brace starts, and its name, if it starts a line and is a wrapper.
fn wrapper_before(source: &str, brace: usize) -> Option<(usize, &str)> {
    let with_path = source[..brace].strip_suffix("! ")?;
    let before = with_path.trim_end_matches(|it: char| it.is_alphanumeric() || "_:".contains(it));
    let name = with_path[before.len()..].rsplit(':').next()?;
    let starts_line = before.is_empty() || before.trim_end_matches([' ', '\t']).ends_with('\n');
    let is_wrapper = name.strip_prefix("cfg_").is_some_and(|it| !matches!(it, "select" | "match"));
    (starts_line && is_wrapper).then_some((before.len(), name))
}

fn add_guard(outline: &mut Outline, parent: GuardId, expression: &str, line: u32) -> GuardId {
    let id = outline.guards.len() as GuardId + 1;
    outline.strings.extend(["\0", expression]);
    outline.guards.push(Guard { kind: GuardKind::Directive, parent, expression: id, line });
    id
}
