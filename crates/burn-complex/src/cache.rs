//! A bounded, thread-safe cache of plans and their tables.

use std::hash::Hash;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use lru::LruCache;

const MAX_ENTRIES: usize = 1024;
/// Entries kept whatever their size: a transform and its inverse, for the forward and the backward pass.
const MIN_ENTRIES: usize = 4;
const MAX_BYTES: usize = 256 << 20;

type Entries<K, V> = LruCache<K, (V, usize)>;

/// Evicts the least recently used entries beyond `MAX_ENTRIES` or `MAX_BYTES`, but keeps `MIN_ENTRIES`.
pub struct Cache<K, V>(LazyLock<Mutex<Entries<K, V>>>);

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// An empty cache.
    #[allow(clippy::new_without_default, reason = "every cache is a static")]
    pub const fn new() -> Self {
        Self(LazyLock::new(|| Mutex::new(LruCache::unbounded())))
    }

    fn lock(&self) -> MutexGuard<'_, Entries<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `make` returns a value and its size in bytes. It runs unlocked, so that planning one long
    /// transform stalls no other thread.
    pub fn get_or_insert(&self, key: K, make: impl FnOnce(&K) -> (V, usize)) -> V {
        if let Some((value, _)) = self.lock().get(&key) {
            return value.clone();
        }
        let (value, bytes) = make(&key);
        let mut entries = self.lock();
        entries.put(key, (value.clone(), bytes));
        let mut total: usize = entries.iter().map(|(_, (_, bytes))| bytes).sum();
        while entries.len() > MAX_ENTRIES || (total > MAX_BYTES && entries.len() > MIN_ENTRIES) {
            total -= entries.pop_lru().map_or(0, |(_, (_, bytes))| bytes);
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_bounded_under_thousands_of_keys_from_many_threads() {
        let cache = Cache::new();
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    for key in 0..3000 {
                        assert_eq!(cache.get_or_insert(key, |_| (2 * key, 1)), 2 * key);
                    }
                });
            }
        });
        assert_eq!(cache.lock().len(), MAX_ENTRIES);
    }

    #[test]
    fn evicts_by_size_and_keeps_the_newest() {
        let cache = Cache::new();
        cache.get_or_insert(1, |_| ("small", 8));
        assert_eq!(cache.get_or_insert(1, |_| ("made again", 8)), "small");
        for key in 2..2 + MIN_ENTRIES {
            cache.get_or_insert(key, |_| ("huge", 2 * MAX_BYTES));
        }
        assert_eq!(cache.lock().len(), MIN_ENTRIES);
        assert_eq!(cache.get_or_insert(2, |_| ("made again", 8)), "huge");
    }
}
