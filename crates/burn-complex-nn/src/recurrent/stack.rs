//! The parameters and the forward pass that stacks of LSTMs and of GRUs share.

use alloc::{vec, vec::Vec};

use burn::module::{Initializer, Param};
use burn::prelude::*;
use burn_complex::backend::Storage;
use burn_complex::contract::floats::zeros;
use burn_complex::ops::recurrent::Cell;
use num_traits::Float;

use super::groups::{Groups, joined, pieces};
use crate::dropout::dropped;
use crate::storage::{loaded_real, stored_real};

/// The parameters of one direction of one layer, with PyTorch's names, shapes and order of gates.
///
/// ```
/// # use burn::backend::Flex;
/// # use burn_complex_nn::recurrent::LstmConfig;
/// let lstm = LstmConfig::new(3, 5).init::<Flex>(&Default::default());
/// assert_eq!(lstm.layers[0].forward.weight_ih.dims(), [4 * 5, 3]);
/// ```
#[derive(Module, Debug)]
pub struct RecurrentWeights<B: Backend> {
    /// `[gates·d_hidden, d_input]`.
    pub weight_ih: Param<Tensor<B, 2>>,
    /// `[gates·d_hidden, d_hidden]`.
    pub weight_hh: Param<Tensor<B, 2>>,
    /// `[gates·d_hidden]`.
    pub bias_ih: Option<Param<Tensor<B, 1>>>,
    /// `[gates·d_hidden]`.
    pub bias_hh: Option<Param<Tensor<B, 1>>>,
}

/// One layer of an [`Lstm`](super::Lstm) or a [`Gru`](super::Gru).
///
/// ```
/// # use burn::backend::Flex;
/// # use burn_complex_nn::recurrent::GruConfig;
/// let gru = GruConfig::new(3, 5).with_bidirectional(true).init::<Flex>(&Default::default());
/// assert!(gru.layers[0].reverse.is_some());
/// ```
#[derive(Module, Debug)]
pub struct RecurrentLayer<B: Backend> {
    /// From the first step to the last.
    pub forward: RecurrentWeights<B>,
    /// From the last step to the first, if the layer is bidirectional.
    pub reverse: Option<RecurrentWeights<B>>,
}

impl<B: Backend> RecurrentLayer<B> {
    pub(super) fn new(
        cell: Cell,
        [d_input, d_hidden]: [usize; 2],
        [bias, bidirectional]: [bool; 2],
        device: &B::Device,
    ) -> Self {
        let (rows, max) = (cell.gates() * d_hidden, Float::sqrt(d_hidden as f64).recip());
        let uniform = Initializer::Uniform { min: -max, max };
        let weights = || RecurrentWeights {
            weight_ih: uniform.init([rows, d_input], device),
            weight_hh: uniform.init([rows, d_hidden], device),
            bias_ih: bias.then(|| uniform.init([rows], device)),
            bias_hh: bias.then(|| uniform.init([rows], device)),
        };
        Self { forward: weights(), reverse: bidirectional.then(weights) }
    }

    fn directions(&self) -> impl Iterator<Item = &RecurrentWeights<B>> {
        [&self.forward].into_iter().chain(&self.reverse)
    }

    fn groups(&self, name: &'static str, cell: Cell) -> Groups<B> {
        let weights = [0, 1].map(|side| {
            let each = self.directions().map(|own| [&own.weight_ih, &own.weight_hh][side].val());
            each.map(|weight| stored_real(weight.transpose())).collect()
        });
        let biases = [0, 1].map(|side| {
            let each = self.directions().map(|own| [&own.bias_ih, &own.bias_hh][side].as_ref());
            each.map(|bias| Some(stored_real(bias?.val()))).collect()
        });
        let reversed = (0..self.directions().count()).map(|at| at == 1).collect();
        Groups { name, cell, reversed, weights, biases }
    }
}

pub(super) struct Stack<'a, B: Backend> {
    pub name: &'static str,
    pub cell: Cell,
    pub layers: &'a [RecurrentLayer<B>],
    pub dropout: f64,
}

impl<B: Backend> Stack<'_, B> {
    /// A state has `N` tensors of `[layers·directions, batch, d_hidden]`.
    pub fn forward<const N: usize>(
        &self,
        input: Tensor<B, 3>,
        state: Option<[Tensor<B, 3>; N]>,
    ) -> (Tensor<B, 3>, [Tensor<B, 3>; N]) {
        let ([batch, steps, _], device, dtype) = (input.dims(), input.device(), input.dtype());
        let (depth, [directions, d_hidden]) = (self.layers.len(), self.expect_fits(input.dims()));
        let dims = [depth * directions, batch, d_hidden];
        for found in state.iter().flatten().map(Tensor::dims) {
            assert!(
                found == dims,
                "{}: the state is {found:?}, but an input of {:?} needs {dims:?}; pass `None` when \
                 the batch changes",
                self.name,
                input.dims()
            );
        }
        if batch == 0 || steps == 0 {
            let zeros = |dims: [usize; 3]| {
                loaded_real(Storage::Real(zeros::<B>(dims.into(), &device, dtype)))
            };
            let state = state.unwrap_or_else(|| core::array::from_fn(|_| zeros(dims)));
            return (zeros([batch, steps, directions * d_hidden]), state);
        }

        let first: Vec<_> = state
            .into_iter()
            .flatten()
            .map(|all| pieces::<B>(stored_real(all), 0, depth))
            .collect();
        let (mut output, mut last) = (input, vec![]);
        for (at, layer) in self.layers.iter().enumerate() {
            if at > 0 {
                output = loaded_real(dropped::<B, 3>(stored_real(output), self.dropout));
            }
            let own = first.iter().map(|layers| layers[at].clone()).collect();
            let (hidden, state) =
                layer.groups(self.name, self.cell).forward(stored_real(output), own);
            output = loaded_real(hidden);
            last.push(state);
        }
        let all = |part: usize| joined::<B>(last.iter().map(|state| state[part].clone()), 0, dtype);
        (output.cast(dtype), core::array::from_fn(|part| loaded_real(all(part))))
    }

    /// Returns the number of directions, and `d_hidden`.
    fn expect_fits(&self, dims: [usize; 3]) -> [usize; 2] {
        let name = self.name;
        let Some(first) = self.layers.first() else {
            panic!("{name}: needs at least one layer, got 0")
        };
        let [d_input, d_hidden] =
            [&first.forward.weight_ih, &first.forward.weight_hh].map(|weight| weight.dims()[1]);
        assert!(
            dims[2] == d_input,
            "{name}: the input is {dims:?}, but its last axis must be d_input = {d_input}"
        );
        let (directions, rows) = (first.directions().count(), self.cell.gates() * d_hidden);
        for (at, layer) in self.layers.iter().enumerate() {
            let expected =
                [[rows, if at == 0 { d_input } else { directions * d_hidden }], [rows, d_hidden]];
            let fits = |own: &RecurrentWeights<B>| {
                [own.weight_ih.dims(), own.weight_hh.dims()] == expected
                    && own.bias_ih.iter().chain(&own.bias_hh).all(|bias| bias.dims() == [rows])
            };
            assert!(
                layer.directions().count() == directions && layer.directions().all(fits),
                "{name}: layer {at} must have {directions} directions, with weights of {expected:?} \
                 and biases of [{rows}]"
            );
        }
        [directions, d_hidden]
    }
}
