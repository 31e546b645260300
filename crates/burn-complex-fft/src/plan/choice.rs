//! Lists the recipes that could serve a length, and takes the one that should be fastest.

use std::iter::successors;
use std::sync::Arc;

use burn_complex::contract::Cache;

use super::budget::Budget;
use super::factors::{LARGEST_PRIME, divisors, fewest, has_codelets};
use super::problem::RealSide;
use super::recipe::{Factor, Recipe};
use super::request::TileRequest;
use super::transfer::{Format, Load, Reading, SECTOR, Store, Writing};
use crate::formula::rader::is_prime;
use crate::formula::roots::min_bluestein_len;
use crate::formula::smooth::next_smooth;

static RECIPES: Cache<(usize, RealSide, Budget), Arc<Recipe>> = Cache::new();

impl Recipe {
    /// [`Self::new`] with a cache, for callers that ask on every launch.
    pub fn cached(n: usize, real_side: RealSide, limits: &Budget) -> Arc<Self> {
        let make = |_: &_| (Arc::new(Self::new(n, real_side, limits)), size_of::<Self>());
        RECIPES.get_or_insert((n, real_side, *limits), make)
    }

    pub fn new(n: usize, real_side: RealSide, limits: &Budget) -> Self {
        if real_side != RealSide::Neither && n.is_multiple_of(2) {
            let half = cheapest(n / 2, real_side, limits);
            // With a padded recipe, a bin's mirror image is not in the tile that stores the bin.
            if real_side == RealSide::Output || !half.is_padded() {
                return half;
            }
        }
        cheapest(n, RealSide::Neither, limits)
    }
}

/// The cheapest recipe for `len` complex points. `packed` is the side, if any, that holds real sample pairs.
fn cheapest(len: usize, packed: RealSide, limits: &Budget) -> Recipe {
    let cheapest_of = |candidates: Vec<Vec<Factor>>| {
        let costs = candidates.into_iter().map(|factors| {
            let padded_len = factors.iter().map(|factor| factor.points).product();
            let recipe = Recipe { packed: packed != RealSide::Neither, len, padded_len, factors };
            (cost(&recipe, packed, limits), recipe)
        });
        costs.filter(|(cost, _)| cost.is_finite()).min_by(|a, b| a.0.total_cmp(&b.0))
    };
    // Bluestein's convolution over the whole length always works, but takes three passes or more.
    cheapest_of(unpadded(len, limits))
        .or_else(|| cheapest_of(padded_lens(len).flat_map(|len| smooth(len, limits)).collect()))
        .expect("a power of two splits into tiles")
        .1
}

/// The estimated time per point of `recipe`, assuming the split format.
fn cost(recipe: &Recipe, packed: RealSide, limits: &Budget) -> f64 {
    let (load, store) = (Load::scratch(recipe.padded_len), Store::scratch(recipe.padded_len));
    let (len, format) = (recipe.len, Format::Split);
    let ends = match packed {
        RealSide::Neither => (Load { format, len, ..load }, Store { format, len, ..store }),
        RealSide::Input => {
            (load, Store { format, writing: Writing::Untangled { twiddles: 0 }, ..store })
        }
        RealSide::Output => {
            (Load { format, reading: Reading::Tangled { twiddles: 0 }, ..load }, store)
        }
    };
    let steps = recipe.steps(false);
    let of_steps = steps.iter().enumerate().map(|(index, step)| {
        let load = if index == 0 { ends.0 } else { load };
        let store = if index + 1 == steps.len() { ends.1 } else { store };
        TileRequest::new(recipe, step, (load, store), *limits).least_cost()
    });
    of_steps.sum::<f64>() * recipe.padded_len as f64 / recipe.len as f64
}

/// The factorisations of `len` in which any convolution (for at most two awkward factors) stays on chip.
fn unpadded(len: usize, limits: &Budget) -> Vec<Vec<Factor>> {
    if has_codelets(len) {
        return smooth(len, limits);
    }
    let capacity = limits.tile_capacity();
    let mut ways = Vec::new();
    for points in divisors(len, capacity, |points| !has_codelets(points)) {
        let rests = match len / points {
            1 => vec![Vec::new()],
            rest if has_codelets(rest) => columns(rest, limits).into_iter().collect(),
            // The last pass stores across columns, which is slow unless they fill sectors.
            rest => bluestein(rest, limits.capacity(false) / SECTOR)
                .take(2)
                .map(|factor| vec![factor])
                .collect(),
        };
        // Only the first pass can use Rader's algorithm: only its inputs have no twiddles to reorder too.
        let rader = Factor { points, len: points - 1 };
        let rader = (is_prime(points) && has_codelets(rader.len)).then_some(rader);
        for first in bluestein(points, capacity).chain(rader) {
            ways.extend(rests.iter().map(|rest| [&[first], &rest[..]].concat()));
        }
    }
    ways
}

/// The ways to split a length that has codelets into the fewest passes.
fn smooth(len: usize, limits: &Budget) -> Vec<Vec<Factor>> {
    const MOST_UNEVEN: usize = 32;
    /// A tile fits few columns longer than this, and accessing so few adjacent columns is slow.
    const LONGEST: usize = 1024;
    let direct = |points| Factor { points, len: points };
    if limits.holds_line(len) {
        return vec![vec![direct(len)]];
    }
    let longest = (2 * limits.capacity(false) / SECTOR).min(LONGEST);
    let is_first = |first: usize| {
        (first.div_ceil(MOST_UNEVEN)..=longest.min(4 * first)).contains(&(len / first))
    };
    let pairs = divisors(len, longest, is_first)
        .into_iter()
        .map(|first| vec![direct(first), direct(len / first)]);
    pairs.chain(columns(len, limits)).collect()
}

/// The fewest and most balanced factors whose tiles fit enough columns to fill a sector.
fn columns(len: usize, limits: &Budget) -> Option<Vec<Factor>> {
    let longest = (limits.capacity(false) / SECTOR).max(LARGEST_PRIME);
    let lens = fewest(len, &divisors(len, longest, |_| true))?;
    Some(lens.into_iter().map(|len| Factor { points: len, len }).collect())
}

fn bluestein(points: usize, capacity: usize) -> impl Iterator<Item = Factor> {
    padded_lens(points).filter(move |&len| len <= capacity).map(move |len| Factor { points, len })
}

/// Candidate lengths for Bluestein's convolution. Factors of two are the cheapest, so each candidate is the
/// shortest length with more factors of two than the previous candidate.
fn padded_lens(points: usize) -> impl Iterator<Item = usize> {
    let least = min_bluestein_len(points);
    let shortest = move |step: usize| step * next_smooth(least.div_ceil(step));
    let first = shortest((least / 256).next_power_of_two().max(8));
    successors(Some(first), move |&len| {
        (!len.is_power_of_two()).then(|| shortest(2 << len.trailing_zeros()))
    })
}
