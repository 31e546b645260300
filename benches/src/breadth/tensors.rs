//! Arithmetic, reductions, and ordinary lines that move data.

use burn::prelude::*;
use burn::tensor::IndexingUpdateOp::Add;
use burn::tensor::ops::PadMode;
use burn_complex::linear_recurrence;
use burn_complex::prelude::*;

use super::{Call, Given, complex, real};

type Z<B> = Tensor<B, 3, Complex>;

const TAPS: usize = 5;

fn scattered<B: Backend, const D: usize>(shape: [usize; D], limit: usize) -> Tensor<B, D, Int> {
    let places = (0..shape.iter().product()).map(|at: usize| (at * 7 % limit) as i64).collect();
    Tensor::from_data(TensorData::new(places, shape), &Default::default())
}

pub fn call<B: Backend>(op: &str, first: &Given<B>) -> Option<Call<B>> {
    let unary = |function: fn(Z<B>) -> Z<B>| complex(move |given| function(given.z(0)));
    let to_real = |function: fn(Z<B>) -> Tensor<B, 3>| real(move |given| function(given.z(0)));
    let binary =
        |function: fn(Z<B>, Z<B>) -> Z<B>| complex(move |given| function(given.z(0), given.z(1)));
    let half_of =
        |dim: usize| scattered::<B, 1>([first.dims::<3>(0)[dim] / 2], first.dims::<3>(0)[dim]);
    let each = || scattered::<B, 3>(first.dims(0), first.dims::<3>(0)[2]);
    Some(match op {
        "exp" => unary(Z::exp),
        "log" => unary(Z::log),
        "sqrt" => unary(Z::sqrt),
        "sin" => unary(Z::sin),
        "tanh" => unary(Z::tanh),
        "asinh" => unary(Z::asinh),
        "sign" => unary(Z::sign),
        "recip" => unary(Z::recip),
        "magnitude" => to_real(Z::magnitude),
        "magnitude_squared" => to_real(Z::magnitude_squared),
        "angle" => to_real(Z::angle),
        "compress" => unary(|a| a.compress(0.3)),
        "pow_scalar" => unary(|a| a.powc_scalar(1.5)),
        "mul_scalar" => unary(|a| a * ComplexScalar::new(0.5, 2.0)),
        "add_scalar" => unary(|a| a + 2.0),
        "add" => binary(|a, b| a + b),
        "mul" | "gain" => binary(|a, b| a * b),
        "transposed_mul" => binary(|a, b| a.transpose() * b),
        "div" => binary(|a, b| a / b),
        "cross_spectrum" => binary(|a, b| a * b.conj()),
        "log_ratio" => binary(|a, b| (a / b).log()),
        "powc" => binary(|a, b| b.powc(a)),
        "chain" => binary(|a, b| (a.clone() * b).exp() * a.conj()),
        "mul_real" => complex(|given| given.z::<3>(0).mul_real(given.x(1))),
        "from_polar" => complex(|given| Z::from_polar(given.x(0), given.x(1))),
        "from_parts" => complex(|given| Z::from_parts(given.x(0), given.x(1)) * 2.0),
        "into_pairs" => real(|given| given.z::<3>(0).into_pairs::<4>() * 2.0),
        "is_close" => real(|given| given.z::<3>(0).is_close(given.z(1), None, Some(0.5)).float()),
        "random_normal" => unary(|a| Z::random_normal(a.shape(), 1.0, &a.device())),
        "mask_where" => {
            let mask = first.x::<3>(2).greater_elem(0.0);
            complex(move |given| given.z(0).mask_where(mask.clone(), given.z(1)))
        }
        "mask_fill" => {
            let mask = first.x::<3>(1).greater_elem(0.0);
            complex(move |given| given.z(0).mask_fill(mask.clone(), 0.0))
        }

        "sum" => complex(|given| given.z::<3>(0).sum()),
        "sum_first" => unary(|a| a.sum_dim(0)),
        "mean_middle" => unary(|a| a.mean_dim(1)),
        "sum_last" => unary(|a| a.sum_dim(2)),
        "var" => to_real(|a| a.var(2)),
        "std_middle" => to_real(|a| a.std(1)),
        "vdot" => binary(Z::vdot),
        "prod" => unary(|a| a.prod_dim(2)),
        "cumsum" => unary(|a| a.cumsum(2)),
        "cumprod" => unary(|a| a.cumprod(1)),
        "recurrence" => binary(|a, gate| linear_recurrence(gate, a, None, 1)),

        "pad" => unary(|a| a.pad([(1, 1), (3, 2)], 0.0)),
        "pad_reflect" => unary(|a| a.pad([(5, 5)], PadMode::Reflect)),
        "slice" => unary(|a| a.slice(s![.., 1.., 2..-1]) * 2.0),
        "slice_step" => unary(|a| a.slice(s![.., .., ..;2]) * 2.0),
        "slice_assign" => binary(|a, b| a.slice_assign(s![.., 1..1 + b.dims()[1]], b)),
        "flip" => unary(|a| a.flip([2])),
        "roll" => unary(|a| a.roll_dim(3, 2)),
        "permute_reshape" => complex(|given| given.z(0).permute([0, 2, 1]).flatten::<2>(1, 2)),
        "adjoint" => unary(|a| a.adjoint() * 2.0),
        "repeat" => unary(|a| a.repeat_dim(1, 2)),
        "chunk" => unary(|a| {
            let even = a.dims()[1] / 2 * 2;
            let mut halves = a.narrow(1, 0, even).chunk(2, 1);
            halves.remove(0) * halves.remove(0)
        }),
        "cat" => binary(|a, b| Tensor::cat(vec![a, b], 1)),
        "stack" => complex(|given| Tensor::stack::<4>(vec![given.z::<3>(0), given.z(1)], 3)),
        "unfold" => {
            complex(|given| (given.z::<3>(0).unfold::<4, _>(2, TAPS, 1) * given.z(1)).sum_dim(3))
        }
        "select" | "select_last" => {
            let dim = if op == "select" { 1 } else { 2 };
            let places = half_of(dim);
            complex(move |given| given.z::<3>(0).select(dim, places.clone()))
        }
        "select_assign" => {
            let places = half_of(1);
            complex(move |given| given.z::<3>(0).select_assign(1, places.clone(), given.z(1), Add))
        }
        "gather" => {
            let places = each();
            complex(move |given| given.z(0).gather(2, places.clone()))
        }
        "scatter" => {
            let places = each();
            complex(move |given| given.z(0).scatter(2, places.clone(), given.z(1), Add))
        }
        _ => return None,
    })
}
