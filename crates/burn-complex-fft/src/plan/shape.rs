//! Chooses how many lines and how many units a cube gets.

use super::Planes;
use super::recipe::MIN_COLUMNS;
use super::tile::{PLANE, TileRequest};

impl TileRequest<'_> {
    /// The numbers of lines and of units that cost the least.
    pub(super) fn shape(&self) -> (usize, usize) {
        const MAX_LINES: usize = 256;
        let mut radices = self.radices();
        if self.rows > 1 {
            radices.extend(self.limits.radices(self.rows));
        }
        let most_lines =
            (self.limits.tile_capacity() / (self.factor.room() * self.rows)).clamp(1, MAX_LINES);
        let fewest_lines = if self.mirrors_columns() { 2 } else { self.store.lead() + 1 };
        // Where rows of columns do not start on sectors, no number of lines can end on them.
        let fills_sectors = |&lines: &usize| match self.is_unaligned() {
            true => lines.is_multiple_of(2),
            false => !self.is_across() || self.store.lead() > 0 || lines.is_power_of_two(),
        };
        let candidates = (fewest_lines..=most_lines).filter(fills_sectors).flat_map(|lines| {
            (PLANE..=self.limits.units).step_by(PLANE).map(move |units| (lines, units))
        });
        candidates
            .filter(|(lines, units)| !self.factor.is_rader() || lines <= units)
            .map(|(lines, units)| (self.cost(&radices, lines, units), (lines, units)))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("a cube has at least one plane of units")
            .1
    }

    fn line_len(&self) -> usize {
        self.factor.len * self.rows
    }

    fn is_across(&self) -> bool {
        self.load_across || self.store_across
    }

    fn is_unaligned(&self) -> bool {
        self.columns > 1 && !self.columns.is_multiple_of(MIN_COLUMNS)
    }

    /// How many adjacent columns move at full speed. A store into part of a sector is slow, so runs
    /// of single floats that start anywhere must be long.
    fn wide_columns(&self) -> usize {
        let splits_sectors = self.store_across
            && self.store.planes != Planes::Paired
            && (self.mirrors_columns() || self.is_unaligned());
        MIN_COLUMNS * if splits_sectors { 8 } else { 2 }
    }

    /// An estimate of the time for each value, where one is ideal.
    fn cost(&self, radices: &[usize], lines: usize, units: usize) -> f64 {
        const BEST_UNITS: f64 = 128.0;
        const BYTES_IN_FLIGHT: usize = 128;
        let values = lines * self.line_len();
        let held = radices.iter().map(|radix| (values / radix).div_ceil(units) * radix);
        let most_held = held.clone().max().unwrap_or(1);
        let slots = (held.sum::<usize>() * units) as f64 / (values * radices.len()) as f64;
        let distance = |value: f64, best: f64| (value / best).log2().abs();

        // Lines are transformed in vain where tiles overlap, and past the last column.
        let redone = match self.columns {
            1 => lines as f64 / (lines - self.store.lead()) as f64,
            columns => {
                let needed = columns + usize::from(self.mirrors_columns());
                needed.next_multiple_of(lines) as f64 / columns as f64
            }
        };

        // A cube shares 64 Ki registers, and a value that finds none goes to slow memory.
        let registers = most_held * self.limits.value_bytes / 4 + 24;
        let spilled = registers as f64 / ((64 << 10) / units).min(160) as f64;
        let adjacent = if self.mirrors_columns() { lines / 2 } else { lines };
        let narrow = match self.is_across() {
            true => (self.wide_columns() as f64 / adjacent as f64).max(1.0) - 1.0,
            false => 0.0,
        };

        // A unit should have this many values on their way from memory at once.
        let (in_flight, held_weight) = match self.limits.emulated {
            true => (1, 1.0),
            false => (BYTES_IN_FLIGHT / self.limits.value_bytes, 0.12),
        };

        slots * redone
            + 0.08 * distance(units as f64, BEST_UNITS)
            + held_weight * distance(most_held as f64, radices[0].max(in_flight) as f64)
            + 0.15 * narrow
            + 4.0 * (spilled - 1.0).max(0.0)
    }
}
