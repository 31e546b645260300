//! Products, and convolutions with their gradients.

use burn::backend::Autodiff;
use burn::nn::{PaddingConfig1d, PaddingConfig2d};
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_nn::{ComplexConv1dConfig, ComplexConv2dConfig, ComplexConvTranspose2dConfig};
use serde::{Deserialize, Serialize};

use crate::cotangent::backward_from;
use crate::data::{Pool, Sampled};
use crate::timing::{sync, time_calls};

#[derive(Deserialize)]
pub struct Workload {
    /// In each timed run.
    calls: usize,
    /// Of the two operands.
    shapes: [Vec<usize>; 2],
    /// Absent for a product.
    convolution: Option<Convolution>,
}

#[derive(Deserialize)]
struct Convolution {
    stride: Vec<usize>,
    padding: Vec<usize>,
    groups: usize,
    transposed: bool,
}

#[derive(Serialize)]
pub struct Answer {
    microseconds: f64,
    /// Of the output, and then of each gradient.
    samples: Vec<Vec<[f32; 2]>>,
}

type Z<B, const D: usize, L> = Tensor<B, D, Complex<L>>;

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
                layer.weight = ComplexParam::from_tensor(Z::<_, _, Split>::from_inner(
                    pool.complex(1, weight),
                ));
                self.with_gradients::<B, _, L>(pool, &layer.weight, |z| layer.forward(z))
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
        let [lhs, rhs] =
            [0, 1].map(|operand| pool.complex::<D, L>(operand, &self.shapes[operand as usize]));
        let call = |()| lhs.clone().matmul(rhs.clone());
        Answer {
            microseconds: time_calls(self.calls, || (), call, sync::<B>),
            samples: vec![call(()).samples()],
        }
    }

    fn with_gradients<B: Backend, const D: usize, L: Layout<B> + Layout<Autodiff<B>>>(
        &self,
        pool: &mut Pool<B>,
        weight: &ComplexParam<Autodiff<B>, D>,
        forward: impl Fn(Z<Autodiff<B>, D, L>) -> Z<Autodiff<B>, D, L>,
    ) -> Answer {
        let input = pool.complex::<D, L>(0, &self.shapes[0]);
        let output = forward(Tensor::from_inner(input.clone())).inner();
        let grad = pool.complex::<D, L>(2, &output.dims());
        let call = |()| {
            let input = Z::<Autodiff<B>, D, L>::from_inner(input.clone()).require_grad();
            let output = forward(input.clone());
            let grads = backward_from(output.clone(), grad.clone());
            let tracked = "the operands are tracked";
            let of_weight = weight.val::<Split>().grad(&grads).expect(tracked);
            (output.inner(), input.grad(&grads).expect(tracked), of_weight)
        };
        let microseconds = time_calls(self.calls, || (), call, sync::<B>);
        let (output, of_input, of_weight) = call(());
        Answer {
            microseconds,
            samples: vec![output.samples(), of_input.samples(), of_weight.samples()],
        }
    }
}
