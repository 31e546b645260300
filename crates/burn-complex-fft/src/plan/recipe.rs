//! Which algorithm a length gets.

use std::iter::successors;
use std::sync::Arc;

use super::factors::{LARGEST_PRIME, balanced, has_codelets};
use super::{Limits, Overlap, RealSide};
use crate::cache::Cache;
use crate::formula::rader::is_prime;
use crate::formula::roots::min_bluestein_len;
use crate::formula::smooth::{is_smooth, next_smooth};

/// The fewest neighbouring columns that a tile takes, so that it moves whole memory sectors.
pub(super) const MIN_COLUMNS: usize = 8;

/// A trip through global memory takes about as long as this many stages.
const STAGES_PER_PASS: usize = 4;

/// A longer tile leaves a GPU too few cubes to hide their waits for memory.
const BRISK_TILE: usize = 4096;

/// The largest prime in a length that Rader's algorithm convolves. With 13, it took twice Bluestein's time.
const RADER_PRIME: usize = 7;

#[derive(Debug, PartialEq)]
pub(crate) struct Recipe {
    /// Whether real samples go two to a complex value, halving the transform.
    pub packed: bool,
    /// The length of the complex transform.
    pub len: usize,
    /// `len`, or the length of a Bluestein convolution that spans several passes.
    pub padded_len: usize,
    /// One for each pass over `padded_len` points.
    pub factors: Vec<Factor>,
}

/// A transform that stays on chip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Factor {
    pub points: usize,
    /// `points`, or the length of the convolution that Bluestein's or Rader's algorithm turns them into.
    pub len: usize,
}

impl Factor {
    fn new(points: usize, limits: &Limits) -> Self {
        let is_direct = has_codelets(points);
        Self { points, len: if is_direct { points } else { bluestein_len(points, limits) } }
    }

    /// For the first pass, whose inputs have no twiddles to keep them in order. A line may take `room`
    /// values of a tile.
    fn first(points: usize, room: usize, limits: &Limits) -> Self {
        let rader = Self { points, len: points - 1 };
        match points > LARGEST_PRIME && is_prime(points) && is_smooth(rader.len, RADER_PRIME) {
            true if rader.room() <= room => rader,
            _ => Self::new(points, limits),
        }
    }

    pub fn is_bluestein(&self) -> bool {
        self.len > self.points
    }

    pub fn is_rader(&self) -> bool {
        self.len < self.points
    }

    /// The values of shared memory that a line takes. Rader's algorithm holds the first one twice.
    pub(super) fn room(&self) -> usize {
        if self.is_rader() { self.points + 1 } else { self.len }
    }

    /// Tiles that are wide, or that transform twice, are heavy: they need many units more than they
    /// need few stages, unless they are too long to get any more.
    pub(super) fn radices(&self, is_heavy: bool, limits: &Limits) -> Vec<usize> {
        const NARROW_RADIX: usize = 16;
        match is_heavy && self.len <= BRISK_TILE {
            true => limits.radices_up_to(self.len, NARROW_RADIX),
            false => limits.radices(self.len),
        }
    }

    /// The stages that each point goes through, padding included.
    fn work(&self, limits: &Limits) -> f64 {
        let transforms = 1 + usize::from(self.len != self.points);
        let stages = limits.radices(self.len).len() * transforms + usize::from(self.is_rader());
        (stages * self.len) as f64 / self.points as f64
    }
}

/// One pass, before it is given a tile.
pub(super) struct Step {
    pub factor: Factor,
    pub load_span: usize,
    pub store_span: usize,
    /// Whether it ends a convolution's forward transform and also begins the one back.
    pub convolves: bool,
}

static RECIPES: Cache<(usize, RealSide, Limits), Arc<Recipe>> = Cache::new();

impl Recipe {
    /// For callers that ask on every launch.
    pub fn cached(n: usize, real_side: RealSide, limits: &Limits) -> Arc<Self> {
        let make = || (Arc::new(Self::new(n, real_side, limits)), size_of::<Self>());
        RECIPES.get_or_insert((n, real_side, *limits), make)
    }

    pub fn new(n: usize, real_side: RealSide, limits: &Limits) -> Self {
        if real_side != RealSide::Neither && n.is_multiple_of(2) {
            let half = Self { packed: true, ..Self::complex(n / 2, limits) };
            // Padding moves a bin's mirror image out of reach of the tile that stores the bin.
            if real_side == RealSide::Output || !half.is_padded() {
                return half;
            }
        }
        Self::complex(n, limits)
    }

    fn complex(len: usize, limits: &Limits) -> Self {
        let capacity = limits.tile_capacity();
        let whole = Factor::first(len, capacity, limits);
        let factors = match whole.is_bluestein() && whole.len > BRISK_TILE.min(capacity) {
            true => awkward_factors(len, limits),
            false => None,
        };
        let factors = factors.unwrap_or_else(|| match whole.len <= capacity {
            true => vec![whole],
            false => column_factors(whole.len, limits),
        });
        let padded_len = factors.iter().map(|factor| factor.points).product();
        Self { packed: false, len, padded_len, factors }
    }

    /// Whether Bluestein's convolution spans several passes.
    pub fn is_padded(&self) -> bool {
        self.padded_len != self.len
    }

    /// The complex values of scratch memory that one line needs in one buffer.
    pub fn scratch_len(&self) -> usize {
        if self.factors.len() > 1 { self.padded_len } else { 0 }
    }

    /// At least as many complex values as the table of a transform, or of a convolution, has.
    pub fn table_bound(&self, convolves: bool, limits: &Limits) -> usize {
        const TABLES_PER_TILE: usize = 6;
        let of_step = |Step { factor, load_span, .. }: Step| {
            let radix = if load_span > 1 { factor.radices(true, limits)[0] } else { 1 };
            TABLES_PER_TILE * factor.len + load_span * (factor.len / radix + radix)
        };
        let chirps = if self.is_padded() { self.len + self.padded_len } else { 0 };
        let turns = usize::from(self.packed) * (1 + usize::from(convolves)) * (self.len + 1);
        chirps + turns + self.steps(convolves).into_iter().map(of_step).sum::<usize>()
    }

    /// Whether a tile holds enough frames that redoing the shared ones costs less than writing
    /// every frame out and reading it back.
    pub fn overlaps_on_chip(&self, overlap: &Overlap, limits: &Limits) -> bool {
        const LONGEST_UNROLLED_SUM: usize = 16;
        overlap.lead() < LONGEST_UNROLLED_SUM
            && overlap.hop <= overlap.n
            && self.factors.len() == 1
            && 2 * (overlap.lead() + 1) * self.factors[0].room() <= limits.tile_capacity()
    }

    /// The passes of a transform, or of a convolution if `convolves`.
    pub(super) fn steps(&self, convolves: bool) -> Vec<Step> {
        let chain = |factors: Vec<Factor>| {
            factors.into_iter().scan(1, |span, factor| {
                let step = Step { factor, load_span: *span, store_span: *span, convolves: false };
                *span *= factor.points;
                Some(step)
            })
        };
        let mut steps: Vec<_> = chain(self.factors.clone()).collect();
        if let (true, Some(last)) = (convolves || self.is_padded(), steps.last_mut()) {
            (last.convolves, last.store_span) = (true, 1);
            steps.extend(chain(self.factors.iter().rev().copied().collect()).skip(1));
        }
        steps
    }
}

/// Splits a smooth length into tiles that have room for neighbouring columns.
fn column_factors(len: usize, limits: &Limits) -> Vec<Factor> {
    let lens = balanced(len, limits.tile_capacity() / MIN_COLUMNS, |_| true);
    lens.into_iter().map(|len| Factor { points: len, len }).collect()
}

/// Splits a length so that only its one or two awkward factors pay for a convolution.
fn awkward_factors(len: usize, limits: &Limits) -> Option<Vec<Factor>> {
    let longest = limits.tile_capacity() / MIN_COLUMNS;
    let firsts = (LARGEST_PRIME..=longest.min(len / MIN_COLUMNS))
        .filter(|&first| len.is_multiple_of(first) && !has_codelets(first));
    let splits = firsts.map(|first| {
        let rest = match has_codelets(len / first) {
            true => column_factors(len / first, limits),
            false => vec![Factor::new(len / first, limits)],
        };
        [vec![Factor::first(first, longest, limits)], rest].concat()
    });
    let cost = |factors: &Vec<Factor>| -> f64 {
        factors.iter().map(|factor| factor.work(limits).max(STAGES_PER_PASS as f64)).sum()
    };
    splits
        .filter(|factors| factors.iter().all(|factor| factor.len <= longest))
        .min_by(|a, b| cost(a).total_cmp(&cost(b)))
}

/// The cheapest of the shortest smooth lengths and the next power of two.
fn bluestein_len(len: usize, limits: &Limits) -> usize {
    const CANDIDATES: usize = 16;
    let shortest = next_smooth(min_bluestein_len(len));
    let cost = |&padded: &usize| {
        let passes = match padded <= limits.tile_capacity() {
            true => vec![Factor { points: padded, len: padded }],
            false => column_factors(padded, limits),
        };
        let stages: usize = passes.iter().map(|pass| limits.radices(pass.len).len()).sum();
        // Odd radices idle some units.
        let unevenness = if padded.is_power_of_two() { 4 } else { 5 };
        padded as u64 * (unevenness * (stages + STAGES_PER_PASS * (passes.len() - 1))) as u64
    };
    let smooth =
        successors(Some(shortest), |&padded| Some(next_smooth(padded + 1))).take(CANDIDATES);
    smooth.chain([shortest.next_power_of_two()]).min_by_key(cost).unwrap_or(shortest)
}
