//! A sum of products over strided tensors, which every matrix product and convolution is:
//!
//! ```text
//! output[batch, row, column] = bias + Σ lhs[batch, row, depth] · rhs[batch, column, depth]
//! ```
//!
//! Each of the four counters stands for any number of [`Index`]es, and an index moves along at most
//! one axis of each tensor. Where indices can leave an axis, as they do in a convolution's padding,
//! that axis gets a [`Window`]: reads outside it give zero, and writes are dropped. So no
//! contraction reaches past its tensors, however it was put together.

use alloc::{vec, vec::Vec};

use super::axes::merged;
use super::storage::Format;

/// How a tensor lies in memory. Strides count values, not floats.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    pub format: Format,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

impl Strided {
    /// A tensor whose strides count floats. If it is interleaved, they are even.
    pub fn of_floats(format: Format, shape: &[usize], strides: &[usize]) -> Self {
        let strides = strides[..shape.len()].iter().map(|by| by / format.floats_per_value());
        Self { format, shape: shape.to_vec(), strides: strides.collect() }
    }

    /// A row-major tensor.
    pub fn packed(format: Format, shape: &[usize]) -> Self {
        let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect();
        Self { format, shape: shape.to_vec(), strides }
    }
}

/// A tensor's part in a contraction.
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

/// One loop of a contraction. It is summed over if it leaves the output in place.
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

/// One digit of a counter, as a tensor sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Digit {
    pub len: usize,
    pub stride: isize,
    /// The window that this digit moves in, and by how much.
    pub shift: Option<(usize, isize)>,
}

/// An axis that the indices can leave.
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
    /// The rows, or for `rhs` the columns.
    pub down: Vec<Digit>,
    /// The depth, or for the bias and the output the columns.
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

/// Joins the digits that can be walked as one, and drops them all if none goes anywhere.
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
    /// Real, if only one operand is.
    pub rhs: View,
    pub bias: Option<View>,
    pub output: View,
    /// Whether `lhs` and `rhs` have changed places.
    pub is_swapped: bool,
    /// Whether it writes each element of the output.
    pub fills_output: bool,
}

impl Contraction {
    /// The indices of one counter must be listed from the outermost inwards. The operands change
    /// places if that puts a real one on the right, or else the output's adjacent values in a column.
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

    /// Puts whatever belongs to the two operands in the order that they have here.
    pub fn ordered<T>(&self, [lhs, rhs]: [T; 2]) -> [T; 2] {
        if self.is_swapped { [rhs, lhs] } else { [lhs, rhs] }
    }
}
