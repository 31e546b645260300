//! An element-wise op in one pass over main memory.

use alloc::{vec, vec::Vec};
use core::array::from_fn;
use core::mem::MaybeUninit;

use super::block::{Block, LANES};
use super::fill::{TASK_LEN, fill_runs, run_lens, write_runs};
use super::{CpuFloat, CpuView, offset};
use crate::formula::{ElementwiseOp, Function, Operand, Parts};
use crate::plan::axes::Axis;
use crate::plan::storage::{Format, Storage};

/// The result, in `format`, for real or interleaved operands of `rank` that `axes` walk.
pub(crate) fn evaluate<F: CpuFloat>(
    op: ElementwiseOp,
    views: &[CpuView<'_, F>],
    rank: usize,
    axes: &[Axis],
    format: Format,
) -> Storage<Vec<F>> {
    let readers: Vec<_> = views
        .iter()
        .enumerate()
        .map(|(index, view)| Reader::new(view, rank, index, axes))
        .collect();
    let lens = run_lens(axes.iter().map(|axis| axis.len).product(), TASK_LEN);
    match &readers[..] {
        [lhs, rhs]
            if op == Function::Mul.into() && lhs.has_packed_rows() && rhs.has_packed_rows() =>
        {
            let write = |_: &mut (), start, run: Storage<&mut [_]>| {
                multiply_rows([lhs, rhs], start, run.into_first());
            };
            // SAFETY: a run is made of pairs, and `multiply_rows` writes them all.
            unsafe { write_runs(Format::Interleaved, lens, || (), write) }
        }
        _ => fill_runs(format, lens, || (), |(), start, run| run_task(op, &readers, start, run)),
    }
}

/// A product is so cheap that choosing the op for each block would cost several times more.
fn multiply_rows<F: CpuFloat>(
    readers: [&Reader<'_, F>; 2],
    mut start: usize,
    output: &mut [MaybeUninit<F>],
) {
    let (row_len, mut rest) = (readers[0].axes[0].0, output.as_chunks_mut::<2>().0);
    while !rest.is_empty() {
        let (row, later) = rest.split_at_mut(rest.len().min(row_len - start % row_len));
        let [lhs, rhs] = readers.map(|reader| {
            reader.data[offset(&reader.axes, start)..][..2 * row.len()].as_chunks::<2>().0
        });
        for (product, (&[a, b], &[c, d])) in row.iter_mut().zip(lhs.iter().zip(rhs)) {
            *product = [a * c - b * d, a * d + b * c].map(MaybeUninit::new);
        }
        (start, rest) = (start + row.len(), later);
    }
}

fn run_task<F: CpuFloat>(
    op: ElementwiseOp,
    readers: &[Reader<'_, F>],
    start: usize,
    run: Storage<&mut [F]>,
) {
    let (width, output) = (run.format().floats_per_value(), run.into_first());
    let mut operands = vec![Operand::Real(Block([F::zero(); LANES])); readers.len()];
    for (block, output) in output.chunks_mut(LANES * width).enumerate() {
        for (operand, reader) in operands.iter_mut().zip(readers) {
            *operand = reader.read(start + block * LANES, output.len() / width);
        }
        match op.evaluate(&operands) {
            Operand::Real(values) => output.copy_from_slice(&values.0[..output.len()]),
            Operand::Complex(Parts { re, im }) => {
                let pairs: [[F; 2]; LANES] = from_fn(|lane| [re.0[lane], im.0[lane]]);
                output.copy_from_slice(&pairs.as_flattened()[..output.len()]);
            }
        }
    }
}

/// Reads one operand in the order of the result's elements.
struct Reader<'a, F> {
    data: &'a [F],
    /// Length and stride, innermost axis first.
    axes: Vec<(usize, usize)>,
    /// The distance from a real part to its imaginary part, if the operand is complex.
    pair_stride: Option<usize>,
}

impl<'a, F: CpuFloat> Reader<'a, F> {
    fn new(view: &'a CpuView<'_, F>, rank: usize, operand: usize, axes: &[Axis]) -> Self {
        let axes = axes.iter().map(|axis| (axis.len, axis.strides[operand])).collect();
        Self { data: &view.data, axes, pair_stride: view.strides.get(rank).copied() }
    }

    /// Whether the innermost axis is a run of adjacent pairs.
    fn has_packed_rows(&self) -> bool {
        (self.axes[0].1, self.pair_stride) == (2, Some(1))
    }

    /// The elements from `start`; lanes past `count` repeat the last one.
    #[inline]
    fn read(&self, start: usize, count: usize) -> Operand<Block<F>> {
        let (len, stride) = self.axes[0];
        let in_one_row = count == LANES && (self.axes.len() == 1 || start % len + LANES <= len);
        let first = offset(&self.axes, start);
        if in_one_row && self.has_packed_rows() {
            let pairs = &self.data[first..first + 2 * LANES];
            let part = |part: usize| Block(from_fn(|lane| pairs[2 * lane + part]));
            return Operand::Complex(Parts::new(part(0), part(1)));
        }
        let offsets: [usize; LANES] = match in_one_row {
            true => from_fn(|lane| first + lane * stride),
            false => from_fn(|lane| offset(&self.axes, start + lane.min(count - 1))),
        };
        let gather = |shift: usize| Block(offsets.map(|offset| self.data[offset + shift]));
        match self.pair_stride {
            None => Operand::Real(gather(0)),
            Some(shift) => Operand::Complex(Parts::new(gather(0), gather(shift))),
        }
    }
}
