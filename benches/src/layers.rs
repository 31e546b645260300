//! Products, and convolutions with their gradients.

use burn::backend::Autodiff;
use burn::nn::{PaddingConfig1d, PaddingConfig2d};
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_nn::{ComplexConv1dConfig, ComplexConv2dConfig, ComplexConvTranspose2dConfig};
use serde::Deserialize;

use crate::data::Pool;
use crate::passes::{Answer, Passes, WEIGHT, complex_parameter, forward_only};

#[derive(Deserialize)]
pub struct Workload {
    /// In each timed run.
    calls: usize,
    /// Whether that layout is timed too.
    pub interleaved: bool,
    /// Of the two operands.
    shapes: [Vec<usize>; 2],
    /// Absent for a product.
    convolution: Option<Convolution>,
    /// Whether a product may round to TF32. That lasts as long as the process.
    tf32: bool,
}

#[derive(Deserialize)]
struct Convolution {
    stride: Vec<usize>,
    padding: Vec<usize>,
    groups: usize,
    transposed: bool,
}

impl Workload {
    pub fn measure<B: Backend, L: Layout<B> + Layout<Autodiff<B>>>(
        &self,
        pool: &mut Pool<B>,
    ) -> Answer {
        let ([input, weight], device) = (&self.shapes, Default::default());
        let Some(Convolution { ref stride, ref padding, groups, transposed }) = self.convolution
        else {
            return match input.len() {
                2 => self.product::<B, 2, L>(pool),
                _ => self.product::<B, 3, L>(pool),
            };
        };
        macro_rules! measure {
            ($config:expr) => {{
                let mut layer = $config.with_groups(groups).with_bias(false).init(&device);
                layer.weight = complex_parameter(pool, WEIGHT, weight);
                Passes { calls: self.calls, shape: input, pool }
                    .of_complex::<_, L>(&[&layer.weight], |z| layer.forward(z))
            }};
        }
        match (&weight[2..], transposed) {
            (&[taps], false) => measure!(
                ComplexConv1dConfig::new(input[1], weight[0], taps)
                    .with_stride(stride[0])
                    .with_padding(PaddingConfig1d::Explicit(padding[0], padding[0]))
            ),
            (&[height, width], false) => measure!(
                ComplexConv2dConfig::new([input[1], weight[0]], [height, width])
                    .with_stride([stride[0], stride[1]])
                    .with_padding(PaddingConfig2d::Explicit(
                        padding[0], padding[1], padding[0], padding[1]
                    ))
            ),
            (&[height, width], true) => measure!(
                ComplexConvTranspose2dConfig::new([input[1], weight[1] * groups], [height, width])
                    .with_stride([stride[0], stride[1]])
                    .with_padding([padding[0], padding[1]])
            ),
            _ => panic!("the benchmark has no such convolution as that of weight {weight:?}"),
        }
    }

    fn product<B: Backend, const D: usize, L: Layout<B>>(&self, pool: &mut Pool<B>) -> Answer {
        if self.tf32 {
            burn_complex::allow_tf32(true);
        }
        let [lhs, rhs] =
            [0, 1].map(|operand| pool.complex::<D, L>(operand, &self.shapes[operand as usize]));
        forward_only::<B, _>(self.calls, || lhs.clone().matmul(rhs.clone()))
    }
}
