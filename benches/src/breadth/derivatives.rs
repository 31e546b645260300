//! The residual of a physics-informed network.

use burn::module::{Param, ParamId};
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use burn_complex::Derivatives;
use burn_complex::backend::InterleavedOps;
use burn_complex::prelude::*;
use burn_complex_nn::activation::real_tanh;
use burn_complex_nn::linear_along;

use super::Given;

/// Of the Schrödinger equation, for a field of `x` and `t` with one hidden layer.
pub fn residual<B: AutodiffBackend + InterleavedOps>(given: &Given<B>) -> Tensor<B, 2, Complex> {
    let model = Param::initialized(ParamId::new(), given.x::<2>(1));
    let field = Derivatives::new(&model, given.x(0), &[0], |weights, points| {
        let hidden = real_tanh(linear_along(points, weights.val().narrow(0, 0, 2), None, 1));
        let last = weights.val().narrow(0, 2, 1).transpose();
        Tensor::<_, 2, Complex>::from_angle(linear_along(hidden, last, None, 1))
    });
    field.first(1) * I + field.second(0, 0) * 0.5
}
