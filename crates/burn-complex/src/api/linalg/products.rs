//! The trace and the Kronecker product.

use alloc::{vec, vec::Vec};

use burn::tensor::Tensor;
use burn_backend::{Backend, Shape, TensorMetadata};

use super::operands::Call;
use crate::contract::dtype::{in_at_least_f32, promote};
use crate::contract::{Form, expect_one_device, only, zero_storage};
use crate::ops::fused::{Operand, Output, Parts, Port, evaluate};
use crate::ops::linalg::{Trace, call};
use crate::storage::{loaded, stored};
use crate::{Complex, Layout};

/// The sum of each matrix's diagonal, as `[.., 1, 1]`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// assert_eq!(trace(Tensor::<Flex, 2, Complex>::full_complex([3, 4], I, &device)).into_scalar().0, c64(0.0, 3.0));
/// ```
pub fn trace<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let [trace] = Call::new("trace", [a]).run([[1, 1]], |a| call(&Trace, a));
    trace.complex()
}

/// The Kronecker product along every axis, as `torch.kron`: a block of `b` for each value of `a`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let vector = |values: &[Complex32]| Tensor::<Flex, 1, Complex>::from_complex(values, [values.len()], &device);
/// let product = kron(vector(&[c32(1.0, 0.0), c32(0.0, 1.0)]), vector(&[c32(2.0, 0.0), c32(3.0, 0.0)]));
/// assert_eq!(product.to_complex_vec::<f32>(), [c32(2.0, 0.0), c32(3.0, 0.0), c32(0.0, 2.0), c32(0.0, 3.0)]);
/// ```
pub fn kron<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
    b: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let lens: Vec<_> = a.dims().into_iter().zip(b.dims()).map(<[usize; 2]>::from).collect();
    let inputs = vec![stored(a), stored(b)];
    expect_one_device::<B>("kron", &inputs);
    let inputs = promote::<B>(inputs);
    let (format, shape): (_, Shape) =
        (inputs[0].format(), lens.iter().map(|[a, b]| a.saturating_mul(*b)).collect());
    if shape.contains(&0) {
        return loaded(zero_storage::<B>(format, shape, inputs[0].dtype(), inputs[0].first()));
    }
    // Each axis is seen as two: the blocks, and the values within one.
    let dims =
        |own: fn([usize; 2]) -> [usize; 2]| lens.iter().copied().flat_map(own).collect::<Shape>();
    let port = Port { form: Form { format, shape }, dims: dims(|both| both) };
    loaded(only(in_at_least_f32::<B>(inputs, |inputs| {
        let operands = inputs.into_iter().zip([dims(|[a, _]| [a, 1]), dims(|[_, b]| [1, b])]);
        evaluate::<B>(
            "kron",
            operands.map(|(values, dims)| Operand { values, dims }).collect(),
            None,
            |_, floats| {
                let [a, b] =
                    [0, 1].map(|operand| Parts::new(floats[operand][0], floats[operand][1]));
                let Parts { re, im } = a * b;
                vec![Output { port, floats: vec![re, im] }]
            },
        )
    })))
}
