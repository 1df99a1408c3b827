//! Finds the names to offer in a "did you mean" message. Case is ignored, and the best comes first.

/// Only this much of what was typed is compared, which bounds the time for a huge argument.
const MAX_TYPED_BYTES: usize = 100;

/// Up to three names from a short list, such as tools or settings, that resemble `typed`.
///
/// The measure is Jaro-Winkler, which favors a shared prefix: `function` finds `func`.
pub fn similar_names<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed[..typed.floor_char_boundary(MAX_TYPED_BYTES)].to_lowercase();
    let score = |name: &'a str| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name);
    let mut scored: Vec<_> = names.into_iter().map(score).filter(|it| it.0 > 0.8).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// Up to five names from a symbol table: misspellings of `typed`, then names that contain it.
///
/// This is stricter and cheaper than [`similar_names`], since a large program has thousands of
/// symbols with any common prefix.
pub fn similar_symbols<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let max_edits = (typed.len() / 4).clamp(1, 3);
    let letters = |name: &str| {
        name.bytes().fold(0u64, |set, byte| set | 1 << (byte.to_ascii_lowercase() % 64))
    };
    let (lower, typed_letters) = (typed.to_ascii_lowercase(), letters(typed));
    let mut ranked: Vec<(usize, &str)> = names
        .into_iter()
        .filter(|name| name.len() + max_edits >= typed.len() && *name != typed)
        .filter_map(|name| {
            // Each missing letter needs an edit, which rules out nearly every name at once.
            let missing = (typed_letters & !letters(name)).count_ones() as usize;
            let is_close = missing <= max_edits && name.len() <= typed.len() + max_edits;
            let edits = is_close.then(|| strsim::osa_distance(&lower, &name.to_ascii_lowercase()));
            let contains =
                || missing == 0 && typed.len() > 2 && name.to_ascii_lowercase().contains(&lower);
            let cost = edits
                .filter(|&edits| edits <= max_edits)
                .or_else(|| contains().then(|| max_edits + name.len()));
            cost.map(|cost| (cost, name))
        })
        .collect();
    ranked.sort_unstable();
    ranked.dedup();
    ranked.into_iter().take(5).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_list_forgives_a_different_ending() {
        assert_eq!(similar_names("Function", ["depth", "func"]), ["func"]);
        assert_eq!(similar_names("dept", ["depths", "depth"]), ["depth", "depths"]);
        assert!(similar_names("zzz", ["func", "depth"]).is_empty());
    }

    #[test]
    fn misspelled_symbols_come_before_longer_ones() {
        let symbols = ["do_wifi_init", "wifi_exit_all", "wifi_inti", "wifi_init", "wifi_inti"];
        assert_eq!(similar_symbols("wifi_init", symbols), ["wifi_inti", "do_wifi_init"]);
    }
}
