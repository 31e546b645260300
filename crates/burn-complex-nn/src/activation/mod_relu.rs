use alloc::vec;

use burn::module::{Initializer, Param};
use burn::prelude::*;
use burn_complex::prelude::*;

use super::functions::relu;
use crate::display::show_settings;
use crate::formula::{Layer, along, real_operand};
use crate::initializer::drawn;
use crate::shape::{axis_of, expect_positive};

/// The configuration of a [`ModReLU`].
#[derive(Config, Debug)]
pub struct ModReLUConfig {
    /// The number of features, each with its own bias. With 1, all features share one bias.
    pub num_features: usize,
    /// The axis of the features, from the end if negative. Use 1 after a convolution.
    #[config(default = "-1")]
    pub dim: isize,
    /// The initial bias. At zero the layer starts as the identity.
    #[config(default = 0.0)]
    pub initial_bias: f64,
}

/// `relu(|z| + b)·z / |z|`: shrinks the magnitude by a learnt amount and keeps the phase. Both its
/// value and its gradient are zero at zero.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ModReLUConfig;
/// let device = Default::default();
/// let activation = ModReLUConfig::new(2).with_initial_bias(-1.0).init::<Flex>(&device);
/// let z = Tensor::<_, 1, Complex>::from_complex(&[c32(0.0, 3.0), c32(0.5, 0.0)], [2], &device);
/// assert_eq!(activation.forward(z).to_complex_vec::<f32>(), [c32(0.0, 2.0), c32(0.0, 0.0)]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ModReLU<B: Backend> {
    /// `[num_features]`.
    pub bias: Param<Tensor<B, 1>>,
    dim: isize,
}

impl ModReLUConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ModReLU<B> {
        expect_positive("ModReLU", &[("num_features", self.num_features)]);
        let bias =
            Initializer::Constant { value: self.initial_bias }.init([self.num_features], device);
        drawn(ModReLU { bias, dim: self.dim })
    }
}

impl<B: Backend> ModReLU<B> {
    /// Applies the activation to each element.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let (bias, dims) = (self.bias.val(), input.dims());
        let [features] = bias.dims();
        let holds_features = |&axis: &usize| dims[axis] == features || features == 1;
        let Some(axis) = axis_of::<D>(self.dim).filter(holds_features) else {
            panic!(
                "ModReLU: the input is {dims:?}, but dim {} must hold num_features = {features}; \
                 `with_dim` picks the axis",
                self.dim
            )
        };
        let bias = real_operand(bias, &along(D, axis, features));
        Layer::pointwise("ModReLU", &dims, vec![bias]).apply(input, |_, z, bias| {
            let (direction, magnitude) = z.direction_and_magnitude();
            direction.scale(relu(magnitude + bias[0][0]))
        })
    }
}

show_settings!([B: Backend] ModReLU<B>, |layer| { num_features: layer.bias.lazy_shape()[0], dim: layer.dim });
