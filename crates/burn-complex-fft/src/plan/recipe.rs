//! The algorithm for one length: its factors, and the passes that compute them.

use super::budget::Budget;
use super::transfer::Overlap;

#[derive(Debug, PartialEq)]
pub(crate) struct Recipe {
    /// Whether pairs of real samples are packed into complex values, which halves the transform.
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
    /// The length actually transformed: `points`, or the length of Bluestein's or Rader's convolution.
    pub len: usize,
}

impl Factor {
    pub fn is_bluestein(&self) -> bool {
        self.len > self.points
    }

    pub fn is_rader(&self) -> bool {
        self.len < self.points
    }

    /// The elements of shared memory that a line needs.
    pub(super) fn room(&self) -> usize {
        self.len.max(self.points)
    }
}

/// One pass, before it is given a tile.
pub(super) struct Step {
    pub factor: Factor,
    pub load_span: usize,
    pub store_span: usize,
    /// Whether this pass ends a convolution's forward transform and also begins its inverse.
    pub convolves: bool,
}

impl Recipe {
    /// Whether Bluestein's convolution spans several passes.
    pub fn is_padded(&self) -> bool {
        self.padded_len != self.len
    }

    /// The complex values of scratch memory that one line needs in one buffer.
    pub fn scratch_len(&self) -> usize {
        if self.factors.len() > 1 { self.padded_len } else { 0 }
    }

    /// An upper bound on the complex values in the plan's table, for a transform or a convolution.
    pub fn table_bound(&self, convolves: bool, limits: &Budget) -> usize {
        const TABLES_PER_TILE: usize = 6;
        let of_step = |Step { factor, load_span, .. }: Step| {
            // Every call computes this bound, so radices are searched only for passes with a rotation.
            let choices = if load_span > 1 { limits.radix_choices(factor.len) } else { vec![] };
            let rows = choices.iter().map(|radices| factor.len / radices[0] + radices[0]).max();
            TABLES_PER_TILE * factor.len + load_span * rows.unwrap_or(factor.len + 1)
        };
        let chirps = if self.is_padded() { self.len + self.padded_len } else { 0 };
        let twiddles = usize::from(self.packed) * (1 + usize::from(convolves)) * (self.len + 1);
        chirps + twiddles + self.steps(convolves).into_iter().map(of_step).sum::<usize>()
    }

    /// Whether a tile holds enough frames that redoing the shared ones costs less than writing
    /// every frame out and reading it back.
    pub fn overlaps_on_chip(&self, overlap: &Overlap, limits: &Budget) -> bool {
        const LONGEST_UNROLLED_SUM: usize = 16;
        let [factor] = self.factors[..] else { return false };
        overlap.lead() < LONGEST_UNROLLED_SUM
            && overlap.hop <= overlap.n
            && 2 * (overlap.lead() + 1) * factor.room() <= limits.tile_capacity()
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
