//! The gradients of linear algebra, against central differences on Flex in f64.

use burn::backend::Flex;
use burn_complex::backend::{Path, path};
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
    /// `V·diag(values)·Vᴴ`.
    Rebuilt,
    /// The projector on the last eigenvector.
    Principal,
    /// The sum of the squared eigenvalues.
    Values,
    /// `U·diag(values²)·Vᴴ`.
    Svd,
    /// `U·Vᴴ`.
    Polar,
    Qr,
    /// A function of each entry of the square `Q`.
    QrFull,
    /// The projector on the last vector that `svd_full` adds to `U`, if it adds one.
    NullSpace,
    Pinv,
    Lstsq,
    Exp,
    Norm(MatrixNorm),
    VectorNorm(f64),
}

impl Function {
    fn apply<B: Backend, L: Layout<B>>(self, a: Z<B, 3, L>, b: Z<B, 3, L>) -> Z<B, 3, L> {
        let hermitian = || (a.clone() + a.clone().adjoint()) / 2.0;
        let projector = |vectors: Z<B, 3, L>| {
            let last = vectors.slice_dim(2, -1..);
            last.clone().matmul(last.adjoint())
        };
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
            Self::Eigh | Self::Rebuilt => {
                let (values, vectors) = eigh(hermitian());
                let values = if let Self::Eigh = self { values.square() } else { values };
                vectors.clone().mul_real(values).matmul(vectors.adjoint())
            }
            Self::Principal => projector(eigh(hermitian()).1),
            Self::NullSpace => projector(svd_full(a).0),
            Self::Values => Tensor::from_real(eigh(hermitian()).0.square().sum_dim(2)),
            Self::QrFull => qr_full(a).0.exp(),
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

    fn check<B: FftBackend, L: TestLayout<B>>(self, a: Dense) {
        assert!(self.is_finite_and_right::<B, L>(a), "{self:?}: the slope is not finite");
    }

    /// Compares the value, and the slope along a seeded direction unless that is not finite. `b` has two
    /// matrices for the one `a`.
    fn is_finite_and_right<B: FftBackend, L: TestLayout<B>>(self, a: Dense) -> bool {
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
            !slope.is_finite() || (slope - expected).abs() <= 3e-5 * size + 1e-9,
            "{what}: the slope is {slope}, not {expected}"
        );
        slope.is_finite()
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
        (QrFull, [4, 2]),
        (NullSpace, [4, 3]),
        (Pinv, [2, 4]),
        (Pinv, [4, 2]),
        (Lstsq, [4, 2]),
    ] {
        function.check::<B, L>(of_size(size));
    }
}

pub fn at_repeated_values<B: FftBackend, L: TestLayout<B>>() {
    let diagonal = Dense::identity([3, 3]).weighted(&[1.0, 1.0, 3.0].values());
    let hermitian = |values: [f64; 3]| Dense::with_spectrum([3, 3], &values, [1, 1]);
    let unitary = Dense::with_spectrum([3, 3], &[1.0; 3], [1, 2]);
    // Only a backward pass of ours sees that a loss ignores the turns within a repeated value.
    let is_native = path::<Autodiff<B>>() != Path::Portable;
    for (function, a) in [
        (Function::Principal, diagonal.clone()),
        (Function::Principal, hermitian([0.0, 0.0, 3.0])),
        (Function::Polar, unitary.clone()),
    ] {
        assert!(function.is_finite_and_right::<B, L>(a) || !is_native, "{function:?}");
    }
    for function in [Function::Pinv, Function::Norm(MatrixNorm::Nuclear)] {
        function.check::<B, L>(unitary.clone());
    }
    Function::Values.check::<B, L>(diagonal.clone());

    let zeros = Dense::of([3, 3], |_, _| Complex64::ZERO);
    let (identity, ones) = (Dense::identity([3, 3]), Dense::of([3, 3], |_, _| Complex64::ONE));
    for a in [identity, zeros, ones, diagonal, hermitian([1.0, 1.0, 3.0])] {
        Function::Rebuilt.is_finite_and_right::<B, L>(a);
    }
    Function::Svd.is_finite_and_right::<B, L>(unitary);
}

pub fn of_singular_determinants<B: FftBackend, L: TestLayout<B>>() {
    let of =
        |entries: [f64; 9]| Dense { size: [3, 3], values: entries.map(|x| c64(x, 2.0 * x)).into() };
    for a in [
        Dense::of([1, 1], |_, _| Complex64::ZERO),
        of([0.0, 1.0, 2.0, 0.0, 3.0, -1.0, 0.0, 1.0, 1.0]),
        of([0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0]),
        of([1.0, 2.0, 0.0, 2.0, 4.0, 1.0, 4.0, 8.0, -1.0]),
        of([1.0, 2.0, 4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]),
    ] {
        let n = a.size[0];
        let cofactors = Dense::of(a.size, |row, column| {
            let at = |down: usize, across: usize| a.at((row + down) % 3, (column + across) % 3);
            if n == 1 { Complex64::ONE } else { (at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)).conj() }
        });
        let leaf = batch::<Autodiff<B>, L>(&[a], DType::F32).require_grad();
        let grad = leaf.grad(&det(leaf.clone()).real().backward()).unwrap();
        assert_l2("cofactors", &grad, &cofactors.values, 1e-6);
    }
    let tiny = Dense::identity([2, 2]).weighted(&[1e-30, 2e-30].values());
    let leaf = batch::<Autodiff<B>, L>(&[tiny], DType::F32).require_grad();
    let grad = leaf.grad(&det(leaf.clone()).real().backward()).unwrap();
    assert_l2("a determinant that underflows", &grad, &[2e-30, 0.0, 0.0, 1e-30], 1e-6);
}

pub fn at_small_gaps<B: FftBackend, L: TestLayout<B>>() {
    for largest in [1e6, 1e9] {
        let graded = Dense::identity([3, 3]).weighted(&[largest, 1.0, 3.0].values());
        let a = batch::<Autodiff<B>, L>(&[graded], DType::F32).require_grad();
        let lowest = [eigh(a.clone()).1.narrow(2, 0, 1), svd(a.clone()).0.narrow(2, 2, 1)];
        for (u, expected) in lowest.into_iter().zip([-0.5, -0.75]) {
            let grad = a.grad(&u.clone().matmul(u.adjoint()).real().sum().backward()).unwrap();
            assert_each("entry (1, 2)", &[grad.values()[5]], &[expected], 1e-5);
        }
    }
}

/// The gradient of a matrix's root is its cotangent over the sums of the roots, in the eigenbasis.
pub fn of_a_large_root<B: FftBackend>() {
    const N: usize = 128;
    let even = (0..N).map(|at| at as f64 / (N - 1) as f64).collect();
    let scattered = random_values(N, 1).iter().map(|z| z.re.abs()).collect();
    for places in [even, scattered] {
        let values: Vec<_> = Vec::into_iter(places).map(|at: f64| 1e-4f64.powf(at)).collect();
        let basis = (0..8).fold(Dense::identity([N, N]), Dense::turned);
        let matrix =
            &basis.weighted(&values.iter().map(Complex64::from).collect::<Vec<_>>()) * &basis.h();
        let inner = &(&basis.h() * &Dense::random([N, N], COTANGENT_SEED)) * &basis;
        let inner = Dense::of([N, N], |row, column| {
            (inner.at(row, column) + inner.at(column, row).conj())
                / 2.0
                / (values[row].sqrt() + values[column].sqrt())
        });

        let a = batch::<Autodiff<B>, Split>(&[matrix], DType::F32).require_grad();
        let (found, vectors) = eigh(a.clone());
        let root = vectors.clone().mul_real(found.sqrt()).matmul(vectors.adjoint());
        let grad = a.grad(&probe_loss(root).backward()).unwrap();
        assert_l2("root", &grad, &(&(&basis * &inner) * &basis.h()).values, 3e-4);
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
