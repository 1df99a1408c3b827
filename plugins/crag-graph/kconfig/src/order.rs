//! Orders the symbols so that evaluating them in turn never recurses far.

use crate::model::{Expr, Model, Property, SymbolId};

/// A depth-first post-order, with a stack of its own since a chain may be of any length.
pub fn dependencies_first(model: &Model) -> Vec<SymbolId> {
    let mut order = Vec::with_capacity(model.symbols.len());
    let mut is_seen = vec![false; model.symbols.len()];
    let mut is_scope_seen = vec![false; model.scopes.len()];
    let all = (0..model.symbols.len() as u32).rev().map(SymbolId);
    let mut pending: Vec<(SymbolId, bool)> =
        all.chain(model.modules).map(|id| (id, false)).collect();
    while let Some((id, is_finished)) = pending.pop() {
        if is_finished {
            order.push(id);
        } else if !std::mem::replace(&mut is_seen[id.0 as usize], true) {
            pending.push((id, true));
            each_input(model, id, &mut is_scope_seen, &mut |it| pending.push((it, false)));
        }
    }
    order
}

/// Visits the symbols that a value comes from. Each scope's are visited only for its first user.
fn each_input(
    model: &Model,
    id: SymbolId,
    is_scope_seen: &mut [bool],
    visit: &mut impl FnMut(SymbolId),
) {
    let symbol = model.symbol(id);
    let reverse = || symbol.selected_by.iter().chain(&symbol.implied_by);
    reverse().map(|(by, _)| *by).chain(symbol.choice).for_each(&mut *visit);
    let values = symbol.defaults.iter().map(|(value, _)| value).filter(|_| !symbol.is_choice);
    let mut inputs: Vec<&Expr> = values.chain(symbol.ranges.iter().flat_map(|it| &it.0)).collect();
    let properties = (symbol.definitions.iter().chain(&symbol.prompts))
        .chain(symbol.defaults.iter().map(|it| &it.1))
        .chain(symbol.ranges.iter().map(|it| &it.1))
        .chain(reverse().map(|it| &it.1));
    for Property { scope, condition, .. } in properties {
        inputs.push(condition);
        let mut next = Some(*scope);
        while let Some(at) = next.filter(|&at| !std::mem::replace(&mut is_scope_seen[at], true)) {
            let scope = &model.scopes[at];
            inputs.extend(scope.depends.iter().chain(&scope.visible));
            next = scope.parent;
        }
    }
    inputs.into_iter().for_each(|it| it.each_symbol(visit));
}
