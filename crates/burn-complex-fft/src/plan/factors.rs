//! Splits a length into the fewest and most balanced factors that a bound allows.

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

/// The most balanced of the [`splits`] of `n` with the fewest factors.
pub(super) fn fewest(n: usize, divisors: &[usize]) -> Option<Vec<usize>> {
    (1..=n.ilog2()).find_map(|count| splits(n, count, divisors).next())
}

/// The ways to write `n` as a product of `count` of its `divisors`, each with its largest factor first. More
/// balanced splits come first.
pub(super) fn splits(
    n: usize,
    count: u32,
    divisors: &[usize],
) -> Box<dyn Iterator<Item = Vec<usize>> + '_> {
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
