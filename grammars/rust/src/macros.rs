//! Finds calls and references in a macro's arguments, which the parser leaves as tokens.

use mortise_grammar::{Node, Reader, Route};
use mortise_sdk::outline::UsageKind;

/// Finds the calls in a tree of tokens: paths and chains of members, before parentheses.
pub fn calls(reader: &mut Reader, tokens: Node) {
    let mut trees = vec![tokens];
    while let Some(tree) = trees.pop() {
        let first = trees.len();
        // The route so far, the token that it ends with, and whether that is a name to call.
        let mut chain: Option<(Route, Node, bool)> = None;
        let (mut previous, mut is_path) = (None, false);
        for token in tree.children() {
            let gap = previous.replace(token).map_or("", |previous| previous.gap_to(token));
            let is_tree = matches!(token.kind(), "token_tree" | "token_repetition");
            trees.extend(is_tree.then_some(token));
            let goes_on =
                matches!(gap, "." | "::" | "?." | "::<") || (is_tree && matches!(gap, "" | "!"));
            if let Some((route, name, true)) =
                chain.as_ref().filter(|_| is_path && !goes_on && gap.starts_with([',', ';']))
            {
                reader.add_reference(route, *name);
            }
            is_path = if goes_on {
                is_path && gap == "::"
            } else {
                !reader.is_local(token.text()) && !gap.ends_with('.')
            };
            chain = match chain.take() {
                Some((route, name, true)) if is_tree && gap == "!" => {
                    reader.add_usage(UsageKind::Macro, &route, name);
                    None
                }
                Some((route, name, is_callable)) if gap.is_empty() && opens_arguments(token) => {
                    if is_callable && !matches!(name.text(), "Some" | "Ok" | "Err") {
                        reader.add_usage(UsageKind::Call, &route, name);
                    }
                    Some((route.called_with("*="), token, false))
                }
                _ if is_tree => None,
                Some((route, ..)) if matches!(gap, "." | "::" | "?.") => {
                    let route = if gap == "?." { route.step("@inner", "") } else { route };
                    Some((route.member(token.text()), token, true))
                }
                _ => start(reader, token, gap).map(|(route, is_free)| (route, token, is_free)),
            };
        }
        if let Some((route, name, true)) = chain.filter(|_| is_path) {
            reader.add_reference(&route, name);
        }
        trees[first..].reverse();
    }
}

fn opens_arguments(token: Node) -> bool {
    token.kind() == "token_tree" && token.text().starts_with('(')
}

/// The route that starts with a token, and whether a call of it would be worth noting.
fn start(reader: &Reader, token: Node, gap: &str) -> Option<(Route, bool)> {
    match (token.kind(), token.text()) {
        (_, "self" | "Self") => Some((Route::own(), false)),
        (_, "$crate") => Some((reader.route_of_name("crate"), false)),
        ("identifier" | "crate" | "super" | "primitive_type", name) => {
            if (gap.ends_with('.') && !gap.ends_with("..")) || gap.ends_with(">::") {
                return Some((Route::unknown().member(name), true));
            }
            let is_declared = ["fn", "struct", "#"].iter().any(|word| gap.ends_with(word));
            let is_keyword = matches!(name, "in" | "else" | "move" | "ref" | "dyn");
            let starts_path = token.next_sibling().is_some_and(|it| token.gap_to(it) == "::");
            let route =
                if starts_path { reader.route_of_path(name) } else { reader.route_of_name(name) };
            let is_local = route == Route::unknown().member(name);
            (!is_declared && !is_keyword).then_some((route, !is_local))
        }
        _ => None,
    }
}
