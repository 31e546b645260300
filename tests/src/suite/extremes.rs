//! Values and gradients where the textbook formulas overflow, cancel or divide by zero.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, PI};

use super::prelude::*;

type Unary<B, L> = fn(Z<B, 1, L>) -> Z<B, 1, L>;
/// A function, by name and as code, and the point at which it has no derivative.
type Singularity<B, L> = (&'static str, Unary<B, L>, Complex64);

/// Checks with and without autodiff, which take different paths in the split layout.
macro_rules! check {
    (|$z:ident| $op:expr, $($input:expr => $expected:expr),+ $(,)?) => {{
        let (inputs, expected) = ([$(Complex64::from($input)),+], [$(Complex64::from($expected)),+]);
        let $z = vector::<B, L>(&inputs);
        assert_each(stringify!($op), &$op, &expected, 4e-6);
        let $z = vector::<Autodiff<B>, L>(&inputs).require_grad();
        assert_each(stringify!($op), &$op, &expected, 4e-6);
    }};
}

pub fn huge_and_tiny_values<B: FftBackend, L: TestLayout<B>>() {
    let huge = c64(1e20, 1e20);
    check!(|z| z.magnitude(), huge => 1.414_213_6e20, c64(2.5e-20, -3e-20) => 3.905_125e-20, 0.0 => 0.0);
    check!(|z| z.sqrt(), huge => c64(1.098_684e10, 4.550_899e9), -4.0 => c64(0.0, 2.0), 0.0 => 0.0);
    check!(|z| z.log(), huge => c64(46.39828, FRAC_PI_4), c64(1.0, 1e-6) => c64(5e-13, 1e-6));
    check!(|z| z.log1p(), c64(1e-9, -2e-9) => c64(1e-9, -2e-9), huge => c64(46.39828, FRAC_PI_4));
    check!(|z| z.sign(), huge => c64(FRAC_1_SQRT_2, FRAC_1_SQRT_2), c64(0.0, -1e-30) => c64(0.0, -1.0), 0.0 => 0.0);
    check!(|z| z.sign(), c64(8e37, -6e37) => c64(0.8, -0.6));
    check!(|z| z.recip(), huge => c64(5e-21, -5e-21), c64(0.0, 1e-30) => c64(0.0, -1e30));
    check!(|z| z.zeros_like() / z, 1e-36 => 0.0);
    check!(|z| z.clone().conj() / z, c64(1e30, 1e30) => c64(0.0, -1.0), c64(0.0, 1e-30) => -1.0);
    check!(|z| z.tanh(), 1000.0 => 1.0, c64(-200.0, 1.0) => -1.0, c64(1e-9, 1e-9) => c64(1e-9, 1e-9));
    check!(|z| z.sinh(), c64(1e-9, -1e-9) => c64(1e-9, -1e-9));
    check!(|z| z.asin(), c64(1e-9, 1e-9) => c64(1e-9, 1e-9), huge => c64(FRAC_PI_4, 47.091_423));
    check!(|z| z.acosh(), huge => c64(47.091_423, FRAC_PI_4), 1.0 => 0.0);
    check!(|z| z.atanh(), c64(1e-9, 1e-9) => c64(1e-9, 1e-9), huge => c64(0.0, FRAC_PI_2), c64(1.0, 1e-30) => c64(34.885_35, FRAC_PI_4));
    check!(|z| z.zeros_like().powc(z), 0.0 => 1.0, c64(2.5, 1.0) => 0.0);
}

pub fn exponentials_overflow_only_with_their_result<B: FftBackend, L: TestLayout<B>>() {
    // e⁸⁹ is past the largest f32, but each part here is not. A GPU's `exp` is coarser this far out.
    let z = c64(89.0, FRAC_PI_4);
    assert_each("exp", &vector::<B, L>(&[z, c64(-200.0, 1.0)]).exp(), &[z.exp(), 0.0.into()], 2e-5);
    assert_each("cosh", &vector::<B, L>(&[z]).cosh(), &[z.cosh()], 2e-5);
    assert_eq!(vector::<B, L>(&[1000.0.into()]).exp().values(), [c64(f64::INFINITY, 0.0)]);
}

fn gradient_at<B: FftBackend, L: TestLayout<B>>(
    op: Unary<Autodiff<B>, L>,
    points: &[Complex64],
) -> Vec<Complex64> {
    let z = vector::<Autodiff<B>, L>(points).require_grad();
    z.grad(&op(z.clone()).real().sum().backward()).unwrap().values()
}

pub fn gradients_at_extreme_scales<B: FftBackend, L: TestLayout<B>>() {
    let of_abs =
        gradient_at::<B, L>(|z| z.abs(), &[0.0.into(), (-1.0568e-23).into(), c64(3e30, 4e30)]);
    assert_each("abs", &of_abs, &[0.0.into(), (-1.0).into(), c64(0.6, 0.8)], 1e-6);

    let points = [c64(5.6843e-14, 1e-13), 0.0.into(), 1e-23.into(), 1e20.into()];
    let of_angle = gradient_at::<B, L>(|z| Tensor::from_real(z.angle()), &points);
    assert_each(
        "angle",
        &of_angle,
        &[c64(-7.5579e12, 4.2962e12), 0.0.into(), c64(0.0, 1e23), c64(0.0, 1e-20)],
        2e-5,
    );

    let of_power =
        gradient_at::<B, L>(|z| Tensor::from_real(z.magnitude_squared()), &[c64(3.0, 4.0)]);
    assert_each("magnitude_squared", &of_power, &[c64(6.0, 8.0)], 0.0);
}

pub fn gradients_at_singularities_are_pytorchs<B: FftBackend, L: TestLayout<B>>() {
    let (zero, one) = (Complex64::ZERO, Complex64::ONE);
    let missing: [Singularity<Autodiff<B>, L>; 18] = [
        ("sqrt", |z| z.sqrt(), zero),
        ("log", |z| z.log(), zero),
        ("recip", |z| z.recip(), zero),
        ("dividend", |z| z.clone() / z.zeros_like(), one),
        ("divisor", |z| z.ones_like() / z, zero),
        ("dividend by a real", |z| z.clone().div_real(z.zeros_like().real()), one),
        ("real divisor", |z| z.ones_like().div_real(z.real()), zero),
        ("root", |z| z.powc_scalar(0.3), zero),
        ("inverse square", |z| z.powc_scalar(-2.0), zero),
        ("negative exponent", |z| z.zeros_like().powc(z), -one),
        ("complex exponent", |z| z.zeros_like().powc(z), c64(2.0, 1.0)),
        ("log1p", |z| z.log1p(), -one),
        ("asin", |z| z.asin(), one),
        ("acos", |z| z.acos(), -one),
        ("acosh", |z| z.acosh(), one),
        ("atanh", |z| z.atanh(), one),
        ("asinh", |z| z.asinh(), Complex64::I),
        ("atan", |z| z.atan(), Complex64::I),
    ];
    for (name, op, point) in missing {
        let gradient = gradient_at::<B, L>(op, &[point])[0];
        assert!(!gradient.is_finite(), "{name}: {gradient}");
    }
    let vanishing: [Singularity<Autodiff<B>, L>; 5] = [
        ("sign", |z| z.sign(), zero),
        ("power", |z| z.powc_scalar(1.5), zero),
        ("constant", |z| z.powc_scalar(0.0), zero),
        ("exponent", |z| z.zeros_like().powc(z), 0.3.into()),
        ("std", |z| Tensor::from_real(z.std(0)), one),
    ];
    for (name, op, point) in vanishing {
        assert_each(name, &gradient_at::<B, L>(op, &[point; 2]), &[0.0; 2], 0.0);
    }
    let linear = gradient_at::<B, L>(|z| z.clone().powc(z.ones_like()), &[zero]);
    assert_each("first power", &linear, &[1.0], 0.0);
}

pub fn angles_of_any_size_keep_their_digits<B: FftBackend, L: TestLayout<B>>() {
    let seeded =
        random_values(250, 1).into_iter().zip(-20..).map(|(z, at)| z.re * 2f64.powi(at / 2));
    let angles = seeded.chain([0.0, FRAC_PI_4, FRAC_PI_2, -PI, 100.0 * PI, 3e38]);
    let angles = vector::<B, L>(&angles.map(Complex64::from).collect::<Vec<_>>()).real();
    let (cos, sin) = Z::<B, 1, L>::from_angle(angles.clone()).into_parts();
    let exact =
        |f: fn(f64) -> f64| angles.values().iter().map(|x| f(x.re).into()).collect::<Vec<_>>();
    assert_each("cos", &cos, &exact(f64::cos), 3e-7);
    assert_each("sin", &sin, &exact(f64::sin), 3e-7);
}

/// Needs IEEE arithmetic, which shading languages do not promise.
pub fn signed_zeros_pick_the_side_of_a_cut<B: FftBackend, L: TestLayout<B>>() {
    let (above, below) = (|re| c64(re, 0.0), |re| c64(re, -0.0));
    check!(|z| z.sqrt(), above(-1.0) => c64(0.0, 1.0), below(-1.0) => c64(0.0, -1.0));
    check!(|z| z.log(), above(-1.0) => c64(0.0, PI), below(-1.0) => c64(0.0, -PI));
    check!(|z| (z.recip().conj() - 2.0).angle(), above(1.0) => PI, below(1.0) => -PI);
    let reach = 2f64.acosh();
    check!(|z| z.asin(), above(2.0) => c64(FRAC_PI_2, reach), below(2.0) => c64(FRAC_PI_2, -reach));
    check!(|z| z.acos(), above(2.0) => c64(0.0, -reach), below(-2.0) => c64(PI, reach));
    check!(|z| z.acosh(), above(-2.0) => c64(reach, PI), below(-2.0) => c64(reach, -PI));
    let half_log = 3f64.ln() / 2.0;
    check!(|z| z.atanh(), above(2.0) => c64(half_log, FRAC_PI_2), below(-2.0) => c64(-half_log, -FRAC_PI_2));
    check!(|z| z.atan(), c64(0.0, 2.0) => c64(FRAC_PI_2, half_log), c64(-0.0, 2.0) => c64(-FRAC_PI_2, half_log));
}

/// Needs IEEE arithmetic, which shading languages do not promise.
pub fn infinities_give_no_needless_nan<B: FftBackend, L: TestLayout<B>>() {
    let inf = f64::INFINITY;
    check!(|z| z.magnitude(), c64(inf, inf) => inf, c64(1.0, -inf) => inf);
    check!(|z| z.angle(), c64(inf, inf) => FRAC_PI_4, c64(-inf, 1.0) => PI);
    check!(|z| z.recip(), c64(inf, 1.0) => 0.0);
    check!(|z| z.sqrt(), inf => inf, -inf => c64(0.0, inf), c64(1.0, inf) => c64(inf, inf));
    check!(|z| z.exp(), -inf => 0.0, inf => inf, c64(-inf, inf) => 0.0);
    check!(|z| z.log(), inf => inf, 0.0 => -inf);
    check!(|z| z.tanh(), c64(inf, 1.0) => 1.0, c64(-inf, inf) => -1.0);
    check!(|z| z.cosh(), inf => inf);
    check!(|z| z.sign(), c64(3.2e38, 2.4e38) => c64(0.8, 0.6));
    check!(|z| z.powi_scalar(0), inf => 1.0);
    check!(|z| z.asinh(), inf => inf);
    check!(|z| z.atanh(), 1.0 => inf, c64(0.0, inf) => c64(0.0, FRAC_PI_2));
    assert!(
        vector::<B, L>(&[c64(0.0, f64::NAN), c64(f64::NAN, 0.0)])
            .magnitude()
            .values()
            .iter()
            .all(|z| z.is_nan())
    );
}
