//! An op with more inputs than a node of Burn's graph has parents, and with several outputs.

use burn::prelude::*;
use burn::tensor::TensorPrimitive;
use burn::tensor::backend::AutodiffBackend;
use burn_complex::backend::{Format, InterleavedOps, Storage};
use burn_complex::contract::{Registered, prelude::*};

use crate::check::{Values as _, random_real};

const INPUTS: usize = 7;

/// Returns the sum of its split inputs, input `n` counted `n + 1` times, and the first's real parts.
#[derive(Clone, Debug)]
struct Weighted;

fn times<B: Backend>(values: Values<B>, input: usize) -> Values<B> {
    values.map(|part| B::float_mul_scalar(part, (input as f64 + 1.0).into()))
}

fn plus<B: Backend>(lhs: Values<B>, rhs: Values<B>) -> Values<B> {
    lhs.zip(rhs).map(|(lhs, rhs)| B::float_add(lhs, rhs))
}

impl Registered for Weighted {}

impl Op for Weighted {
    fn name(&self) -> &'static str {
        "weighted"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        !inputs.is_empty()
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![inputs[0].clone(), Form { format: Format::Real, ..inputs[0].clone() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let real = Storage::Real(inputs[0].first().clone());
        let terms = inputs.into_iter().enumerate().map(|(input, values)| times::<B>(values, input));
        terms.reduce(plus::<B>).into_iter().chain([real]).collect()
    }

    fn keeps(&self, _: Kept, _: &[bool]) -> bool {
        false
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let [of_sum, of_real] = exactly(grads);
        saved.each_wanted(|input| match input {
            0 => plus::<B>(of_sum.clone(), of_real.clone().into_format::<B>(Format::Split)),
            _ => times::<B>(of_sum.clone(), input),
        })
    }
}

/// Checks each gradient when one part of an output is unused, and one part of an input untracked.
pub fn check<B: AutodiffBackend + InterleavedOps>() {
    let leaves: Vec<_> = (0..2 * INPUTS)
        .map(|at| random_real::<B, 1>([2], at as u64).set_require_grad(at != 2))
        .collect();
    // Each input is a result itself, so that its own step must wait for the op's.
    let mut parts = leaves.iter().map(|leaf| (leaf.clone() * 2.0).into_primitive().tensor());
    let inputs = (0..INPUTS).map(|_| Storage::from_tensors(Format::Split, &mut parts)).collect();
    let outputs = B::run(&Weighted, inputs).into_iter().flat_map(Storage::into_vec);
    let tensor = |part| Tensor::<B, 1>::from_primitive(TensorPrimitive::Float(part));
    let [re, _, real] = exactly(outputs.map(tensor).collect());
    let grads = (re + real * 10.0).sum().backward();

    for (at, leaf) in leaves.iter().enumerate() {
        let expected = match at {
            0 => Some(22.0),
            2 => None,
            _ if at % 2 == 1 => Some(0.0),
            _ => Some(at as f64 + 2.0),
        };
        let grad = leaf.grad(&grads).map(|grad| grad.values());
        assert_eq!(grad, expected.map(|value| [value; 2].values()), "part {at}");
    }
}
