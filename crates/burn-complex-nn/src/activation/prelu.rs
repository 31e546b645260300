use burn::nn::{PRelu, PReluConfig};
use burn::prelude::*;
use burn_complex::ops::fused::{Arithmetic, Parts};
use burn_complex::prelude::*;

use crate::display::show_settings;
use crate::formula::{Layer, along, table_operand};
use crate::initializer::drawn;
use crate::shape::{expect_channels, expect_positive};

/// The configuration of a [`ComplexPReLU`].
#[derive(Config, Debug)]
pub struct ComplexPReLUConfig {
    /// The number of channels, each with its own slopes. With 1, all channels share the slopes.
    #[config(default = 1)]
    pub num_parameters: usize,
    /// The initial value of every slope.
    #[config(default = 0.25)]
    pub alpha: f64,
}

/// A PReLU of each part: negative values are multiplied by a learnt slope.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexPReLUConfig;
/// let device = Default::default();
/// let z = Tensor::<Flex, 1, Complex>::full_complex([1], c64(-4.0, 2.0), &device);
/// assert_eq!(ComplexPReLUConfig::new().init(&device).forward(z).into_scalar().0, c64(-1.0, 2.0));
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexPReLU<B: Backend> {
    /// The slopes of the real parts.
    pub re: PRelu<B>,
    /// The slopes of the imaginary parts.
    pub im: PRelu<B>,
}

impl ComplexPReLUConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexPReLU<B> {
        let Self { num_parameters, alpha } = *self;
        expect_positive("ComplexPReLU", &[("num_parameters", num_parameters)]);
        let part = PReluConfig { num_parameters, alpha };
        drawn(ComplexPReLU { re: part.init(device), im: part.init(device) })
    }
}

impl<B: Backend> ComplexPReLU<B> {
    /// Applies the activation to `[batch, channels, ..]`, or to any shape if the slopes are shared.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let (dims, slopes) = (input.dims(), self.re.alpha.lazy_shape()[0]);
        if slopes > 1 {
            expect_channels("ComplexPReLU", &dims, "num_parameters", slopes);
        }
        let slopes = [&self.re, &self.im]
            .map(|part| table_operand("ComplexPReLU", part.alpha.val(), &along(D, 1, slopes), 1));
        Layer::pointwise("ComplexPReLU", &dims, slopes.into()).apply(input, |_, z, slopes| {
            let [re, im] = [(z.re, &slopes[0]), (z.im, &slopes[1])]
                .map(|(x, slope)| x * slope[0].fill(&x.above(0.0), 1.0));
            Parts::new(re, im)
        })
    }
}

show_settings!([B: Backend] ComplexPReLU<B>, |layer| { num_parameters: layer.re.alpha.lazy_shape()[0] });
