//! Linear algebra at its edges: failures, views, empty operands, and the functions with closed forms.

use burn_complex::linalg::*;

use super::prelude::*;
use crate::matrices::{Dense, batch, each};

fn definite(n: usize) -> Dense {
    Dense::with_spectrum([n, n], &(1..=n).map(|value| value as f64).collect::<Vec<_>>(), [1, 1])
}

fn is_finite(matrix: &Dense) -> bool {
    matrix.values.iter().all(|z| z.is_finite())
}

pub fn a_failure_spoils_only_its_own_matrix<B: FftBackend, L: TestLayout<B>>() {
    let (sound, singular) = (definite(3), Dense::of([3, 3], |_, _| Complex64::ONE));
    let mut spoiled = sound.clone();
    spoiled.values[6].im = f64::NAN;
    let a = batch::<B, L>(&[singular, sound.clone(), spoiled], DType::F32);
    let alone = batch::<B, L>(&[sound], DType::F32);
    let b = random::<B, 3, L>([1, 3, 2], 1);
    for (name, (result, failed), expected) in [
        ("solve", solve_checked(a.clone(), b.clone()), solve(alone.clone(), b)),
        ("inv", inv_checked(a.clone()), inv(alone.clone())),
        ("cholesky", cholesky_checked(a.clone()), cholesky(alone.clone())),
    ] {
        assert_eq!((failed.dims(), bools(failed)), ([3, 1, 1], vec![true, false, true]), "{name}");
        assert_l2(name, &result.narrow(0, 1, 1), &expected, 1e-6);
    }
    assert_eq!(bools(cholesky_checked(-alone).1), [true]);

    let (determinants, (signs, logarithms)) = (det(a.clone()).values(), slogdet(a.clone()));
    assert_l2("det", &determinants[..2].to_vec(), &[0.0, 6.0], 1e-6);
    assert_eq!([determinants[0], signs.values()[0]], [Complex64::ZERO; 2]);
    assert!(
        determinants[2].is_nan()
            && logarithms.values()[0].re < -1e30
            && logarithms.values()[2].is_nan()
    );
    for (name, results) in [
        ("eigvalsh", each(&eigvalsh(a.clone()))),
        ("pinv", each(&pinv(a.clone(), None))),
        ("qr", each(&qr(a.clone()).1)),
        ("matrix_exp", each(&matrix_exp(a))),
    ] {
        assert_eq!(
            results.iter().map(is_finite).collect::<Vec<_>>(),
            [true, true, false],
            "{name}"
        );
    }
}

pub fn only_one_triangle_is_read<B: FftBackend, L: TestLayout<B>>() {
    let (a, b) = (definite(3), Dense::random([3, 2], 1));
    let with = |entry: &dyn Fn(usize, usize) -> Option<Complex64>| {
        Dense::of([3, 3], |row, column| entry(row, column).unwrap_or(a.at(row, column)))
    };
    let tensor = |matrix: &Dense| batch::<B, L>(std::slice::from_ref(matrix), DType::F32);
    let nan = c64(f64::NAN, f64::NAN);
    for (triangle, is_lower, is_unit) in [
        (Triangle::Lower, true, false),
        (Triangle::Upper, false, false),
        (Triangle::UnitLower, true, true),
        (Triangle::UnitUpper, false, true),
    ] {
        let is_unread = |row: usize, column: usize| {
            if row == column { is_unit } else { (row < column) == is_lower }
        };
        let x = each(&solve_triangular(
            tensor(&with(&|row, column| is_unread(row, column).then_some(nan))),
            tensor(&b),
            triangle,
        ));
        let meant =
            with(&|row, column| is_unread(row, column).then(|| f64::from(row == column).into()));
        assert_l2(&format!("{triangle:?}"), &(&meant * &x[0]).values, &b.values, 1e-6);
    }
    let lower = tensor(&with(&|row, column| (row < column).then_some(nan)));
    let factor = each(&cholesky(lower.clone())).remove(0);
    assert_l2("cholesky", &(&factor * &factor.h()).values, &a.values, 1e-6);
    assert_l2("eigvalsh", &eigvalsh(lower), &[1.0, 2.0, 3.0], 2e-6);
}

pub fn views_and_batches_that_broadcast<B: FftBackend, L: TestLayout<B>>() {
    // More columns than one team takes, and a first pivot of zero.
    let a = random::<B, 4, L>([3, 1, 5, 2], 1)
        .slice_fill(s![0, .., 1, ..], 0.0)
        .narrow(2, 1, 3)
        .permute([3, 1, 2, 0]);
    let b = random::<B, 4, L>([1, 3, 35, 3], 2).transpose();
    let x = solve(a.clone(), b.clone());
    assert_eq!(x.dims(), [2, 3, 3, 35]);
    assert_l2("solve", &a.matmul(x.clone()), &Tensor::cat(vec![b.clone(), b], 0), 1e-5);

    // A larger matrix takes all its right-hand sides at once.
    let a =
        random::<B, 4, L>([1, 2, 8, 8], 4) + Z::<B, 2, L>::eye(8, &x.device()).unsqueeze() * 4.0;
    let b = random::<B, 4, L>([3, 1, 8, 2], 5);
    assert_l2("a shared solve", &a.clone().matmul(solve(a, b.clone())), &b.repeat_dim(1, 2), 1e-5);

    let wide = random::<B, 3, L>([2, 2, 4], 3);
    let ((u, values, vh), (q, r)) = (svd_full(wide.clone()), qr_full(wide.clone().adjoint()));
    assert_eq!(
        [u.dims(), vh.dims(), q.dims(), r.dims()],
        [[2, 2, 2], [2, 4, 4], [2, 4, 4], [2, 4, 2]]
    );
    assert!(each(&vh).iter().chain(&each(&q)).all(|unitary| unitary.skew() < 2e-6));
    assert_l2("svd_full", &u.mul_real(values).matmul(vh.narrow(1, 0, 2)), &wide, 2e-6);
    assert_l2("qr_full", &q.matmul(r), &wide.adjoint(), 2e-6);
}

pub fn empty_operands<B: FftBackend, L: TestLayout<B>>() {
    let empty = |dims| Z::<B, 3, L>::zeros(dims, &Default::default());
    assert_eq!(solve(empty([0, 3, 3]), random([1, 3, 2], 1)).dims(), [0, 3, 2]);
    assert_eq!(solve(random([2, 3, 3], 1), empty([2, 3, 0])).dims(), [2, 3, 0]);
    assert_eq!(inv_checked(empty([0, 2, 2])).1.dims(), [0, 1, 1]);
    assert_eq!(bools(cholesky_checked(empty([2, 0, 0])).1), [false; 2]);
    assert_each("det", &det(empty([2, 0, 0])), &[1.0; 2], 0.0);
    assert_each("slogdet", &slogdet(empty([2, 0, 0])).1, &[0.0; 2], 0.0);
    assert_each("trace", &trace(empty([1, 0, 4])), &[0.0], 0.0);
    assert_each("lstsq", &lstsq(empty([1, 0, 2]), empty([1, 0, 1]), None), &[0.0; 2], 0.0);
    assert_each("matrix_norm", &matrix_norm(empty([1, 2, 0]), MatrixNorm::Spectral), &[0.0], 0.0);
    assert_each("qr_full", &qr_full(empty([1, 2, 0])).0, &[1.0, 0.0, 0.0, 1.0], 0.0);
    let ((values, vectors), (u, _, vh)) = (eigh(empty([0, 3, 3])), svd(empty([2, 3, 0])));
    assert_eq!(
        [values.dims(), vectors.dims(), u.dims(), vh.dims()],
        [[0, 1, 3], [0, 3, 3], [2, 3, 0], [2, 0, 0]]
    );
    assert_eq!(
        [pinv(empty([0, 2, 3]), None).dims(), matrix_exp(empty([1, 0, 0])).dims()],
        [[0, 3, 2], [1, 0, 0]]
    );
}

/// Each matrix of the batch takes another number of squarings.
pub fn exponentials_of_any_norm<B: FftBackend, L: TestLayout<B>>() {
    let basis = Dense::identity([3, 3]).turned(1);
    let of = |values: &[Complex64]| &basis.weighted(values) * &basis.h();
    let spectra = [0.0, 1e-3, 1.0, 40.0]
        .map(|scale| [c64(-0.5, 1.0), c64(0.02, -0.7), c64(-1.0, 0.0)].map(|value| value * scale));
    let mut matrices: Vec<_> = spectra.iter().map(|values| of(values)).collect();
    matrices.extend([-1e6, -1e10].map(|value| of(&[value; 3].values())));
    let results = each(&matrix_exp(batch::<B, L>(&matrices, DType::F32)));
    for (values, result) in spectra.iter().zip(&results) {
        assert_l2(
            "matrix_exp",
            &result.values,
            &of(&values.map(Complex64::exp)).values,
            4e-7 * (1.0 + values[0].norm()),
        );
    }
    assert!(results[4].norm() == 0.0 && !is_finite(&results[5]));
}

pub fn norms_of_every_order<B: FftBackend, L: TestLayout<B>>() {
    let values = [
        c64(3.0, 4.0),
        c64(0.0, 0.0),
        c64(0.0, -12.0),
        c64(1.0, 0.0),
        c64(0.0, 2.0),
        c64(-2.0, 0.0),
    ];
    for scale in [1.0, 1e25, 1e-25] {
        let z = tensor::<B, 2, L>(&values.map(|z| z * scale), [2, 3]);
        let inf = f64::INFINITY;
        for (order, expected) in [
            (2.0, [13.0, 3.0]),
            (1.0, [17.0, 5.0]),
            (3.0, [1853f64.cbrt(), 17f64.cbrt()]),
            (-1.0, [0.0, 0.5]),
            (inf, [12.0, 2.0]),
            (-inf, [0.0, 1.0]),
        ] {
            assert_each(
                &format!("order {order}"),
                &vector_norm(z.clone(), order, [-1]),
                &expected.map(|norm| norm * scale),
                1e-6,
            );
        }
        assert_each("order 0", &vector_norm(z, 0, [0, 1]), &[5.0], 0.0);
    }

    use MatrixNorm::*;
    let a =
        tensor::<B, 2, L>(&[c64(3.0, 0.0), c64(0.0, 0.0), c64(0.0, 4.0), c64(0.0, 5.0)], [2, 2]);
    let (largest, smallest) = (45f64.sqrt(), 5f64.sqrt());
    let zero = Z::<Autodiff<B>, 2, L>::zeros([2, 2], &Default::default()).require_grad();
    for (kind, expected) in [
        (Frobenius, 50f64.sqrt()),
        (Nuclear, largest + smallest),
        (Spectral, largest),
        (MinSingularValue, smallest),
        (MaxColumnSum, 7.0),
        (MinColumnSum, 5.0),
        (MaxRowSum, 9.0),
        (MinRowSum, 3.0),
    ] {
        assert_each(&format!("{kind:?}"), &matrix_norm(a.clone(), kind), &[expected], 2e-6);
    }
    for norm in [
        matrix_norm(zero.clone(), Frobenius),
        matrix_norm(zero.clone(), Nuclear),
        vector_norm(zero.clone(), 0.5, [0, 1]),
    ] {
        assert_each("a gradient at zero", &zero.grad(&norm.backward()).unwrap(), &[0.0; 4], 0.0);
    }
    let spoiled = vector::<B, L>(&[1.0, f64::NAN, 2.0].values());
    for order in [1.0, 2.0, 3.0, f64::INFINITY] {
        assert!(vector_norm(spoiled.clone(), order, [0]).values()[0].is_nan(), "order {order}");
    }
}

pub fn bad_arguments_are_refused<B: FftBackend, L: TestLayout<B>>() {
    let of = |dims| random::<B, 3, L>(dims, 1);
    assert_refused(&["inv:", "square", "[2, 3, 4]", "pinv"], || inv(of([2, 3, 4])));
    assert_refused(&["eigh:", "square"], || eigh(of([1, 3, 2])));
    assert_refused(&["solve:", "[2, 3, 3]", "[2, 4, 1]", "rows"], || {
        solve(of([2, 3, 3]), of([2, 4, 1]))
    });
    assert_refused(&["lstsq:", "broadcast"], || lstsq(of([2, 3, 3]), of([3, 3, 1]), None));
    assert_refused(&["pinv:", "rtol", "-1"], || pinv(of([1, 2, 2]), Some(-1.0)));
    assert_refused(&["svd:", "rank 1"], || svd(random::<B, 1, L>([3], 1)));
    assert_refused(&["vector_norm:", "dim 3"], || vector_norm(of([1, 2, 2]), 2, [3]));
}

pub fn half_precision_is_computed_in_f32<B: FftBackend, L: TestLayout<B>>() {
    // Its determinant and its squares overflow f16.
    let a = (batch::<B, L>(&[definite(3)], DType::F32) * 1000.0).cast(DType::F16);
    let (values, logarithm, norm) =
        (eigvalsh(a.clone()), slogdet(a.clone()).1, matrix_norm(a.clone(), MatrixNorm::Frobenius));
    assert_eq!([values.dtype(), logarithm.dtype(), norm.dtype()], [DType::F16; 3]);
    assert_l2("eigvalsh", &values, &[1000.0, 2000.0, 3000.0], 2e-3);
    assert_l2("slogdet", &logarithm, &[6e9f64.ln()], 2e-3);
    assert_l2("matrix_norm", &norm, &[14e6f64.sqrt()], 2e-3);
    assert_eq!(solve(a, random([1, 3, 1], 1)).dtype(), DType::F32);
}
