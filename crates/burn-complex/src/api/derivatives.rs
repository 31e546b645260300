//! Derivatives of a network's outputs by its inputs, as physics-informed losses need.

use alloc::vec::Vec;

use burn::module::{HasAutodiffModule, Module};
use burn::tensor::Tensor;
use burn_autodiff::Autodiff;
use burn_backend::{AutodiffBackend, Backend};

use crate::backend::{InterleavedOps, register};
use crate::{Complex, ComplexTensorExt, Layout};

const NAME: &str = "Derivatives";

/// The backend on which [`Derivatives`] runs a model that trains on `B`: one more level for each order.
pub type Nested<B> = Autodiff<Autodiff<B>>;

type Lifted<M, B> = <M as HasAutodiffModule<Autodiff<B>>>::TrainModule;

/// A complex field at some points, with its first and second derivatives by their real coordinates. All are
/// `[points, outputs]`, and a loss of them gives the model its gradients.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, module::Param, prelude::*};
/// # use burn_complex::{Derivatives, assert_close, prelude::*};
/// // exp(i·k·x), with k = 3.
/// let model = Param::from_tensor(Tensor::<Autodiff<Flex>, 2>::from([[3.0]]));
/// let wave = Derivatives::new(&model, Tensor::from([[0.5], [1.0]]), &[0], |k, x| {
///     Tensor::<_, 2, Complex>::from_angle(x * k.val())
/// });
/// assert_close(&wave.first(0), &(wave.value() * I * 3.0), 1e-5);
/// assert_close(&wave.second(0, 0), &(wave.value() * -9.0), 1e-5);
/// ```
#[derive(Clone, Debug)]
pub struct Derivatives<B: Backend> {
    value: Tensor<B, 2, Complex>,
    /// `[points, outputs, coordinates]`.
    gradient: Tensor<B, 3, Complex>,
    /// Some axes, each with the gradient of the derivative along it.
    hessian: Vec<(usize, Tensor<B, 3, Complex>)>,
}

impl<B: AutodiffBackend + InterleavedOps> Derivatives<B> {
    /// Differentiates `forward`, which maps `[points, coordinates]` to `[points, outputs]` with a copy of `model` on
    /// the [`Nested`] backend. Each row of its result must depend on that point alone, so no batch norm or dropout.
    ///
    /// Second derivatives are taken along the `second_axes`. `forward` runs twice for each output and each of them.
    ///
    /// # Panics
    /// If there is no point or no output, an axis is not a coordinate, or `forward` changes the number of rows.
    /// Burn panics at its own `Linear::forward`: apply that layer with `linear_along`, of `burn-complex-nn`.
    pub fn new<M, L: Layout<Nested<B>>>(
        model: &M,
        points: Tensor<B, 2>,
        second_axes: &[usize],
        forward: impl Fn(
            &Lifted<Lifted<M, B>, Autodiff<B>>,
            Tensor<Nested<B>, 2>,
        ) -> Tensor<Nested<B>, 2, Complex<L>>,
    ) -> Self
    where
        M: Module<B> + HasAutodiffModule<Autodiff<B>>,
        Lifted<M, B>: HasAutodiffModule<Nested<B>>,
    {
        let dims @ [count, coordinates] = points.dims();
        assert!(!dims.contains(&0), "{NAME}: the points are {dims:?}, but there must be some");
        second_axes.iter().for_each(|&axis| expect_axis(axis, coordinates));
        register::<Autodiff<B>>();
        // This draws any lazy weight, of which a clone would draw its own.
        model.num_params();
        let model = model.clone().train::<Autodiff<B>>().no_grad().train::<Nested<B>>().no_grad();

        // A backward pass uses up its graph, so each takes a fresh forward pass.
        let of_part = |part: usize, axis: Option<usize>| {
            let inner = Tensor::<Autodiff<B>, 2>::from_inner(points.clone())
                .set_require_grad(axis.is_some());
            let outer = Tensor::<Nested<B>, 2>::from_inner(inner.clone()).require_grad();
            let field = forward(&model, outer.clone());
            let shape = field.dims();
            assert!(
                shape[0] == count && shape[1] > 0,
                "{NAME}: the model turns points of {dims:?} into {shape:?}, but must give a row for each"
            );
            let field = field.narrow(1, part / 2, 1);
            let value = if part.is_multiple_of(2) { field.real() } else { field.imag() };
            let first = gradient_of(value.clone(), &outer);
            let second = axis.map(|axis| gradient_of(first.clone().narrow(1, axis, 1), &inner));
            ([value.inner().inner(), first.inner()], second, shape[1])
        };
        let (mut values, mut firsts, mut seconds) = (Vec::new(), Vec::new(), Vec::new());
        let mut parts = 2;
        while values.len() < parts {
            let part = values.len();
            let ([value, first], second, outputs) = of_part(part, second_axes.first().copied());
            let others = second_axes.iter().skip(1).filter_map(|&axis| of_part(part, Some(axis)).1);
            seconds.push(second.into_iter().chain(others).collect::<Vec<_>>());
            values.push(value);
            firsts.push(first);
            parts = 2 * outputs;
        }
        let row = |(at, &axis)| {
            (axis, joined(seconds.iter().map(|rows: &Vec<_>| Tensor::clone(&rows[at])).collect()))
        };
        Self {
            value: joined(values).squeeze_dim(2),
            gradient: joined(firsts),
            hessian: second_axes.iter().enumerate().map(row).collect(),
        }
    }
}

impl<B: Backend> Derivatives<B> {
    /// The field itself.
    pub fn value(&self) -> Tensor<B, 2, Complex> {
        self.value.clone()
    }

    /// Its derivative by the coordinate `axis`.
    pub fn first(&self, axis: usize) -> Tensor<B, 2, Complex> {
        along(&self.gradient, axis)
    }

    /// Its derivative by two coordinates, which may be the same.
    ///
    /// # Panics
    /// Unless one of them was among the `second_axes`.
    pub fn second(&self, one: usize, other: usize) -> Tensor<B, 2, Complex> {
        let axes: Vec<_> = self.hessian.iter().map(|row| row.0).collect();
        let Some((axis, row)) = self.hessian.iter().find(|row| [one, other].contains(&row.0))
        else {
            panic!(
                "{NAME}: a second derivative by {one} and {other} needs one of them in `second_axes`, which is {axes:?}"
            )
        };
        along(row, if *axis == one { other } else { one })
    }
}

fn expect_axis(axis: usize, coordinates: usize) {
    assert!(
        axis < coordinates,
        "{NAME}: there is no axis {axis}, since the points have {coordinates} coordinates"
    );
}

fn along<B: Backend>(gradient: &Tensor<B, 3, Complex>, axis: usize) -> Tensor<B, 2, Complex> {
    expect_axis(axis, gradient.dims()[2]);
    gradient.clone().narrow(2, axis, 1).squeeze_dim(2)
}

/// The gradient of the sum of `values`, which is zero if they do not depend on `leaf`.
fn gradient_of<B: AutodiffBackend>(
    values: Tensor<B, 2>,
    leaf: &Tensor<B, 2>,
) -> Tensor<B::InnerBackend, 2> {
    // Burn refuses a backward pass from an untracked tensor.
    let grads = (values.sum() + leaf.clone().sum() * 0.0).backward();
    leaf.grad(&grads).expect("the sum depends on it")
}

/// `[points, outputs, n]`, from `[points, n]` for the real and then the imaginary part of each output.
fn joined<B: Backend>(parts: Vec<Tensor<B, 2>>) -> Tensor<B, 3, Complex> {
    let [re, im] = [0, 1]
        .map(|first| Tensor::stack(parts.iter().skip(first).step_by(2).cloned().collect(), 1));
    Tensor::from_parts(re, im)
}
