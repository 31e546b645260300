//! A sum over some axes of a strided tensor of floats.

use alloc::{vec, vec::Vec};

/// The length of an axis, and the distance between its values in the input.
pub type Step = (usize, usize);

/// Both lists run from the innermost axis outwards, and have at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reduction {
    /// The axes of the outputs, which are packed.
    pub kept: Vec<Step>,
    /// The axes of each output's terms.
    pub summed: Vec<Step>,
}

impl Reduction {
    /// The sum over each axis that `output` has of length 1.
    pub fn new(shape: &[usize], strides: &[usize], output: &[usize]) -> Self {
        let axes = |is_kept: bool| -> Vec<_> {
            let own = (0..shape.len()).rev().filter(|&at| (output[at] > 1) == is_kept);
            own.map(|at| (shape[at], strides[at])).filter(|(len, _)| *len > 1).collect()
        };
        let mut summed = axes(false);
        summed.sort_by_key(|&(_, stride)| stride);
        Self { kept: merged(axes(true)), summed: merged(summed) }
    }

    pub fn outputs(&self) -> usize {
        self.kept.iter().map(|(len, _)| len).product()
    }

    /// Of each output.
    pub fn terms(&self) -> usize {
        self.summed.iter().map(|(len, _)| len).product()
    }

    /// How many neighbouring outputs lie closer in the input than two terms of one, and so are best
    /// summed side by side.
    pub fn abreast(&self) -> usize {
        let ((len, stride), (_, term_stride)) = (self.kept[0], self.summed[0]);
        if stride < term_stride { len } else { 1 }
    }
}

pub(super) fn merged(axes: Vec<Step>) -> Vec<Step> {
    let mut merged: Vec<Step> = Vec::new();
    for (len, stride) in axes {
        match merged.last_mut() {
            Some(inner) if inner.0 * inner.1 == stride => inner.0 *= len,
            _ => merged.push((len, stride)),
        }
    }
    if merged.is_empty() { vec![(1, 0)] } else { merged }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_axes_merge() {
        let plan = Reduction::new(&[4, 3, 5, 6], &[90, 30, 6, 1], &[1, 3, 1, 1]);
        assert_eq!(plan, Reduction { kept: vec![(3, 30)], summed: vec![(30, 1), (4, 90)] });
        assert_eq!([plan.outputs(), plan.terms(), plan.abreast()], [3, 120, 1]);
        assert_eq!(Reduction::new(&[9, 2], &[2, 1], &[1, 2]).abreast(), 2);
    }
}
