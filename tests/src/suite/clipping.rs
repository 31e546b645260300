//! Gradient clipping.

use burn::optim::GradientsParams;
use burn_complex_nn::clip_grad_norm;

use super::prelude::*;

/// The norm, and the clipped gradients, of parameters whose gradients are these. One is shared.
fn clipped<B: FftBackend, L: TestLayout<B>>(
    values: [Complex64; 2],
    max_norm: f64,
) -> (f64, [Complex64; 2]) {
    let parameters =
        values.map(|z| ComplexParam::from_tensor(vector::<Autodiff<B>, L>(&[z / 2.0])));
    let [first, second] = parameters.each_ref().map(|z| z.val::<L>().magnitude_squared());
    let mut gradients = GradientsParams::from_grads((first + second).backward(), &parameters);
    let module = (parameters[0].clone(), parameters.clone());
    let norm = clip_grad_norm(&module, &mut gradients, max_norm).values()[0].re;
    let read = |id| gradients.get::<B, 1>(id).expect("a gradient").values()[0].re;
    (norm, parameters.map(|z| c64(read(z.re.id), read(z.im.id))))
}

pub fn one_factor_scales_all_gradients<B: FftBackend, L: TestLayout<B>>() {
    let (_, gradients) = clipped::<B, L>([c64(3.0, 4.0), Complex64::ZERO], 1.0);
    assert_each("phase", &gradients, &[c64(0.6, 0.8), Complex64::ZERO], 1e-6);

    let values = [c64(3.0, 4.0), c64(0.0, -12.0)];
    let (norm, gradients) = clipped::<B, L>(values, 6.5);
    assert_each("norm", &[norm], &[13.0], 1e-6);
    assert_each("halved", &gradients, &values.map(|z| z / 2.0), 1e-6);
    assert_eq!(clipped::<B, L>(values, 14.0).1, values);

    let (norm, gradients) = clipped::<B, L>([c64(3e20, 4e20), c64(1.0, 0.0)], 1.0);
    assert_each("huge", &[norm.into(), gradients[0]], &[5e20.into(), c64(0.6, 0.8)], 1e-6);
    let (_, gradients) = clipped::<B, L>([c64(3e38, 0.0), c64(0.0, 3e38)], 2f64.sqrt());
    assert_each("past f32", &gradients, &[Complex64::ONE, Complex64::I], 1e-6);
    let (norm, _) = clipped::<B, L>([c64(3e-30, 4e-30), Complex64::ZERO], 1.0);
    assert_each("tiny", &[norm], &[5e-30], 1e-6);

    let (norm, gradients) = clipped::<B, L>([c64(f64::NAN, 0.0), values[1]], 1.0);
    assert!(norm.is_nan() && gradients[1].is_nan());
    assert_refused(&["clip_grad_norm:", "-1"], || clipped::<B, L>(values, -1.0));
}
