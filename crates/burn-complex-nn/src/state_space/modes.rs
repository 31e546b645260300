//! The response of damped oscillators, `h[t] = λ·h[t − 1] + x[t]` and `y[t] = Re Σ w·h[t]`, to real sequences.
//!
//! Within a chunk of steps the response is a convolution, and so a product by a Toeplitz matrix. Two more
//! products and a short scan carry the states from chunk to chunk.

use alloc::{vec, vec::Vec};

use burn::prelude::*;
use burn_complex::backend::Format;
use burn_complex::contract::{Form, Values};
use burn_complex::linear_recurrence;
use burn_complex::ops::fused::{Z, reduce};
use burn_complex::ops::movement::{Movement, Span, cat, reshape};
use burn_complex::ops::product::multiply;
use burn_complex::ops::scan::recurrence;
use burn_complex::ops::windows::unfold;
use burn_complex::prelude::*;
use burn_complex::storage::real_table;

use crate::shape::reshaped;
use crate::storage::{loaded, loaded_real, stored, stored_real};

const NAME: &str = "S4d";
/// The steps of a chunk. Fewer are not worth its tables, and more would cost more than the states that they save.
const CHUNK: [usize; 2] = [16, 256];

/// `[batch, features, modes]`.
type State<B> = Tensor<B, 3, Complex>;

/// Each tensor is `[features, modes]`.
pub(super) struct Modes<B: Backend> {
    /// `log λ`.
    pub exponents: Tensor<B, 2, Complex>,
    pub weight: Tensor<B, 2, Complex>,
}

impl<B: Backend> Modes<B> {
    /// The response to a non-empty `[batch, steps, features]`, and the last state.
    pub fn respond(
        &self,
        input: Tensor<B, 3>,
        state: Option<State<B>>,
    ) -> (Tensor<B, 3>, State<B>) {
        let (steps, modes) = (input.dims()[1], self.weight.dims()[1]);
        let len = (2 * modes).next_power_of_two().clamp(2 * CHUNK[0], CHUNK[1]).min(steps);
        match steps % len {
            _ if steps < CHUNK[0] => self.by_steps(input, state),
            0 => self.by_chunks(input, state, len),
            rest => {
                let pieces = Movement::Split(1, vec![steps - rest, rest])
                    .apply::<B>(vec![stored_real(input)]);
                let [head, tail] = burn_complex::contract::exactly(pieces).map(loaded_real);
                let (head, state) = self.by_chunks(head, state, len);
                let (tail, state) = self.respond(tail, Some(state));
                let pieces: Vec<_> = [head, tail].map(stored_real).into();
                (loaded_real(cat::<B>(pieces, 1)), state)
            }
        }
    }

    fn by_steps(&self, input: Tensor<B, 3>, state: Option<State<B>>) -> (Tensor<B, 3>, State<B>) {
        let (dims @ [batch, steps, features], modes) = (input.dims(), self.weight.dims()[1]);
        let [gate, weight] =
            [self.exponents.clone().exp(), self.weight.clone()].map(|z| stored(z.unsqueeze::<4>()));
        let (shape, initial) =
            ([batch, steps, features, 1], state.map(|state| stored(state.unsqueeze_dim::<4>(1))));
        let operands = [gate, stored_real(reshaped(input, shape))];
        let states = recurrence::<B>(NAME, operands, initial, (1, false), Format::Split);
        let output = Form { format: Format::Real, shape: shape.into() };
        let response = reduce::<B, 2>(NAME, [states.clone(), weight], output, |[state, weight]| {
            Z::from_real((state * weight).re.sum())
        });
        let last =
            loaded::<B, 4, Split>(states).narrow(1, steps - 1, 1).reshape([batch, features, modes]);
        (reshaped(loaded_real::<B, 4>(response), dims), last)
    }

    fn by_chunks(
        &self,
        input: Tensor<B, 3>,
        state: Option<State<B>>,
        len: usize,
    ) -> (Tensor<B, 3>, State<B>) {
        let (dims @ [batch, steps, features], modes) = (input.dims(), self.weight.dims()[1]);
        let (chunks, like) = (steps / len, (&input.device(), self.weight.dtype()));
        let lags = (0..=len).map(|lag| lag as f64);
        let lags = real_table(lags, [1, 1, len + 1], stored(self.weight.clone()).first());
        let powers = self.exponents.clone().unsqueeze_dim::<3>(2).mul_real(lags).exp();
        let weighted = powers.clone() * self.weight.clone().unsqueeze_dim(2);

        let rows = reshape::<B>(
            stored_real(input.permute([2, 0, 1])),
            [features, batch * chunks, len].into(),
        );
        let kernel = stored_real(weighted.clone().sum_dim(1).narrow(2, 0, len).real());
        let within = multiply::<B>(
            NAME,
            [rows.clone(), toeplitz::<B>(kernel, features, len)],
            None,
            Format::Real,
        );

        let to_end = stored(powers.clone().slice(s![.., .., ..len;-1]).transpose());
        let drive = loaded::<B, 3, Split>(multiply::<B>(NAME, [rows, to_end], None, Format::Split));
        let first = state.map_or_else(
            || Tensor::zeros([features, batch, 1, modes], like),
            |state| state.swap_dims(0, 1).unsqueeze_dim(2),
        );
        let gate = powers.narrow(2, len, 1).reshape([features, 1, 1, modes]);
        let after = linear_recurrence(
            gate,
            drive.reshape([features, batch, chunks, modes]),
            Some(first.clone()),
            2,
        );
        let before = match chunks {
            1 => first,
            _ => Tensor::cat(vec![first, after.clone().narrow(2, 0, chunks - 1)], 2),
        };
        let operands =
            [before.reshape([features, batch * chunks, modes]), weighted.narrow(2, 1, len)];
        let carried = multiply::<B>(NAME, operands.map(stored), None, Format::Real);

        let response =
            reshaped(loaded_real::<B, 3>(within) + loaded_real(carried), [features, batch * steps]);
        let response = reshape::<B>(
            stored_real(response.transpose()),
            [dims.iter().product::<usize>()].into(),
        );
        let last =
            after.narrow(2, chunks - 1, 1).permute([1, 0, 2, 3]).reshape([batch, features, modes]);
        (reshaped(loaded_real::<B, 1>(response), dims), last)
    }
}

/// `[features, len, len]`, with `kernel[j − i]` in row `i` and column `j`, and zeros below the diagonal.
fn toeplitz<B: Backend>(kernel: Values<B>, features: usize, len: usize) -> Values<B> {
    let spans = vec![Span::new(0, features), Span::new(len - 1, len)];
    let padded = Movement::Embed(spans, [features, 2 * len - 1].into())
        .of::<B>(reshape::<B>(kernel, [features, len].into()));
    let mut flipped = Span::whole(&[features, len, len]);
    flipped[1].is_reversed = true;
    Movement::Slice(flipped).of::<B>(unfold::<B>(padded, 1, len, 1))
}
