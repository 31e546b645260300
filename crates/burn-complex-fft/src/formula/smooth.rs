//! Lengths whose prime factors are all small.

/// Whether `n` has no prime factor above `largest`.
pub(crate) fn is_smooth(mut n: usize, largest: usize) -> bool {
    for factor in 2..=largest {
        while n.is_multiple_of(factor) {
            n /= factor;
        }
    }
    n == 1
}

/// The smallest length from `min` up that has no prime factor above 7.
pub(crate) fn next_smooth(min: usize) -> usize {
    let limit = min.next_power_of_two();
    let powers = |start: usize, base: usize| {
        std::iter::successors(Some(start), move |&len| len.checked_mul(base))
            .take_while(move |&len| len <= limit)
    };
    powers(1, 7)
        .flat_map(|len| powers(len, 5))
        .flat_map(|len| powers(len, 3))
        .filter_map(|odd| powers(odd, 2).find(|&len| len >= min))
        .min()
        .unwrap_or(limit)
}
