//! The strides of a tensor that an op treats as a batch of lines or of matrices.

use alloc::vec::Vec;

use super::axes::merged_axes;

/// The length and the stride of an axis.
pub type Step = (usize, usize);

/// Strides count floats, and are zero where the tensor is broadcast.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strides {
    /// The batch axes, innermost first.
    pub outer: Vec<Step>,
    /// The stride along a line and then zero, or a matrix's row and column strides.
    pub inner: [usize; 2],
}

impl Strides {
    /// `inner` names the line's axis or the matrix's two. The other axes of `shape` broadcast to `whole`.
    pub fn new(shape: &[usize], strides: &[usize], whole: &[usize], inner: &[usize]) -> Self {
        let stride = |axis: usize| if shape[axis] == 1 { 0 } else { strides[axis] };
        let outer = (0..whole.len()).filter(|axis| !inner.contains(axis));
        let (lens, strides): (Vec<_>, Vec<_>) =
            outer.map(|axis| (whole[axis], stride(axis))).unzip();
        Self {
            outer: merged_axes(&lens, [&strides[..]])
                .iter()
                .map(|axis| (axis.len, axis.strides[0]))
                .collect(),
            inner: [0, 1].map(|at| inner.get(at).map_or(0, |&axis| stride(axis))),
        }
    }
}
