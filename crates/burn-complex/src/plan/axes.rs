//! The fewest axes along which broadcast operands can be walked together.

use alloc::{vec, vec::Vec};
use core::ops::Deref;

/// One axis of a walk.
pub struct Axis {
    /// The number of steps.
    pub len: usize,
    /// One for each operand; zero where it is broadcast.
    pub strides: Vec<usize>,
}

/// The axes of `shape`, innermost first, with neighbours merged where every operand allows it.
pub fn merged_axes<'a, S: Deref<Target = [usize]>>(
    shape: &[usize],
    operands: impl Iterator<Item = (S, &'a [usize])>,
) -> Vec<Axis> {
    let operands: Vec<_> = operands.collect();
    let mut axes: Vec<Axis> = Vec::new();
    for (axis, &len) in shape.iter().enumerate().rev().filter(|(_, len)| **len != 1) {
        let stride = |(shape, strides): &(S, &[usize])| match shape[axis] {
            1 => 0,
            _ => strides[axis],
        };
        let strides: Vec<_> = operands.iter().map(stride).collect();
        match axes.last_mut() {
            Some(inner) if inner.strides.iter().zip(&strides).all(|(a, b)| a * inner.len == *b) => {
                inner.len *= len;
            }
            _ => axes.push(Axis { len, strides }),
        }
    }
    if axes.is_empty() {
        axes.push(Axis { len: 1, strides: vec![0; operands.len()] });
    }
    axes
}
