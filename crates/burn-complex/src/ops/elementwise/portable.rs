//! An element-wise op as a chain of float tensor ops on the parts.

use alloc::vec::Vec;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, TensorMetadata};

use super::broadcast_shape;
use crate::contract::dtype::{cast, working_dtype};
use crate::contract::floats::{Real, expand, untracked};
use crate::formula::{Arithmetic, Function, Operand, Parts};
use crate::ops::sum::spread;
use crate::plan::storage::{Format, Storage};

fn into_operand<B: Backend>(storage: Storage<FloatTensor<B>>) -> Operand<Real<B>> {
    match storage {
        Storage::Real(values) => Operand::Real(Real(values)),
        Storage::Split { re, im } => Operand::Complex(Parts::new(Real(re), Real(im))),
        pairs => into_operand(pairs.into_format::<B>(Format::Split)),
    }
}

/// Evaluates `function`, and stores a complex result in `format`.
pub(super) fn portable<B: Backend>(
    function: Function,
    operands: Vec<Storage<FloatTensor<B>>>,
    format: Format,
) -> Storage<FloatTensor<B>> {
    let (shape, dtype) =
        (broadcast_shape(operands.iter().map(Storage::shape)), operands[0].dtype());
    // The formulas assume the range of f32 or f64, and half-precision products overflow early.
    let working = if function.is_linear() { dtype } else { working_dtype(dtype) };
    let is_tracked = B::ad_enabled(&B::float_device(operands[0].first()));
    let operands = operands.into_iter().map(|operand| {
        let operand = operand.map(|part| cast::<B>(part, working));
        into_operand::<B>(if is_tracked { spread::<B>(operand, shape.clone()) } else { operand })
    });

    let result = if function.is_piecewise() {
        // Masks do not broadcast.
        let prepare = |part: Real<B>| Real(expand::<B>(part.0, &shape));
        let operands: Vec<_> = operands.map(|operand| operand.map(prepare)).collect();
        if is_tracked {
            with_analytic_gradient(function, operands)
        } else {
            function.value(operands)
        }
    } else {
        function.value(operands)
    };

    match result.map(|part| expand::<B>(cast::<B>(part.0, dtype), &shape)) {
        Operand::Real(values) => Storage::Real(values),
        Operand::Complex(Parts { re, im }) => Storage::Split { re, im }.into_format::<B>(format),
    }
}

/// Returns `f(u) − f′(u)·(u − z)`, where `u` is `z` outside the autodiff graph.
///
/// The second term is zero, so the value is the formula's own, while autodiff sees only a linear function
/// with the analytic derivative. On a backend without a route, this is the only way to set a gradient.
fn with_analytic_gradient<B: Backend>(
    function: Function,
    arguments: Vec<Operand<Real<B>>>,
) -> Operand<Real<B>> {
    let freeze = |part: Real<B>| Real::<B>(untracked::<B>(part.0));
    let frozen: Vec<_> = arguments.iter().map(|z| z.clone().map(freeze)).collect();
    let mut result = function.value(frozen.iter().cloned());
    for (index, argument) in arguments.into_iter().enumerate() {
        let offset = argument.complex().map(|part| freeze(part.clone()) - part);
        result = match (result, function.slope(index, &frozen).push(offset)) {
            (Operand::Real(result), zero) => Operand::Real(minus_zero(result, zero.real())),
            (Operand::Complex(Parts { re, im }), zero) => {
                let zero = zero.complex();
                Operand::Complex(Parts::new(minus_zero(re, zero.re), minus_zero(im, zero.im)))
            }
        };
    }
    result
}

/// `value`, with the gradient of `−zero`.
///
/// An infinite derivative or argument makes `zero` a NaN, which is masked out unless `value` is NaN too. The
/// gradient there is zero times the derivative, so a non-finite derivative still shows as NaN.
fn minus_zero<R: Arithmetic>(value: R, zero: R) -> R {
    let masked = zero.constant(0.0).replace(&zero.is_zero(), zero.clone());
    // NVIDIA's assembler takes `|value| > −1` to hold even for a NaN, so there are two tests.
    let zero = zero.replace(&value.above(0.0), masked.clone()).replace(&value.below(1.0), masked);
    // Adding +0 turns −0 into +0, and subtracting +0 preserves the sign of a zero `value`.
    value - zero.plus(0.0)
}
