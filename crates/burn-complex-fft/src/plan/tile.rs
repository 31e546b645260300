//! Lays out the work of one cube: its stages, and how they pass values through shared memory.

use super::banks::{Access, Room, layout};
use super::pass::{Part, Partition, Spectrum, Stage, Staging, Then, Tile};
use super::request::{Shape, TileRequest};
use super::tables::Tables;
use crate::formula::rader::{generators, powers};

impl TileRequest {
    /// Plans the tile. If it convolves, `spectrum` is what it multiplies by.
    pub fn plan(&self, spectrum: Option<Spectrum>, tables: &mut Tables) -> Tile {
        let (shape, occupancy) = self.shape();
        let place_bytes = self.limits.place_bytes(shape.takes_turns);
        let [most, share] =
            [self.limits.device.shared_bytes, occupancy.share].map(|bytes| bytes / place_bytes);
        let room = Room { place_bytes, most, share };

        let mut stages = self.stages(&shape, spectrum, tables);
        let (first, last) = (stages[0].partition, stages[stages.len() - 1].partition);
        let staged_load = self.stages_load(first.width).then(|| self.staged_load(first, room));
        let staged_store = self.stages_store(last.width).then(|| self.staged_store(last, room));

        let mut shared_len = 1;
        for staging in [staged_load, staged_store].into_iter().flatten() {
            shared_len = shared_len.max(first.lines * staging.pitch);
        }
        let row_stages = shape.radices.len();
        for index in 1..stages.len() {
            let (stage, next) = (stages[index - 1], stages[index]);
            let then = match stage.then {
                Then::Store if self.rows > 1 && index == row_stages => {
                    self.transpose(stage, next, room)
                }
                Then::Store => exchange(stage, next, room),
                multiply => multiply,
            };
            if let Some(layout) = then.layout() {
                shared_len = shared_len.max(next.partition.lines * layout.pitch);
            }
            stages[index - 1].then = then;
        }
        Tile {
            points: self.factor.points,
            chirp: self.factor.is_bluestein().then(|| tables.chirp(self.factor.points)),
            rader: self.factor.is_rader().then(|| tables.rader(self.factor.points)),
            rows: self.rows,
            lines: shape.lines,
            threads: shape.threads,
            part: if shape.takes_turns { Part::Imaginary } else { Part::Both },
            shared_len,
            staged_load,
            stages,
            staged_store,
            unrolls_copies: !self.limits.device.emulated,
        }
    }

    /// The stages, with no exchanges between them yet.
    fn stages(&self, shape: &Shape, spectrum: Option<Spectrum>, tables: &mut Tables) -> Vec<Stage> {
        let (lines, threads, mut radices) = (shape.lines, shape.threads, shape.radices.clone());
        // A convolution's spectrum also needs cache, which leaves less for twiddles.
        let cached_twiddles = if self.convolves { 128 } else { 2048 };
        let mut chain = |radices: &[usize], lines: usize, across: bool| -> Vec<Stage> {
            let (len, mut span) = (radices.iter().product::<usize>(), 1);
            let stages = radices.iter().map(|&radix| {
                let stage = Stage {
                    radix,
                    span,
                    partition: Partition { lines, width: len / radix, threads, across },
                    twiddles: tables.stage(radix, span),
                    derives_twiddles: radix * span > cached_twiddles,
                    then: Then::Store,
                };
                span *= radix;
                stage
            });
            stages.collect()
        };
        let across = self.deals_across();
        let mut stages = chain(&radices, lines * self.rows, across);
        if self.rows > 1 {
            stages.extend(chain(&self.limits.radices(self.rows), lines * self.factor.len, true));
            return stages;
        }
        if let Some(spectrum) = spectrum {
            stages[radices.len() - 1].then = Then::Multiply(spectrum);
            radices.reverse();
            stages.extend(chain(&radices, lines, across));
        }
        // After an exchange, the last stage is free to use the thread order that suits the store.
        if let (true, Some(last)) = (radices.len() > 1, stages.last_mut()) {
            last.partition.across = self.store_across || self.factor.is_rader();
        }
        stages
    }

    fn transpose(&self, Stage { partition, .. }: Stage, next: Stage, room: Room) -> Then {
        let (rows, len) = (self.rows, self.factor.len);
        let write = Access { partition, place: &|row, j| (row / rows * len + j, row % rows) };
        Then::Transpose(layout(rows, rows, [write, Access::in_order(next.partition)], room))
    }

    fn staged_load(&self, first: Partition, room: Room) -> Staging {
        let copy = match self.load.paired_bins() {
            Some(_) => self.pairs_of_bins(first, self.load_across),
            None => Partition { width: self.factor.points, across: self.load_across, ..first },
        };
        self.staging(copy, first, self.load_dense, room)
    }

    fn staged_store(&self, last: Partition, room: Room) -> Staging {
        let copy = match self.store.paired_bins() {
            Some(_) if self.store_dense => {
                Partition { width: self.factor.points + 1, across: false, ..last }
            }
            Some(_) => self.pairs_of_bins(last, self.store_across),
            None => Partition { width: self.factor.points, across: self.store_across, ..last },
        };
        self.staging(copy, last, self.store_dense, room)
    }

    /// A partition whose items are a bin and its mirror image. Pairs within one line omit the middle bin.
    fn pairs_of_bins(&self, stage: Partition, across: bool) -> Partition {
        match self.mirrors_columns() {
            true => {
                Partition { lines: stage.lines / 2, width: self.factor.points, across, ..stage }
            }
            false => Partition { width: self.factor.points.div_ceil(2), across, ..stage },
        }
    }

    fn staging(&self, copy: Partition, stage: Partition, is_run: bool, room: Room) -> Staging {
        let points = self.factor.points;
        let order: Vec<_> = match self.factor.is_rader() {
            true => powers(generators(points)[0], points).collect(),
            false => (0..stage.width).collect(),
        };
        let of_stage = Access { partition: stage, place: &|line, j| (line, order[j]) };
        let accesses = [Access::in_order(copy), of_stage];
        Staging { partition: copy, pitch: layout(points, points, accesses, room).pitch, is_run }
    }
}

fn exchange(Stage { radix, span, partition, .. }: Stage, next: Stage, room: Room) -> Then {
    let write = Access { partition, place: &|line, j| (line, j / span * span * radix + j % span) };
    let accesses = [write, Access::in_order(next.partition)];
    Then::Exchange(layout(partition.width * radix, span * radix, accesses, room))
}
