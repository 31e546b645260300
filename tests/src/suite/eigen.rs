//! Eigenvalues of general matrices, and functions of matrices.

use std::f64::consts::{PI, TAU};

use burn_complex::contract::with_portable_bodies;
use burn_complex::linalg::*;

use super::prelude::*;
use crate::matrices::{Dense, batch, each};

const EPSILON: f64 = f32::EPSILON as f64;

fn turned(matrix: Dense) -> Dense {
    matrix.turned(1).h().turned(1).h()
}

fn diagonal(values: &[Complex64]) -> Dense {
    Dense::identity([values.len(); 2]).weighted(values)
}

/// Matrices on which the QR method or its vectors go wrong most easily.
fn hard(n: usize) -> Vec<Dense> {
    let (size, random) = ([n, n], Dense::random([n, n], n as u64));
    let jordan = |value: f64| {
        Dense::of(size, |row, column| {
            (f64::from(column == row + 1) + value * f64::from(column == row)).into()
        })
    };
    let graded = |power: &dyn Fn(f64, f64) -> f64| {
        Dense::of(size, |row, column| {
            random.at(row, column) * 1e6f64.powf(power(row as f64, column as f64) / n as f64)
        })
    };
    vec![
        Dense::of(size, |_, _| Complex64::ZERO),
        Dense::identity(size),
        Dense::of(size, |_, _| Complex64::ONE),
        Dense::of(size, |row, column| f64::from(row == (column + 1) % n).into()),
        jordan(0.0),
        jordan(2.0),
        jordan(2.0).h(),
        turned(jordan(2.0)),
        graded(&|row, column| row - column),
        graded(&|row, column| -row - column),
        random.weighted(&vec![1e-30.into(); n]),
        random.weighted(&vec![1e30.into(); n]),
        random,
    ]
}

fn assert_residuals<B: FftBackend, L: TestLayout<B>>(matrices: &[Dense]) {
    let (a, n) = (batch::<B, L>(matrices, DType::F32), matrices[0].size[0]);
    let (values, vectors) = eig(a.clone());
    for (at, ((a, values), vectors)) in
        each(&a).iter().zip(each(&values)).zip(each(&vectors)).enumerate()
    {
        let residual = (a * &vectors).distance(&vectors.weighted(&values.values));
        let bound = 8.0 * n as f64 * EPSILON * a.norm();
        assert!(residual <= bound, "matrix {at} of {n} rows: {residual:e} is over {bound:e}");
        assert!((vectors.norm().powi(2) / n as f64 - 1.0).abs() < 1e-5, "matrix {at} of {n} rows");
    }
}

pub fn residuals_are_a_few_roundings<B: FftBackend, L: TestLayout<B>>() {
    let is_portable = burn_complex::backend::path::<B>() == burn_complex::backend::Path::Portable;
    for n in if is_portable { &[1, 3][..] } else { &[1, 2, 3, 7, 18] } {
        assert_residuals::<B, L>(&hard(*n));
    }
}

pub fn larger_matrices_have_them_too<B: FftBackend, L: TestLayout<B>>() {
    [64, 90].into_iter().for_each(|n| assert_residuals::<B, L>(&hard(n)[12..]));
}

pub fn the_portable_body_has_them_too<B: FftBackend, L: TestLayout<B>>() {
    with_portable_bodies(|| assert_residuals::<B, L>(&hard(5)));
}

pub fn units_do_not_change_the_eigenvalues<B: FftBackend, L: TestLayout<B>>() {
    let expected: Vec<_> = (0..3).map(|k| Complex64::cis(TAU * f64::from(k) / 3.0 + 0.2)).collect();
    let normal = turned(diagonal(&expected));
    let scaled = Dense::of([3, 3], |row, column| {
        normal.at(row, column) * 1e5f64.powf(row as f64 - column as f64)
    });
    let mut spoiled = normal.clone();
    spoiled.values[4].re = f64::NAN;
    let values = eigvals(batch::<B, L>(&[normal, scaled, spoiled], DType::F32)).values();
    for (found, expected) in
        values[..6].chunks(3).flat_map(|found| expected.iter().map(move |one| (found, one)))
    {
        assert!(
            found.iter().any(|value| (value - expected).norm() < 1e-5),
            "{found:?} lacks {expected}"
        );
    }
    assert!(values[6..].iter().all(|value| value.is_nan()), "{values:?}");
    assert_refused(&["eig:", "square"], || eig(random::<B, 2, L>([2, 3], 1)));
}

pub fn roots_and_logarithms_on_the_cut_and_at_zero<B: FftBackend, L: TestLayout<B>>() {
    let of = |values: [Complex64; 3]| batch::<B, L>(&[turned(diagonal(&values))], DType::F32);
    let negative = of([c64(-4.0, 0.0), c64(-4.0, 0.0), c64(0.01, 0.0)]);
    assert_l2(
        "sqrtm",
        &sqrtm(negative.clone()),
        &of([c64(0.0, 2.0), c64(0.0, 2.0), c64(0.1, 0.0)]),
        1e-5,
    );
    let log = c64(4f64.ln(), PI);
    assert_l2("logm", &logm(negative), &of([log, log, 0.01f64.ln().into()]), 1e-4);

    let projector = diagonal(&[Complex64::ONE, Complex64::ZERO, Complex64::ZERO]);
    let nilpotent = Dense::of([3, 3], |row, column| f64::from(column == row + 2).into());
    let roots = each(&sqrtm(batch::<B, L>(&[projector.clone(), nilpotent], DType::F32)));
    assert_l2("projector", &roots[0].values, &projector.values, 1e-6);
    assert!(!roots[1].norm().is_finite(), "{:?}", roots[1]);

    let far_apart = [c64(1e7, 0.0), c64(-1.0, -1.0), c64(0.0, -0.3)];
    let logarithm = logm(batch::<B, L>(&[diagonal(&far_apart)], DType::F32));
    assert_l2(
        "beside a huge value",
        &logarithm,
        &diagonal(&far_apart.map(Complex64::ln)).values,
        1e-6,
    );

    let skewed = |gain: f64| [1.0, gain, 0.5 / gain, 1.0].map(Complex64::from);
    let [even, uneven] =
        [1.0, 1e4].map(|gain| sqrtm(tensor::<B, 2, L>(&skewed(gain), [2, 2])).values());
    assert_each("in other units", &uneven, &[even[0], even[1] * 1e4, even[2] / 1e4, even[3]], 1e-5);
}

/// A root of rounding errors leaves half of the digits.
pub fn a_pure_state_is_its_own_root<B: FftBackend, L: TestLayout<B>>() {
    for n in 2..=24 {
        let state = Z::<B, 2, L>::ones([n, n], &Default::default()) / n as f64;
        assert_l2(&format!("{n} rows"), &sqrtm(state.clone()), &state, 3e-3);
    }
}

pub fn hermitian_functions_have_gradients_at_repeated_values<B: FftBackend, L: TestLayout<B>>() {
    let spectra = [[1.0, 1.0, 1.0], [0.5, 0.5, -2.0], [0.5, 0.500_01, 3.0], [1e-5, -1e-5, 0.0]];
    let matrices = spectra.map(|values| Dense::with_spectrum([3, 3], &values, [2, 2]));
    let run = |is_ours, time: f32| {
        let a = batch::<Autodiff<B>, L>(&matrices, DType::F32).require_grad();
        let time = Tensor::<Autodiff<B>, 3>::from([[[time]]]).require_grad();
        let hermitian = (a.clone() + a.clone().adjoint()) / 2.0;
        let result = match is_ours {
            true => hermitian_function(hermitian, |energies| {
                let phases = Z::<_, 3, L>::from_angle(energies * time.clone());
                (phases.clone(), (phases * I).mul_real(time.clone()))
            }),
            false => matrix_exp((hermitian * I).mul_real(time.clone())),
        };
        let grads = probe_loss(result.clone()).backward();
        [result.values(), a.grad(&grads).unwrap().values(), time.grad(&grads).unwrap().values()]
    };
    for (time, tolerance) in [(0.7, 3e-5), (100.0, 2e-3)] {
        let [ours, theirs] = [true, false].map(|is_ours| run(is_ours, time));
        ours.iter()
            .zip(&theirs)
            .for_each(|(ours, theirs)| assert_l2("exp", ours, theirs, tolerance));
    }
}

pub fn portable_gradients_match_the_native_ones<B: FftBackend, L: TestLayout<B>>() {
    type Function<B, L> = fn(Z<B, 3, L>) -> Z<B, 3, L>;
    let functions: [Function<Autodiff<B>, L>; 3] = [sqrtm, logm, |a| {
        let (values, vectors) = eig(a);
        (vectors.clone() * values).matmul(vectors.square().adjoint())
    }];
    for function in functions {
        let gradient = || {
            let a = random::<Autodiff<B>, 3, L>([2, 3, 3], 4).require_grad();
            a.grad(&probe_loss(function(a.clone())).backward()).unwrap().values()
        };
        assert_l2("gradient", &with_portable_bodies(gradient), &gradient(), 1e-4);
    }
}
