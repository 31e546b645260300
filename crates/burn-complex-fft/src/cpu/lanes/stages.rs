//! The forward transform of a bundle, in place, by decimation in frequency.
//!
//! Each stage splits every block into `radix` shorter ones, so the bins end up in digit-reversed order. The
//! store reads them in that order, which saves a separate reordering step.

use num_complex::Complex32;

use super::codelet::{RADICES, dft};
use super::point::{Parts, Point};
use super::vector::Isa;
use crate::formula::roots::root;

/// A block of this many bytes stays in the L1 cache through all its remaining stages.
const NEAR_BYTES: usize = 16 << 10;

pub(super) struct Stage {
    radix: usize,
    /// The length of the blocks that this stage produces.
    span: usize,
    roots: Vec<Complex32>,
    /// Indexed as `[position in an output block, output block]`.
    twiddles: Vec<Complex32>,
}

pub(super) fn rounded_root(k: usize, n: usize) -> Complex32 {
    let exact = root(k, n);
    Complex32::new(exact.re as f32, exact.im as f32)
}

/// The stages of a transform of `len` points, whose prime factors must all have codelets.
pub(super) fn plan(len: usize) -> Vec<Stage> {
    let (mut stages, mut block) = (Vec::new(), len);
    while block > 1 {
        // Two radix-4 stages cost less than a radix-8 and a radix-2 stage.
        let suits = |&radix: &usize| {
            block.is_multiple_of(radix) && (radix, block.trailing_zeros()) != (8, 4)
        };
        let radix = RADICES.into_iter().find(suits).expect("each factor has a codelet");
        stages.push(Stage {
            radix,
            span: block / radix,
            roots: (0..radix).map(|k| rounded_root(k, radix)).collect(),
            twiddles: (0..block).map(|at| rounded_root(at / radix * (at % radix), block)).collect(),
        });
        block /= radix;
    }
    stages
}

/// The digit-reversed index at which the stages leave `bin`.
pub(super) fn place_of(stages: &[Stage], mut bin: usize) -> usize {
    let mut place = 0;
    for stage in stages {
        place += bin % stage.radix * stage.span;
        bin /= stage.radix;
    }
    place
}

pub(super) fn run<S: Isa>(simd: S, stages: &[Stage], points: &mut [Parts<S>]) {
    let [first, rest @ ..] = stages else { return };
    match first.radix {
        2 => butterflies::<S, 2>(simd, first, points),
        3 => butterflies::<S, 3>(simd, first, points),
        4 => butterflies::<S, 4>(simd, first, points),
        5 => butterflies::<S, 5>(simd, first, points),
        7 => butterflies::<S, 7>(simd, first, points),
        8 => butterflies::<S, 8>(simd, first, points),
        11 => butterflies::<S, 11>(simd, first, points),
        13 => butterflies::<S, 13>(simd, first, points),
        17 => butterflies::<S, 17>(simd, first, points),
        radix => unreachable!("no plan has a radix of {radix}"),
    }
    let blocks_at_once = (NEAR_BYTES / size_of::<Parts<S>>() / first.span).max(1);
    points.chunks_mut(blocks_at_once * first.span).for_each(|blocks| run(simd, rest, blocks));
}

fn butterflies<S: Isa, const R: usize>(simd: S, stage: &Stage, points: &mut [Parts<S>]) {
    let (roots, span) = (stage.roots.as_chunks::<R>().0[0], stage.span);
    let twiddles = &stage.twiddles.as_chunks::<R>().0[..span];
    simd.run(
        #[inline(always)]
        move || {
            for block in points.chunks_exact_mut(R * span) {
                for (first, twiddles) in twiddles.iter().enumerate() {
                    let mut x = [Point::new(simd, block[first]); R];
                    for slot in 1..R {
                        x[slot] = Point::new(simd, block[first + slot * span]);
                    }
                    dft(&mut x, &roots);
                    if first > 0 {
                        for slot in 1..R {
                            x[slot] = x[slot].times(twiddles[slot]);
                        }
                    }
                    for slot in 0..R {
                        block[first + slot * span] = x[slot].parts();
                    }
                }
            }
        },
    );
}
