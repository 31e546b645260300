//! Where the values of a tensor lie, when an op sees it as many lines or many matrices.

use alloc::vec::Vec;

use super::reduction::{Step, merged};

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
        let outer = (0..whole.len()).rev().filter(|axis| !inner.contains(axis) && whole[*axis] > 1);
        Self {
            outer: merged(outer.map(|axis| (whole[axis], stride(axis))).collect()),
            inner: [0, 1].map(|at| inner.get(at).map_or(0, |&axis| stride(axis))),
        }
    }
}
