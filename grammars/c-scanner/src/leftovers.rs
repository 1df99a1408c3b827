//! A fallback for `#if` branches that no pass scanned. It finds calls from neighboring tokens
//! alone.

use mortise_sdk::outline::{DefinitionId, DefinitionKind, GuardKind, Outline, Usage, UsageKind};
use rustc_hash::FxHashSet;

use crate::builder::OutlineBuilder;
use crate::flow::past_limit;
use crate::token::{Kind, Stream, Token};
use mortise_cpp::runs::is_upper_case;

/// The owner of a usage from this module, until [`assign_leftovers`] finds its function.
const UNASSIGNED: DefinitionId = DefinitionId::MAX;

/// Adds the usages among the tokens that were not `seen`. `receiver` is the qualifier for a member
/// call. If the budget ran out and those tokens may define something, it fails with a reason to
/// skip the file.
pub fn read(
    tokens: &[Token],
    seen: &[bool],
    receiver: &'static [u8],
    is_past_limit: bool,
    builder: &mut OutlineBuilder,
) -> Result<(), String> {
    if !seen.contains(&false) {
        return Ok(());
    }
    let stream = Stream { tokens, source: builder.source };
    let is_disabled = builder.guards_within(|expression| expression == "0");
    let names = || (0..tokens.len()).filter(|&at| stream.kind(at) == Kind::Name);
    let values = names().filter(|&at| seen[at] && stream.kind(at + 1) != Kind::OpenParen);
    let may_be_local: FxHashSet<&[u8]> = values.map(|at| stream.text(at)).collect();
    for at in names().filter(|&at| !seen[at] && !is_disabled[tokens[at].guard as usize]) {
        if may_define(stream, seen, at) {
            if !is_past_limit {
                continue;
            }
            return Err("too many #if branches that each start a definition".to_owned());
        }
        let Some(kind) = usage_kind(stream, at) else { continue };
        let (name, Token { line, mut guard, .. }) = (stream.text(at), tokens[at]);
        if kind != UsageKind::MemberCall && may_be_local.contains(name) {
            let unknown = past_limit("whether a name is a local, among too many #if branches");
            guard = builder.guard(GuardKind::Branch, guard, unknown, line);
        }
        let qualifier =
            if kind == UsageKind::MemberCall { builder.strings.share(receiver) } else { 0 };
        let name = builder.strings.share(name);
        builder.usage(Usage { kind, name, qualifier, within: UNASSIGNED, line, guard });
    }
    Ok(())
}

fn may_define(stream: Stream, seen: &[bool], at: usize) -> bool {
    let is_name = |at: usize| {
        stream.kind(at) == Kind::Name
            && !matches!(stream.text(at), b"new" | b"throw" | b"await" | b"co_await")
    };
    let mut before = (0..at).rev().take_while(|&earlier| !seen[earlier]).take(4);
    let before = before.find(|&it| !matches!(stream.kind(it), Kind::Star | Kind::Ampersand));
    let follows_type = before.is_some_and(|it| stream.kind(it).starts_declaration() || is_name(it));
    matches!(stream.text(at), b"class" | b"namespace")
        || follows_type && matches!(stream.kind(at + 1), Kind::OpenParen | Kind::Colon)
}

fn usage_kind(stream: Stream, at: usize) -> Option<UsageKind> {
    use Kind::*;
    match (stream.kind_before(at), stream.kind(at + 1)) {
        (Member, OpenParen) => Some(UsageKind::MemberCall),
        (Colon, OpenParen) if stream.kind_before(at - 1) == Colon => Some(UsageKind::MemberCall),
        (_, OpenParen) => Some(UsageKind::Call),
        (Member, _) => None,
        _ if is_upper_case(stream.text(at)) => None,
        (Ampersand | Assign | Comma | OpenParen, _) | (_, Comma | CloseParen | Semicolon) => {
            Some(UsageKind::Reference)
        }
        _ => None,
    }
}

/// Assigns each usage from an unscanned `#if` branch to the innermost definition around its line,
/// or else to the file.
pub fn assign_leftovers(outline: &mut Outline) {
    let mut usages: Vec<_> =
        outline.usages.iter_mut().filter(|it| it.within == UNASSIGNED).collect();
    if usages.is_empty() {
        return;
    }
    usages.sort_by_key(|usage| usage.line);
    let mut waiting: Vec<_> = outline.definitions.iter().zip(1..).collect();
    waiting.retain(|(definition, _)| definition.kind != DefinitionKind::Macro);
    waiting.sort_by_key(|(definition, id)| std::cmp::Reverse((definition.first_line, *id)));
    let mut open = Vec::new();
    for usage in usages {
        while let Some(next) = waiting.pop_if(|(it, _)| it.first_line <= usage.line) {
            open.push(next);
        }
        while open.pop_if(|(it, _)| it.last_line < usage.line).is_some() {}
        usage.within = open.last().map_or(0, |(_, id)| *id);
    }
}
