//! Holds an op on any backend to its portable body on Flex in f64, gradients included.

use std::fmt::Debug;

use burn::backend::{Autodiff, Flex};
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use burn::tensor::ops::FloatTensor;
use burn::tensor::{DType, TensorMetadata, TensorPrimitive};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::floats::{reshape, window};
use burn_complex::contract::{Values, with_portable_bodies};

use crate::check::{COTANGENT_SEED, random_values};

/// How an operand lies in the tensor that it is taken from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View {
    /// It is the whole tensor.
    Packed,
    /// It starts one value into a longer last axis.
    Sliced,
    /// Its first and last axes are swapped.
    Permuted,
    /// It repeats one slice along its first axis.
    Broadcast,
}

/// A seeded operand.
#[derive(Clone, Debug)]
pub struct Operand {
    /// How it is stored.
    pub format: Format,
    /// What the op sees.
    pub shape: Vec<usize>,
    /// How it lies in memory.
    pub view: View,
}

/// Which bodies run an op.
#[derive(Clone, Copy)]
pub enum Bodies {
    /// Those that a user gets.
    Best,
    /// The definition, differentiated by Burn.
    Portable,
}

/// One call of an op.
pub trait Case: Debug {
    /// What it is called on.
    fn operands(&self) -> Vec<Operand>;

    /// The call. With portable `bodies`, a case may give an oracle of its own instead.
    fn apply<B: Backend>(&self, inputs: Vec<Values<B>>, bodies: Bodies) -> Vec<Values<B>>;
}

fn seeded<B: Backend>(shape: Shape, seed: u64, dtype: DType) -> FloatTensor<B> {
    let floats = random_values(shape.num_elements(), seed).iter().map(|z| z.re).collect();
    // Burn pads the rows that it allocates on CUDA, which would leave no operand packed.
    let flat = TensorData::new::<f64, _>(floats, [shape.num_elements()]).convert_dtype(dtype);
    reshape::<B>(B::float_from_data(flat, &Default::default()), shape)
}

fn flat<B: Backend>(floats: FloatTensor<B>) -> Tensor<B, 1> {
    let shape = floats.shape().flatten();
    Tensor::from_primitive(TensorPrimitive::Float(reshape::<B>(floats, shape)))
}

impl Operand {
    fn leaf<B: Backend>(&self, mut seed: u64, dtype: DType) -> Values<B> {
        let (mut shape, last) = (self.shape.clone(), self.shape.len() - 1);
        match self.view {
            View::Packed => {}
            View::Sliced => shape[last] += 2,
            View::Permuted => shape.swap(0, last),
            View::Broadcast => shape[0] = 1,
        }
        Storage::from_fn(self.format, || {
            seed += 1;
            let part = seeded::<B>(self.format.storage_shape(shape.clone().into()), seed, dtype);
            B::float_set_require_grad(B::float_detach(part), true)
        })
    }

    fn view_of<B: Backend>(&self, leaf: Values<B>) -> Values<B> {
        let last = self.shape.len() - 1;
        leaf.map(|part| match self.view {
            View::Packed => part,
            View::Sliced => window::<B>(part, last, 1..1 + self.shape[last] as isize),
            View::Permuted => B::float_swap_dims(part, 0, last),
            View::Broadcast => {
                B::float_expand(part, self.format.storage_shape(self.shape.clone().into()))
            }
        })
    }
}

/// The floats of each tensor among the outputs, and then among the gradients.
pub fn results<B: AutodiffBackend>(
    case: &impl Case,
    bodies: Bodies,
    dtype: DType,
) -> Vec<Vec<f64>> {
    let operands = case.operands();
    let leaves: Vec<_> =
        (0..).zip(&operands).map(|(at, operand)| operand.leaf::<B>(2 * at, dtype)).collect();
    let inputs =
        operands.iter().zip(&leaves).map(|(operand, leaf)| operand.view_of::<B>(leaf.clone()));
    let (inputs, apply) = (inputs.collect(), |inputs| case.apply::<B>(inputs, bodies));
    let outputs = match bodies {
        Bodies::Best => apply(inputs),
        Bodies::Portable => with_portable_bodies(|| apply(inputs)),
    };
    let outputs: Vec<_> = outputs.into_iter().flat_map(Storage::into_vec).map(flat::<B>).collect();
    let weighed = (COTANGENT_SEED..)
        .zip(&outputs)
        .map(|(seed, output)| output.clone() * flat::<B>(seeded::<B>(output.shape(), seed, dtype)));
    let grads = Tensor::cat(weighed.collect(), 0).backward();
    let grads = leaves.into_iter().flat_map(Storage::into_vec).map(|leaf| {
        flat::<B::InnerBackend>(B::grad(&leaf, &grads).expect("every operand has a gradient"))
    });
    let tensors = outputs.into_iter().map(Tensor::inner).chain(grads);
    tensors.map(|tensor| tensor.into_data().iter().collect()).collect()
}

/// Asserts that no float is further from the oracle's than `tolerance` times the size of its tensor's
/// largest. A gradient of few floats may cancel by chance, and is then held to the usual size of its sums.
pub fn assert_agrees<B: AutodiffBackend>(
    case: &impl Case,
    bodies: Bodies,
    dtype: DType,
    tolerance: f64,
) {
    let actual = results::<B>(case, bodies, dtype);
    let expected = results::<Autodiff<Flex>>(case, Bodies::Portable, DType::F64);
    assert_eq!(actual.len(), expected.len(), "{case:?}");
    let output_len = expected[0].len() as f64;
    for (tensor, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert_eq!(actual.len(), expected.len(), "tensor {tensor} of {case:?}");
        let usual = ((output_len / expected.len() as f64).sqrt() / 2.0).max(1.0);
        let size = expected.iter().fold(usual, |size, float| float.abs().max(size));
        for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
            assert!(
                (actual - expected).abs() <= tolerance * size,
                "float {at} of tensor {tensor} is {actual}, not {expected}, in {case:?}"
            );
        }
    }
}
