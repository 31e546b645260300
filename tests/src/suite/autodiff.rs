//! Leaves, gradients and the graph around transforms.

use burn::backend::autodiff::checkpoint::strategy::BalancedCheckpointing;

use super::prelude::*;

pub fn leaves_keep_their_own_gradients<B: FftBackend, L: TestLayout<B>>() {
    let base = vector::<Autodiff<B>, L>(&[c64(3.0, 4.0)]);
    assert!(!base.is_require_grad());
    // In the split layout these two start from the same real part.
    let (z, w) = (base.clone().require_grad(), base.conj().require_grad());
    let derived = z.clone().conj();
    let mut grads = (derived.clone().real() * 2.0 + w.clone().magnitude_squared()).sum().backward();
    assert_each("a part unused", &z.grad(&grads).unwrap(), &[2.0], 0.0);
    assert_each("the other leaf", &w.grad(&grads).unwrap(), &[c64(6.0, -8.0)], 0.0);
    assert!(derived.grad(&grads).is_none());
    assert_refused(&["leaf"], || derived.require_grad());

    z.grad_replace(&mut grads, vector(&[Complex64::I]));
    assert_each("replaced", &z.grad_remove(&mut grads).unwrap(), &[Complex64::I], 0.0);
    assert!(z.grad(&grads).is_none());
}

pub fn detach_cuts_the_graph<B: FftBackend, L: TestLayout<B>>() {
    let z = vector::<Autodiff<B>, L>(&[c64(3.0, 4.0)]).require_grad();
    assert!(z.clone().detach().is_require_grad());
    assert!(!z.clone().conj().detach().is_require_grad());
    assert!(!z.clone().set_require_grad(false).is_require_grad());

    let grads = (z.clone() * z.clone().conj().detach()).real().backward();
    assert_each("gradient", &z.grad(&grads).unwrap(), &[c64(3.0, 4.0)], 0.0);
    assert_each("inner", &Z::<Autodiff<B>, 1, L>::from_inner(z.clone().inner()), &z, 0.0);
}

pub fn a_transform_with_one_part_unused<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<Autodiff<B>, 1, L>([4], 1).require_grad();
    let of_real = z.grad(&fft(z.clone(), 0).real().sum().backward()).unwrap();
    assert_l2("real", &of_real, &[4.0, 0.0, 0.0, 0.0], 1e-6);
    let of_imag = z.grad(&fft(z.clone(), 0).imag().sum().backward()).unwrap();
    assert_l2("imag", &(of_imag * -I), &[4.0, 0.0, 0.0, 0.0], 1e-6);

    let im = random_real::<Autodiff<B>, 1>([4], 2).require_grad();
    let half_tracked = Z::<_, 1, L>::from_parts(random_real([4], 3), im.clone());
    assert_l2(
        "one input part",
        &im.grad(&fft(half_tracked, 0).imag().sum().backward()).unwrap(),
        &[4.0, 0.0, 0.0, 0.0],
        1e-6,
    );
}

pub fn checkpointing_gives_the_same_gradient<B: FftBackend, L: TestLayout<B>>() {
    fn loss<A: FftBackend>(signal: Tensor<A, 1>) -> Tensor<A, 1> {
        let spectrum = rfft(signal.square(), 0);
        let interleaved = spectrum.clone().into_layout::<Interleaved>().tanh();
        irfft(spectrum.sqrt() * interleaved.into_layout(), 0).square().sum()
    }
    let plain = random_real::<Autodiff<B>, 1>([12], 1).require_grad();
    let lean = random_real::<Autodiff<B, BalancedCheckpointing>, 1>([12], 1).require_grad();
    let expected = plain.grad(&loss(plain.clone()).backward()).unwrap();
    assert_l2("gradient", &lean.grad(&loss(lean.clone()).backward()).unwrap(), &expected, 1e-5);
}
