//! Both real LSTMs at once: one product for the inputs of all gates, and one op for all steps.

use alloc::vec::Vec;

use burn::nn::activation::Activation;
use burn::nn::{Linear, LstmState};
use burn::prelude::*;
use burn::tensor::{DType, TensorPrimitive};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::dtype::{cast, wider, working_dtype};
use burn_complex::contract::floats::{reshape, zeros};
use burn_complex::contract::{Values, exactly, expect_one_device};
use burn_complex::ops::lstm::recur;
use burn_complex::ops::movement::{stack, unstack};
use burn_complex::ops::product::multiply;
use burn_complex::prelude::*;

use super::{ComplexLstm, ComplexLstmState};
use crate::storage::stored;

const NAME: &str = "ComplexLstm";

impl<B: Backend> ComplexLstm<B> {
    /// The input and the hidden transform of each gate of each LSTM, in the op's order.
    fn transforms(&self) -> impl Iterator<Item = [&Linear<B>; 2]> {
        [&self.re, &self.im]
            .into_iter()
            .flat_map(|lstm| {
                [&lstm.input_gate, &lstm.forget_gate, &lstm.cell_gate, &lstm.output_gate]
            })
            .map(|gate| [&gate.input_transform, &gate.hidden_transform])
    }

    /// Whether the options and the shapes are as `ComplexLstmConfig::init` sets them, as the joint op needs.
    pub(super) fn is_plain(&self) -> bool {
        let first = &self.re.input_gate.input_transform;
        let [d_input, d_hidden] = first.weight.dims();
        let bias = first.bias.as_ref().map(|_| [d_hidden]);
        let fits = |linear: &Linear<B>, rows| {
            linear.weight.dims() == [rows, d_hidden]
                && linear.bias.as_ref().map(|bias| bias.dims()) == bias
        };
        self.transforms().all(|[input, hidden]| fits(input, d_input) && fits(hidden, d_hidden))
            && [&self.re, &self.im].iter().all(|lstm| {
                lstm.d_hidden == d_hidden
                    && lstm.batch_first
                    && !lstm.reverse
                    && !lstm.input_forget
                    && lstm.clip.is_none()
                    && matches!(lstm.gate_activation, Activation::Sigmoid(_))
                    && matches!(lstm.cell_activation, Activation::Tanh(_))
                    && matches!(lstm.hidden_activation, Activation::Tanh(_))
            })
    }

    /// Runs both LSTMs as one op. The layer must be [plain](Self::is_plain), and the input not empty.
    pub(super) fn forward_jointly<L: Layout<B>>(
        &self,
        input: Tensor<B, 3, Complex<L>>,
        state: Option<ComplexLstmState<B>>,
    ) -> (Tensor<B, 3, Complex<L>>, ComplexLstmState<B>) {
        let ([batch, steps, d_input], d_hidden) = (input.dims(), self.re.d_hidden);
        let (device, dtype) = (input.device(), input.dtype());
        let [input_weights, weights]: [Vec<_>; 2] = [0, 1].map(|side| {
            self.transforms().map(|linears| real(linears[side].weight.val())).collect()
        });
        let biases: Vec<_> = (self.transforms().flatten())
            .filter_map(|linear| linear.bias.as_ref().map(|bias| real(bias.val())))
            .collect();
        let state: Vec<_> = (state.into_iter().flat_map(|state| [state.re, state.im]))
            .flat_map(|part| [part.cell, part.hidden].map(real))
            .collect();
        expect_one_device::<B>(NAME, &[&input_weights[..], &weights, &biases].concat());

        let working =
            working_dtype(wider(dtype, self.re.input_gate.input_transform.weight.dtype()));
        let widened = |values: Values<B>| values.map(|part| cast::<B>(part, working));
        let stacked = |pieces: Vec<Values<B>>, shape: [usize; 4], axes: usize| match pieces.len() {
            0 => Storage::Real(zeros::<B>(shape.into(), &device, working)),
            _ => stack::<B>(pieces.into_iter().map(widened).collect(), &shape[..axes]),
        };
        let (input, rows) = (widened(stored(input)), Shape::from([1, 1, batch * steps, d_input]));
        let rows = input.format().storage_shape(rows);
        let operands = [
            input.map(|part| reshape::<B>(part, rows.clone())),
            stacked(input_weights, [2, 4, d_input, d_hidden], 2),
        ];
        let inputs = [
            multiply::<B>(NAME, operands, None, Format::Interleaved),
            stacked(weights, [2, 4, d_hidden, d_hidden], 2),
            stacked(biases, [2, 4, 2, d_hidden], 3),
            stacked(state, [2, 2, 2 * batch, d_hidden], 2),
        ];
        let [hidden, _, state] = recur::<B>([batch, steps, d_hidden], inputs);

        let [r_of_re, r_of_im, i_of_re, i_of_im] = quarters::<B, 3>(hidden, working);
        let output = Tensor::from_parts(r_of_re - i_of_im, r_of_im + i_of_re).cast(dtype);
        let [r_cell, r_hidden, i_cell, i_hidden] = quarters::<B, 2>(state, dtype);
        let (re, im) = (LstmState::new(r_cell, r_hidden), LstmState::new(i_cell, i_hidden));
        (output, ComplexLstmState { re, im })
    }
}

fn real<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Values<B> {
    Storage::Real(tensor.into_primitive().tensor())
}

/// Splits `[2, 2, ..]` along its two leading axes into four tensors.
fn quarters<B: Backend, const D: usize>(all: Values<B>, dtype: DType) -> [Tensor<B, D>; 4] {
    exactly(unstack::<B>(all, 2)).map(|quarter| {
        Tensor::from_primitive(TensorPrimitive::Float(cast::<B>(quarter.into_first(), dtype)))
    })
}
