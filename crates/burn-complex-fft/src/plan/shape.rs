//! Chooses the radices of a tile, how many lines and threads its cube gets, and whether it takes turns.

use burn_complex::contract::calibration::choose;

use super::cost::Estimate;
use super::occupancy::Occupancy;
use super::request::{Shape, TileRequest, WARP};
use super::transfer::SECTOR;
use super::weights::Weights;

impl TileRequest {
    pub fn shape(&self) -> (Shape, Occupancy) {
        // An emulated device (a CPU) spends its time compiling, in proportion to the floats per thread.
        let weight = |floats: usize| if self.limits.device.emulated { floats as f64 } else { 1.0 };
        let costs = (self.shapes().into_iter())
            .map(|(cost, occupancy, shape)| (cost * weight(occupancy.floats), (shape, occupancy)));
        let chosen = choose(costs.collect(), self.limits.device.trial, |(shape, _)| {
            let (request, shape) = (*self, shape.clone());
            Weights::prediction(move |weights| {
                Estimate::new(&request, &shape.radices, weights).of(&shape).0
            })
        });
        chosen.expect("a recipe's factors fit their tiles").1
    }

    /// The cost of the best shape, or infinity if no shape fits.
    pub fn least_cost(&self) -> f64 {
        self.shapes().iter().map(|(cost, ..)| *cost).fold(f64::INFINITY, f64::min)
    }

    /// The shapes worth considering, with their costs.
    fn shapes(&self) -> Vec<(f64, Occupancy, Shape)> {
        let turns = self.limits.takes_turns.map_or(vec![false, true], |turns| vec![turns]);
        let mut shapes = Vec::new();
        for radices in self.limits.radix_choices(self.factor.len) {
            let radices = self.ordered(radices);
            let estimate = Estimate::new(self, &radices, &Weights::FITTED);
            for takes_turns in turns.clone() {
                for lines in self.line_counts(takes_turns) {
                    for threads in self.thread_counts(&radices, lines) {
                        let shape = Shape { radices: radices.clone(), lines, threads, takes_turns };
                        let (cost, occupancy) = estimate.of(&shape);
                        shapes.push((cost, occupancy, shape));
                    }
                }
            }
        }
        shapes
    }

    /// Moves to the end a radix whose stage would store whole sectors, if there is one.
    fn ordered(&self, mut radices: Vec<usize>) -> Vec<usize> {
        let fills_sectors = |radix: &usize| (self.factor.len / radix).is_multiple_of(SECTOR);
        if let (false, Some(index)) =
            (self.convolves || self.store_across, radices.iter().rposition(fills_sectors))
        {
            radices[index..].rotate_left(1);
        }
        radices
    }

    fn line_counts(&self, takes_turns: bool) -> impl Iterator<Item = usize> {
        const MOST: usize = 1024;
        let most = (self.limits.capacity(takes_turns) / (self.factor.room() * self.rows)).min(MOST);
        let fewest = if self.mirrors_columns() { 2 } else { self.store.lead() + 1 };
        // A power-of-two line count keeps accesses on sectors, unless the column count is itself unaligned.
        let is_aligned = (self.load_across || self.store_across)
            && self.store.lead() == 0
            && (self.columns == 1 || self.columns.is_multiple_of(SECTOR));
        let is_mirrored = self.mirrors_columns();
        (fewest..=most).filter(move |&lines| match is_aligned {
            true => lines.is_power_of_two(),
            // Large line counts are sampled coarsely, since one more line makes little difference.
            false => lines
                .is_multiple_of((lines.next_power_of_two() / 32).max(1 + usize::from(is_mirrored))),
        })
    }

    /// Candidate cube sizes: for each radix, the fewest threads that run its stage in 1, 2, 3, 4 or 8 rounds.
    fn thread_counts(&self, radices: &[usize], lines: usize) -> Vec<usize> {
        const FEWEST: usize = 2 * WARP;
        let values = lines * self.factor.len * self.rows;
        let counts = radices
            .iter()
            .flat_map(|radix| [1, 2, 3, 4, 8].map(|rounds| values.div_ceil(radix * rounds)));
        let mut counts: Vec<_> = counts
            .map(|threads| {
                threads.next_multiple_of(WARP).max(FEWEST).min(self.limits.device.threads)
            })
            .filter(|&threads| !self.factor.is_rader() || lines <= threads)
            .collect();
        counts.sort_unstable();
        counts.dedup();
        counts
    }
}
