//! Sums, products, statistics and matrix products.

use super::prelude::*;
use super::structure::same_on_parts;

pub fn sums_and_means<B: FftBackend, L: TestLayout<B>>() {
    same_on_parts!(
        |t| t.sum(),
        |t| t.mean(),
        |t| t.sum_dim(2),
        |t| t.mean_dim(0),
        |t| t.cumsum(2),
        |t| t.cumsum(1)
    );
}

pub fn products_with_a_zero_factor<B: FftBackend, L: TestLayout<B>>() {
    let mut values = random_values(14, 1);
    values[2] = Complex64::ZERO;
    let z = tensor::<Autodiff<B>, 2, L>(&values, [2, 7]).require_grad();
    let running =
        |line: &[Complex64]| (1..=line.len()).map(|len| line[..len].iter().product()).collect();
    assert_l2("cumprod", &z.clone().cumprod(1), &oracle::along(&values, &[2, 7], 1, running), 1e-6);
    let whole = |line: &[Complex64]| vec![line.iter().product()];
    assert_l2("prod_dim", &z.clone().prod_dim(0), &oracle::along(&values, &[2, 7], 0, whole), 1e-6);
    assert_l2("prod", &z.clone().narrow(0, 1, 1).prod(), &whole(&values[7..]), 1e-6);

    let mut expected = vec![Complex64::ZERO; 14];
    expected[2] = values.iter().filter(|z| **z != Complex64::ZERO).product::<Complex64>().conj();
    assert_l2("gradient", &z.grad(&z.clone().prod().real().backward()).unwrap(), &expected, 1e-5);
}

pub fn statistics<B: FftBackend, L: TestLayout<B>>() {
    let z = vector::<B, L>(&[c64(1.0, 2.0), c64(3.0, -2.0), c64(2.0, 0.0)]);
    assert_each("var", &z.clone().var(0), &[5.0], 1e-6);
    assert_each("var_bias", &z.clone().var_bias(-1), &[10.0 / 3.0], 1e-6);
    assert_each("std", &z.clone().std(0), &[5f64.sqrt()], 1e-6);
    assert_each("vdot", &z.clone().vdot(z.clone() * I), &[c64(0.0, 22.0)], 1e-6);
    assert_each("dot", &z.clone().dot(z), &[c64(6.0, -8.0)], 1e-6);
}

/// Burn's f32 product on CUDA may round its operands to TF32.
const MATMUL_TOLERANCE: f64 = 1e-3;

pub fn matrix_products<B: FftBackend, L: TestLayout<B>>() {
    type Matrix<B, L> = Z<Autodiff<B>, 3, L>;
    let by_definition = |a: Matrix<B, L>, b: Matrix<B, L>| {
        (a.unsqueeze_dim::<4>(3) * b.unsqueeze_dim::<4>(1)).sum_dim(2).reshape([2, 5, 3])
    };
    let run = |product: &dyn Fn(Matrix<B, L>, Matrix<B, L>) -> Matrix<B, L>| {
        let (a, b) = (random([2, 7, 5], 1).require_grad(), random([1, 7, 3], 2).require_grad());
        let output = product(a.clone().adjoint(), b.clone());
        let grads = probe_loss(output.clone()).backward();
        [output.values(), a.grad(&grads).unwrap().values(), b.grad(&grads).unwrap().values()]
    };
    let compare = |name: &str, actual: [Vec<Complex64>; 3], expected: [Vec<Complex64>; 3]| {
        actual.iter().zip(&expected).for_each(|(a, b)| assert_l2(name, a, b, MATMUL_TOLERANCE));
    };
    compare("matmul", run(&|a, b| a.matmul(b)), run(&by_definition));
    compare(
        "matmul_real",
        run(&|a, b| a.matmul_real(b.real())),
        run(&|a, b| by_definition(a, Tensor::from_real(b.real()))),
    );
    compare(
        "real_matmul",
        run(&|a, b| Tensor::real_matmul(a.imag(), b)),
        run(&|a, b| by_definition(Tensor::from_real(a.imag()), b)),
    );
}

pub fn columns_are_summed_in_f64<B: FftBackend, L: TestLayout<B>>() {
    let terms = [c64(3e38, 1e8), c64(3e38, 1.0), c64(-3e38, -1e8), c64(-3e38, 1.0)];
    let column = Z::<B, 2, L>::from_complex(&terms, [4, 1], &Default::default());
    for width in [100, 1 << 15] {
        let sums = column.clone().repeat_dim(1, width).sum_dim(0);
        assert_eq!(sums.values(), vec![c64(0.0, 2.0); width]);
    }
}
