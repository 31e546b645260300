//! The constants of a plan, in one array. Each method appends a table and returns its offset.

use std::collections::HashMap;

use num_complex::Complex64;

use super::pass::{Rader, Rotation, Stage};
use crate::formula::rader::{filter_spectrum, generators, powers};
use crate::formula::roots::{chirp, chirp_spectrum, root};

#[derive(Default)]
pub(super) struct Tables {
    values: Vec<Complex64>,
    /// Twiddle table offsets by radix and span. Stages that share a table also share its cache lines.
    of_stages: HashMap<(usize, usize), usize>,
}

impl Tables {
    fn append(&mut self, values: impl IntoIterator<Item = Complex64>) -> usize {
        let offset = self.values.len();
        self.values.extend(values);
        offset
    }

    /// `[row, column]`: the `order`-th root of unity to the power `row·step·column`.
    fn powers(&mut self, rows: usize, step: usize, columns: usize, order: usize) -> usize {
        self.append(
            (0..rows)
                .flat_map(|row| (0..columns).map(move |column| root(row * step * column, order))),
        )
    }

    pub fn stage(&mut self, radix: usize, span: usize) -> usize {
        if let Some(&offset) = self.of_stages.get(&(radix, span)) {
            return offset;
        }
        let offset = self.powers(radix, 1, span, radix * span);
        self.of_stages.insert((radix, span), offset);
        offset
    }

    pub fn rotation(&mut self, span: usize, points: usize, first: &Stage) -> Rotation {
        let (butterflies, order) = (first.partition.width, span * points);
        let by_butterfly = self.powers(butterflies, 1, span, order);
        Rotation { span, by_butterfly, by_slot: self.powers(first.radix, butterflies, span, order) }
    }

    /// `i·exp(−2πi·k/n)` for `k ≤ n / 2`: the twiddles that combine the spectra of even and odd samples.
    pub fn half_turn(&mut self, n: usize) -> usize {
        self.append((0..=n / 2).map(|k| Complex64::I * root(k, n)))
    }

    /// The first `n` powers of the `n`-th root of `i`.
    pub fn twist(&mut self, n: usize) -> usize {
        self.append((0..n).map(|k| root(4 * n - k, 4 * n)))
    }

    pub fn chirp(&mut self, n: usize) -> usize {
        self.append(chirp(n))
    }

    pub fn chirp_spectrum(&mut self, n: usize, len: usize) -> usize {
        self.append(chirp_spectrum(n, len))
    }

    pub fn rader(&mut self, prime: usize) -> Rader {
        let generators = generators(prime);
        let [inputs, outputs] =
            generators.map(|base| powers(base, prime).map(|power| power as f64));
        let powers = self.append(inputs.zip(outputs).map(|(re, im)| Complex64::new(re, im)));
        Rader { prime, generators, powers }
    }

    pub fn rader_spectrum(&mut self, prime: usize) -> usize {
        self.append(filter_spectrum(prime))
    }

    pub fn into_values(self) -> Vec<Complex64> {
        self.values
    }
}
