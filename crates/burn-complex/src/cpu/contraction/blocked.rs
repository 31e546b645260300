//! A contraction in blocks, through the `gemm` library.
//!
//! Each operand's real and imaginary parts are stacked into one real matrix, so one GEMM gives all four
//! products of parts. They are combined, and conjugates are applied, when the block is stored. Gauss's method
//! takes three products instead, of the real parts, the imaginary parts and their sums.

use alloc::collections::BTreeMap;
use alloc::{vec, vec::Vec};
use core::ops::Range;

use super::Operand;
use super::panel::Panel;
use super::walk::{Run, for_each_run};
use crate::cpu::CpuFloat;
use crate::cpu::output::Output;
use crate::cpu::threads::for_each;
use crate::plan::contraction::Contraction;

/// The largest depth, and the most columns, that a panel holds.
const DEPTH: usize = 384;
const COLUMNS: usize = 384;
/// How many values, of a panel and its sums together, fit in a core's private cache.
const CACHED: usize = 1 << 16;
/// A deep contraction with fewer blocks than this is split along its depth.
const TASKS: usize = 32;
/// The fewest multiplications that are worth a task of their own.
const LEAST_SHARED: usize = 1 << 18;
/// With fewer rows, columns or steps, the sums of Gauss's method cost more than it saves.
const LEAST_FOR_GAUSS: usize = 48;
/// The most values of a second operand that is loaded once for all blocks.
const MOST_PRELOADED: usize = 1 << 20;

/// A block of the output.
#[derive(Clone)]
struct Block {
    batch: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

/// Cuts `range` into nearly equal pieces of up to about `most`. All but the last are multiples of `unit`.
fn pieces(
    range: Range<usize>,
    most: usize,
    unit: usize,
) -> impl Iterator<Item = Range<usize>> + Clone {
    let len = range.len().div_ceil(range.len().div_ceil(most).max(1)).next_multiple_of(unit);
    range.clone().step_by(len.max(1)).map(move |start| start..range.end.min(start + len))
}

pub(super) fn contract<F: CpuFloat>(
    contraction: &Contraction,
    operands: [Operand<'_, F>; 2],
    bias: Option<Operand<'_, F>>,
    output: &Output<'_, F>,
    allows_gauss: bool,
) {
    let Contraction { batch, rows, columns, depth, .. } = *contraction;
    let by_gauss =
        allows_gauss && operands[1].count == 2 && rows.min(columns).min(depth) >= LEAST_FOR_GAUSS;
    let width = columns.min(COLUMNS);
    let height = (CACHED / (depth.min(DEPTH) + 2 * width)).max(width).min(2048);
    let blocks: Vec<_> = (0..batch)
        .flat_map(|batch| pieces(0..columns, COLUMNS, 3).map(move |columns| (batch, columns)))
        .flat_map(|(batch, columns)| {
            pieces(0..rows, height, if by_gauss { 64 } else { 32 }).map(move |rows| Block {
                batch,
                rows,
                columns: columns.clone(),
            })
        })
        .collect();
    let block_work = rows.min(height) * width * depth.max(1);
    let splits = (TASKS / blocks.len()).min(depth / (4 * DEPTH));
    let shares: Vec<_> = pieces(0..depth, depth.div_ceil(splits.max(1)).max(1), 1).collect();

    // A thread keeps only its last panel, so it would load deep weights again for each block of rows.
    let mut preloaded = BTreeMap::new();
    if depth > DEPTH
        && batch * rows > 2 * height
        && contraction.rhs.batch.is_empty()
        && columns * depth <= MOST_PRELOADED
    {
        let steps = shares.iter().flat_map(|share| pieces(share.clone(), DEPTH, 16));
        let panels = pieces(0..columns, COLUMNS, 3).flat_map(|columns| {
            steps.clone().map(move |steps| {
                ([columns.start, steps.start], ([columns.clone(), steps], Panel::new(by_gauss)))
            })
        });
        preloaded.extend(panels);
        for_each(
            preloaded.values_mut().collect(),
            || (),
            |(), (ranges, panel)| panel.load(&contraction.rhs, operands[1], 0, ranges.clone()),
        );
    }
    let worker = || Worker {
        contraction,
        operands,
        bias: bias.map(|bias| (bias, Panel::new(false))),
        panels: [Panel::new(by_gauss), Panel::new(by_gauss)],
        preloaded: &preloaded,
        by_gauss,
        sums: Vec::new(),
    };
    if splits <= 1 {
        let tasks = blocks.chunks(LEAST_SHARED.div_ceil(block_work)).collect();
        return for_each(tasks, worker, |worker, blocks| {
            for block in blocks {
                worker.multiply(block, 0..depth);
                worker.store(block, output);
            }
        });
    }
    let mut partials = vec![Vec::new(); blocks.len() * shares.len()];
    let tasks = blocks.iter().flat_map(|block| shares.iter().map(move |share| (block, share)));
    for_each(tasks.zip(&mut partials).collect(), worker, |worker, ((block, share), partial)| {
        worker.multiply(block, share.clone());
        *partial = core::mem::take(&mut worker.sums);
    });
    let tasks = blocks.iter().zip(partials.chunks(shares.len())).collect();
    for_each(tasks, worker, |worker, (block, partials)| {
        worker.sums.clone_from(&partials[0]);
        for partial in &partials[1..] {
            worker.sums.iter_mut().zip(partial).for_each(|(sum, &term)| *sum += term);
        }
        worker.store(block, output);
    });
}

/// Blocks of the second operand with their panels, by their first column and step.
type Preloaded<F> = BTreeMap<[usize; 2], ([Range<usize>; 2], Panel<F>)>;

/// One thread's scratch buffers.
struct Worker<'a, F> {
    contraction: &'a Contraction,
    operands: [Operand<'a, F>; 2],
    bias: Option<(Operand<'a, F>, Panel<F>)>,
    panels: [Panel<F>; 2],
    preloaded: &'a Preloaded<F>,
    by_gauss: bool,
    /// The real products, laid out as `[rhs part, column, lhs part, row]`. Gauss's product of sums takes the place
    /// of `im·re`.
    sums: Vec<F>,
}

impl<F: CpuFloat> Worker<'_, F> {
    fn multiply(&mut self, block: &Block, depth: Range<usize>) {
        let ([lhs, rhs], [left, right]) = (self.operands, &mut self.panels);
        let (rows, columns) = (lhs.count * block.rows.len(), rhs.count * block.columns.len());
        if depth.is_empty() {
            self.sums.clear();
        }
        self.sums.resize(rows * columns, F::zero());
        let (places, [height, width]): (&[_], _) = match self.by_gauss {
            true => (&[0, rows * (columns + 1) / 2, rows / 2], [rows / 2, columns / 2]),
            false => (&[0], [rows, columns]),
        };
        for steps in pieces(depth.clone(), DEPTH, 16) {
            left.load(&self.contraction.lhs, lhs, block.batch, [block.rows.clone(), steps.clone()]);
            let right = match self.preloaded.get(&[block.columns.start, steps.start]) {
                Some((_, panel)) => panel,
                None => {
                    let ranges = [block.columns.clone(), steps.clone()];
                    right.load(&self.contraction.rhs, rhs, block.batch, ranges);
                    &*right
                }
            };
            let [[left_line, left_step], [right_line, right_step]] =
                [left.strides, right.strides].map(|strides| strides.map(|stride| stride as isize));
            for (part, &place) in places.iter().enumerate() {
                // SAFETY: the panels were loaded with these strides, as `places.len()` matrices of `height` and of
                // `width` lines by `steps`, and `sums` holds `height` by `width` floats from each place on.
                #[rustfmt::skip]
                unsafe {
                    gemm::gemm(
                        height, width, steps.len(),
                        self.sums[place..].as_mut_ptr(), rows as isize, 1, steps.start != depth.start,
                        left.floats[part * height * left.strides[0]..].as_ptr(), left_step, left_line,
                        right.floats[part * width * right.strides[0]..].as_ptr(), right_line, right_step,
                        F::one(), F::one(), false, false, false, gemm::Parallelism::None,
                    );
                };
            }
        }
    }

    /// Combines the real products in place, leaving `[column, part, row]` at the start of `sums`.
    fn combine(&mut self, rows: usize, columns: usize) {
        let sign = |conjugate: bool| if conjugate { -F::one() } else { F::one() };
        let (left, right) =
            (sign(self.contraction.lhs.conjugate), sign(self.contraction.rhs.conjugate));
        let (by_re, by_im) = self.sums.split_at_mut(2 * rows * columns);
        let mut by_im = by_im.chunks_exact(2 * rows);
        for column in by_re.chunks_exact_mut(2 * rows) {
            let (re, im) = column.split_at_mut(rows);
            let Some((re_im, im_im)) = by_im.next().map(|column| column.split_at(rows)) else {
                im.iter_mut().for_each(|im| *im = left * *im);
                continue;
            };
            if self.by_gauss {
                let terms = im.iter_mut().zip(re.iter().zip(im_im));
                terms.for_each(|(im, (&re, &term))| *im = *im - re - left * right * term);
            } else {
                im.iter_mut().zip(re_im).for_each(|(im, &term)| *im = left * *im + right * term);
            }
            re.iter_mut().zip(im_im).for_each(|(re, &term)| *re -= left * right * term);
        }
    }

    fn store(&mut self, block: &Block, output: &Output<'_, F>) {
        let (rows, columns) = (block.rows.len(), block.columns.len());
        let parts = self.operands[0].count;
        if parts == 2 {
            self.combine(rows, columns);
        }
        if let (Some(view), Some((operand, panel))) = (&self.contraction.bias, &mut self.bias) {
            // A bias varies along the rows or along the columns, never both.
            let follows_rows = view.across.is_empty();
            let own = match follows_rows {
                true => [block.rows.clone(), 0..1],
                false => [0..1, block.columns.clone()],
            };
            panel.load(view, *operand, block.batch, own);
            let [line, step] = panel.strides;
            for (at, sums) in self.sums.chunks_exact_mut(rows).take(parts * columns).enumerate() {
                let (column, part) = (at / parts, at % parts);
                for (row, sum) in sums.iter_mut().enumerate() {
                    let at = if follows_rows {
                        (part * rows + row) * line
                    } else {
                        part * line + column * step
                    };
                    *sum += panel.floats[at];
                }
            }
        }
        let ranges = [block.rows.clone(), block.columns.clone()];
        let write = |Run { line, within, offset, stride }| {
            for part in 0..output.count {
                let floats = &self.sums[(parts * line + part) * rows..][within.clone()];
                // SAFETY: blocks do not overlap, and a contraction writes each output value only once.
                unsafe { output.write(part, offset, stride as usize, floats) };
            }
        };
        for_each_run(&self.contraction.output, block.batch, ranges, false, write);
    }
}
