//! Estimates the time of a pass, from what it moves, what it computes, and how many cubes hide each
//! other's waits.
//!
//! Time is counted in instructions for each point. The weights were fitted on an H100, to the times
//! of 1500 passes of many lengths and shapes. Among those, the shape with the least estimate is 3% slower
//! than the best in the mean.

use super::tile::{PLANE, TileRequest};
use super::{Planes, SECTOR};

/// Of reading a complex value from global memory, or of writing one.
const TRANSFER: f64 = 96.0;
/// Starting a unit, and finding its lines.
const PER_UNIT: f64 = 96.0;
/// Finding a butterfly's values, and doing so where its place in the tile takes a division.
const PER_BUTTERFLY: [f64; 2] = [22.0, 39.0];
/// For each point: a staged copy, the twiddles between passes, tangling bins, and Rader's reordering.
const EXTRAS: [f64; 4] = [6.4, 5.7, 23.0, 21.0];

/// What the cubes on one multiprocessor share.
const REGISTERS: f64 = 65536.0;
const RESIDENT_UNITS: f64 = 2048.0;
/// Shared memory, where a device allows one cube less than this.
const LEAST_RESIDENT_BYTES: usize = 96 << 10;

/// What a unit needs besides its values, and the most that it should need with them.
const SPARE_REGISTERS: f64 = 24.0;
const MOST_REGISTERS: f64 = 104.0;

/// What all shapes with the same radices have in common.
pub(super) struct Estimate<'a> {
    request: &'a TileRequest<'a>,
    /// The radix of each stage, and the instructions of its butterfly.
    stages: Vec<(usize, f64)>,
    /// The instructions for each point that no stage accounts for.
    extras: f64,
}

/// Those of a codelet, for each of its values.
fn instructions(radix: usize) -> f64 {
    match (2..=radix).find(|&prime| radix.is_multiple_of(prime)) {
        None => 0.0,
        Some(2) => 2.4 + instructions(radix / 2),
        Some(prime) => (prime + 2) as f64 + instructions(radix / prime),
    }
}

impl TileRequest<'_> {
    pub fn estimate(&self, radices: &[usize]) -> Estimate<'_> {
        let mut all = radices.to_vec();
        if self.rows > 1 {
            all.extend(self.limits.radices(self.rows));
        } else if self.convolves {
            all.extend(radices.iter().rev());
        }
        let [first, last] = [all[0], all[all.len() - 1]].map(|radix| self.factor.len / radix);
        let counts = [
            u8::from(self.stages_load(first)) + u8::from(self.stages_store(last)),
            self.rotates.into(),
            self.load.paired_bins().or(self.store.paired_bins()).is_some().into(),
            self.factor.is_rader().into(),
        ];
        Estimate {
            request: self,
            stages: all
                .into_iter()
                .map(|radix| (radix, radix as f64 * instructions(radix)))
                .collect(),
            extras: counts.iter().zip(EXTRAS).map(|(&count, each)| f64::from(count) * each).sum(),
        }
    }
}

impl Estimate<'_> {
    /// The time for each point, and the most values that a unit holds.
    pub fn of(&self, lines: usize, units: usize) -> (f64, usize) {
        let TileRequest { factor, rows, limits, .. } = *self.request;
        let values = lines * factor.len * rows;
        let (mut of_unit, mut held) = (PER_UNIT, 0);
        for &(radix, codelet) in &self.stages {
            let period =
                if self.request.deals_across() { lines } else { factor.len.div_ceil(radix) };
            let divides = !units.is_multiple_of(period) && !period.is_multiple_of(units);
            let rounds = (values / radix).div_ceil(units);
            of_unit += rounds as f64 * (codelet + PER_BUTTERFLY[usize::from(divides)]);
            held = held.max(rounds * radix);
        }
        let of_point = of_unit * units as f64 / (lines * factor.points * rows) as f64;
        let floats = held * limits.value_bytes / 4;
        let computing =
            (of_point + self.extras) * self.repeats(lines) * self.stalls(values, floats, units);
        let moving = TRANSFER * self.transfers(lines);
        // The two overlap, but not perfectly.
        let time = (computing.powi(3) + moving.powi(3)).cbrt();
        (time * self.risks(floats, units), held)
    }

    /// How much longer than its instructions a cube takes, whose units each hold so many `floats`.
    fn stalls(&self, values: usize, floats: usize, units: usize) -> f64 {
        let limits = self.request.limits;
        let registers = (SPARE_REGISTERS + 1.62 * floats as f64) * units as f64;
        let bytes = values * limits.value_bytes * 33 / 32 + 1024;
        let share = bytes as f64 / limits.shared_bytes.max(LEAST_RESIDENT_BYTES) as f64;
        let cubes = (REGISTERS / registers - 0.5)
            .min(share.recip().floor())
            .min(RESIDENT_UNITS / units as f64)
            .max(1.0);

        let waits = 0.56 / cubes + 5.3 * PLANE as f64 / (cubes * units as f64);
        // Shared memory is taken from the cache that holds the tables.
        let misses = 0.55 * share * cubes;
        // Planes run four at a time, and only other cubes can fill the gaps.
        let gaps = 0.74 * (units.next_multiple_of(4 * PLANE) as f64 / units as f64 - 1.0)
            / (cubes * cubes);
        (1.0 + waits) * (1.0 + misses) * (1.0 + gaps)
    }

    /// A compiler cannot be told how many registers to use. This counts against the shapes in which it
    /// tends to take too many, or to find too few.
    fn risks(&self, floats: usize, units: usize) -> f64 {
        let excess = |value: f64, limit: f64| (value / limit - 1.0).max(0.0);
        // A first stage that has twiddles loads them all at once.
        let twiddles = if self.request.rotates { self.stages[0].0 as f64 } else { 0.0 };
        let registers = (REGISTERS / units as f64).min(MOST_REGISTERS);
        1.0 + 0.21 * excess(twiddles, 16.0).powi(2)
            + 0.14 * (1.0 - units as f64 / 128.0).max(0.0)
            + 0.1 * (units as f64 / 256.0).log2().max(0.0)
            + 4.0 * excess(floats as f64 + SPARE_REGISTERS, registers)
    }

    /// Lines are transformed in vain where tiles overlap, and past the last column.
    fn repeats(&self, lines: usize) -> f64 {
        match self.request.columns {
            1 => lines as f64 / (lines - self.request.store.lead()) as f64,
            columns => {
                let needed = columns + usize::from(self.request.mirrors_columns());
                needed.next_multiple_of(lines) as f64 / columns as f64
            }
        }
    }

    /// A read and a write, and more where neighbouring columns fill few sectors. A write to part of a
    /// sector is much the worst.
    fn transfers(&self, lines: usize) -> f64 {
        let TileRequest { columns, load, store, load_across, store_across, .. } = *self.request;
        let is_mirrored = self.request.mirrors_columns();
        let is_unaligned = |len: usize| {
            columns > 1
                && (is_mirrored || !columns.is_multiple_of(SECTOR) || !len.is_multiple_of(SECTOR))
        };
        let sectors = |planes: Planes| {
            let floats = if planes == Planes::Paired { 2 * lines } else { lines };
            (floats >> u32::from(is_mirrored)) as f64 / SECTOR as f64
        };
        let is_whole_row = columns > 1 && lines >= columns;
        let (mut reads, mut writes) = (1.0, 1.0);
        if load_across && !is_whole_row {
            let sectors = sectors(load.planes);
            reads += 0.21 * (2.0 / sectors - 1.0).clamp(0.0, sectors.recip());
            reads += if is_unaligned(load.len) { 0.23 / sectors.max(1.0) } else { 0.0 };
        }
        if store_across && !is_whole_row {
            let sectors = sectors(store.planes);
            writes += 0.4 * (2.0 / sectors - 1.0).max(0.0);
            writes += if is_unaligned(store.len) { 2.2 / sectors } else { 0.0 };
        }
        // Frames share their samples, and real values and padded lines are half as long.
        let share = |is_framed, is_half| match (is_framed, is_half) {
            (true, _) => 0.3,
            (_, true) => 0.5,
            _ => 1.0,
        };
        reads * share(load.framed, load.twist.or(load.chirp).is_some())
            + writes * share(store.lead() > 0, store.twist.or(store.chirp).is_some())
    }
}
