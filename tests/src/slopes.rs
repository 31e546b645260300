//! Gradients of a module and its input, and the finite differences that they must equal.

use burn::backend::{Autodiff, Flex};
use burn::module::{ModuleVisitor, Param};
use burn::prelude::*;
use burn::tensor::DType;
use burn::tensor::backend::AutodiffBackend;
use burn_complex::prelude::*;

use crate::check::{Values, Z, random};
use crate::parameters::{map_tensors, seeded};

/// How differences are taken, and how close they come.
#[derive(Clone, Copy)]
pub struct Differences {
    dtype: DType,
    step: f64,
    /// Relative to the largest slope of the same tensor.
    tolerance: f64,
}

impl Differences {
    /// In f64, which leaves only the rounding of the gradient itself.
    pub const DOUBLE: Self = Self { dtype: DType::F64, step: 1e-6, tolerance: 1e-4 };
}

/// The values of each float tensor of a module, or their gradients, if it is trained.
struct Collect<'a, B: AutodiffBackend>(Option<&'a B::Gradients>, Vec<Vec<f64>>);

impl<B: AutodiffBackend> ModuleVisitor<B> for Collect<'_, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let (tensor, values) = (param.val(), param.val().inner());
        let floats = self
            .0
            .map_or(values.clone(), |grads| tensor.grad(grads).unwrap_or(values.zeros_like()));
        self.1.push(floats.into_data().iter().filter(|_| tensor.is_require_grad()).collect());
    }
}

fn collect<B: AutodiffBackend>(
    module: &impl Module<B>,
    grads: Option<&B::Gradients>,
) -> Vec<Vec<f64>> {
    let mut collected = Collect::<B>(grads, Vec::new());
    module.visit(&mut collected);
    collected.1
}

fn with_input<B: Backend, M: Module<B>, const D: usize>(
    module: M,
    dims: [usize; D],
) -> (M, ComplexParam<B, D>) {
    (seeded(module, 10), ComplexParam::from_tensor(random::<B, D, Split>(dims, 1)))
}

/// The gradient of `loss` for each trained tensor of a seeded `module`, and each part of a seeded input.
pub fn gradients<B: AutodiffBackend, L: Layout<B>, M: Module<B>, const D: usize>(
    module: M,
    dims: [usize; D],
    loss: impl Fn(&M, Z<B, D, L>) -> Tensor<B, 1>,
) -> Vec<Vec<f64>> {
    let both = with_input(module, dims);
    collect(&both, Some(&loss(&both.0, both.1.val()).backward()))
}

/// Under Autodiff, so that batch norms train.
type Reference = Autodiff<Flex>;

/// The same as central differences, one float at a time.
pub fn differences<M: Module<Reference>, const D: usize>(
    Differences { dtype, step, .. }: Differences,
    module: M,
    dims: [usize; D],
    loss: impl Fn(&M, Z<Reference, D, Split>) -> Tensor<Reference, 1>,
) -> Vec<Vec<f64>> {
    let both = map_tensors(with_input(module, dims), |_, tensor| tensor.cast(dtype));
    let (tensors, frozen) = (collect(&both, None), both.no_grad());
    let loss_at = |index: usize, at: usize, step: f64| {
        let mut values = tensors[index].clone();
        values[at] += step;
        let (module, input) = map_tensors(frozen.clone(), |own, tensor| match own == index {
            true => Tensor::from_data(&values[..], (&tensor.device(), dtype)),
            false => tensor,
        });
        loss(&module, input.val()).values()[0].re
    };
    let slope = |index, at| (loss_at(index, at, step) - loss_at(index, at, -step)) / (2.0 * step);
    let of_tensor = |index: usize| (0..tensors[index].len()).map(|at| slope(index, at)).collect();
    (0..tensors.len()).map(of_tensor).collect()
}

/// Asserts that each float of the gradients equals its difference.
#[track_caller]
pub fn assert_slopes(what: &str, actual: &[Vec<f64>], expected: &[Vec<f64>], how: Differences) {
    let lens = |tensors: &[Vec<f64>]| tensors.iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(lens(actual), lens(expected), "{what}");
    let largest = |slopes: &[f64]| slopes.iter().fold(0.0, |size, slope| slope.abs().max(size));
    let overall = largest(&expected.concat());
    assert!(overall > 0.0, "{what}: the loss is constant");
    for (tensor, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        // The slopes of one tensor may all but cancel.
        let allowed = how.tolerance * largest(expected).max(overall / 10.0);
        for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
            assert!(
                (actual - expected).abs() <= allowed,
                "{what}: the gradient of float {at} of tensor {tensor} is {actual}, not {expected}"
            );
        }
    }
}
