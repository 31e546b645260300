//! The sum over any axes at once, and its adjoint.
//!
//! Burn keeps one running sum, which stops growing after 2²⁴ terms in f32. So a long axis must never be given
//! to its `sum_dim`, or to its broadcasting, whose backward pass calls `sum_dim`.

mod portable;
mod spread;

use alloc::{boxed::Box, vec, vec::Vec};

use burn::tensor::{Tensor, TensorPrimitive};
use burn_backend::{Backend, Shape, TensorMetadata};

use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::{divide, reshape};
use crate::contract::{self, prelude::*, zero_storage};
use crate::ops::fused::{Formula, Fused, Output, Port, run_formula};
use crate::plan::storage::Storage;

pub use spread::{Spread, is_long_on_cpu, packed, spread};
pub(crate) use spread::{fit_for_burn, view};

/// Sums its input over each axis along which `shape` has length 1.
#[derive(Clone, Debug)]
pub struct Sum {
    pub(crate) shape: Shape,
    /// Whether it divides by the number of terms, before rounding.
    pub(crate) is_mean: bool,
    /// Whether the gradient may be a broadcast view.
    pub(crate) gives_view: bool,
}

/// Sums over each axis along which `shape` has length 1.
pub fn sum<B: Backend>(values: Values<B>, shape: Shape) -> Values<B> {
    Sum { shape, is_mean: false, gives_view: false }.apply::<B>(values)
}

/// As [`sum`], for the mean. The mean of no values is NaN.
pub fn mean<B: Backend>(values: Values<B>, shape: Shape) -> Values<B> {
    Sum { shape, is_mean: true, gives_view: false }.apply::<B>(values)
}

/// [`sum`], [`mean`] or [`spread()`] of a real tensor.
pub fn of_reals<B: Backend, const D: usize>(
    op: fn(Values<B>, Shape) -> Values<B>,
    tensor: Tensor<B, D>,
    dims: [usize; D],
) -> Tensor<B, D> {
    let values = op(Storage::Real(tensor.into_primitive().tensor()), dims.into());
    Tensor::from_primitive(TensorPrimitive::Float(values.into_first()))
}

/// Adds `bias`, if given, which has one value per position along axis `dim`.
pub(super) fn plus_bias<B: Backend>(
    values: Values<B>,
    bias: Option<Values<B>>,
    dim: usize,
) -> Values<B> {
    let Some(bias) = bias else { return values };
    let (format, shape) = (values.format(), values.shape());
    let line = format.storage_shape(line_along(&shape, dim));
    let bias = bias.into_format::<B>(format).map(|part| reshape::<B>(part, line.clone()));
    values.zip(spread::<B>(bias, shape)).map(|(values, bias)| B::float_add(values, bias))
}

fn line_along(shape: &Shape, dim: usize) -> Shape {
    (0..shape.rank()).map(|axis| if axis == dim { shape[dim] } else { 1 }).collect()
}

/// The gradient of a bias of the given form that was added along axis `dim` of a result.
pub(super) fn bias_gradient<B: Backend>(grad: Values<B>, dim: usize, bias: &Form) -> Values<B> {
    let shape = line_along(&grad.shape(), dim);
    let sums = sum::<B>(grad, shape).into_format::<B>(bias.format);
    sums.map(|part| reshape::<B>(part, bias.storage_shape()))
}

/// Whether `short` becomes `long` by repeating along axes of length 1.
pub(crate) fn broadcasts_to(short: &[usize], long: &[usize]) -> bool {
    short.len() == long.len() && short.iter().zip(long).all(|(own, len)| own == len || *own == 1)
}

impl Sum {
    pub(crate) fn apply<B: Backend>(self, values: Values<B>) -> Values<B> {
        if values.shape().contains(&0) {
            let spoils = self.is_mean && !self.shape.contains(&0);
            let zeros =
                zero_storage::<B>(values.format(), self.shape, values.dtype(), values.first());
            return zeros.map(|part| match spoils {
                true => B::float_add_scalar(part, f64::NAN.into()),
                false => part,
            });
        }
        match values.shape() == self.shape {
            true => values,
            false => only(contract::run::<B, _>(&self, vec![values])),
        }
    }

    /// The sum as a fused op, which supplies the native bodies.
    #[allow(dead_code, reason = "the features may list no backend")]
    fn fused<T: TensorMetadata>(&self, input: &Storage<T>) -> Fused {
        let (form, reduced) = (Form::of(input), Some(self.shape.clone()));
        let port = Port::of(Form { format: form.format, shape: self.shape.clone() });
        let formula: Formula = Box::new(|_, floats| {
            let sums =
                floats[0].iter().map(|term| if self.is_mean { term.mean() } else { term.sum() });
            vec![Output { port, floats: sums.collect() }]
        });
        Fused::record(self.name(), vec![Port::of(form)], reduced, input.dtype(), false, formula).0
    }
}

impl Op for Sum {
    fn name(&self) -> &'static str {
        "sum"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        matches!(inputs, [input] if broadcasts_to(&self.shape, &input.shape))
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![Form { format: inputs[0].format, shape: self.shape.clone() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let terms = inputs[0].shape().num_elements() / self.shape.num_elements();
        let shape = inputs[0].format().storage_shape(self.shape.clone());
        in_at_least_f32::<B>(inputs, |inputs| {
            let sums = only(inputs).map(|part| portable::sum_to::<B>(part, &shape));
            vec![if self.is_mean { sums.map(|part| divide::<B>(part, terms as f64)) } else { sums }]
        })
    }

    fn takes_any_start(&self) -> bool {
        true
    }

    fn halves(&self) -> Halves {
        Halves::Loaded
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (port, grad) = (Port::of(saved.forms[0].clone()), only(grads));
        let (terms, dtype) = (port.dims.num_elements() / self.shape.num_elements(), grad.dtype());
        // Under a second derivative, some ops leave their backward pass to Burn.
        let is_view = self.gives_view && !B::ad_enabled(&B::float_device(grad.first()));
        let whole = port.dims.clone();
        if is_view && !self.is_mean {
            return vec![Some(view::<B>(grad, whole))];
        }
        let port = if is_view { Port::of(Form::of(&grad)) } else { port };
        let given = (vec![port.clone(), Port::of(Form::of(&grad))], vec![None, Some(grad)]);
        let formula: Formula = Box::new(|tape, floats| {
            let share = |&grad| if self.is_mean { grad / tape.scalar(terms as f64) } else { grad };
            vec![Output { port, floats: floats[1].iter().map(share).collect() }]
        });
        let reduced = (!is_view).then(|| self.shape.clone());
        let shares = only(run_formula::<B>(self.name(), given, reduced, dtype, formula));
        vec![Some(view::<B>(shares, whole))]
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        // SAFETY: the fused op was recorded for this input.
        unsafe { self.fused(&inputs[0]).cube(inputs) }
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        use crate::cpu::columns::{column_sums, suit};
        let (input, device) = (&inputs[0], B::float_device(inputs[0].first()));
        let (whole, shape) =
            (input.first().shape(), input.format().storage_shape(self.shape.clone()));
        if let Some(sizes) = suit(&whole, &shape) {
            let views = input.as_ref().map(B::view::<F>);
            if views.as_ref().into_vec().iter().all(|view| view.is_packed(&whole)) {
                let divisor = if self.is_mean { sizes[1] as f64 } else { 1.0 };
                let sums = views.map(|view| column_sums(&view.data, sizes, divisor));
                return Some(vec![sums.map(|part| B::from_vec(part, shape.clone(), &device))]);
            }
        }
        self.fused(input).cpu::<B, F>(inputs)
    }
}
