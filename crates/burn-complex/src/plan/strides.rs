//! Where the values of a tensor lie, when an op sees it as many lines or many matrices.

use alloc::vec::Vec;

use super::axes::merged_axes;

/// The length of an axis, and the distance between its values.
pub type Step = (usize, usize);

/// Distances count floats, and are zero where the tensor is broadcast.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strides {
    /// The axes that count lines or matrices, from the innermost outwards.
    pub outer: Vec<Step>,
    /// Along a line; or between a matrix's rows, and between its columns.
    pub inner: [usize; 2],
}

impl Strides {
    /// Of a tensor of `shape`, whose axes other than the one or two `inner` ones broadcast to `whole`.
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
