//! How the tensors of a fused op lie along its axes.

mod grid;

use alloc::{vec, vec::Vec};

#[cfg(feature = "cubecl")]
pub(crate) use grid::{Access, Grid, Lanes, Place, Walk};

/// One real or complex tensor, as a fused op sees it. Distances are in floats.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The stride along each axis of the fused op; zero where the tensor is broadcast.
    pub strides: Vec<usize>,
    /// The number of its buffers.
    pub parts: usize,
    /// The floats that each buffer has at one position.
    pub width: usize,
    /// The stride between the floats of one position.
    pub spacing: usize,
}

impl Layout {
    /// Views a buffer of `shape` and `strides` as `dims`; any remaining floats make up each position's
    /// `width`. Returns `None` unless `dims` only splits axes, and adds or drops axes of length 1.
    pub fn of(parts: usize, shape: &[usize], strides: &[usize], dims: &[usize]) -> Option<Self> {
        let [floats, positions] = [shape, dims].map(|lens| lens.iter().product::<usize>());
        let width = floats.checked_div(positions).filter(|width| width * positions == floats)?;
        let mut axes = shape.iter().zip(strides).rev().filter(|(len, _)| **len > 1);
        let (mut seen, (mut left, mut stride)) = (vec![0; dims.len() + 1], (1, 0));
        for (seen, &len) in seen.iter_mut().rev().zip([&width].into_iter().chain(dims.iter().rev()))
        {
            if len > 1 {
                if left == 1 {
                    (left, stride) = axes.next().map(|(&len, &stride)| (len, stride))?;
                }
                left = left.is_multiple_of(len).then_some(left / len)?;
                (*seen, stride) = (stride, stride * len);
            }
        }
        let spacing = seen.pop().filter(|_| width > 1).unwrap_or(1);
        Some(Self { strides: seen, parts, width, spacing })
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    pub fn packed(parts: usize, width: usize, dims: &[usize]) -> Self {
        let floats = dims.iter().product::<usize>() * width;
        Self::of(parts, &[floats], &[1], dims).expect("one axis splits into any")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_split_but_do_not_merge() {
        let layout = Layout::of(1, &[6, 5, 2], &[20, 4, 1], &[2, 3, 1, 5]).unwrap();
        assert_eq!((layout.strides, layout.width, layout.spacing), (vec![60, 20, 0, 4], 2, 1));
        let table = Layout::of(1, &[4, 3], &[1, 4], &[1, 4]).unwrap();
        assert_eq!((table.strides, table.width, table.spacing), (vec![0, 1], 3, 4));
        assert!(Layout::of(1, &[6, 5], &[8, 1], &[30]).is_none());
        assert!(Layout::of(1, &[6, 5], &[5, 1], &[4]).is_none());
    }
}
