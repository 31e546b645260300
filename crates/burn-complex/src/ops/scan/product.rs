//! The product along an axis.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, TensorMetadata};

use super::portable::ones_along;
use super::{Balanced, Scan, cumprod};
use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::{cat_of, window, window_of};
use crate::contract::{self, prelude::*};
use crate::ops::fused::map;
use crate::plan::scan::Kind;
use crate::plan::storage::Format;

/// The last of the running products. Its gradient avoids the others, which may overflow or underflow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prod {
    dim: usize,
}

/// The product of non-empty complex factors along `dim`, which is kept with length 1.
pub(crate) fn prod<B: Backend>(factors: Values<B>, dim: usize) -> Values<B> {
    only(contract::run::<B, _>(&Prod { dim }, vec![factors]))
}

impl Prod {
    /// `grad` times the conjugate of the product of all other factors. It never divides, so zeros are safe.
    fn gradient<B: Backend>(&self, factors: Values<B>, grad: Values<B>) -> Values<B> {
        let (dim, format, len) = (self.dim, factors.format(), factors.shape()[self.dim]);
        let Balanced { mantissas, exponents } = Balanced::<B>::new(factors, dim);
        let ones = ones_along::<B>(&mantissas, dim);
        let padded = cat_of::<B>(vec![ones.clone(), mantissas, ones], dim);
        let [before, after] = [(false, 0), (true, 2)].map(|(reverse, start)| {
            let scan = Scan { kind: Kind::Product, dim, reverse, format };
            window_of::<B>(scan.apply::<B>(vec![padded.clone()]), dim, start..start + len)
        });
        let total = window_of::<B>(exponents.clone(), dim, len - 1..len);
        let earlier = exponents.clone().map(|part| window::<B>(part, dim, -1..len as isize - 1));
        let operands = [before, after, total, earlier, exponents, grad];
        map::<B, 6>(self.name(), operands, format, |[before, after, total, earlier, own, grad]| {
            grad.mul_conj(before * after).shifted(total.re - (own.re - earlier.re))
        })
    }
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
        vec![output]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let len = inputs[0].shape()[self.dim];
        vec![window_of::<B>(cumprod::<B>(only(inputs), self.dim), self.dim, len - 1..len)]
    }

    fn has_kernels(&self) -> bool {
        false
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        tensor == Kept::Input(0)
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let grads = in_at_least_f32::<B>(vec![saved.get(Kept::Input(0)), only(grads)], |inputs| {
            let [factors, grad] = exactly(inputs);
            vec![self.gradient::<B>(factors, grad)]
        });
        vec![Some(only(grads))]
    }
}
