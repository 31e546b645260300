//! Pooling and `unfold` against Burn's own, on views and with overlaps, gaps and padding.

use burn_complex::contract;
use burn_complex::ops::windows::{Slide, greatest, means, unfold};

use super::native::format;
use super::prelude::*;
use crate::agreement::{Bodies, Case, Operand, View, assert_agrees};

/// A pool has `[size, stride, padding]` for each axis.
#[derive(Clone, Copy, Debug)]
enum Kind {
    Means([[usize; 3]; 2]),
    Greatest([[usize; 3]; 2]),
    Unfold { dim: usize, size: usize, step: usize },
}

#[derive(Debug)]
struct WindowsCase(Kind, Operand);

impl Case for WindowsCase {
    fn operands(&self) -> Vec<Operand> {
        vec![self.1.clone()]
    }

    fn apply<B: Backend>(
        &self,
        inputs: Vec<contract::Values<B>>,
        _: Bodies,
    ) -> Vec<contract::Values<B>> {
        let slides = |axes: [[usize; 3]; 2]| {
            [0, 1].map(|at| {
                let [size, stride, padding] = axes[at];
                Slide { len: self.1.shape[2 + at], size, stride, padding }
            })
        };
        let input = contract::only(inputs);
        vec![match self.0 {
            Kind::Means(axes) => means::<B>(input, slides(axes)),
            Kind::Greatest(axes) => greatest::<B>(input, slides(axes)),
            Kind::Unfold { dim, size, step } => unfold::<B>(input, dim, size, step),
        }]
    }
}

pub fn windows_match_burns<B: FftBackend, L: TestLayout<B>>() {
    let (overlapping, sparse) = ([[3, 2, 1], [2, 1, 0]], [[2, 3, 0], [4, 5, 2]]);
    let kinds = [
        Kind::Means(overlapping),
        Kind::Means(sparse),
        Kind::Greatest(overlapping),
        Kind::Greatest(sparse),
        Kind::Unfold { dim: 3, size: 4, step: 1 },
        Kind::Unfold { dim: 2, size: 2, step: 3 },
        Kind::Unfold { dim: 1, size: 3, step: 2 },
    ];
    let format = format::<B, L>();
    let views = [View::Packed, View::Permuted, View::Sliced, View::Broadcast].into_iter().cycle();
    for (kind, view) in kinds.into_iter().zip(views.skip(format.floats_per_value())) {
        let case = WindowsCase(kind, Operand { format, shape: vec![2, 3, 7, 9], view });
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 1e-6);
    }
}
