//! How a fused op is divided among a GPU's threads.

use alloc::{vec, vec::Vec};

use super::Layout;
use crate::formula::program::Program;
use crate::plan::axes::merged_axes;
use crate::plan::limits::Limits;
use crate::plan::tile::VECTOR_BYTES;

const THREADS: usize = 256;
/// This many adjacent floats make a fully coalesced read.
const WIDEST: usize = 32;
/// The most terms per thread before a sum is split among cubes: about the time of one more launch.
const LONGEST_LONE_RUN: usize = 40;
/// The most terms per thread. Software drivers cut longer loops short.
const LONGEST_RUN: usize = 2048;
/// The cubes wanted per multiprocessor, so that the last wave leaves little of the device idle.
const CUBES_TO_FILL: usize = 16;
/// The most program steps in a kernel's loop body, over all lanes: on a GPU, and on an emulated GPU.
const LONGEST_BODIES: [usize; 2] = [768, 64];

/// Where a term's lanes (the consecutive positions that a thread takes at once) lie in a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    Same,
    Adjacent,
    Apart,
}

/// What a kernel knows of a tensor when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub parts: usize,
    pub width: usize,
    /// The number of floats per load or store.
    pub vector: usize,
    pub lanes: Lanes,
    /// Whether the floats of one position are adjacent.
    pub is_dense: bool,
    /// The index of this tensor's strides in [`Walk::places`].
    pub place: usize,
}

/// A tensor's strides, counted in its vectors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place<T> {
    pub kept: Vec<T>,
    pub summed: Vec<T>,
    pub lane: T,
    pub spacing: T,
}

/// A fused op's loops, innermost first: `kept` over outputs, `summed` over terms of `lanes` positions each.
#[derive(Debug)]
pub struct Walk {
    pub kept: Vec<usize>,
    pub summed: Vec<usize>,
    pub lanes: usize,
    /// The length of the innermost axis if it is kept, or else 1. Reads coalesce across this many outputs.
    abreast: usize,
    pub accesses: Vec<Access>,
    pub places: Vec<Place<usize>>,
}

impl Walk {
    /// Each of `tensors` comes with the offset, in floats, at which its buffers start.
    pub fn new(
        program: &Program,
        [shape, reduced]: [&[usize]; 2],
        tensors: &[(Layout, usize)],
        limits: &Limits,
    ) -> Self {
        let along: Vec<_> = shape.iter().zip(reduced).map(|(len, kept)| len / kept).collect();
        let [kept, summed] = [reduced, &along]
            .map(|shape| merged_axes(shape, tensors.iter().map(|(layout, _)| &layout.strides[..])));
        let innermost = shape.iter().rposition(|&len| len > 1);
        let abreast = if innermost.is_some_and(|axis| reduced[axis] > 1) { kept[0].len } else { 1 };

        let widest = VECTOR_BYTES / limits.float_bytes;
        let moving = tensors.iter().zip(&summed[0].strides).filter(|(_, stride)| **stride > 0);
        let width = moving.map(|((layout, _), _)| layout.width).max().unwrap_or(1);
        let body = program.roles.iter().filter(|role| role.varies).count().max(1);
        let most = (widest / width).min(LONGEST_BODIES[usize::from(limits.emulated)] / body);
        let lanes = if abreast > 1 { 1 } else { largest_power_dividing([summed[0].len], most) };

        let mut places = Vec::new();
        let access = |(at, (layout, start)): (usize, &(Layout, usize))| {
            let Layout { parts, width, spacing, .. } = *layout;
            let (inner, is_dense) = (summed[0].strides[at], spacing == 1);
            let (own_lanes, run, lane) = match inner {
                _ if !is_dense => (Lanes::Apart, 1, inner),
                0 => (Lanes::Same, width, 0),
                _ if inner == width => (Lanes::Adjacent, lanes * width, 0),
                _ => (Lanes::Apart, width, inner),
            };
            let [kept, mut summed]: [Vec<_>; 2] =
                [&kept, &summed].map(|axes| axes.iter().map(|axis| axis.strides[at]).collect());
            summed[0] *= lanes;
            let distances = kept.iter().chain(&summed).copied().chain([run, lane, *start]);
            let vector = largest_power_dividing(distances, widest);
            let [kept, summed] = [kept, summed]
                .map(|strides| strides.iter().map(|stride| stride / vector).collect());
            let own = Place { kept, summed, lane: lane / vector, spacing };
            let place = places.iter().position(|place| *place == own).unwrap_or_else(|| {
                places.push(own);
                places.len() - 1
            });
            Access { parts, width, vector, lanes: own_lanes, is_dense, place }
        };
        let accesses = tensors.iter().enumerate().map(access).collect();
        let [kept, mut summed]: [Vec<_>; 2] =
            [kept, summed].map(|axes| axes.iter().map(|axis| axis.len).collect());
        summed[0] /= lanes;
        Self { kept, summed, lanes, abreast, accesses, places }
    }
}

fn largest_power_dividing(numbers: impl IntoIterator<Item = usize>, most: usize) -> usize {
    1 << numbers
        .into_iter()
        .fold(1 << most.max(1).ilog2(), |bits, number| bits | number)
        .trailing_zeros()
}

/// The thread index is (output group, reduction lane, output), with `ways` reduction lanes and `width`
/// outputs per group; both are powers of two. Each cube takes one of `shares` ranges of its outputs' terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grid<T> {
    pub outputs: T,
    pub terms: T,
    pub width: T,
    pub ways: T,
    /// The base-two logarithm of `ways`.
    pub levels: T,
    pub cubes_across: T,
    pub shares: T,
    pub share_len: T,
}

impl Grid<usize> {
    /// Returns the threads per cube and the grid. With one share, a single launch does all stages.
    pub fn new(walk: &Walk, sums: usize, limits: &Limits) -> (usize, Self) {
        let [outputs, terms] =
            [&walk.kept, &walk.summed].map(|lens| lens.iter().product::<usize>());
        let room = limits.shared_bytes / (sums.max(1) * limits.float_bytes);
        let with_threads = |threads: usize, shortest_run: usize| {
            let threads = 1 << threads.min(room).min(limits.threads).max(1).ilog2();
            let width = walk.abreast.min(WIDEST).min(threads).next_power_of_two();
            let ways = terms.div_ceil(shortest_run).min(threads / width).next_power_of_two();
            let (levels, cubes_across) = (ways.ilog2() as usize, outputs.div_ceil(threads / ways));
            let (shares, share_len) = (1, terms);
            (threads, Self { outputs, terms, width, ways, levels, cubes_across, shares, share_len })
        };
        let shared_out = |(threads, grid): (usize, Self), shares: usize| {
            let share_len = terms.div_ceil(shares).next_multiple_of(grid.ways);
            (threads, Self { shares: terms.div_ceil(share_len), share_len, ..grid })
        };
        if sums == 0 {
            let run = (4 / walk.lanes).max(if outputs > 1 { 2 } else { 1 });
            let usual = with_threads(THREADS, run);
            return shared_out(usual, terms.div_ceil(usual.1.ways * run));
        }

        let (usual, lone) = (with_threads(THREADS, 4), with_threads(2 * THREADS, 4));
        let run = terms.div_ceil(usual.1.ways);
        if run > LONGEST_LONE_RUN / 4 && terms.div_ceil(lone.1.ways) <= LONGEST_LONE_RUN {
            return lone;
        }
        let to_fill = (CUBES_TO_FILL * limits.multiprocessors).div_ceil(usual.1.cubes_across);
        // Each cube of a later stage reads every share's partial sum, so keep those few next to its terms.
        let shares = to_fill.min(run / 8).min((terms * walk.lanes).isqrt() / 4);
        shared_out(usual, shares.max(run.div_ceil(LONGEST_RUN)))
    }
}

impl<T: Copy> Grid<T> {
    pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Grid<U> {
        Grid {
            outputs: f(self.outputs),
            terms: f(self.terms),
            width: f(self.width),
            ways: f(self.ways),
            levels: f(self.levels),
            cubes_across: f(self.cubes_across),
            shares: f(self.shares),
            share_len: f(self.share_len),
        }
    }
}

impl Place<()> {
    /// A placeholder with the given numbers of kept and summed axes.
    pub fn of_axes(kept: usize, summed: usize) -> Self {
        Self { kept: vec![(); kept], summed: vec![(); summed], lane: (), spacing: () }
    }
}

impl<T: Copy> Place<T> {
    pub fn map<U>(&self, mut f: impl FnMut(T) -> U) -> Place<U> {
        Place {
            kept: self.kept.iter().copied().map(&mut f).collect(),
            summed: self.summed.iter().copied().map(&mut f).collect(),
            lane: f(self.lane),
            spacing: f(self.spacing),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cube_on_metal_has_more_than_256_threads() {
        let (kept, summed, accesses, places) = (vec![8], vec![5000], vec![], vec![]);
        let walk = Walk { kept, summed, lanes: 1, abreast: 1, accesses, places };
        let threads = |limits| Grid::new(&walk, 2, &limits).0;
        assert_eq!([Limits::H100, Limits::H100.on_metal()].map(threads), [512, 256]);
    }
}
