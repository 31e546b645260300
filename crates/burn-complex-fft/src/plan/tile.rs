//! Shapes the work of one cube: how many lines, how many units, and its stages.

use super::banks::{Access, layout};
use super::recipe::MIN_COLUMNS;
use super::tables::Tables;
use super::{Limits, Load, Stage, Staging, Store, Sweep, Then, Tile, Writing};

/// Units run in groups of this many, or of a multiple.
const PLANE: usize = 32;

pub(super) struct TileRequest<'a> {
    pub len: usize,
    pub load_across: bool,
    pub store_across: bool,
    /// Set if the tile multiplies by this table and transforms again.
    pub spectrum: Option<usize>,
    pub load: &'a Load,
    pub store: &'a Store,
    pub limits: &'a Limits,
}

impl TileRequest<'_> {
    pub fn plan(&self, tables: &mut Tables) -> Tile {
        let radices = self.limits.radices(self.len);
        let (lines, units) = self.shape(&radices);
        let sweep = |width: usize, across: bool| Sweep { lines, width, units, across };

        let mut stages = self.stages(&radices, sweep, tables);
        let (first, last) = (stages[0].sweep, stages[stages.len() - 1].sweep);
        let staged_load = self
            .stages_load(first)
            .then(|| self.staging(sweep(self.len.min(self.load.len), false), first));
        let staged_store = self.stages_store(last).then(|| {
            let is_untangled = matches!(self.store.writing, Writing::Untangled { .. });
            let width = self.len.min(self.store.len) + usize::from(is_untangled);
            self.staging(sweep(width, self.store_across), last)
        });

        let mut pitch =
            [staged_load, staged_store].iter().flatten().map(|staging| staging.pitch).max();
        for index in 1..stages.len() {
            let (Stage { radix, span, sweep, then, .. }, next) =
                (stages[index - 1], stages[index].sweep);
            if then == Then::Store {
                let write = Access { sweep, index: &|j| j / span * span * radix + j % span };
                let read = Access { sweep: next, index: &|j| j };
                let exchange = layout(self.len, span * radix, [write, read], self.limits);
                stages[index - 1].then = Then::Exchange(exchange);
                pitch = pitch.max(Some(exchange.pitch));
            }
        }
        let shared_len = pitch.map_or(1, |pitch| lines * pitch);
        let unrolls_copies = !self.limits.emulated;
        Tile {
            len: self.len,
            lines,
            units,
            shared_len,
            staged_load,
            stages,
            staged_store,
            unrolls_copies,
        }
    }

    /// The stages, with no exchanges between them yet.
    fn stages(
        &self,
        radices: &[usize],
        sweep: impl Fn(usize, bool) -> Sweep,
        tables: &mut Tables,
    ) -> Vec<Stage> {
        const CACHED_TWIDDLES: usize = 2048;
        let mut chain = |radices: &mut dyn Iterator<Item = &usize>| -> Vec<Stage> {
            let mut span = 1;
            let stages = radices.map(|&radix| {
                let stage = Stage {
                    radix,
                    span,
                    sweep: sweep(self.len / radix, self.load_across),
                    twiddles: tables.stage(radix, span),
                    derives_twiddles: radix * span > CACHED_TWIDDLES,
                    then: Then::Store,
                };
                span *= radix;
                stage
            });
            stages.collect()
        };
        let mut stages = chain(&mut radices.iter());
        if let Some(spectrum) = self.spectrum {
            stages[radices.len() - 1].then = Then::Multiply { spectrum };
            stages.extend(chain(&mut radices.iter().rev()));
        }
        // An exchange lets the last stage deal its work in the order that suits the store.
        if let (true, Some(last)) = (radices.len() > 1, stages.last_mut()) {
            last.sweep.across = self.store_across;
        }
        stages
    }

    /// Whether the first stage would read runs too short to fill a memory sector.
    fn stages_load(&self, first: Sweep) -> bool {
        !self.load_across && self.len > 1 && first.width < MIN_COLUMNS
    }

    /// Whether the store needs values of other units, or would write parts of sectors.
    fn stages_store(&self, last: Sweep) -> bool {
        let is_ragged = last.width < PLANE && !last.width.is_multiple_of(MIN_COLUMNS);
        matches!(self.store.writing, Writing::Untangled { .. } | Writing::Overlapped { .. })
            || (!self.store_across && self.len > 1 && is_ragged)
    }

    fn staging(&self, copy: Sweep, stage: Sweep) -> Staging {
        let accesses = [copy, stage].map(|sweep| Access { sweep, index: &|j| j });
        Staging { sweep: copy, pitch: layout(self.len, self.len, accesses, self.limits).pitch }
    }

    /// The numbers of lines and of units that cost the least.
    fn shape(&self, radices: &[usize]) -> (usize, usize) {
        const MAX_LINES: usize = 256;
        let most_lines = (self.limits.tile_capacity() / self.len).clamp(1, MAX_LINES);
        let is_across = self.load_across || self.store_across;
        let candidates = (self.store.lead() + 1..=most_lines)
            .filter(|lines| !is_across || self.store.lead() > 0 || lines.is_power_of_two())
            .flat_map(|lines| {
                (PLANE..=self.limits.units).step_by(PLANE).map(move |units| (lines, units))
            });
        candidates
            .map(|(lines, units)| (self.cost(radices, lines, units), (lines, units)))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("a cube has at least one plane of units")
            .1
    }

    /// An estimate of the time for each value, where one is ideal.
    fn cost(&self, radices: &[usize], lines: usize, units: usize) -> f64 {
        const BEST_UNITS: f64 = 128.0;
        const WIDE_COLUMNS: usize = 2 * MIN_COLUMNS;
        let values = lines * self.len;
        let held = radices.iter().map(|radix| (values / radix).div_ceil(units) * radix);
        let most_held = held.clone().max().unwrap_or(1);
        let slots = (held.sum::<usize>() * units) as f64 / (values * radices.len()) as f64;
        let redone = lines as f64 / (lines - self.store.lead()) as f64;
        let distance = |value: f64, best: f64| (value / best).log2().abs();

        // A cube shares 64 Ki registers, and a value that finds none goes to slow memory.
        let registers = most_held * self.limits.value_bytes / 4 + 24;
        let spilled = registers as f64 / ((64 << 10) / units).min(160) as f64;
        let is_across = self.load_across || self.store_across;
        let narrow =
            if is_across { (WIDE_COLUMNS as f64 / lines as f64).max(1.0) - 1.0 } else { 0.0 };

        // A unit should have this many values on their way from memory at once.
        let (in_flight, held_weight) =
            if self.limits.emulated { (1, 1.0) } else { (128 / self.limits.value_bytes, 0.12) };

        slots * redone
            + 0.08 * distance(units as f64, BEST_UNITS)
            + held_weight * distance(most_held as f64, radices[0].max(in_flight) as f64)
            + 0.15 * narrow
            + 4.0 * (spilled - 1.0).max(0.0)
    }
}
