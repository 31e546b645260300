//! The gradients of linear algebra, against central differences on Flex in f64.

use burn::backend::Flex;
use burn_complex::linalg::*;

use super::prelude::*;
use crate::matrices::{Dense, batch};

/// Each gives a result that depends on no vector's phase.
#[derive(Clone, Copy, Debug)]
enum Function {
    Solve,
    SolveTriangular(Triangle),
    Inv,
    Det,
    Slogdet,
    Cholesky,
    /// `V·diag(values²)·Vᴴ`.
    Eigh,
    /// The projector on the last eigenvector, times the sum of the values.
    Principal,
    /// `U·diag(values²)·Vᴴ`.
    Svd,
    /// `U·Vᴴ`.
    Polar,
    Qr,
    Pinv,
    Lstsq,
    Exp,
    Norm(MatrixNorm),
    VectorNorm(f64),
}

impl Function {
    fn apply<B: Backend, L: Layout<B>>(self, a: Z<B, 3, L>, b: Z<B, 3, L>) -> Z<B, 3, L> {
        let hermitian = || (a.clone() + a.clone().adjoint()) / 2.0;
        match self {
            Self::Solve => solve(a, b),
            Self::SolveTriangular(triangle) => solve_triangular(a, b, triangle),
            Self::Inv => inv(a),
            Self::Det => det(a),
            Self::Slogdet => {
                let (sign, logarithm) = slogdet(a);
                sign.mul_real(logarithm)
            }
            Self::Cholesky => cholesky(hermitian()),
            Self::Eigh => {
                let (values, vectors) = eigh(hermitian());
                vectors.clone().mul_real(values.square()).matmul(vectors.adjoint())
            }
            Self::Principal => {
                let (values, vectors) = eigh(hermitian());
                let last = vectors.slice_dim(2, -1..);
                last.clone().matmul(last.adjoint()).mul_real(values.sum_dim(2))
            }
            Self::Svd | Self::Polar => {
                let (u, values, vh) = svd(a);
                if let Self::Svd = self { u.mul_real(values.square()) } else { u }.matmul(vh)
            }
            Self::Qr => {
                let (q, r) = qr(a);
                q.exp().matmul(r)
            }
            Self::Pinv => pinv(a, None),
            Self::Lstsq => lstsq(a, b, None),
            Self::Exp => matrix_exp(a),
            Self::Norm(kind) => Tensor::from_real(matrix_norm(a, kind)),
            Self::VectorNorm(order) => Tensor::from_real(vector_norm(a, order, [1])),
        }
    }

    /// Compares the value, and the slope along a seeded direction. `b` has two matrices for the one `a`.
    fn check<B: FftBackend, L: TestLayout<B>>(self, a: Dense) {
        const STEP: f64 = 1e-5;
        let rounded =
            |matrices: &[Dense]| batch::<Flex, Split>(matrices, DType::F32).cast(DType::F64);
        let operands =
            [vec![a.clone()], [3, 4].map(|seed| Dense::random([a.size[0], 2], seed)).into()];
        let [a, b] = operands.each_ref().map(|operand| rounded(operand));
        let [along_a, along_b] =
            [(&a, 5), (&b, 6)].map(|(z, seed)| random::<Flex, 3, Split>(z.dims(), seed));
        let at = |step: f64| {
            let moved = |z: &Z<Flex, 3, Split>, along: &Z<Flex, 3, Split>| {
                z.clone() + along.clone().cast(DType::F64) * step
            };
            self.apply(moved(&a, &along_a), moved(&b, &along_b))
        };
        let loss = |step: f64| probe_loss(at(step)).values()[0].re;
        let expected = (loss(STEP) - loss(-STEP)) / (2.0 * STEP);

        let leaves =
            operands.map(|operand| batch::<Autodiff<B>, L>(&operand, DType::F32).require_grad());
        let output = self.apply(leaves[0].clone(), leaves[1].clone());
        let what = format!("{self:?} of {:?}", a.dims());
        assert_l2(&what, &output, &at(0.0), 1e-5);
        let grads = probe_loss(output).backward();
        let slopes = leaves.iter().zip([along_a, along_b]).filter_map(|(leaf, along)| {
            let grad = leaf.grad(&grads)?;
            Some((dot(&grad, &along), dot(&grad, &grad).sqrt()))
        });
        let (slope, size) = slopes.fold((0.0, 0.0), |sums, own| (sums.0 + own.0, sums.1 + own.1));
        assert!(
            (slope - expected).abs() <= 3e-5 * size,
            "{what}: the slope is {slope}, not {expected}"
        );
    }
}

pub fn match_finite_differences<B: FftBackend, L: TestLayout<B>>() {
    use Function::*;
    let of_size = |size| Dense::with_spectrum(size, &[2.5, 1.5, 0.8], [1, 2]);
    let squares = [
        Solve,
        Inv,
        Det,
        Slogdet,
        Eigh,
        Svd,
        Exp,
        Norm(MatrixNorm::Spectral),
        Norm(MatrixNorm::MinRowSum),
    ];
    let triangles = [Triangle::Lower, Triangle::UnitUpper].map(SolveTriangular);
    for function in squares.into_iter().chain(triangles).chain([2.0, -1.5].map(VectorNorm)) {
        function.check::<B, L>(of_size([3, 3]));
    }
    Cholesky.check::<B, L>(Dense::with_spectrum([3, 3], &[2.5, 1.5, 0.8], [1, 1]));
    for (function, size) in [
        (Svd, [4, 2]),
        (Polar, [2, 4]),
        (Qr, [4, 3]),
        (Qr, [3, 4]),
        (Pinv, [2, 4]),
        (Pinv, [4, 2]),
        (Lstsq, [4, 2]),
    ] {
        function.check::<B, L>(of_size(size));
    }
}

pub fn at_repeated_values<B: FftBackend, L: TestLayout<B>>() {
    let diagonal = Dense::identity([3, 3]).weighted(&[1.0, 1.0, 3.0].values());
    for a in [diagonal, Dense::with_spectrum([3, 3], &[0.0, 0.0, 3.0], [1, 1])] {
        Function::Principal.check::<B, L>(a);
    }
    let unitary = Dense::with_spectrum([3, 3], &[1.0; 3], [1, 2]);
    for function in [Function::Polar, Function::Pinv, Function::Norm(MatrixNorm::Nuclear)] {
        function.check::<B, L>(unitary.clone());
    }
}

pub fn of_a_tiny_system<B: FftBackend, L: TestLayout<B>>() {
    let scaled = |scale: f64| {
        batch::<Autodiff<B>, L>(&[Dense::identity([2, 2]).weighted(&[scale.into(); 2])], DType::F32)
    };
    let x = lstsq(scaled(1e-15).require_grad(), scaled(1e15), None);
    assert_l2("lstsq", &x, &scaled(1e30), 1e-6);
    assert_l2("pinv", &pinv(scaled(1e-20).require_grad(), None), &scaled(1e20), 1e-6);
}
