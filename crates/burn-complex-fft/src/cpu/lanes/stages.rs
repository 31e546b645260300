//! The forward transform of a bundle, in place, by decimation in frequency.
//!
//! Each stage splits every block into `radix` shorter ones, so the bins end up in digit-reversed order. The
//! store reads them in that order, which saves a separate reordering step.

use num_complex::Complex32;

use super::codelet::{RADICES, dft, odd_prime};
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

/// The stages of a transform of `len` points.
pub(super) fn plan(len: usize) -> Vec<Stage> {
    let (mut stages, mut block) = (Vec::new(), len);
    while block > 1 {
        // Two radix-4 stages cost less than a radix-8 and a radix-2 stage.
        let suits = |&radix: &usize| {
            block.is_multiple_of(radix) && (radix, block.trailing_zeros()) != (8, 4)
        };
        let radix = RADICES.into_iter().chain(2..).find(suits).expect("a length has a factor");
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
    macro_rules! by_radix {
        ($($radix:literal),*) => {
            match first.radix {
                $($radix => with_codelet::<S, $radix>(simd, first, points),)*
                _ => with_any_prime(simd, first, points),
            }
        };
    }
    by_radix!(2, 3, 4, 5, 7, 8, 11, 13, 17);
    let blocks_at_once = (NEAR_BYTES / size_of::<Parts<S>>() / first.span).max(1);
    points.chunks_mut(blocks_at_once * first.span).for_each(|blocks| run(simd, rest, blocks));
}

fn with_codelet<S: Isa, const R: usize>(simd: S, stage: &Stage, points: &mut [Parts<S>]) {
    let roots = stage.roots.as_chunks::<R>().0[0];
    simd.run(
        #[inline(always)]
        move || {
            let mut x = [Point::new(simd, points[0]); R];
            butterflies(
                simd,
                stage,
                points,
                &mut x,
                #[inline(always)]
                |x| dft(x, &roots),
            );
        },
    );
}

fn with_any_prime<S: Isa>(simd: S, stage: &Stage, points: &mut [Parts<S>]) {
    let [mut x, mut folded] = [(); 2].map(|()| vec![Point::new(simd, points[0]); stage.radix]);
    simd.run(
        #[inline(always)]
        move || {
            butterflies(
                simd,
                stage,
                points,
                &mut x[..],
                #[inline(always)]
                |x| odd_prime(x, &mut folded, &stage.roots),
            );
        },
    );
}

/// `room` holds the points of one butterfly, which `transform` turns into their DFT.
#[inline(always)]
fn butterflies<S: Isa, Room: AsMut<[Point<S>]> + ?Sized>(
    simd: S,
    stage: &Stage,
    points: &mut [Parts<S>],
    room: &mut Room,
    mut transform: impl FnMut(&mut Room),
) {
    let (radix, span) = (room.as_mut().len(), stage.span);
    for block in points.chunks_exact_mut(radix * span) {
        for (first, twiddles) in stage.twiddles.chunks_exact(radix).take(span).enumerate() {
            for slot in 0..radix {
                room.as_mut()[slot] = Point::new(simd, block[first + slot * span]);
            }
            transform(room);
            let x = room.as_mut();
            if first > 0 {
                for slot in 1..radix {
                    x[slot] = x[slot].times(twiddles[slot]);
                }
            }
            for slot in 0..radix {
                block[first + slot * span] = x[slot].parts();
            }
        }
    }
}
