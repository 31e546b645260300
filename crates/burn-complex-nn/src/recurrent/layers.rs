//! The LSTM and the GRU, which differ only in their cell and their state.

use alloc::vec::Vec;

use burn::prelude::*;
use burn_complex::ops::recurrent::{Cell, LstmCell};
#[cfg(feature = "std")]
use burn_complex::replay::{Parts, Tensors};

use super::stack::{RecurrentLayer, Stack};
use crate::display::show_settings;
use crate::dropout::expect_probability;
use crate::initializer::drawn;
use crate::shape::expect_positive;

macro_rules! stack {
    ($(#[$doc:meta])* $layer:ident, $config:ident, $cell:expr) => {
        #[doc = concat!("The configuration of [`", stringify!($layer), "`].")]
        #[derive(Config, Debug)]
        pub struct $config {
            /// The number of input features.
            pub d_input: usize,
            /// The number of output features of each direction.
            pub d_hidden: usize,
            /// The number of layers, each of which takes the output of the one before.
            #[config(default = 1)]
            pub num_layers: usize,
            /// Whether the gates have biases.
            #[config(default = true)]
            pub bias: bool,
            /// Whether each layer also goes from the last step to the first.
            #[config(default = false)]
            pub bidirectional: bool,
            /// The probability that a value is dropped between two layers, under autodiff.
            #[config(default = 0.0)]
            pub dropout: f64,
        }

        $(#[$doc])*
        #[derive(Module, Debug)]
        #[module(custom_display)]
        pub struct $layer<B: Backend> {
            /// The layers, from the first to the last.
            pub layers: Vec<RecurrentLayer<B>>,
            dropout: f64,
        }

        impl $config {
            /// A new stack, whose weights start as PyTorch's do.
            pub fn init<B: Backend>(&self, device: &B::Device) -> $layer<B> {
                let Self { d_input, d_hidden, num_layers, bias, bidirectional, dropout } = *self;
                let sizes = [("d_input", d_input), ("d_hidden", d_hidden), ("num_layers", num_layers)];
                expect_positive(stringify!($layer), &sizes);
                expect_probability(stringify!($layer), "dropout", dropout);
                let layers = (0..num_layers).map(|at| {
                    let inputs = if at == 0 { d_input } else { d_hidden << u8::from(bidirectional) };
                    RecurrentLayer::new($cell, [inputs, d_hidden], [bias, bidirectional], device)
                });
                drawn($layer { layers: layers.collect(), dropout })
            }
        }

        impl<B: Backend> $layer<B> {
            fn stack(&self) -> Stack<'_, B> {
                Stack { name: stringify!($layer), cell: $cell, layers: &self.layers, dropout: self.dropout }
            }
        }

        show_settings!([B: Backend] $layer<B>, |stack| {
            d_input: stack.layers[0].forward.weight_ih.lazy_shape()[1],
            d_hidden: stack.layers[0].forward.weight_hh.lazy_shape()[1],
            num_layers: stack.layers.len(),
            bias: stack.layers[0].forward.bias_ih.is_some(),
            bidirectional: stack.layers[0].reverse.is_some(),
            dropout: stack.dropout
        });
    };
}

stack! {
    /// PyTorch's `nn.LSTM` with `batch_first=True`.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// use burn_complex_nn::recurrent::LstmConfig;
    ///
    /// let device = Default::default();
    /// let lstm = LstmConfig::new(6, 4).with_num_layers(2).with_bidirectional(true).init::<Flex>(&device);
    /// let (output, state) = lstm.forward(Tensor::ones([3, 5, 6], &device), None);
    /// assert_eq!((output.dims(), state.cell.dims()), ([3, 5, 8], [4, 3, 4]));
    /// ```
    Lstm, LstmConfig, Cell::Lstm(LstmCell::PLAIN)
}

stack! {
    /// PyTorch's `nn.GRU` with `batch_first=True`.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// use burn_complex_nn::recurrent::GruConfig;
    ///
    /// let device = Default::default();
    /// let gru = GruConfig::new(6, 4).init::<Flex>(&device);
    /// let (_, state) = gru.forward(Tensor::ones([3, 5, 6], &device), None);
    /// let (next, _) = gru.forward(Tensor::ones([3, 1, 6], &device), Some(state));
    /// assert_eq!(next.dims(), [3, 1, 4]);
    /// ```
    Gru, GruConfig, Cell::Gru
}

/// What an [`Lstm`] carries from one call to the next. Each tensor is `[layers·directions, batch, d_hidden]`.
#[derive(Clone, Debug)]
pub struct LstmState<B: Backend> {
    /// PyTorch's `h`.
    pub hidden: Tensor<B, 3>,
    /// PyTorch's `c`.
    pub cell: Tensor<B, 3>,
}

#[cfg(feature = "std")]
impl<B: Backend> Tensors<B> for LstmState<B> {
    fn split_into(self, parts: &mut Parts<B>) {
        [self.hidden, self.cell].split_into(parts);
    }

    fn join(parts: &mut Parts<B>) -> Self {
        let [hidden, cell] = Tensors::join(parts);
        Self { hidden, cell }
    }
}

impl<B: Backend> Lstm<B> {
    /// Maps `[batch, steps, d_input]` to `[batch, steps, directions·d_hidden]`, from `state` or from zeros.
    pub fn forward(
        &self,
        input: Tensor<B, 3>,
        state: Option<LstmState<B>>,
    ) -> (Tensor<B, 3>, LstmState<B>) {
        let state = state.map(|state| [state.hidden, state.cell]);
        let (output, [hidden, cell]) = self.stack().forward(input, state);
        (output, LstmState { hidden, cell })
    }
}

impl<B: Backend> Gru<B> {
    /// Maps `[batch, steps, d_input]` to `[batch, steps, directions·d_hidden]`, from `state` or from zeros. A
    /// state is `[layers·directions, batch, d_hidden]`.
    pub fn forward(
        &self,
        input: Tensor<B, 3>,
        state: Option<Tensor<B, 3>>,
    ) -> (Tensor<B, 3>, Tensor<B, 3>) {
        let (output, [hidden]) = self.stack().forward(input, state.map(|hidden| [hidden]));
        (output, hidden)
    }
}
