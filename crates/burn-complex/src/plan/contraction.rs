//! A contraction is a sum of products over strided tensors. Matrix products and convolutions have this form:
//!
//! ```text
//! output[batch, row, column] = bias + Σ lhs[batch, row, depth] · rhs[batch, column, depth]
//! ```
//!
//! Each of the four counters (batch, row, column, depth) flattens any number of [`Index`]es, and an index
//! moves along at most one axis of each tensor. An axis that the indices can overrun, as in a convolution's
//! padding, gets a [`Window`]: reads outside it give zero, and writes are dropped. So no contraction goes out
//! of bounds, whatever its indices.

use alloc::{vec, vec::Vec};

use super::axes::{merged, row_major};
use super::storage::Format;

/// How a tensor lies in memory. Strides count values, not floats.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    pub format: Format,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

impl Strided {
    /// Converts strides that count floats. They must be even for an interleaved tensor.
    pub fn of_floats(format: Format, shape: &[usize], strides: &[usize]) -> Self {
        let strides = strides[..shape.len()].iter().map(|by| by / format.floats_per_value());
        Self { format, shape: shape.to_vec(), strides: strides.collect() }
    }

    /// A row-major tensor.
    pub fn packed(format: Format, shape: &[usize]) -> Self {
        Self { format, shape: shape.to_vec(), strides: row_major(shape) }
    }
}

/// An operand, the bias or the output of a contraction.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub layout: &'a Strided,
    /// The position along each axis when every index is zero.
    pub starts: Vec<isize>,
    pub conjugate: bool,
}

impl<'a> Member<'a> {
    pub fn new(layout: &'a Strided, conjugate: bool) -> Self {
        Self { layout, starts: vec![0; layout.shape.len()], conjugate }
    }
}

/// An axis of a tensor, and how far along it one step of an index goes.
pub type Move = Option<(usize, isize)>;

/// One loop of a contraction. It is a reduction if `output` is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Index {
    pub len: usize,
    pub lhs: Move,
    pub rhs: Move,
    pub bias: Move,
    pub output: Move,
}

#[derive(Clone, Copy, PartialEq)]
enum Counter {
    Batch,
    Row,
    Column,
    Depth,
}

impl Index {
    fn counter(&self) -> Counter {
        match (self.output, self.lhs, self.rhs) {
            (None, _, _) => Counter::Depth,
            (_, Some(_), Some(_)) => Counter::Batch,
            (_, None, Some(_)) => Counter::Column,
            (_, _, None) => Counter::Row,
        }
    }
}

/// One digit of a mixed-radix counter, with its stride in one tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Digit {
    pub len: usize,
    pub stride: isize,
    /// The index of the window that this digit moves in, and the distance per step.
    pub shift: Option<(usize, isize)>,
}

/// The bounds check for an axis that the indices can overrun.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub start: isize,
    pub len: usize,
}

/// Where a tensor holds each element of a batch of matrices. Digits run from the innermost outwards.
#[derive(Clone, Debug)]
pub struct View {
    pub format: Format,
    pub conjugate: bool,
    /// The offset when every counter is zero, which may lie outside the tensor.
    pub origin: isize,
    pub batch: Vec<Digit>,
    /// The digits of the row counter, or for `rhs` of the column counter.
    pub down: Vec<Digit>,
    /// The digits of the depth counter, or for the bias and the output of the column counter.
    pub across: Vec<Digit>,
    pub windows: Vec<Window>,
}

impl View {
    fn new(
        member: &Member<'_>,
        indices: &[Index],
        moves: fn(&Index) -> Move,
        [down, across]: [Counter; 2],
    ) -> Self {
        let Member { layout: Strided { format, shape, strides }, starts, conjugate } = member;
        let can_leave = |&axis: &usize| {
            let reaches = indices.iter().filter_map(|index| {
                let (_, step) = moves(index).filter(|(moved, _)| *moved == axis)?;
                Some(step * index.len.saturating_sub(1) as isize)
            });
            let (low, high) = reaches.fold((starts[axis], starts[axis]), |(low, high), reach| {
                (low + reach.min(0), high + reach.max(0))
            });
            low < 0 || high >= shape[axis] as isize
        };
        let windowed: Vec<_> = (0..shape.len()).filter(can_leave).collect();
        let digits = |counter: Counter| {
            let own = indices.iter().rev().filter(|index| index.counter() == counter);
            fewest(own.filter(|index| index.len > 1).map(|index| {
                let (axis, step) = moves(index).unwrap_or_default();
                let window = windowed.iter().position(|&other| other == axis && step != 0);
                let shift = window.map(|window| (window, step));
                Digit { len: index.len, stride: step * strides[axis] as isize, shift }
            }))
        };
        Self {
            format: *format,
            conjugate: *conjugate,
            origin: starts.iter().zip(strides).map(|(start, &by)| start * by as isize).sum(),
            batch: digits(Counter::Batch),
            down: digits(down),
            across: digits(across),
            windows: (windowed.iter())
                .map(|&axis| Window { start: starts[axis], len: shape[axis] })
                .collect(),
        }
    }

    /// Whether neighbours `across` lie closer in memory than neighbours `down`, by the number of
    /// sectors that a short run of each touches.
    pub fn runs_across(&self) -> bool {
        const RUN: usize = 16;
        const SECTOR: usize = 8;
        let values_fetched = |digits: &[Digit]| match digits.first() {
            None => usize::MAX,
            Some(&Digit { len, stride, .. }) => {
                let piece = len.min(RUN);
                RUN.div_ceil(piece) * (piece * stride.unsigned_abs().min(SECTOR) + SECTOR)
            }
        };
        let stride = |digits: &[Digit]| digits.first().map(|digit| digit.stride.unsigned_abs());
        (values_fetched(&self.across), stride(&self.across))
            < (values_fetched(&self.down), stride(&self.down))
    }
}

/// Merges contiguous digits, and returns none if the counter never changes the offset.
fn fewest(digits: impl Iterator<Item = Digit>) -> Vec<Digit> {
    let mut merged = merged(digits, |inner, outer| {
        let continues = inner.stride * inner.len as isize == outer.stride;
        (continues && inner.shift.or(outer.shift).is_none())
            .then_some(Digit { len: inner.len * outer.len, ..*inner })
    });
    if let [Digit { stride: 0, shift: None, .. }] = merged[..] {
        merged.clear();
    }
    merged
}

/// A batch of matrix products whose elements are found by [`View`]s.
#[derive(Clone, Debug)]
pub struct Contraction {
    pub batch: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub lhs: View,
    /// If exactly one operand is real, it is this one.
    pub rhs: View,
    pub bias: Option<View>,
    pub output: View,
    /// Whether `lhs` and `rhs` have changed places.
    pub is_swapped: bool,
    /// Whether every element of the output is written.
    pub fills_output: bool,
}

impl Contraction {
    /// The indices of each counter must be listed outermost first. The operands are swapped so that a lone
    /// real one is `rhs`, or, if there is none, so that the output's adjacent values lie down a column.
    pub fn new(
        indices: &[Index],
        [lhs, rhs]: [&Member<'_>; 2],
        bias: Option<&Member<'_>>,
        output: &Member<'_>,
    ) -> Self {
        use Counter::*;
        let len = |counter: Counter| -> usize {
            let own = indices.iter().filter(|index| index.counter() == counter);
            own.map(|index| index.len).product()
        };
        let (batch, rows, columns) = (len(Batch), len(Row), len(Column));
        let output_len: usize = output.layout.shape.iter().product();
        let output = View::new(output, indices, |index| index.output, [Row, Column]);
        let contraction = Self {
            batch,
            rows,
            columns,
            depth: len(Depth),
            lhs: View::new(lhs, indices, |index| index.lhs, [Row, Depth]),
            rhs: View::new(rhs, indices, |index| index.rhs, [Column, Depth]),
            bias: bias.map(|bias| View::new(bias, indices, |index| index.bias, [Row, Column])),
            is_swapped: false,
            fills_output: output.windows.is_empty() && batch * rows * columns == output_len,
            output,
        };
        match [lhs, rhs].map(|operand| operand.layout.format == Format::Real) {
            [true, false] => contraction.swapped(),
            [false, false] | [true, true] if contraction.output.runs_across() => {
                contraction.swapped()
            }
            _ => contraction,
        }
    }

    fn swapped(self) -> Self {
        let transposed = |view: View| View { down: view.across, across: view.down, ..view };
        Self {
            rows: self.columns,
            columns: self.rows,
            lhs: self.rhs,
            rhs: self.lhs,
            bias: self.bias.map(transposed),
            output: transposed(self.output),
            is_swapped: true,
            ..self
        }
    }

    /// Swaps a pair of per-operand items if the operands were swapped.
    pub fn ordered<T>(&self, [lhs, rhs]: [T; 2]) -> [T; 2] {
        if self.is_swapped { [rhs, lhs] } else { [lhs, rhs] }
    }
}
