//! Element-wise ops.

mod native;
mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::fill::full;
use super::fused::map;
use super::sum::{broadcasts_to, is_long_on_cpu, sum};
use crate::contract::{self, prelude::*, route};
use crate::formula::Function;
use crate::plan::storage::{Format, Storage};

use portable::portable;

/// The shape that operands of the given shapes broadcast to.
pub(crate) fn broadcast_shape(shapes: impl Iterator<Item = Shape>) -> Shape {
    checked_broadcast("element-wise op", shapes)
}

/// [`broadcast_shape`] of a user's operands, whose panic names `op`.
pub(crate) fn checked_broadcast(op: &str, shapes: impl Iterator<Item = Shape>) -> Shape {
    let shapes: Vec<_> = shapes.collect();
    let mut shape = shapes[0].clone();
    for other in &shapes[1..] {
        for (size, &other) in shape.iter_mut().zip(other.iter()) {
            assert!(
                *size == other || *size == 1 || other == 1,
                "{op}: shapes {shapes:?} do not broadcast; along each axis the sizes \
                 must be equal, or 1"
            );
            *size = if other == 1 { *size } else { other };
        }
    }
    shape
}

/// A function of real and complex operands that broadcast.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Elementwise {
    function: Function,
    /// The format of the complex operands and of a complex result.
    format: Format,
    /// Whether Fusion would run its float ops at the speed of a copy, and need store no step of a chain.
    suits_fusion: bool,
    /// The parts of the last argument, if that is one number and no input.
    scalar: Option<[f64; 2]>,
}

/// Applies `function` to operands of one dtype, each real or in `format`.
pub(crate) fn apply<B: Backend>(
    function: Function,
    operands: Vec<Values<B>>,
    format: Format,
) -> Values<B> {
    let broadcasts = operands.iter().any(|operand| operand.shape() != operands[0].shape());
    // This is at most one float op on each part, which Burn can run and differentiate by itself.
    let is_simple = format == Format::Split && function.is_linear() && !broadcasts;
    let is_ours = || outruns_burn::<B>(&operands[0]);
    match (function, &operands[0]) {
        (Function::Conj, Storage::Split { re, im }) if is_ours() => {
            let im = map::<B, 1>("conj", [Storage::Real(im.clone())], Format::Real, |[im]| -im);
            Storage::Split { re: re.clone(), im: im.into_first() }
        }
        _ if is_simple
            && !(matches!(function, Function::Neg | Function::Add | Function::Sub)
                && is_ours()) =>
        {
            portable::<B>(function, operands, format)
        }
        _ => {
            let suits_fusion = !broadcasts && suits_fusion::<B>(&operands[0]);
            let op = Elementwise { function, format, suits_fusion, scalar: None };
            only(contract::run::<B, _>(&op, operands))
        }
    }
}

/// Applies `function` to non-empty `values` in f32 or f64, and the number with these `parts`. The result has the
/// format of `values`.
pub(crate) fn with_scalar<B: Backend>(
    function: Function,
    values: Values<B>,
    parts: [f64; 2],
) -> Values<B> {
    let format = values.format();
    let op = Elementwise { function, format, suits_fusion: false, scalar: Some(parts) };
    only(contract::run::<B, _>(&op, vec![values]))
}

/// Fusion's kernels are several times slower on rows that Burn pads, and a gradient keeps each step of a chain.
fn suits_fusion<B: Backend>(values: &Values<B>) -> bool {
    const UNPADDED_ROW: usize = 128;
    let shape = values.shape();
    (shape.rank() == 1 || shape[shape.rank() - 1].is_multiple_of(UNPADDED_ROW))
        && !B::ad_enabled(&B::float_device(values.first()))
}

/// Whether our bodies are faster on `values` even than a single op of Burn's on each part.
pub(crate) fn outruns_burn<B: Backend>(values: &Values<B>) -> bool {
    /// Below this many values, a GPU waits for launches, of which Fusion may save some.
    const LARGE: usize = 1 << 20;
    let (shape, dtype) = (values.shape(), values.dtype());
    is_long_on_cpu::<B>(&shape, dtype)
        || shape.num_elements() >= LARGE
            && dtype.size() >= size_of::<f32>()
            && !suits_fusion::<B>(values)
            && route::find::<B, Elementwise>().is_some()
}

/// `lhs·rhs`, or `lhs·conj(rhs)` if `conjugate`, for complex operands of one format and dtype.
pub fn multiply<B: Backend>([lhs, rhs]: [Values<B>; 2], conjugate: bool) -> Values<B> {
    let format = lhs.format();
    apply::<B>(if conjugate { Function::MulConj } else { Function::Mul }, vec![lhs, rhs], format)
}

impl Elementwise {
    fn format_of(&self, is_real: bool) -> Format {
        if is_real { Format::Real } else { self.format }
    }
}

impl Op for Elementwise {
    fn name(&self) -> &'static str {
        self.function.name()
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let formats = self.function.takes_reals().iter().map(|&is_real| self.format_of(is_real));
        let shape = broadcast_shape(inputs.iter().map(|input| input.shape.clone()));
        inputs.iter().map(|input| input.format).chain(self.scalar.map(|_| self.format)).eq(formats)
            && inputs.iter().all(|input| broadcasts_to(&input.shape, &shape))
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let shape = broadcast_shape(inputs.iter().map(|input| input.shape.clone()));
        vec![Form { format: self.format_of(self.function.result_is_real()), shape }]
    }

    fn portable<B: Backend>(&self, mut inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        if let Some(parts) = self.scalar {
            let form = Form { format: Format::Split, shape: vec![1; inputs[0].rank()].into() };
            inputs.push(full::<B>(
                form,
                parts,
                &B::float_device(inputs[0].first()),
                inputs[0].dtype(),
            ));
        }
        vec![portable::<B>(self.function, inputs, self.format)]
    }

    fn has_kernels(&self, _: Path) -> bool {
        (self.function, self.format) != (Function::Join, Format::Split)
    }

    /// Not if the function may need a sine on a shader backend: Burn's ops would call the shader's own.
    fn is_worth_joining(&self, is_shader: bool) -> bool {
        let function = self.function;
        self.suits_fusion
            && self.format == Format::Split
            && (function.is_linear() || function.is_short())
            && !(is_shader && matches!(function, Function::Polar | Function::Analytic(_)))
    }

    fn takes_any_start(&self) -> bool {
        true
    }

    fn halves(&self) -> Halves {
        Halves::Loaded
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        match (tensor, self.function) {
            (Kept::Input(at), Function::Mul | Function::MulConj | Function::MulReal) => {
                wanted.get(1 - at) == Some(&true)
            }
            (Kept::Input(_), function) => !function.is_linear(),
            (Kept::Output(_), _) => false,
        }
    }

    fn queues_own_backward(&self, inputs: &[Form], output: &Form) -> bool {
        self.function == Function::Add && inputs.iter().all(|input| input == output)
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let grad = only(grads);
        if let (Function::Mul, Some([re, im])) = (self.function, self.scalar) {
            return vec![Some(with_scalar::<B>(Function::Mul, grad, [re, -im]))];
        }
        if !matches!(self.function, Function::Add | Function::Sub) {
            return native::gradients::<B>(*self, saved, grad);
        }
        // A term that was not broadcast takes the result's gradient as it is, with no copy.
        saved.each_wanted(|input| {
            let total = sum::<B>(grad.clone(), saved.forms[input].shape.clone());
            match (self.function, input) {
                (Function::Sub, 1) => apply::<B>(Function::Neg, vec![total], self.format),
                _ => total,
            }
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        let (fused, read) = native::fused(*self, inputs);
        // SAFETY: the fused op was recorded for these inputs.
        unsafe { fused.cube(&read) }
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        let (lhs, rhs) = (&inputs[0], &inputs[inputs.len() - 1]);
        let has_loop = match self.scalar {
            Some(_) => self.function == Function::Mul,
            None => matches!(
                self.function,
                Function::Mul | Function::MulConj | Function::Add | Function::Sub
            ),
        };
        if has_loop && lhs.shape() == rhs.shape() {
            use {crate::cpu::binary::combine, num_complex::Complex};
            let (shape, views) =
                (lhs.first().shape(), [lhs, rhs].map(|z| z.as_ref().map(B::view::<F>)));
            if views.iter().flat_map(|z| z.as_ref().into_vec()).all(|view| view.is_packed(&shape)) {
                let operands = views.each_ref().map(|z| z.as_ref().map(|view| &*view.data));
                let (count, device) = (lhs.shape().num_elements(), B::float_device(lhs.first()));
                let buffers =
                    match (self.function, self.scalar.map(|parts| parts.map(F::from_elem))) {
                        (_, Some([re, im])) => {
                            combine(operands, count, move |z, _| z * Complex::new(re, im))
                        }
                        (Function::Mul, _) => combine(operands, count, |lhs, rhs| lhs * rhs),
                        (Function::MulConj, _) => {
                            combine(operands, count, |lhs, rhs| lhs * rhs.conj())
                        }
                        (Function::Add, _) => combine(operands, count, |lhs, rhs| lhs + rhs),
                        _ => combine(operands, count, |lhs, rhs| lhs - rhs),
                    };
                return Some(vec![buffers.map(|part| B::from_vec(part, shape.clone(), &device))]);
            }
        }
        let (fused, read) = native::fused(*self, inputs);
        fused.cpu::<B, F>(&read)
    }
}
