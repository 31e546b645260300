//! The product in float ops.

use alloc::{vec, vec::Vec};

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::Product;
use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::{reshape, window};
use crate::contract::{Values, exactly, only};
use crate::ops::elementwise::broadcast_shape;
use crate::ops::sum::{plus_bias, sum};
use crate::plan::storage::Storage;

impl Product {
    pub(super) fn in_float_ops<B: Backend>(&self, inputs: Vec<Values<B>>) -> Values<B> {
        if self.matrices_lead {
            let rank = self.output.shape.rank();
            let rotated = |values: Values<B>, by: usize| {
                values.map(|part| {
                    let mut axes: Vec<_> = (0..part.rank()).collect();
                    axes[..rank].rotate_left(by);
                    B::float_permute(part, &axes)
                })
            };
            let inputs = inputs.into_iter().map(|input| rotated(input, 2)).collect();
            return rotated(self.usual().in_float_ops::<B>(inputs), rank - 2);
        }
        only(in_at_least_f32::<B>(inputs, |mut inputs| {
            let (bias, last) = (inputs.split_off(2).pop(), self.output.shape.rank() - 1);
            let operands =
                inputs.into_iter().zip(self.adjoint).map(|(operand, adjoint)| match adjoint {
                    true => operand
                        .into_unpaired::<B>(true)
                        .map(|part| B::float_swap_dims(part, last - 1, last)),
                    false => operand,
                });
            let product = self
                .by_real_products::<B>(exactly(operands.collect()))
                .into_format::<B>(self.output.format);
            vec![plus_bias::<B>(
                sum::<B>(product, self.output.shape.clone()),
                bias,
                self.bias_axis(),
            )]
        }))
    }

    /// Four real products, or two if an operand is real.
    fn by_real_products<B: Backend>(&self, operands: [Values<B>; 2]) -> Values<B> {
        // On CUDA, Burn's f32 matmul rounds to TF32, which cannot be turned off.
        let must_avoid_burns = !self.allows_tf32
            && operands[0].dtype() == DType::F32
            && B::name(&B::float_device(operands[0].first())).contains("cubecl<cuda>");
        let matmul = if must_avoid_burns { by_terms::<B> } else { B::float_matmul };
        let product = |lhs: &FloatTensor<B>, rhs: &FloatTensor<B>| matmul(lhs.clone(), rhs.clone());
        match operands.map(|operand| operand.into_unpaired::<B>(false)) {
            [Storage::Split { re: a, im: b }, Storage::Split { re: c, im: d }] => Storage::Split {
                re: B::float_sub(product(&a, &c), product(&b, &d)),
                im: B::float_add(product(&a, &d), product(&b, &c)),
            },
            [Storage::Real(lhs), rhs] => rhs.map(|part| product(&lhs, &part)),
            [lhs, rhs] => lhs.map(|part| product(&part, rhs.first())),
        }
    }
}

/// A real matmul as an element-wise product and a sum. It halves the depth until the terms are few enough.
fn by_terms<B: Backend>(lhs: FloatTensor<B>, rhs: FloatTensor<B>) -> FloatTensor<B> {
    const MOST_TERMS: usize = 1 << 26;
    let (mut left, mut right, rows) = (lhs.shape(), rhs.shape(), lhs.rank() - 2);
    let depth = right[rows];
    left.push(1);
    right.insert(rows, 1);
    let mut shape: Shape = broadcast_shape([left.clone(), right.clone()].into_iter());
    if depth > 1 && shape.num_elements() > MOST_TERMS {
        let [first, second] =
            [0..depth as isize / 2, depth as isize / 2..depth as isize].map(|part| {
                by_terms::<B>(
                    window::<B>(lhs.clone(), rows + 1, part.clone()),
                    window::<B>(rhs.clone(), rows, part),
                )
            });
        return B::float_add(first, second);
    }
    let terms = B::float_mul(reshape::<B>(lhs, left), reshape::<B>(rhs, right));
    shape[rows + 1] = 1;
    let sums = sum::<B>(Storage::Real(terms), shape.clone()).into_first();
    shape.remove(rows + 1);
    reshape::<B>(sums, shape)
}
