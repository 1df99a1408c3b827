//! A cache with interior mutability, so that computing one entry may look up others.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq, V> Memo<K, V> {
    /// Removes an entry, to work on it and [`Memo::put`] it back.
    pub fn take(&self, key: &K) -> Option<V> {
        self.0.borrow_mut().remove(key)
    }

    pub fn put(&self, key: K, value: V) {
        self.0.borrow_mut().insert(key, value);
    }

    /// Clears the cache if it has more than `entries` entries.
    pub fn limit(&self, entries: usize) {
        if self.0.borrow().len() > entries {
            self.0.borrow_mut().clear();
        }
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.0.borrow().get(key).cloned()
    }

    pub fn set(&self, key: K, value: V) -> V {
        self.0.borrow_mut().insert(key, value.clone());
        value
    }

    pub fn get_or(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| self.set(key, make()))
    }

    pub fn remove(&self, key: &K) {
        self.0.borrow_mut().remove(key);
    }

    /// Returns whether any entry was removed.
    pub fn remove_where(&self, is_stale: impl Fn(&K, &V) -> bool) -> bool {
        self.0.borrow_mut().extract_if(|key, value| is_stale(key, value)).count() > 0
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }
}
