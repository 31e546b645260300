//! A whole program, from complex tensors through layers and transforms to a gradient.

use burn::backend::{Autodiff, Flex};
use burn::prelude::*;
use burn::tensor::Distribution;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_nn::{ComplexLinear, ComplexLinearConfig, ModReLU, ModReLUConfig};

#[derive(Module, Debug)]
struct Mask<B: Backend> {
    linear: ComplexLinear<B>,
    activation: ModReLU<B>,
}

impl<B: Backend> Mask<B> {
    // Complex tensors and layers ask for nothing but `Backend`.
    fn forward(&self, z: Tensor<B, 2, Complex>) -> Tensor<B, 2, Complex> {
        self.activation.forward(self.linear.forward(z.clone())) * z
    }
}

fn filter<B: FftBackend>(mask: &Mask<B>, signal: Tensor<B, 2>) -> Tensor<B, 2> {
    let n = signal.dims()[1];
    let spectrum = rfft(signal, -1); // the second argument is an axis, or options
    irfft(mask.forward(spectrum), FftOptions::dim(-1).n(n))
}

fn main() {
    type B = Autodiff<Flex>;
    let device = Default::default();

    let z = Tensor::<B, 1, Complex>::from_parts(
        Tensor::from_floats([3.0], &device),
        Tensor::from_floats([4.0], &device),
    );
    assert!((z.clone().magnitude().into_scalar() - 5.0).abs() < 1e-5);
    let turned: Tensor<B, 1, Complex<Interleaved>> = (z * I).into_layout();
    assert_eq!(fft(turned, 0).real().into_scalar(), -4.0);

    let mask = Mask::<B> {
        linear: ComplexLinearConfig::new(201, 201).init(&device),
        activation: ModReLUConfig::new(201).init(&device),
    };
    let signal = Tensor::<B, 2>::random([8, 400], Distribution::Default, &device).require_grad();
    let grads = filter(&mask, signal.clone()).square().mean().backward();
    assert!(signal.grad(&grads).is_some());
    println!("ok");
}
