//! Products, systems and factorisations.

use burn::prelude::*;
use burn_complex::linalg::{self, MatrixNorm, Triangle, einsum};
use burn_complex::prelude::*;

use super::{Call, complex, real};

type Z<B> = Tensor<B, 3, Complex>;

pub fn call<B: Backend>(op: &str) -> Option<Call<B>> {
    let unary = |function: fn(Z<B>) -> Z<B>| complex(move |given| function(given.z(0)));
    let to_real = |function: fn(Z<B>) -> Tensor<B, 3>| real(move |given| function(given.z(0)));
    let binary =
        |function: fn(Z<B>, Z<B>) -> Z<B>| complex(move |given| function(given.z(0), given.z(1)));
    Some(match op {
        "matmul" | "matrix_vector" | "batched_matrix_vector" => binary(Z::matmul),
        "matmul_real" => complex(|given| given.z::<3>(0).matmul_real(given.x(1))),
        "vector_norm" => to_real(|a| linalg::vector_norm(a, 2, [2])),
        "matrix_norm" => to_real(|a| linalg::matrix_norm(a, MatrixNorm::Frobenius)),
        "trace" => unary(linalg::trace),
        "kron" => binary(linalg::kron),
        "einsum_covariance" => complex::<B, 4>(|given| {
            einsum("bcft,bdft->bfcd", [given.z::<4>(0).into(), given.z::<4>(0).conj().into()])
        }),
        "einsum_beamformer" => complex::<B, 3>(|given| {
            einsum("bcft,bfc->bft", [given.z::<4>(0).into(), given.z::<3>(1).into()])
        }),
        "solve" | "solve_broadcast" => binary(linalg::solve),
        "solve_triangular" => binary(|a, b| linalg::solve_triangular(a, b, Triangle::Upper)),
        "inv" => unary(linalg::inv),
        "det" => unary(linalg::det),
        "slogdet" => to_real(|a| linalg::slogdet(a).1),
        "cholesky" => unary(linalg::cholesky),
        "eigvalsh" => to_real(linalg::eigvalsh),
        "svdvals" => to_real(linalg::svdvals),
        "eigh" => unary(|a| {
            let (values, vectors) = linalg::eigh(a);
            vectors.clone().mul_real(values).matmul(vectors.adjoint())
        }),
        "svd" => unary(|a| {
            let (u, values, vh) = linalg::svd(a);
            u.mul_real(values).matmul(vh)
        }),
        "eig" => unary(|a| {
            let (values, vectors) = linalg::eig(a);
            (vectors.clone() * values).matmul(vectors.adjoint())
        }),
        "eigvals" => unary(|a| linalg::eigvals(a).square().sum_dim(2)),
        "sqrtm" => unary(linalg::sqrtm),
        "logm" => unary(linalg::logm),
        "hermitian_function" => unary(|a| {
            linalg::hermitian_function(a, |values| {
                let phases = Z::<B>::from_angle(values);
                (phases.clone(), phases * I)
            })
        }),
        "qr" => unary(|a| linalg::qr(a).0),
        "matrix_exp" => unary(linalg::matrix_exp),
        "pinv" => unary(|a| linalg::pinv(a, None)),
        "lstsq" => binary(|a, b| linalg::lstsq(a, b, None)),
        _ => return None,
    })
}
