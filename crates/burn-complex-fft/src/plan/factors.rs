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

/// The divisors of `n` from 2 to `bound` that `allowed` accepts, in order.
pub(super) fn divisors(n: usize, bound: usize, allowed: impl Fn(usize) -> bool) -> Vec<usize> {
    (2..=bound.min(n)).filter(|&divisor| n.is_multiple_of(divisor) && allowed(divisor)).collect()
}

/// The first of the [`splits`] of `n` into as few of its `divisors` as will do.
pub(super) fn fewest(n: usize, divisors: &[usize]) -> Option<Vec<usize>> {
    (1..=n.ilog2()).find_map(|count| splits(n, count, divisors).next())
}

/// The ways to write `n` as a product of `count` of its `divisors`, largest first. The more even ways
/// come first.
fn splits(n: usize, count: u32, divisors: &[usize]) -> Box<dyn Iterator<Item = Vec<usize>> + '_> {
    if count == 1 {
        return Box::new(divisors.contains(&n).then(|| vec![n]).into_iter());
    }
    let largest = (divisors.iter().enumerate()).filter(move |(_, largest)| {
        n.is_multiple_of(**largest) && largest.saturating_pow(count) >= n
    });
    Box::new(largest.flat_map(move |(index, &largest)| {
        splits(n / largest, count - 1, &divisors[..=index])
            .map(move |rest| [vec![largest], rest].concat())
    }))
}

impl Limits {
    /// How many values a tile may hold: half of a typical register file, if shared memory allows.
    pub(super) fn capacity(&self, takes_turns: bool) -> usize {
        let places = self.shared_bytes / self.place_bytes(takes_turns);
        places.min((128 << 10) / self.value_bytes).min(self.units * self.values_per_unit)
    }

    /// The shared memory that one value takes.
    pub(super) fn place_bytes(&self, takes_turns: bool) -> usize {
        self.value_bytes >> u32::from(takes_turns)
    }

    /// The most that any tile holds.
    pub(super) fn tile_capacity(&self) -> usize {
        self.capacity(self.takes_turns != Some(false))
    }

    /// Whether a line of `n` points, which [has codelets](has_codelets), takes a single pass.
    pub fn holds_line(&self, n: usize) -> bool {
        n <= self.tile_capacity()
    }

    /// Whether a plane of `rows` by `columns` points can be transformed in one tile.
    pub fn holds_plane(&self, rows: usize, columns: usize) -> bool {
        rows.min(columns) > 1
            && rows.saturating_mul(columns) <= self.tile_capacity()
            && has_codelets(rows * columns)
    }

    /// The fewest and most even radices of an on-chip transform of `len` points.
    pub fn radices(&self, len: usize) -> Vec<usize> {
        self.radix_choices(len).swap_remove(0)
    }

    /// The most even ways to take `len` points through the fewest stages, and through one more.
    pub(super) fn radix_choices(&self, len: usize) -> Vec<Vec<usize>> {
        const WAYS: usize = 3;
        let largest = self.values_per_unit;
        let radices =
            divisors(len, largest.max(LARGEST_PRIME), |radix| radix <= largest || is_prime(radix));
        let fewest = fewest(len, &radices).unwrap_or_else(|| vec![len]);
        let count = fewest.len();
        let others = [count, count + 1]
            .into_iter()
            .flat_map(|count| splits(len, count as u32, &radices).take(WAYS));
        let others = others.skip(1).filter(|radices| radices[radices.len() - 1] > 2);
        [fewest].into_iter().chain(others).collect()
    }
}
