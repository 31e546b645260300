//! Long products and sums of squares: a result that fits comes out, whatever lies on the way to it.

use burn::nn::loss::Reduction;
use burn_complex::linalg::{det, vector_norm};
use burn_complex::linear_recurrence;
use burn_complex_nn::ComplexRmsNormConfig;
use burn_complex_nn::loss::RelativeL2Loss;

use super::prelude::*;
use crate::matrices::{Dense, batch};

/// `huge` fits the dtype, and its square does not.
fn check_products<B: FftBackend, L: TestLayout<B>>(dtype: DType, huge: f64, tolerance: f64) {
    let of = |values: &[Complex64]| {
        Z::<Autodiff<B>, 1, L>::from_complex(values, [values.len()], (&Default::default(), dtype))
    };
    let (up, down) = (c64(0.6, 0.8) * huge, c64(0.6, -0.8) / huge);
    for factors in [[up, down, up, down], [up, up, down, down], [down, down, up, up]] {
        let z = of(&factors).require_grad();
        assert_each("cumprod", &z.clone().cumprod(0).narrow(0, 3, 1), &[1.0], tolerance);
        let product = z.clone().prod();
        assert_each("prod", &product, &[1.0], tolerance);
        let expected = factors.map(|z| if z == up { down } else { up }.conj());
        assert_each(
            "its gradient",
            &z.grad(&product.real().backward()).unwrap(),
            &expected,
            tolerance,
        );
        let diagonal = Dense::identity([4, 4]).weighted(&factors);
        assert_each("det", &det(batch::<B, L>(&[diagonal], dtype)), &[1.0], tolerance);
    }
    let with_zero = of(&[up, up, Complex64::ZERO, up]);
    assert_each("a zero factor", &with_zero.cumprod(0).narrow(0, 2, 2), &[0.0; 2], 0.0);

    let long = [[down; 150], [up; 150]].concat();
    assert_each("many factors", &of(&long).prod(), &[1.0], 20.0 * tolerance);
}

pub fn products_leave_the_range_and_return<B: FftBackend, L: TestLayout<B>>() {
    check_products::<B, L>(DType::F32, 1e30, 2e-6);
}

pub fn products_leave_the_range_of_f64_and_return<B: FftBackend, L: TestLayout<B>>() {
    check_products::<B, L>(DType::F64, 1e200, 4e-15);
}

pub fn gains_may_overflow_where_no_state_does<B: FftBackend, L: TestLayout<B>>() {
    // The longer line takes blocks on the portable path.
    for steps in [8, 300] {
        let (mut gates, mut inputs) = (vec![c64(0.0, 1e20); steps], vec![Complex64::ZERO; steps]);
        inputs[steps - 3] = 1e-30.into();
        let states = linear_recurrence(vector::<B, L>(&gates), vector(&inputs), None, 0);
        let mut expected = inputs.clone();
        expected[steps - 2..].copy_from_slice(&[c64(0.0, 1e-10), c64(-1e10, 0.0)]);
        assert_each("a state of zero", &states, &expected, 1e-6);

        gates.fill(Complex64::ONE);
        gates[4..7].fill(1e-20.into());
        let initial = Some(vector(&[1e30.into()]));
        let states = linear_recurrence(
            vector::<B, L>(&gates),
            Tensor::zeros([1], &Default::default()),
            initial,
            0,
        );
        assert_each("a huge state", &states.narrow(0, steps - 1, 1), &[1e-30], 1e-6);
    }
}

pub fn squares_may_leave_the_range_where_their_root_does_not<B: FftBackend, L: TestLayout<B>>() {
    for scale in [1e25, 1e-25] {
        let z = vector::<B, L>(&[c64(3.0, 4.0) * scale, c64(-3.0, -4.0) * scale]);
        assert_each("std", &z.clone().std(0), &[50f64.sqrt() * scale], 1e-6);
        assert_each("vector_norm", &vector_norm(z, 2, [0]), &[50f64.sqrt() * scale], 1e-6);
    }
    let huge = tensor::<B, 2, L>(&[c64(3e25, 4e25); 2], [1, 2]);
    let norm = ComplexRmsNormConfig::new(2).init(&Default::default());
    assert_each("RMS norm", &norm.forward(huge.clone()), &[c64(0.6, 0.8); 2], 1e-6);
    let (prediction, target) = huge.into_parts();
    assert_each(
        "relative L2",
        &RelativeL2Loss.forward(prediction, target, Reduction::Mean),
        &[0.25],
        1e-6,
    );
}
