//! Estimates the time of a pass from its memory traffic, its arithmetic and its occupancy.
//!
//! Time is counted in instructions per point.

use super::occupancy::{Occupancy, REGISTERS};
use super::request::{Shape, TileRequest, WARP};
use super::transfer::{Format, SECTOR, Writing};
use super::weights::Weights;

/// The terms of the estimate that are the same for all shapes with the same radices.
pub(super) struct Estimate<'a> {
    request: &'a TileRequest,
    weights: &'a Weights,
    /// The radix of each stage, and the instructions of its butterfly.
    stages: Vec<(usize, f64)>,
    /// The instructions per point spent outside the stages.
    extras: f64,
    /// Whether the load is staged, and whether the store is.
    copies: [bool; 2],
    /// Whether the last stage would write partial sectors, unless the store is staged as a run.
    is_ragged: bool,
}

/// Instructions per value of a butterfly.
fn instructions(radix: usize, weights: &Weights) -> f64 {
    match (2..=radix).find(|&prime| radix.is_multiple_of(prime)) {
        None => 0.0,
        Some(2) => weights.radix_two + instructions(radix / 2, weights),
        Some(prime) => (prime + 2) as f64 + instructions(radix / prime, weights),
    }
}

/// Whether a thread's index in a row of `period` items is the same in each round, or moves by a constant.
fn is_in_step(threads: usize, period: usize) -> bool {
    threads.is_multiple_of(period) || period.is_multiple_of(threads)
}

impl<'a> Estimate<'a> {
    pub fn new(request: &'a TileRequest, radices: &[usize], weights: &'a Weights) -> Self {
        let TileRequest { factor, rows, load, store, limits, .. } = *request;
        let mut all = radices.to_vec();
        if rows > 1 {
            all.extend(limits.radices(rows));
        } else if request.convolves {
            all.extend(radices.iter().rev());
        }
        let [first, last] = [all[0], all[all.len() - 1]].map(|radix| factor.len / radix);
        let tangles = load.paired_bins().or(store.paired_bins()).is_some();
        let copies = [request.stages_load(first), request.stages_store(last)];
        let extras = weights.point
            + weights.staged_load * f64::from(copies[0])
            + weights.staged_store * f64::from(copies[1])
            + weights.rotation * f64::from(request.rotates)
            + weights.mirroring * f64::from(tangles)
            + weights.rader * f64::from(factor.is_rader());
        let stage = |radix| (radix, radix as f64 * (instructions(radix, weights) + weights.value));
        let is_ragged =
            last >= WARP && !request.store_across && !tangles && request.splits_sectors(last);
        Self {
            request,
            weights,
            stages: all.into_iter().map(stage).collect(),
            extras,
            copies,
            is_ragged,
        }
    }

    /// The time per point of `shape`, and its occupancy.
    pub fn of(&self, shape: &Shape) -> (f64, Occupancy) {
        let (&Shape { lines, threads, .. }, &TileRequest { factor, rows, .. }) =
            (shape, self.request);
        let weights = self.weights;
        let rounds = |radix: usize| (lines * factor.len * rows / radix).div_ceil(threads);
        let (mut of_thread, mut held) = (weights.thread, 0);
        for &(radix, codelet) in &self.stages {
            let period =
                if self.request.deals_across() { lines } else { factor.len.div_ceil(radix) };
            let finding = if is_in_step(threads, period) {
                weights.butterfly
            } else {
                weights.divided_butterfly
            };
            of_thread += rounds(radix) as f64 * (codelet + finding);
            held = held.max(rounds(radix) * radix);
        }
        let occupancy =
            Occupancy::new(self.request, shape, self.shared_bytes(shape), held, weights);

        let of_point = of_thread * threads as f64 / (lines * factor.points * rows) as f64;
        let computing = (of_point + self.extras + self.turns(shape) + self.window(threads))
            * self.repeats(lines)
            * occupancy.stalls(weights);
        // Compilers tend to issue the loads of a round only after the previous round is done.
        let late_rounds = if self.copies[0] { 0 } else { rounds(self.stages[0].0) - 1 };
        let moving = weights.transfer
            * self.transfers(lines)
            * (occupancy.delays(weights) + weights.late_load * late_rounds as f64);
        // Arithmetic and memory traffic overlap, but not perfectly, so this is a soft maximum.
        let time = (computing.powi(5) + moving.powi(5)).powf(0.2);
        (time * self.risks(shape, occupancy.floats), occupancy)
    }

    fn exchanges(&self) -> usize {
        self.stages.len() - 1 - usize::from(self.request.convolves)
    }

    /// A cube's shared memory, including the padding that most tiles need to avoid bank conflicts.
    fn shared_bytes(&self, shape: &Shape) -> usize {
        let TileRequest { factor, rows, limits, .. } = *self.request;
        if self.exchanges() == 0 && !self.copies.contains(&true) {
            return 0;
        }
        // If a transform's first radix is even, the exchange after it pads each butterfly's outputs.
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
        let Weights { exchange_turn, copy_turn, rader_turn, .. } = self.weights;
        let rader = f64::from(factor.is_rader());
        f64::from(shape.takes_turns)
            * (values * exchange_turn + copies as f64 * copy_turn + rader * rader_turn)
    }

    fn window(&self, threads: usize) -> f64 {
        let period = match self.request.store.writing {
            Writing::Overlapped { overlap, .. } => overlap.hop,
            _ if self.request.load.framed && self.copies[0] => self.request.factor.points,
            _ => 1,
        };
        if is_in_step(threads, period) { 0.0 } else { self.weights.window }
    }

    /// A penalty factor. A compiler cannot be told how many registers to use, so this penalises shapes for
    /// which it tends to use too many or to spill, and shapes with extra work (turns, partial sectors).
    fn risks(&self, &Shape { threads, takes_turns, .. }: &Shape, floats: usize) -> f64 {
        let weights = self.weights;
        let excess = |value: f64, limit: f64| (value / limit - 1.0).max(0.0);
        // A first stage that has twiddles loads them all at once.
        let twiddles = if self.request.rotates { self.stages[0].0 as f64 } else { 0.0 };
        let registers = (REGISTERS / threads as f64).min(weights.most_registers);
        1.0 + weights.many_twiddles * excess(twiddles, 16.0).powi(2)
            + weights.small_cube * (1.0 - threads as f64 / 128.0).max(0.0)
            + weights.ragged * f64::from(self.is_ragged)
            + weights.turns * f64::from(takes_turns)
            + weights.large_cube * excess(threads as f64, 512.0)
            + weights.spill * excess(floats as f64 + weights.spare_registers, registers)
    }

    /// The factor of redundant work: lines shared by overlapping tiles, and lines past the last column.
    fn repeats(&self, lines: usize) -> f64 {
        match self.request.columns {
            1 => lines as f64 / (lines - self.request.store.lead()) as f64,
            columns => {
                let needed = columns + usize::from(self.request.mirrors_columns());
                needed.next_multiple_of(lines) as f64 / columns as f64
            }
        }
    }

    /// Global memory transfers per point: one read and one write, plus a penalty where a tile's columns span
    /// few sectors. Writing a partial sector costs by far the most.
    fn transfers(&self, lines: usize) -> f64 {
        let TileRequest { columns, load, store, load_across, store_across, .. } = *self.request;
        let (is_mirrored, weights) = (self.request.mirrors_columns(), self.weights);
        let is_unaligned = |len: usize| {
            columns > 1
                && (is_mirrored || !columns.is_multiple_of(SECTOR) || !len.is_multiple_of(SECTOR))
        };
        let sectors = |format: Format| {
            let floats = if format == Format::Interleaved { 2 * lines } else { lines };
            (floats >> u32::from(is_mirrored)) as f64 / SECTOR as f64
        };
        let is_whole_row = columns > 1 && lines >= columns;
        let (mut reads, mut writes) = (1.0, 1.0);
        if load_across && !is_whole_row {
            let sectors = sectors(load.format);
            reads += weights.narrow_read * (2.0 / sectors - 1.0).clamp(0.0, sectors.recip());
            reads += if is_unaligned(load.len) {
                weights.unaligned_read / sectors.max(1.0)
            } else {
                0.0
            };
        }
        if store_across && !is_whole_row {
            let sectors = sectors(store.format);
            writes += weights.narrow_write * (2.0 / sectors - 1.0).max(0.0);
            writes += if is_unaligned(store.len) { weights.unaligned_write / sectors } else { 0.0 };
        }
        // Frames share their samples, and real values and padded lines are half as long.
        let share = |is_framed, is_half| match (is_framed, is_half) {
            (true, _) => weights.frame_share,
            (_, true) => 0.5,
            _ => 1.0,
        };
        reads * share(load.framed, load.twist.or(load.chirp).is_some())
            + writes * share(store.lead() > 0, store.twist.or(store.chirp).is_some())
    }
}
