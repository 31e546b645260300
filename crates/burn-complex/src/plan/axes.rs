//! Merges contiguous axes, so that strided tensors can be traversed together in the fewest loops.

use alloc::{vec, vec::Vec};

/// Merges neighbouring axes, which are listed innermost first. `join(inner, outer)` returns the single axis
/// equivalent to both, or `None` if they cannot merge.
pub fn merged<T>(axes: impl IntoIterator<Item = T>, join: impl Fn(&T, &T) -> Option<T>) -> Vec<T> {
    let mut merged = Vec::new();
    for axis in axes {
        match merged.last_mut().and_then(|inner| Some((join(inner, &axis)?, inner))) {
            Some((both, inner)) => *inner = both,
            None => merged.push(axis),
        }
    }
    merged
}

/// The strides of a packed tensor.
pub fn row_major(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect()
}

/// One loop of a traversal of several tensors.
pub struct Axis {
    /// The number of steps.
    pub len: usize,
    /// The stride in each tensor; zero where the tensor is broadcast.
    pub strides: Vec<usize>,
}

/// The axes of `shape`, innermost first, merged where the strides of every tensor allow it. There is
/// at least one.
pub fn merged_axes<'a>(
    shape: &[usize],
    tensors: impl IntoIterator<Item = &'a [usize]>,
) -> Vec<Axis> {
    let tensors: Vec<_> = tensors.into_iter().collect();
    let axes = (0..shape.len()).rev().filter(|&at| shape[at] != 1);
    let axis =
        |at: usize| Axis { len: shape[at], strides: tensors.iter().map(|own| own[at]).collect() };
    let axes = merged(axes.map(axis), |inner, outer| {
        let continues = inner.strides.iter().zip(&outer.strides).all(|(a, b)| a * inner.len == *b);
        continues.then(|| Axis { len: inner.len * outer.len, strides: inner.strides.clone() })
    });
    if axes.is_empty() { vec![Axis { len: 1, strides: vec![0; tensors.len()] }] } else { axes }
}

/// The length of a view's runs of adjacent floats.
#[cfg(feature = "cubecl")]
pub fn run_len(shape: &[usize], strides: &[usize]) -> usize {
    let mut axes: Vec<_> = strides.iter().zip(shape).collect();
    axes.sort_unstable();
    axes.iter().fold(1, |run, &(&stride, len)| if stride == run { run * len } else { run })
}

/// Whether any vector that divides a view's runs also divides the distances between them. Burn checks only the
/// smallest stride, so it misreads other views once a reshape has split their runs.
#[cfg(feature = "cubecl")]
pub fn has_even_gaps(shape: &[usize], strides: &[usize]) -> bool {
    const WIDEST_VECTOR: usize = 16;
    let run = run_len(shape, strides);
    let vector = 1 << (run | WIDEST_VECTOR).trailing_zeros();
    let mut axes = strides.iter().zip(shape);
    axes.all(|(&stride, &len)| len == 1 || stride < run || stride.is_multiple_of(vector))
}
