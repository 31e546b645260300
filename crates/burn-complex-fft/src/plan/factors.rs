//! Splits a length into as few, and as even, factors as a bound allows.

use super::Limits;
use crate::formula::rader::is_prime;
use crate::formula::smooth::is_smooth;

/// The largest prime with a codelet of its own.
pub(super) const LARGEST_PRIME: usize = 31;

/// Whether a transform of `n` points needs nothing but codelets.
pub(crate) fn has_codelets(n: usize) -> bool {
    is_smooth(n, LARGEST_PRIME)
}

/// The fewest factors of `n` that `allowed` accepts, largest first, with the largest as small as
/// it can be. No allowed factor exceeds `bound`.
pub(super) fn balanced(n: usize, bound: usize, allowed: impl Fn(usize) -> bool) -> Vec<usize> {
    let divisors: Vec<_> =
        (2..=bound.min(n)).filter(|&d| n.is_multiple_of(d) && allowed(d)).collect();
    (1..=n.ilog2()).find_map(|count| split(n, count, &divisors)).unwrap_or_else(|| vec![n])
}

fn split(n: usize, count: u32, divisors: &[usize]) -> Option<Vec<usize>> {
    if count == 1 {
        return divisors.contains(&n).then(|| vec![n]);
    }
    divisors.iter().enumerate().find_map(|(index, &largest)| {
        if !n.is_multiple_of(largest) || largest.saturating_pow(count) < n {
            return None;
        }
        let mut factors = split(n / largest, count - 1, &divisors[..=index])?;
        factors.insert(0, largest);
        Some(factors)
    })
}

impl Limits {
    /// How many values a tile may hold: half of a typical register file, if shared memory allows.
    pub(super) fn tile_capacity(&self) -> usize {
        (self.shared_bytes.min(128 << 10) / self.value_bytes).min(self.units * self.values_per_unit)
    }

    /// Whether a plane of `rows` by `columns` points can be transformed in one tile.
    pub fn holds_plane(&self, rows: usize, columns: usize) -> bool {
        rows.min(columns) > 1
            && rows.saturating_mul(columns) <= self.tile_capacity()
            && has_codelets(rows * columns)
    }

    /// The radices of an on-chip transform of `len` points.
    pub fn radices(&self, len: usize) -> Vec<usize> {
        self.radices_up_to(len, self.values_per_unit)
    }

    /// The same, with no composite radix above `largest`.
    pub(super) fn radices_up_to(&self, len: usize, largest: usize) -> Vec<usize> {
        balanced(len, largest.max(LARGEST_PRIME), |radix| radix <= largest || is_prime(radix))
    }
}
