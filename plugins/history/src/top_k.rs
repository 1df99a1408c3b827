//! Selects the best few of many items.

use std::cmp::Ordering;

/// Keeps the first `count` items in this order and sorts them, without sorting the rest.
pub fn keep_first<T>(items: &mut Vec<T>, count: usize, order: impl Fn(&T, &T) -> Ordering) {
    if count < items.len() {
        items.select_nth_unstable_by(count, &order);
        items.truncate(count);
    }
    items.sort_unstable_by(order);
}
