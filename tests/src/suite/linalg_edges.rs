//! Matrices that are stiff, graded, very tall or very small.

use burn_complex::linalg::*;

use super::prelude::*;
use crate::matrices::{Dense, batch, each};

fn matrix<B: Backend, L: Layout<B>>(a: &Dense) -> Z<B, 3, L> {
    batch(std::slice::from_ref(a), DType::F32)
}

pub fn stiff_exponentials<B: FftBackend, L: TestLayout<B>>() {
    for (fast, slow) in [(-1e7, c64(-0.3, 0.0)), (-1e7, c64(-20.0, 1.0)), (-3e4, c64(1e-3, 2.0))] {
        let a = Dense { size: [2, 2], values: vec![fast.into(), 1.0.into(), 0.0.into(), slow] };
        let expected = [0.0.into(), slow.exp() / (slow - fast), 0.0.into(), slow.exp()];
        assert_each("matrix_exp", &matrix_exp(matrix::<B, L>(&a)), &expected, 1e-5);
    }
}

pub fn close_singular_values_far_below_the_largest<B: FftBackend, L: TestLayout<B>>() {
    let a =
        Dense { size: [3, 3], values: [1.0, 0.0, 0.0, 0.0, 3e-7, 1e-13, 0.0, 0.0, 3e-7].values() };
    assert_each("svdvals", &svdvals(matrix::<B, L>(&a)), &[1.0, 3e-7, 3e-7], 1e-5);
}

pub fn bidiagonal_matrices_with_zeros_are_put_together_again<B: FftBackend, L: TestLayout<B>>() {
    let bidiagonal = |(zeros, grade): (usize, f64)| {
        let entries = Dense::random([4, 4], zeros as u64);
        Dense::of([4, 4], |row, column| {
            let is_kept = column == row + 1 || column == row && zeros >> row & 1 == 0;
            if is_kept { entries.at(row, column) * grade.powi(row as i32) } else { 0.0.into() }
        })
    };
    let cases = (0..16).flat_map(|zeros| [1.0, 1e-3, 1e3].map(|grade| (zeros, grade)));
    let matrices: Vec<_> = cases.map(bidiagonal).collect();
    let (u, values, vh) = svd(batch::<B, L>(&matrices, DType::F32));
    for (again, a) in each(&u.mul_real(values).matmul(vh)).iter().zip(&matrices) {
        assert_l2("svd", &again.values, &a.values, 3e-6);
    }
}

/// A line through exact points, and then the same with a column twice.
pub fn check_tall_fits<B: FftBackend, L: TestLayout<B>>(rows: usize) {
    let (line, place) = ([c64(1.0, 1.0), c64(2.0, -1.0)], |row| 4.0 + row as f64 / rows as f64);
    let points = matrix::<B, L>(&Dense::of([rows, 1], |row, _| line[0] + line[1] * place(row)));
    let columns = |count| {
        Dense::of([rows, count], |row, column| if column == 1 { place(row) } else { 1.0 }.into())
    };
    assert_l2("a line", &lstsq(matrix(&columns(2)), points.clone(), None), &line, 1e-4);
    let least = [line[0] / 2.0, line[1], line[0] / 2.0];
    assert_l2("of least norm", &lstsq(matrix(&columns(3)), points, None), &least, 1e-4);
}

pub fn tall_fits<B: FftBackend, L: TestLayout<B>>() {
    check_tall_fits::<B, L>(150);
}

/// Of rank one, and its pseudoinverse.
fn outer_product() -> [Dense; 2] {
    let a = &Dense::random([4, 1], 1) * &Dense::random([1, 3], 2);
    let inverse = a.h().weighted(&[a.norm().powi(-2).into(); 4]);
    [a, inverse]
}

pub fn pseudoinverses_at_any_scale<B: FftBackend, L: TestLayout<B>>() {
    let [a, inverse] = outer_product();
    // Shaders flush subnormal floats, which the smallest parts are at 2⁻¹²⁰.
    let exponent = if B::name(&Default::default()).contains("wgpu") { 110 } else { 120 };
    for scale in [2f64.powi(-exponent), 2f64.powi(exponent)] {
        let scaled = batch::<Autodiff<B>, L>(&[a.weighted(&[scale.into(); 3])], DType::F32);
        let expected = inverse.weighted(&[scale.recip().into(); 4]).values;
        assert_l2("pinv", &pinv(scaled.require_grad(), None), &expected, 1e-5);
    }
}

pub fn the_rounding_of_half_precision_adds_no_rank<B: FftBackend, L: TestLayout<B>>() {
    let [a, inverse] = outer_product();
    for (dtype, tolerance) in [(DType::F16, 2e-3), (DType::BF16, 2e-2)] {
        assert_l2("pinv", &pinv(matrix::<B, L>(&a).cast(dtype), None), &inverse.values, tolerance);
    }
}

pub fn full_factors_too_large_to_hold_are_refused<B: FftBackend>() {
    let tall = Z::<B, 2, Split>::ones([1_000_000, 2], &Default::default());
    assert_refused(&["qr_full:", "[1000000, 1000000]"], || qr_full(tall.clone()));
    assert_refused(&["svd_full:", "[1000000, 1000000]"], || svd_full(tall.clone()));
    assert_refused(&["svd_full:", "[1000000, 1000000]"], || svd_full(tall.transpose()));
}
