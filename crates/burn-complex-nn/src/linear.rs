use burn::prelude::*;
use burn_complex::backend::ComplexTensorBackend;
use burn_complex::contract::floats::reshape_of;
use burn_complex::ops::product::{mix_rows, multiply};
use burn_complex::prelude::*;

use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;
use crate::shape::{axis_of, expect_positive};
use crate::storage::{loaded, loaded_real, parts, stored, stored_real};

/// The configuration of a [`ComplexLinear`].
#[derive(Config, Debug)]
pub struct ComplexLinearConfig {
    /// The number of input features.
    pub d_input: usize,
    /// The number of output features.
    pub d_output: usize,
    /// Whether a bias, which starts at zero, is added.
    #[config(default = true)]
    pub bias: bool,
    /// How the weight is initialised.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// `y = z·W + b` over the last axis.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexLinearConfig;
/// let device = Default::default();
/// let linear = ComplexLinearConfig::new(5, 3).init::<Flex>(&device);
/// assert_eq!(linear.forward(Tensor::<_, 3, Complex>::ones([2, 7, 5], &device)).dims(), [2, 7, 3]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexLinear<B: Backend> {
    /// `[d_input, d_output]`, as in Burn: the transpose of PyTorch's.
    pub weight: ComplexParam<B, 2>,
    /// `[d_output]`.
    pub bias: Option<ComplexParam<B, 1>>,
}

impl ComplexLinearConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexLinear<B> {
        let Self { d_input, d_output, .. } = *self;
        expect_positive("ComplexLinear", &[("d_input", d_input), ("d_output", d_output)]);
        ComplexLinear {
            weight: self.initializer.init_with([d_input, d_output], d_input, d_output, device),
            bias: self.bias.then(|| zeros(d_output, device)),
        }
    }
}

impl<B: Backend> ComplexLinear<B> {
    /// Maps `[.., d_input]` to `[.., d_output]`.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let ([d_input, d_output], mut dims) = (self.weight.dims(), input.dims());
        assert!(
            dims[D - 1] == d_input,
            "ComplexLinear: the input is {dims:?}, but its last axis must be d_input = {d_input}"
        );
        let rows = input.shape().num_elements() / d_input;
        dims[D - 1] = d_output;
        if rows == 0 {
            return Tensor::zeros(dims, (&input.device(), input.dtype()));
        }

        // One tall product, so that the weight's gradient is not summed over a batch of copies.
        let operands = [stored(input.reshape([rows, d_input])), parts(&self.weight)];
        let (bias, format) = (self.bias.as_ref().map(parts), L::Backend::FORMAT);
        let output = multiply::<B>("ComplexLinear", operands, bias, format);
        loaded::<B, 2, L>(output).reshape(dims)
    }
}

show_settings!([B: Backend] ComplexLinear<B>, |layer| { d_input: layer.weight.dims()[0], d_output: layer.weight.dims()[1], bias: layer.bias.is_some() });

/// Applies the weight and the bias of Burn's real `Linear` along `dim`, as a neural operator does to
/// the channels of each point. Nothing is transposed, and the weight's gradient is one product.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_nn::linear_along;
/// let fields = Tensor::<Flex, 3>::from([[[1.0, 2.0], [3.0, 4.0]]]);
/// let output = linear_along(fields, Tensor::from([[1.0], [10.0]]), Some(Tensor::from([0.5])), 1);
/// assert_eq!(output.into_data(), TensorData::from([[[31.5_f32, 42.5]]]));
/// ```
///
/// # Panics
/// Unless the weight is `[inputs, outputs]`, the bias `[outputs]`, and `dim` has `inputs` values.
pub fn linear_along<B: Backend, const D: usize>(
    input: Tensor<B, D>,
    weight: Tensor<B, 2>,
    bias: Option<Tensor<B, 1>>,
    dim: isize,
) -> Tensor<B, D> {
    const NAME: &str = "linear_along";
    let (mut dims, [inputs, outputs]) = (input.dims(), weight.dims());
    expect_positive(NAME, &[("the weight's rows", inputs), ("the weight's columns", outputs)]);
    let Some(axis) = axis_of::<D>(dim).filter(|&axis| dims[axis] == inputs) else {
        panic!(
            "{NAME}: the input is {dims:?}, but dim {dim} must hold the weight's {inputs} inputs"
        )
    };
    if let Some([len]) = bias.as_ref().map(Tensor::dims) {
        assert!(len == outputs, "{NAME}: the bias is [{len}], but must be [{outputs}]");
    }
    let [outer, inner] = [&dims[..axis], &dims[axis + 1..]].map(|axes| axes.iter().product());
    dims[axis] = outputs;
    if dims.contains(&0) {
        return Tensor::zeros(dims, (&input.device(), input.dtype()));
    }
    let weight = reshape_of::<B>(stored_real(weight), [1, inputs, outputs]);
    let input = reshape_of::<B>(stored_real(input), [outer, inputs, inner]);
    loaded_real(reshape_of::<B>(mix_rows::<B>(NAME, [weight, input], bias.map(stored_real)), dims))
}
