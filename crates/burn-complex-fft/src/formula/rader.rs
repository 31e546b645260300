//! Rader's algorithm. For a prime `p` with generator `g`, the indices from 1 to `p − 1` are the powers of
//! `g`, and in that order the DFT is a circular convolution of `p − 1` points:
//!
//! `X[g^−q] = x[0] + Σ x[g^j]·w^(g^(j − q))`

use num_complex::Complex64;

use super::roots::{root, spectrum};

pub(crate) fn is_prime(n: usize) -> bool {
    n > 1 && (2..=n.isqrt()).all(|factor| !n.is_multiple_of(factor))
}

/// The powers of `base` modulo `prime`, from the zeroth until they repeat.
pub(crate) fn powers(base: usize, prime: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1), move |power| {
        Some(power * base % prime).filter(|&next| next != 1)
    })
}

/// The smallest generator (primitive root) modulo `prime`, and its modular inverse.
pub(crate) fn generators(prime: usize) -> [usize; 2] {
    let generator = (1..prime)
        .find(|&base| powers(base, prime).count() == prime - 1)
        .expect("every prime has a generator");
    [generator, powers(generator, prime).last().unwrap_or(1)]
}

/// The spectrum of the convolution's filter, divided by its length.
pub(crate) fn filter_spectrum(prime: usize) -> Vec<Complex64> {
    let [_, inverse] = generators(prime);
    spectrum(powers(inverse, prime).map(|power| root(power, prime) / (prime - 1) as f64).collect())
}
