//! DCCRN's complex LSTM, which keeps its parameters in two of Burn's `Lstm`.

use alloc::vec::Vec;

use burn::module::Initializer;
use burn::nn::{Linear, Lstm, LstmConfig, LstmState};
use burn::prelude::*;
use burn_complex::contract::dtype::{wider, working_dtype};
use burn_complex::contract::{exactly, expect_same_device};
use burn_complex::ops::movement::stack;
use burn_complex::ops::recurrent::{Activation, Cell, LstmCell};
use burn_complex::prelude::*;
#[cfg(feature = "std")]
use burn_complex::replay::{Parts, Tensors};
use num_traits::Float;

use super::groups::{Groups, joined, pieces};
use crate::display::show_settings;
use crate::initializer::drawn;
use crate::shape::{expect_positive, reshaped};
use crate::storage::{loaded_real, stored_real};

const NAME: &str = "ComplexLstm";

/// The configuration of a [`ComplexLstm`].
#[derive(Config, Debug)]
pub struct ComplexLstmConfig {
    /// The number of input features.
    pub d_input: usize,
    /// The number of output features.
    pub d_hidden: usize,
    /// Whether the gates have biases.
    #[config(default = true)]
    pub bias: bool,
}

/// DCCRN's LSTM: two real ones, `R` and `I`, combined as a complex product combines its parts, into
/// `R(re) − I(im) + i·(R(im) + I(re))`. Its weights start as PyTorch's do.
///
/// Both run as one op, which honours their `reverse`, `clip` and `input_forget`, and takes sigmoid, tanh or ReLU
/// for each activation.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexLstmConfig;
/// let device = Default::default();
/// let lstm = ComplexLstmConfig::new(6, 4).init::<Flex>(&device);
/// let chunk = Tensor::<_, 3, Complex>::ones([2, 5, 6], &device);
/// let (_, state) = lstm.forward(chunk.clone(), None);
/// let (output, _) = lstm.forward(chunk, Some(state));
/// assert_eq!(output.dims(), [2, 5, 4]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexLstm<B: Backend> {
    /// The real LSTM `R`.
    pub re: Lstm<B>,
    /// The real LSTM `I`.
    pub im: Lstm<B>,
}

/// What a [`ComplexLstm`] carries from one call to the next. Each tensor is
/// `[2·batch, d_hidden]`, with the rows for the real parts first.
pub struct ComplexLstmState<B: Backend> {
    /// The state of `R`.
    pub re: LstmState<B, 2>,
    /// The state of `I`.
    pub im: LstmState<B, 2>,
}

#[cfg(feature = "std")]
impl<B: Backend> Tensors<B> for ComplexLstmState<B> {
    fn split_into(self, parts: &mut Parts<B>) {
        [self.re, self.im].map(|state| [state.cell, state.hidden]).split_into(parts);
    }

    fn join(parts: &mut Parts<B>) -> Self {
        let [re, im] =
            <[[_; 2]; 2]>::join(parts).map(|[cell, hidden]| LstmState::new(cell, hidden));
        Self { re, im }
    }
}

impl ComplexLstmConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexLstm<B> {
        let Self { d_input, d_hidden, bias } = *self;
        expect_positive(NAME, &[("d_input", d_input), ("d_hidden", d_hidden)]);
        let max = Float::sqrt(d_hidden as f64).recip();
        let part = LstmConfig::new(d_input, d_hidden, bias)
            .with_initializer(Initializer::Uniform { min: -max, max });
        drawn(ComplexLstm { re: part.init(device), im: part.init(device) })
    }
}

impl<B: Backend> ComplexLstm<B> {
    /// Maps `[batch, steps, d_input]` to `[batch, steps, d_hidden]`, from `state` or from zeros.
    pub fn forward<L: Layout<B>>(
        &self,
        input: Tensor<B, 3, Complex<L>>,
        state: Option<ComplexLstmState<B>>,
    ) -> (Tensor<B, 3, Complex<L>>, ComplexLstmState<B>) {
        let ([batch, steps, _], device, dtype) = (input.dims(), input.device(), input.dtype());
        let d_hidden = self.expect_fits(&input, state.as_ref());
        let cells = [&self.re, &self.im].map(cell_of);
        if batch == 0 || steps == 0 {
            let zeros = || Tensor::<B, 2, Complex>::zeros([2 * batch, d_hidden], (&device, dtype));
            let part = || LstmState::new(zeros().real(), zeros().real());
            let state = state.unwrap_or_else(|| ComplexLstmState { re: part(), im: part() });
            return (Tensor::zeros([batch, steps, d_hidden], (&device, dtype)), state);
        }

        // Both parts go through each real LSTM as one batch.
        let working = working_dtype(wider(dtype, transforms(&self.re)[0][0].weight.dtype()));
        let both = joined::<B>(<[_; 2]>::from(input.into_parts()).map(stored_real), 0, working);
        let state = state.map(|state| [state.re, state.im].map(|own| [own.hidden, own.cell]));
        let (mut outputs, mut last) = (Vec::new(), Vec::new());
        let together = if cells[0] == cells[1] { 2 } else { 1 };
        for own in (0..2).step_by(together).map(|first| first..first + together) {
            let first = state.iter().flat_map(|state| {
                [0, 1].map(|at| {
                    let each = state[own.clone()]
                        .iter()
                        .map(|pair| stored_real(pair[at].clone().cast(working)));
                    stack::<B>(each.collect(), &[own.len()])
                })
            });
            let groups = groups_of(&[&self.re, &self.im][own.clone()], cells[own.start]);
            let (hidden, state) = groups.forward(both.clone(), first.collect());
            outputs.extend(
                pieces::<B>(hidden, 2, own.len())
                    .into_iter()
                    .flat_map(|all| pieces::<B>(all, 0, 2)),
            );
            let [hidden, cell] = exactly(state).map(|all| {
                let each = pieces::<B>(all, 0, own.len()).into_iter().map(loaded_real::<B, 3>);
                each.map(|one| reshaped(one, [2 * batch, d_hidden]).cast(dtype))
            });
            last.extend(cell.zip(hidden).map(|(cell, hidden)| LstmState::new(cell, hidden)));
        }
        let ([r_of_re, r_of_im, i_of_re, i_of_im], [re, im]) =
            (exactly(outputs).map(loaded_real::<B, 3>), exactly(last));
        (
            Tensor::from_parts(r_of_re - i_of_im, r_of_im + i_of_re).cast(dtype),
            ComplexLstmState { re, im },
        )
    }

    /// Returns `d_hidden`.
    fn expect_fits<L: Layout<B>>(
        &self,
        input: &Tensor<B, 3, Complex<L>>,
        state: Option<&ComplexLstmState<B>>,
    ) -> usize {
        let (dims, weight) = (input.dims(), self.re.input_gate.input_transform.weight.val());
        let [d_input, d_hidden] = weight.dims();
        assert!(
            dims[2] == d_input,
            "{NAME}: the input is {dims:?}, but its last axis must be d_input = {d_input}"
        );
        for [of_input, of_hidden] in [&self.re, &self.im].into_iter().flat_map(transforms) {
            let found = [of_input.weight.dims(), of_hidden.weight.dims()];
            let expected = [[d_input, d_hidden], [d_hidden; 2]];
            let mut biases = of_input.bias.iter().chain(&of_hidden.bias);
            assert!(
                found == expected && biases.all(|bias| bias.dims() == [d_hidden]),
                "{NAME}: a gate has weights of {found:?}, but each needs {expected:?}, and biases of \
                 [{d_hidden}]"
            );
        }
        expect_same_device(NAME, [input.device(), weight.device()]);
        let parts = state.into_iter().flat_map(|state| [&state.re, &state.im]);
        for tensor in parts.flat_map(|part| [&part.cell, &part.hidden]) {
            expect_same_device(NAME, [input.device(), tensor.device()]);
            let found = tensor.dims();
            assert!(
                found == [2 * dims[0], d_hidden],
                "{NAME}: the state is {found:?}, but an input of {dims:?} needs [2·batch, \
                 {d_hidden}]; pass `None` when the batch changes"
            );
        }
        d_hidden
    }
}

/// The input and the hidden transform of each gate, in the op's order.
fn transforms<B: Backend>(lstm: &Lstm<B>) -> [[&Linear<B>; 2]; 4] {
    [&lstm.input_gate, &lstm.forget_gate, &lstm.cell_gate, &lstm.output_gate]
        .map(|gate| [&gate.input_transform, &gate.hidden_transform])
}

fn groups_of<B: Backend>(lstms: &[&Lstm<B>], cell: Cell) -> Groups<B> {
    let linears =
        |side: usize| lstms.iter().flat_map(move |lstm| transforms(lstm).map(|gate| gate[side]));
    let weights =
        [0, 1].map(|side| linears(side).map(|own| stored_real(own.weight.val())).collect());
    let biases = [0, 1]
        .map(|side| linears(side).map(|own| Some(stored_real(own.bias.as_ref()?.val()))).collect());
    Groups {
        name: NAME,
        cell,
        reversed: lstms.iter().map(|lstm| lstm.reverse).collect(),
        weights,
        biases,
    }
}

fn cell_of<B: Backend>(lstm: &Lstm<B>) -> Cell {
    use burn::nn::activation::Activation::{Relu, Sigmoid, Tanh};
    assert!(
        lstm.batch_first,
        "{NAME}: needs batch_first = true; swap the input's first two axes instead"
    );
    let activations = [&lstm.gate_activation, &lstm.cell_activation, &lstm.hidden_activation];
    let activations = activations.map(|activation| match activation {
        Sigmoid(_) => Activation::Sigmoid,
        Tanh(_) => Activation::Tanh,
        Relu(_) => Activation::Relu,
        other => panic!(
            "{NAME}: an activation is {other:?}, but must be sigmoid, tanh or ReLU; for another, call \
             `forward` of `re` and `im` yourself"
        ),
    });
    Cell::Lstm(LstmCell {
        activations,
        is_coupled: lstm.input_forget,
        clip: lstm.clip.map(f64::to_bits),
    })
}

show_settings!([B: Backend] ComplexLstm<B>, |layer| { d_input: layer.re.input_gate.input_transform.weight.lazy_shape()[0], d_hidden: layer.re.d_hidden, bias: layer.re.input_gate.input_transform.bias.is_some() });
