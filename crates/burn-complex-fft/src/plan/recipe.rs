//! Which algorithm a length gets.

use std::iter::successors;
use std::sync::Arc;

use super::factors::{LARGEST_PRIME, balanced};
use super::{Limits, Overlap, RealSide};
use crate::cache::Cache;
use crate::roots::{is_smooth, min_bluestein_len, next_smooth};

/// The fewest neighbouring columns that a tile takes, so that it moves whole memory sectors.
pub(super) const MIN_COLUMNS: usize = 8;

#[derive(Debug, PartialEq)]
pub(crate) struct Recipe {
    /// Whether real samples go two to a complex value, halving the transform.
    pub packed: bool,
    /// The length of the complex transform.
    pub len: usize,
    /// `len`, or the length of the convolution that Bluestein's algorithm turns it into.
    pub padded_len: usize,
    /// The on-chip length of each pass over `padded_len` points.
    pub factors: Vec<usize>,
}

/// One pass, before it is given a tile.
pub(super) struct Step {
    pub len: usize,
    pub load_span: usize,
    pub store_span: usize,
    /// Whether it ends Bluestein's forward transform and also begins the one back.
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
            // Untangling a spectrum needs all of it in one tile.
            if real_side == RealSide::Output || half.factors.len() == 1 {
                return half;
            }
        }
        Self::complex(n, limits)
    }

    fn complex(len: usize, limits: &Limits) -> Self {
        let padded_len =
            if is_smooth(len, LARGEST_PRIME) { len } else { bluestein_len(len, limits) };
        Self { packed: false, len, padded_len, factors: pass_lens(padded_len, limits) }
    }

    pub fn is_bluestein(&self) -> bool {
        self.padded_len != self.len
    }

    /// The complex values of scratch memory that one line needs in one buffer.
    pub fn scratch_len(&self) -> usize {
        if self.factors.len() > 1 { self.padded_len } else { 0 }
    }

    /// At least as many complex values as the table of a long transform has.
    pub fn table_bound(&self) -> usize {
        let chirps = if self.is_bluestein() { self.len + self.padded_len } else { 0 };
        chirps + usize::from(self.packed) * self.len + self.padded_len / 2
    }

    /// Whether a tile holds enough frames that redoing the shared ones costs less than writing
    /// every frame out and reading it back.
    pub fn overlaps_on_chip(&self, overlap: &Overlap, limits: &Limits) -> bool {
        const LONGEST_UNROLLED_SUM: usize = 16;
        overlap.lead() < LONGEST_UNROLLED_SUM
            && overlap.hop <= overlap.n
            && 2 * (overlap.lead() + 1) * self.padded_len <= limits.tile_capacity()
    }

    pub(super) fn steps(&self) -> Vec<Step> {
        let chain = |factors: Vec<usize>| {
            factors.into_iter().scan(1, |span, len| {
                let step = Step { len, load_span: *span, store_span: *span, convolves: false };
                *span *= len;
                Some(step)
            })
        };
        let mut steps: Vec<_> = chain(self.factors.clone()).collect();
        if let (true, Some(last)) = (self.is_bluestein(), steps.last_mut()) {
            (last.convolves, last.store_span) = (true, 1);
            steps.extend(chain(self.factors.iter().rev().copied().collect()).skip(1));
        }
        steps
    }
}

fn pass_lens(len: usize, limits: &Limits) -> Vec<usize> {
    match len <= limits.tile_capacity() {
        true => vec![len],
        false => balanced(len, limits.tile_capacity() / MIN_COLUMNS, |_| true),
    }
}

/// The cheapest of the shortest smooth lengths and the next power of two.
fn bluestein_len(len: usize, limits: &Limits) -> usize {
    const CANDIDATES: usize = 16;
    let shortest = next_smooth(min_bluestein_len(len));
    let cost = |&padded: &usize| {
        let passes = pass_lens(padded, limits);
        let stages: usize = passes.iter().map(|&len| limits.radices(len).len()).sum();
        // A trip through global memory costs several stages, and odd radices idle some units.
        let unevenness = if padded.is_power_of_two() { 4 } else { 5 };
        padded as u64 * (unevenness * (stages + 4 * (passes.len() - 1))) as u64
    };
    let smooth =
        successors(Some(shortest), |&padded| Some(next_smooth(padded + 1))).take(CANDIDATES);
    smooth.chain([shortest.next_power_of_two()]).min_by_key(cost).unwrap_or(shortest)
}
