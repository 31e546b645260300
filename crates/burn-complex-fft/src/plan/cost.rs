//! Estimates the time of a pass, from what it moves, what it computes, and how many cubes hide each
//! other's waits.
//!
//! Time is counted in instructions for each point. The weights were fitted on an H100, through CUDA and
//! through Vulkan, to the times of 5000 passes of many lengths and shapes. Among those, the shape with the
//! least estimate is 3% slower than the best in the mean.

use super::occupancy::{Occupancy, REGISTERS};
use super::shape::Shape;
use super::tile::{PLANE, TileRequest};
use super::{Planes, SECTOR, Writing};

/// Of reading a complex value from global memory, or of writing one.
const TRANSFER: f64 = 89.0;
/// Starting a unit, and finding its lines.
const PER_UNIT: f64 = 180.0;
/// Finding a butterfly's values, and doing so where its place in the tile takes a division.
const PER_BUTTERFLY: [f64; 2] = [26.5, 33.0];
/// Each value of a butterfly, beyond the codelet.
const PER_VALUE: f64 = 2.7;
/// For each point: loading and storing it, a staged load, a staged store, the twiddles between passes,
/// tangling bins, and Rader's reordering.
const EXTRAS: [f64; 6] = [35.0, 5.0, 5.0, 10.0, 16.0, 26.0];
/// For each point, the second turn of an exchange, of a staged copy, and of Rader's reordering.
const TURNS: [f64; 3] = [2.4, 8.0, 34.0];
/// For each point, where a unit meets other weights of the window in each round.
const WINDOW: f64 = 15.5;

/// What all shapes with the same radices have in common.
pub(super) struct Estimate<'a> {
    request: &'a TileRequest<'a>,
    /// The radix of each stage, and the instructions of its butterfly.
    stages: Vec<(usize, f64)>,
    /// The instructions for each point that no stage accounts for.
    extras: f64,
    /// Whether it stages its load, and its store.
    copies: [bool; 2],
    /// Whether its last stage would write parts of sectors, unless a run mends that.
    is_ragged: bool,
}

/// Those of a codelet, for each of its values.
fn instructions(radix: usize) -> f64 {
    match (2..=radix).find(|&prime| radix.is_multiple_of(prime)) {
        None => 0.0,
        Some(2) => 2.4 + instructions(radix / 2),
        Some(prime) => (prime + 2) as f64 + instructions(radix / prime),
    }
}

/// Whether a unit's place in a row of `period` items is the same in each round, or moves by a constant.
fn is_in_step(units: usize, period: usize) -> bool {
    units.is_multiple_of(period) || period.is_multiple_of(units)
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
        let tangles = self.load.paired_bins().or(self.store.paired_bins()).is_some();
        let copies = [self.stages_load(first), self.stages_store(last)];
        let has = [true, copies[0], copies[1], self.rotates, tangles, self.factor.is_rader()];
        Estimate {
            request: self,
            stages: all
                .into_iter()
                .map(|radix| (radix, radix as f64 * (instructions(radix) + PER_VALUE)))
                .collect(),
            extras: has.into_iter().zip(EXTRAS).map(|(has, each)| f64::from(has) * each).sum(),
            copies,
            is_ragged: last >= PLANE && !self.store_across && !tangles && self.splits_sectors(last),
        }
    }
}

impl Estimate<'_> {
    /// The time for each point, and how its cubes share a multiprocessor.
    pub fn of(&self, shape: &Shape) -> (f64, Occupancy) {
        let (&Shape { lines, units, .. }, &TileRequest { factor, rows, .. }) =
            (shape, self.request);
        let rounds = |radix: usize| (lines * factor.len * rows / radix).div_ceil(units);
        let (mut of_unit, mut held) = (PER_UNIT, 0);
        for &(radix, codelet) in &self.stages {
            let period =
                if self.request.deals_across() { lines } else { factor.len.div_ceil(radix) };
            let finding = PER_BUTTERFLY[usize::from(!is_in_step(units, period))];
            of_unit += rounds(radix) as f64 * (codelet + finding);
            held = held.max(rounds(radix) * radix);
        }
        let occupancy = Occupancy::new(self.request, shape, self.shared_bytes(shape), held);

        let of_point = of_unit * units as f64 / (lines * factor.points * rows) as f64;
        let computing = (of_point + self.extras + self.turns(shape) + self.window(units))
            * self.repeats(lines)
            * occupancy.stalls();
        // A compiler tends to start the loads of a round only when the one before it is done.
        let late_rounds = if self.copies[0] { 0 } else { rounds(self.stages[0].0) - 1 };
        let moving =
            TRANSFER * self.transfers(lines) * (occupancy.delays() + 0.02 * late_rounds as f64);
        // The two overlap, but not perfectly.
        let time = (computing.powi(5) + moving.powi(5)).powf(0.2);
        (time * self.risks(shape, occupancy.floats), occupancy)
    }

    fn exchanges(&self) -> usize {
        self.stages.len() - 1 - usize::from(self.request.convolves)
    }

    /// With the padding that most tiles need to avoid bank conflicts.
    fn shared_bytes(&self, shape: &Shape) -> usize {
        let TileRequest { factor, rows, limits, .. } = *self.request;
        if self.exchanges() == 0 && !self.copies.contains(&true) {
            return 0;
        }
        // After a stage that starts a transform, an even radix leaves a gap after each butterfly.
        let starts = [0, if self.request.convolves { self.stages.len() / 2 } else { 0 }];
        let blocks = starts.into_iter().map(|stage| self.stages[stage].0);
        let block = blocks.filter(|&radix| radix % 2 == 0 && radix < factor.len).min();
        let pitch = factor.room()
            + match block.filter(|_| !self.request.load_across) {
                Some(block) => factor.len / block.max(8),
                None => usize::from(shape.lines > 1),
            };
        shape.lines * rows * pitch * limits.place_bytes(shape.takes_turns)
    }

    fn turns(&self, shape: &Shape) -> f64 {
        let factor = self.request.factor;
        let copies = self.copies.iter().filter(|&&copies| copies).count();
        let values = (self.exchanges() * factor.len) as f64 / factor.points as f64;
        let counts = [values, copies as f64, factor.is_rader().into()];
        f64::from(shape.takes_turns)
            * counts.iter().zip(TURNS).map(|(count, each)| count * each).sum::<f64>()
    }

    fn window(&self, units: usize) -> f64 {
        let period = match self.request.store.writing {
            Writing::Overlapped { overlap, .. } => overlap.hop,
            _ if self.request.load.framed && self.copies[0] => self.request.factor.points,
            _ => 1,
        };
        if is_in_step(units, period) { 0.0 } else { WINDOW }
    }

    /// A compiler cannot be told how many registers to use. This counts against the shapes in which it
    /// tends to take too many, or to find too few, and against those that need more steps.
    fn risks(&self, &Shape { units, takes_turns, .. }: &Shape, floats: usize) -> f64 {
        /// What a unit needs besides its values, and the most that it should need with them.
        const SPARE_REGISTERS: f64 = 24.0;
        const MOST_REGISTERS: f64 = 104.0;
        let excess = |value: f64, limit: f64| (value / limit - 1.0).max(0.0);
        // A first stage that has twiddles loads them all at once.
        let twiddles = if self.request.rotates { self.stages[0].0 as f64 } else { 0.0 };
        let registers = (REGISTERS / units as f64).min(MOST_REGISTERS);
        1.0 + 0.12 * excess(twiddles, 16.0).powi(2)
            + 0.1 * (1.0 - units as f64 / 128.0).max(0.0)
            + 0.05 * f64::from(self.is_ragged)
            + 0.015 * f64::from(takes_turns)
            + 0.06 * excess(units as f64, 512.0)
            + 5.0 * excess(floats as f64 + SPARE_REGISTERS, registers)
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
            reads += 0.22 * (2.0 / sectors - 1.0).clamp(0.0, sectors.recip());
            reads += if is_unaligned(load.len) { 0.16 / sectors.max(1.0) } else { 0.0 };
        }
        if store_across && !is_whole_row {
            let sectors = sectors(store.planes);
            writes += 0.4 * (2.0 / sectors - 1.0).max(0.0);
            writes += if is_unaligned(store.len) { 3.2 / sectors } else { 0.0 };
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
