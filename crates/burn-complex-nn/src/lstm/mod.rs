mod joint;

use burn::module::Initializer;
use burn::nn::{Lstm, LstmConfig, LstmState};
use burn::prelude::*;
use burn::tensor::{DType, get_device_settings};
use burn_complex::contract::expect_same_device;
use burn_complex::contract::floats::cat_tensors;
use burn_complex::prelude::*;
#[cfg(feature = "std")]
use burn_complex::replay::{Parts, Tensors};
use num_traits::Float;

use crate::display::show_settings;
use crate::initializer::drawn;
use crate::shape::expect_positive;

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
/// Both run as one op. If you change an option of either, such as `clip` or `reverse`, they run
/// through Burn's own `forward`, which is much slower and needs the device's default dtype.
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
        expect_positive("ComplexLstm", &[("d_input", d_input), ("d_hidden", d_hidden)]);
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
        let [batch, steps, _] = input.dims();
        self.expect_fits(&input, state.as_ref());
        if batch > 0 && steps > 0 && self.is_plain() {
            return self.forward_jointly(input, state);
        }
        let (device, dtype, d_hidden) = (input.device(), input.dtype(), self.re.d_hidden);
        let state = state.unwrap_or_else(|| {
            let zeros = || Tensor::<B, 2, Complex>::zeros([2 * batch, d_hidden], (&device, dtype));
            let part = || LstmState::new(zeros().real(), zeros().real());
            ComplexLstmState { re: part(), im: part() }
        });
        if batch == 0 || steps == 0 {
            return (Tensor::zeros([batch, steps, d_hidden], (&device, dtype)), state);
        }
        self.forward_by_burn(input, state)
    }

    fn forward_by_burn<L: Layout<B>>(
        &self,
        input: Tensor<B, 3, Complex<L>>,
        state: ComplexLstmState<B>,
    ) -> (Tensor<B, 3, Complex<L>>, ComplexLstmState<B>) {
        let (batch, weight) = (input.dims()[0], self.re.input_gate.input_transform.weight.val());
        let default: DType = get_device_settings::<B>(&input.device()).float_dtype.into();
        assert!(
            [input.dtype(), weight.dtype()] == [default; 2],
            "ComplexLstm: the input is {:?} and the weights are {:?}, but Burn's LSTM computes in \
             the device's default, {default:?}; cast to that",
            input.dtype(),
            weight.dtype()
        );

        // Both parts go through each real LSTM as one batch.
        let (re, im) = input.into_parts();
        let both = cat_tensors([re, im].into(), 0);
        let (by_re, re_state) = self.re.forward(both.clone(), Some(state.re));
        let (by_im, im_state) = self.im.forward(both, Some(state.im));
        let of = |output: &Tensor<B, 3>, part: usize| output.clone().narrow(0, part * batch, batch);
        let output =
            Tensor::from_parts(of(&by_re, 0) - of(&by_im, 1), of(&by_re, 1) + of(&by_im, 0));
        (output, ComplexLstmState { re: re_state, im: im_state })
    }

    fn expect_fits<L: Layout<B>>(
        &self,
        input: &Tensor<B, 3, Complex<L>>,
        state: Option<&ComplexLstmState<B>>,
    ) {
        let (dims, weight) = (input.dims(), self.re.input_gate.input_transform.weight.val());
        let [d_input, d_hidden] = weight.dims();
        assert!(
            dims[2] == d_input,
            "ComplexLstm: the input is {dims:?}, but its last axis must be d_input = {d_input}"
        );
        expect_same_device("ComplexLstm", [input.device(), weight.device()]);
        let parts = state.into_iter().flat_map(|state| [&state.re, &state.im]);
        for tensor in parts.flat_map(|part| [&part.cell, &part.hidden]) {
            expect_same_device("ComplexLstm", [input.device(), tensor.device()]);
            let found = tensor.dims();
            assert!(
                found == [2 * dims[0], d_hidden],
                "ComplexLstm: the state is {found:?}, but an input of {dims:?} needs [2·batch, \
                 {d_hidden}]; pass `None` when the batch changes"
            );
        }
    }
}

show_settings!([B: Backend] ComplexLstm<B>, |layer| { d_input: layer.re.input_gate.input_transform.weight.lazy_shape()[0], d_hidden: layer.re.d_hidden, bias: layer.re.input_gate.input_transform.bias.is_some() });
