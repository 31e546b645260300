//! From PyTorch's names and arguments to linear algebra.

use anyhow::{Result, ensure};
use burn::prelude::*;
use burn_complex::linalg::*;
use burn_complex::prelude::*;

use super::case::Args;
use super::value::Value;

pub const OPS: [&str; 18] = [
    "solve",
    "solve_triangular",
    "inv",
    "det",
    "logabsdet",
    "cholesky",
    "eigvalsh",
    "principal_projector",
    "svdvals",
    "polar_factor",
    "positive_q",
    "pinv",
    "lstsq",
    "matrix_exp",
    "sorted_eigvals",
    "eig_projector",
    "sqrtm",
    "logm",
];

/// The ops take any rank alike, so every case runs at this one.
const RANK: usize = 5;

pub fn evaluate<B: Backend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let rank = inputs.iter().map(|input| input.shape.len()).fold(0, usize::max);
    ensure!((2..=RANK).contains(&rank), "the runner takes matrices of rank 2 to {RANK}");
    let flag = |name: &str, default: bool| anyhow::Ok(args.take(name)?.unwrap_or(default));
    let adjoint_if =
        |z: Tensor<B, RANK, Complex<L>>, wanted: bool| if wanted { z.adjoint() } else { z };
    let (a, b) = (inputs[0].z::<RANK>(), || inputs[1].z::<RANK>());
    let lower =
        |a| anyhow::Ok(adjoint_if(a, args.take::<String>("UPLO")?.is_some_and(|side| side == "U")));
    let result: Value<B, L> = match op {
        "solve" | "solve_triangular" => {
            // `X·A = B` is `Aᴴ·Xᴴ = Bᴴ`.
            let is_right = !flag("left", true)?;
            let [a, b] = [a, b()].map(|operand| adjoint_if(operand, is_right));
            let x = match op {
                "solve" => solve(a, b),
                _ => solve_triangular(
                    a,
                    b,
                    match (
                        args.require::<bool>("upper")? != is_right,
                        flag("unitriangular", false)?,
                    ) {
                        (false, false) => Triangle::Lower,
                        (true, false) => Triangle::Upper,
                        (false, true) => Triangle::UnitLower,
                        (true, true) => Triangle::UnitUpper,
                    },
                ),
            };
            adjoint_if(x, is_right).into()
        }
        "inv" => inv(a).into(),
        "det" => det(a).into(),
        "logabsdet" => slogdet(a).1.into(),
        "cholesky" => {
            let is_upper = flag("upper", false)?;
            adjoint_if(cholesky(adjoint_if(a, is_upper)), is_upper).into()
        }
        "eigvalsh" => eigvalsh(lower(a)?).into(),
        "principal_projector" => {
            let last = eigh(lower(a)?).1.slice_dim(RANK - 1, -1..);
            last.clone().matmul(last.adjoint()).into()
        }
        "svdvals" => svdvals(a).into(),
        "polar_factor" => {
            let (u, _, vh) = svd(a);
            u.matmul(vh).into()
        }
        "positive_q" => qr(a).0.into(),
        "pinv" => pinv(a, args.take("rtol")?).into(),
        "lstsq" => lstsq(a, b(), args.take("rcond")?).into(),
        "sorted_eigvals" => {
            let values = eigvals(a);
            values.clone().gather(RANK - 1, values.real().argsort(RANK - 1)).into()
        }
        "eig_projector" => {
            let (values, vectors) = eig(a);
            let mut dims = vectors.dims();
            dims[RANK - 1] = 1;
            let chosen = vectors.gather(RANK - 1, values.real().argmax(RANK - 1).expand(dims));
            chosen.clone().matmul(chosen.adjoint()).into()
        }
        "sqrtm" => sqrtm(a).into(),
        "logm" => logm(a).into(),
        _ => matrix_exp(a).into(),
    };
    let mut result = result.with_rank(rank);
    if ["det", "logabsdet", "eigvalsh", "sorted_eigvals", "svdvals"].contains(&op) {
        result.shape.remove(rank - 2);
    }
    Ok(result)
}
