//! Products with one long side and one very short one, such as a matrix by a vector. They run as vector loops
//! along the long side, on the operands where they lie, since copying those to panels would take longer.

use alloc::vec::Vec;

use super::Operand;
use super::walk::locate;
use crate::cpu::output::Output;
use crate::cpu::threads::for_each;
use crate::cpu::{CpuFloat, vectorised};
use crate::plan::contraction::{Contraction, Digit, View};
use crate::plan::storage::Format;

const MOST_ON_SHORT_SIDE: usize = 8;
const LEAST_ON_LONG_SIDE: usize = 32;
/// The most terms in one running sum, which bounds its rounding error.
const MOST_TERMS: usize = 512;
const LANES: usize = 16;
/// The adjacent outputs that stay in the nearest cache while their terms are added.
const RUN: usize = 512;
/// The multiplications of a task.
const TASK: usize = 1 << 15;

/// A contraction whose operand `long` has `lines[0]` lines, and the other `lines[1]`.
pub(super) struct Thin<'a> {
    contraction: &'a Contraction,
    long: usize,
    lines: [usize; 2],
    /// For the long operand and then the other, the strides between lines and along the depth.
    strides: [[isize; 2]; 2],
    /// The output's strides between the lines of each of those.
    output_strides: [isize; 2],
    /// Whether the vector loops run along the depth, and not across the long operand's lines.
    is_by_dots: bool,
}

/// The strides down and across a view that has no bounds to check, and one stride each way.
fn strides(view: &View) -> Option<[isize; 2]> {
    let stride = |digits: &[Digit]| match digits {
        [] => Some(0),
        [digit] => Some(digit.stride),
        _ => None,
    };
    (view.windows.is_empty() && view.format != Format::Interleaved)
        .then_some([stride(&view.down)?, stride(&view.across)?])
}

impl<'a> Thin<'a> {
    pub fn new(contraction: &'a Contraction) -> Option<Self> {
        let Contraction { rows, columns, depth, ref lhs, ref rhs, ref output, .. } = *contraction;
        let (operands, output) = ([strides(lhs)?, strides(rhs)?], strides(output)?);
        let candidate = |long: usize, is_by_dots: bool| Self {
            contraction,
            long,
            lines: [long, 1 - long].map(|side| [rows, columns][side]),
            strides: [operands[long], operands[1 - long]],
            output_strides: [output[long], output[1 - long]],
            is_by_dots,
        };
        let candidates = [(0, false), (1, false), (usize::from(columns > rows), true)];
        candidates.map(|(long, is_by_dots)| candidate(long, is_by_dots)).into_iter().find(|thin| {
            let Self { lines: [many, few], strides: [long, other], .. } = *thin;
            match thin.is_by_dots {
                true => {
                    [long[1], other[1]] == [1, 1]
                        && few <= MOST_ON_SHORT_SIDE
                        && (LEAST_ON_LONG_SIDE..=MOST_TERMS * LANES).contains(&depth)
                }
                false => {
                    long[0] == 1
                        && many >= LEAST_ON_LONG_SIDE.max(few)
                        && few.min(depth) <= MOST_ON_SHORT_SIDE
                        && (1..=MOST_TERMS).contains(&depth)
                }
            }
        })
    }

    pub fn contract<F: CpuFloat>(&self, operands: [Operand<'_, F>; 2], output: &Output<'_, F>) {
        let Self { contraction, long, lines: [many, few], .. } = *self;
        let views = [long, 1 - long].map(|side| [&contraction.lhs, &contraction.rhs][side]);
        let operands = [operands[long], operands[1 - long]];
        // Each product of two parts, with its sign, for each part of the output.
        let mut products = [Vec::new(), Vec::new()];
        for (at, &left) in operands[0].parts().iter().enumerate() {
            for (other, &right) in operands[1].parts().iter().enumerate() {
                let conjugated =
                    at * usize::from(views[0].conjugate) + other * usize::from(views[1].conjugate);
                let sign = if (at * other + conjugated) % 2 == 0 { F::one() } else { -F::one() };
                products[(at + other) % 2].push(([left, right], sign));
            }
        }

        let depth = contraction.depth;
        let len = if self.is_by_dots { TASK.div_ceil(few * depth) } else { RUN }.min(RUN).min(many);
        let height = TASK.div_ceil(len * depth).min(few);
        let (runs, bands) = (many.div_ceil(len), few.div_ceil(height));
        let (count, share) =
            (contraction.batch * bands * runs, TASK.div_ceil(len * height * depth));
        let memory = || [F::zero(); RUN];
        for_each((0..count).step_by(share).collect(), memory, |sums, first| {
            for tile in first..count.min(first + share) {
                let (start, top) = (tile % runs * len, tile / runs % bands * height);
                let matrix = tile / (runs * bands);
                let origin = |view: &View| view.origin + locate(&view.batch, matrix).offset;
                let sums = &mut sums[..len.min(many - start)];
                let [from, other, to] = [views[0], views[1], &contraction.output].map(origin);
                for line in top as isize..few.min(top + height) as isize {
                    let starts = [
                        from + start as isize * self.strides[0][0],
                        other + line * self.strides[1][0],
                    ];
                    let [along, across] = self.output_strides;
                    let to = (to + start as isize * along + line * across) as usize;
                    for (part, products) in products.iter().enumerate().take(output.count) {
                        vectorised(
                            #[inline(always)]
                            || self.sum(products, starts, sums),
                        );
                        // SAFETY: each tile of each matrix belongs to one task.
                        unsafe { output.write(part, to, along as usize, sums) };
                    }
                }
            }
        });
    }

    /// Sets `sums` to one part of the outputs of some lines of the long operand, and one line of the other.
    #[inline(always)]
    fn sum<'p, F: CpuFloat>(
        &self,
        products: &[([&'p [F]; 2], F)],
        starts: [isize; 2],
        sums: &mut [F],
    ) {
        let ([[line, step], [_, other_step]], depth) = (self.strides, self.contraction.depth);
        sums.fill(F::zero());
        if self.is_by_dots {
            for (at, sum) in (0..).zip(sums) {
                let mut lanes = [F::zero(); LANES];
                for &([long, other], sign) in products {
                    let long = &long[(starts[0] + at * line) as usize..][..depth];
                    lanes = with_products(lanes, long, &other[starts[1] as usize..][..depth], sign);
                }
                *sum = crate::cpu::total(&lanes);
            }
            return;
        }
        for at in 0..depth as isize {
            let len = sums.len();
            let term = |([long, other], sign): ([&'p [F]; 2], F)| {
                let factor = sign * other[(starts[1] + at * other_step) as usize];
                (&long[(starts[0] + at * step) as usize..][..len], factor)
            };
            let (terms, factor) = term(products[0]);
            if let Some((others, by)) = products.get(1).copied().map(term) {
                for at in 0..len {
                    sums[at] += terms[at] * factor + others[at] * by;
                }
            } else {
                for at in 0..len {
                    sums[at] += terms[at] * factor;
                }
            }
        }
    }
}

/// Adds the products of two lines of one length, which is at least that of `lanes`.
#[inline(always)]
fn with_products<F: CpuFloat>(
    mut lanes: [F; LANES],
    left: &[F],
    right: &[F],
    sign: F,
) -> [F; LANES] {
    let ((whole, rest), mut own) = (left.as_chunks::<LANES>(), [F::zero(); LANES]);
    for (left, right) in whole.iter().zip(right.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            own[lane] += left[lane] * right[lane];
        }
    }
    // The last few come from a vector that ends with the line, in which the others are masked.
    let [left, right] = [left, right].map(|line| &line[line.len() - LANES..]);
    for lane in 0..LANES {
        let (is_new, product) =
            (lane as u32 >= (LANES - rest.len()) as u32, left[lane] * right[lane]);
        lanes[lane] += sign * (own[lane] + if is_new { product } else { F::zero() });
    }
    lanes
}
