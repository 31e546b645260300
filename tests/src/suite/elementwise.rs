//! Element-wise values and gradients against `num-complex`, on enough elements to reach SIMD paths.

use super::prelude::*;

const LEN: usize = 300;

/// Checks `op`'s value and gradients at `arguments`, which all have [`LEN`] elements.
pub(super) fn check_function<B: FftBackend, L: TestLayout<B>, const N: usize>(
    name: &str,
    dtype: DType,
    op: impl Fn([Z<Autodiff<B>, 1, L>; N]) -> Z<Autodiff<B>, 1, L>,
    reference: impl Fn([Complex64; N]) -> Complex64,
) {
    let (value_tolerance, grad_tolerance) =
        if dtype == DType::F64 { (1e-14, 1e-7) } else { (2e-6, 5e-6) };
    let arguments: [Vec<_>; N] = std::array::from_fn(|index| {
        random_values(LEN, index as u64).iter().map(|z| z * 2.0).collect()
    });
    let at = |element: usize| arguments.each_ref().map(|values| values[element]);
    let leaves = arguments
        .each_ref()
        .map(|values| vector::<Autodiff<B>, L>(values).cast(dtype).require_grad());

    let output = op(leaves.clone());
    assert_eq!(output.dtype(), dtype, "{name}");
    assert_l2(
        name,
        &output,
        &(0..LEN).map(|element| reference(at(element))).collect::<Vec<_>>(),
        value_tolerance,
    );

    let (grads, cotangent) = (probe_loss(output).backward(), random_values(LEN, COTANGENT_SEED));
    for (index, leaf) in leaves.iter().enumerate() {
        let expected = (0..LEN).map(|element| {
            oracle::numeric_gradient(at(element)[index], |z| {
                let mut point = at(element);
                point[index] = z;
                (cotangent[element].conj() * reference(point)).re
            })
        });
        let what = format!("gradient {index} of {name}");
        assert_l2(
            &what,
            &leaf.grad(&grads).unwrap(),
            &expected.collect::<Vec<_>>(),
            grad_tolerance,
        );
    }
}

pub(super) fn check_analytic_functions<B: FftBackend, L: TestLayout<B>>(dtype: DType) {
    macro_rules! check {
        ($($method:ident),*) => {$(
            check_function::<B, L, 1>(stringify!($method), dtype, |[z]| z.$method(), |[z]| z.$method());
        )*};
    }
    check!(sqrt, exp, sin, cos, sinh, cosh, asin, acos, atan, asinh, acosh, atanh);
    // `num-complex`'s own tangents lose digits near their poles.
    check_function::<B, L, 1>("tan", dtype, |[z]| z.tan(), |[z]| z.sin() / z.cos());
    check_function::<B, L, 1>("tanh", dtype, |[z]| z.tanh(), |[z]| z.sinh() / z.cosh());
    check_function::<B, L, 1>("log", dtype, |[z]| z.log(), |[z]| z.ln());
    check_function::<B, L, 1>("log1p", dtype, |[z]| z.log1p(), |[z]| (z + 1.0).ln());
    check_function::<B, L, 1>("expm1", dtype, |[z]| z.expm1(), |[z]| z.exp() - 1.0);
    check_function::<B, L, 1>("recip", dtype, |[z]| z.recip(), |[z]| z.inv());
    check_function::<B, L, 2>("div", dtype, |[a, b]| a / b, |[a, b]| a / b);
    check_function::<B, L, 2>("powc", dtype, |[a, b]| a.powc(b), |[a, b]| a.powc(b));
}

pub fn analytic_functions<B: FftBackend, L: TestLayout<B>>() {
    check_analytic_functions::<B, L>(DType::F32);
}

macro_rules! check {
    ($name:literal, |$($argument:ident),*| $op:expr, $reference:expr) => {
        check_function::<B, L, _>($name, DType::F32, |[$($argument),*]| $op, |[$($argument),*]| Complex64::from($reference))
    };
}

pub fn arithmetic<B: FftBackend, L: TestLayout<B>>() {
    check!("add", |a, b| a + b, a + b);
    check!("sub", |a, b| a - b, a - b);
    check!("mul", |a, b| a * b, a * b);
    check!("neg", |z| -z, -z);
    check!("conj", |z| z.conj(), z.conj());
    check!("square", |z| z.square(), z * z);
    check!("real scalars", |z| 1.0 - (z * 3.0 + 2.0 - 0.5) / 4.0, 1.0 - (z * 3.0 + 1.5) / 4.0);
}

pub fn complex_scalars<B: FftBackend, L: TestLayout<B>>() {
    let (s, c) = (ComplexScalar::new(0.5, -2.0), c64(0.5, -2.0));
    check!(
        "on the right",
        |z| (z * I + s - 2.0 * I) / s,
        (z * Complex64::I + c - c64(0.0, 2.0)) / c
    );
    check!("on the left", |z| s / (s - I * (s + z)), c / (c - Complex64::I * (c + z)));
}

pub fn powers<B: FftBackend, L: TestLayout<B>>() {
    check!("powi", |a, b| a.powi(b), a.powc(b));
    check!("power 5", |z| z.powi_scalar(5), z.powi(5));
    check!("power -2", |z| z.powi_scalar(-2), z.powi(-2));
    check!("power 0", |z| z.clone().powi_scalar(0) + z, z + 1.0);
    check!("power 0.5", |z| z.powc_scalar(0.5), z.sqrt());
    check!("power 1.5 − i", |z| z.powc_scalar(c64(1.5, -1.0)), z.powc(c64(1.5, -1.0)));
}

pub fn real_results_and_operands<B: FftBackend, L: TestLayout<B>>() {
    check!("abs", |z| z.abs(), z.norm());
    check!("sign", |z| z.sign(), z / z.norm());
    check!("angle", |z| Tensor::from_real(z.angle()), z.arg());
    check!("magnitude_squared", |z| Tensor::from_real(z.magnitude_squared()), z.norm_sqr());
    check!("from_parts", |a, b| Tensor::from_parts(a.imag(), b.real()), c64(a.im, b.re));
    check!(
        "from_polar",
        |a, b| Tensor::from_polar(a.real(), b.imag()),
        Complex64::from_polar(a.re, b.im)
    );
    check!("mul_real", |a, b| a.mul_real(b.real()), a * b.re);
    check!("div_real", |a, b| a.div_real(b.real() + 3.0), a / (b.re + 3.0));
    check!("add_real", |a, b| a.add_real(b.imag()), a + b.im);
}

pub fn broadcasting<B: FftBackend, L: TestLayout<B>>() {
    type Op<B, L> = fn(Z<B, 3, L>, Z<B, 3, L>) -> Z<B, 3, L>;
    let ops: [Op<Autodiff<B>, L>; 5] = [
        |a, b| a - b,
        |a, b| a * b,
        |a, b| a / b,
        |a, b| a.mul_real(b.real()),
        |a, b| Tensor::from_parts(a.real(), b.imag()),
    ];
    for (index, op) in ops.into_iter().enumerate() {
        let run = |expand: bool| {
            let leaves = [([4, 1, 19], 1), ([1, 5, 19], 2)]
                .map(|(dims, seed)| random(dims, seed).require_grad());
            let [a, b] =
                leaves.clone().map(|z: Z<_, 3, L>| if expand { z.expand([4, 5, 19]) } else { z });
            let output = op(a, b);
            let grads = probe_loss(output.clone()).backward();
            [
                output.values(),
                leaves[0].grad(&grads).unwrap().values(),
                leaves[1].grad(&grads).unwrap().values(),
            ]
        };
        for (implicit, explicit) in run(false).iter().zip(&run(true)) {
            assert_l2(&format!("op {index}"), implicit, explicit, 1e-6);
        }
    }
    let (a, b) = (random::<B, 2, L>([2, 1], 1), random::<B, 2, L>([1, 2], 2));
    let (x, y) = (a.values(), b.values());
    assert_l2(
        "outer product",
        &(a * b),
        &[x[0] * y[0], x[0] * y[1], x[1] * y[0], x[1] * y[1]],
        1e-6,
    );
    let (z, x) = (|| random::<B, 2, L>([3, 3], 1), || random_real::<B, 2>([2, 2], 1));
    assert_refused(&["mul_real:", "[2, 2]", "broadcast"], || z().mul_real(x()));
    assert_refused(&["div_real:", "[2, 2]"], || z().div_real(x()));
    assert_refused(&["add_real:", "[2, 2]"], || z().add_real(x()));
    assert_refused(&["matmul_real:", "[2, 2]"], || z().matmul_real(x()));
    assert_refused(&["real_matmul:", "[2, 2]"], || Z::real_matmul(x(), z()));
}

pub fn comparisons<B: FftBackend, L: TestLayout<B>>() {
    let z =
        tensor::<B, 2, L>(&[c64(0.0, 0.0), c64(0.0, 1.0), c64(2.0, 0.0), c64(2.0, 1.0)], [2, 2]);
    assert_eq!(bools(z.clone().equal(z.clone().conj())), [true, false, true, false]);
    assert_eq!(bools(z.clone().not_equal(z.clone().conj())), [false, true, false, true]);
    assert_eq!(bools(z.clone().equal_elem(2.0)), [false, false, true, false]);
    assert_eq!(bools(z.clone().not_equal_elem(0.0)), [false, true, true, true]);
    assert_eq!(bools(z.clone().equal_complex(I)), [false, true, false, false]);
    assert_eq!((bools(z.clone().any()), bools(z.clone().all())), (vec![true], vec![false]));
    assert_eq!(bools(z.clone().all_dim(1)), [false, true]);
    assert_eq!(bools((z.clone() * 0.0).any_dim(0)), [false, false]);
    assert_eq!(
        bools(z.clone().is_close(z.clone() + I * 1e-6, None, None)),
        [false, true, true, true]
    );
    assert!(z.clone().all_close(z.clone() + I * 1e-6, None, Some(1e-5)));

    let odd = vector::<B, L>(&[c64(1.0, f64::NAN), c64(f64::INFINITY, 0.0), c64(1.0, 1.0)]);
    assert_eq!(bools(odd.clone().is_nan()), [true, false, false]);
    assert_eq!(bools(odd.clone().is_inf()), [false, true, false]);
    assert_eq!(bools(odd.is_finite()), [false, false, true]);
}

pub fn ops_with_no_complex_meaning_say_so<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<B, 1, L>([2], 1);
    assert_refused(&["remainder", "complex"], || z.clone() % z.clone());
    assert_refused(&["remainder", "complex"], || z.clone() % 2.0);
    assert_refused(&["atan2", "angle"], || z.clone().atan2(z.clone()));
}

pub fn phases_compression_and_dot_products<B: FftBackend, L: TestLayout<B>>() {
    check!("from_angle", |z| Tensor::from_angle(z.real()), Complex64::cis(z.re));
    check!("compress", |z| z.compress(0.3), z * z.norm().powf(-0.7));
    let small = [c64(0.0, 0.0), c64(3e-20, -4e-20), c64(1e-4, 2e-4)];
    let z = vector::<Autodiff<B>, L>(&small).require_grad();
    assert_each("expm1", &z.clone().expm1(), &small.map(|z| z + z * z / 2.0), 1e-6);
    let compressed = z.clone().compress(0.5);
    assert_each(
        "compress",
        &compressed,
        &[small[0], small[1] / 5e-20f64.sqrt(), small[2] / small[2].norm().sqrt()],
        1e-5,
    );
    let grad = z.grad(&probe_loss(compressed).backward()).unwrap().values();
    assert!(grad[0] == Complex64::ZERO && grad.iter().all(|z| z.is_finite()), "{grad:?}");
    assert_refused(&["compress:", "power", "-1"], || z.compress(-1.0));

    let [a, b] = [1, 2].map(|seed| random::<B, 3, L>([2, 3, 4], seed));
    let terms: Vec<_> = a.values().iter().zip(b.values()).map(|(a, b)| a.conj() * b).collect();
    let expected = [0, 1, 2]
        .map(|row| (0..24).filter(|at| at / 4 % 3 == row).map(|at| terms[at]).sum::<Complex64>());
    assert_l2("vdot_dims", &a.vdot_dims(b, [-1, 0]), &expected, 1e-6);
}
