//! What a device's limits leave for one tile.

use burn_complex::contract::Limits;

use super::factors::{LARGEST_PRIME, divisors, fewest, has_codelets, splits};
use crate::formula::rader::is_prime;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Budget {
    pub device: Limits,
    /// How many complex values a thread can hold in registers.
    pub values_per_thread: usize,
    /// Forces tiles to take turns, or not to. With `None`, the planner chooses.
    pub takes_turns: Option<bool>,
}

impl Budget {
    pub const fn new(limits: Limits) -> Self {
        // Turns would only slow a CPU down.
        let takes_turns = if limits.emulated { Some(false) } else { None };
        // Devices with little shared memory, and f64, have fewer registers to spare.
        let is_roomy = limits.float_bytes <= 4 && limits.shared_bytes >= 48 << 10;
        let device =
            if limits.threads > 1024 { Limits { threads: 1024, ..limits } } else { limits };
        Self { device, values_per_thread: if is_roomy { 32 } else { 16 }, takes_turns }
    }

    /// The size of one complex value.
    pub(super) fn value_bytes(&self) -> usize {
        2 * self.device.float_bytes
    }

    /// How many values a tile may hold: half of a typical register file, if shared memory allows.
    pub(super) fn capacity(&self, takes_turns: bool) -> usize {
        let places = self.device.shared_bytes / self.place_bytes(takes_turns);
        places
            .min((128 << 10) / self.value_bytes())
            .min(self.device.threads * self.values_per_thread)
    }

    /// The shared memory that one value takes.
    pub(super) fn place_bytes(&self, takes_turns: bool) -> usize {
        self.value_bytes() >> u32::from(takes_turns)
    }

    /// The most values that any tile can hold.
    pub(super) fn tile_capacity(&self) -> usize {
        self.capacity(self.takes_turns != Some(false))
    }

    /// Whether a line of `n` points, which [has codelets](has_codelets), takes a single pass.
    pub fn holds_line(&self, n: usize) -> bool {
        n <= self.tile_capacity()
    }

    /// Whether a matrix of `rows` by `columns` points can be transformed in one tile.
    pub fn holds_matrix(&self, rows: usize, columns: usize) -> bool {
        rows.min(columns) > 1
            && rows.saturating_mul(columns) <= self.tile_capacity()
            && has_codelets(rows * columns)
    }

    /// The fewest and most balanced radices of an on-chip transform of `len` points.
    pub fn radices(&self, len: usize) -> Vec<usize> {
        self.radix_choices(len).swap_remove(0)
    }

    /// The most balanced radix lists for `len` points, with the fewest stages and with one stage more.
    pub(super) fn radix_choices(&self, len: usize) -> Vec<Vec<usize>> {
        const WAYS: usize = 3;
        let largest = self.values_per_thread;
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
