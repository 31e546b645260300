//! The product along an axis.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, TensorMetadata};

use super::{Balanced, cumprod, spoiled};
use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::{untracked, window_of};
use crate::contract::{self, prelude::*, route};
use crate::ops::fused::{Arithmetic, Z, map, reduce};
use crate::plan::storage::Format;

/// The last of the running products. Its gradient avoids the others, which may overflow or underflow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prod {
    dim: usize,
    /// Whether two more outputs describe the product of the non-zero factors: its mantissa, and its exponent with
    /// the number of zeros as the imaginary part.
    is_for_gradient: bool,
}

/// The product of non-empty complex factors along `dim`, which is kept with length 1.
pub(crate) fn prod<B: Backend>(factors: Values<B>, dim: usize) -> Values<B> {
    let is_for_gradient =
        B::ad_enabled(&B::float_device(factors.first())) && route::find::<B, Prod>().is_some();
    only(in_at_least_f32::<B>(vec![factors], |factors| {
        vec![contract::run::<B, _>(&Prod { dim, is_for_gradient }, factors).swap_remove(0)]
    }))
}

fn one_at_zero(z: Z<'_>) -> Z<'_> {
    Z::new(z.re.fill(&z.is_zero(), 1.0), z.im)
}

fn zero_count(z: Z<'_>) -> Z<'_> {
    Z::from_real(z.re.constant(0.0).fill(&z.is_zero(), 1.0))
}

impl Op for Prod {
    fn name(&self) -> &'static str {
        "prod"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        matches!(inputs, [factors] if factors.format != Format::Real && self.dim < factors.shape.rank())
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let mut output = inputs[0].clone();
        output.shape[self.dim] = 1;
        vec![output; if self.is_for_gradient { 3 } else { 1 }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let (factors, name, dim) = (only(inputs), self.name(), self.dim);
        let (format, len) = (factors.format(), factors.shape()[dim]);
        let last = |values| window_of::<B>(values, dim, len - 1..len);
        let product = last(cumprod::<B>(spoiled::<B>(factors.clone()), dim));
        if !self.is_for_gradient {
            return vec![product];
        }
        let factors = factors.map(untracked::<B>);
        let others = map::<B, 1>(name, [factors.clone()], format, |[z]| one_at_zero(z));
        let Balanced { mantissas, exponents } = Balanced::<B>::new(others, dim);
        let counts = reduce::<B, 2>(
            name,
            [factors, last(exponents)],
            Form::of(&product),
            |[z, exponent]| Z::new(exponent.re, zero_count(z).re.sum()),
        );
        vec![product, last(cumprod::<B>(mantissas, dim)), counts]
    }

    fn is_differentiable(&self, output: usize) -> bool {
        output == 0
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        tensor != Kept::Output(0)
    }

    /// The gradient times the conjugate of the product of all other factors.
    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let [factors, mantissa, counts] =
            [Kept::Input(0), Kept::Output(1), Kept::Output(2)].map(|tensor| saved.get(tensor));
        let (operands, format) = ([factors, mantissa, counts, only(grads)], saved.forms[0].format);
        vec![Some(map::<B, 4>(self.name(), operands, format, |[z, mantissa, counts, grad]| {
            let exponent = one_at_zero(z).size().log2().floor();
            let own = one_at_zero(z).shifted(-exponent);
            // A product by zero, unlike a choice of it, keeps a NaN.
            let weight = own.dot(own).recip().fill(&(counts.im - zero_count(z).re).above(0.5), 0.0);
            grad.mul_conj(mantissa.mul_conj(own).scale(weight)).shifted(counts.re - exponent)
        }))]
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        let (extent, plan) = super::tiling(&inputs[0].shape(), self.dim);
        crate::ops::bodies::cube::run(
            self,
            inputs,
            &[self.dim],
            plan,
            |client, dtype, tiling, tensors| {
                // SAFETY: the extent is the input's, and each output has a value for each of its lines.
                unsafe { crate::kernel::prod::launch(client, dtype, tiling, extent, tensors) }
            },
        )
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        crate::ops::bodies::cpu::run::<B, F>(self, inputs, &[self.dim], |sources, outputs| {
            let extent = [outputs[0].shape.num_elements(), inputs[0].shape()[self.dim]];
            Some(crate::cpu::prod::prod(&sources[0], (outputs[0].format, outputs.len()), extent))
        })
    }
}
