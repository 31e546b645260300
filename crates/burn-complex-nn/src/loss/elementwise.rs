use alloc::vec;

use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::backend::Format;
use burn_complex::contract::dtype::{wider, working_dtype};
use burn_complex::contract::{Form, only};
use burn_complex::ops::fused::{Operand, Output, Port, Value, Z, evaluate};
use burn_complex::prelude::*;

use super::{divisor, expect_comparable};
use crate::storage::{loaded_real, stored};

/// `|prediction − target|²`.
///
/// ```
/// # use burn::{backend::Flex, nn::loss::Reduction, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::loss::ComplexMseLoss;
/// let z = Tensor::<Flex, 1, Complex>::full_complex([2], c64(3.0, 4.0), &Default::default());
/// let loss = ComplexMseLoss::new().forward(z.zeros_like(), z, Reduction::Mean);
/// assert_eq!(loss.into_scalar(), 25.0);
/// ```
#[derive(Module, Clone, Debug, Default)]
pub struct ComplexMseLoss;

impl ComplexMseLoss {
    /// The loss.
    pub fn new() -> Self {
        Self
    }

    /// The loss of all elements.
    pub fn forward<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        prediction: Tensor<B, D, Complex<L>>,
        target: Tensor<B, D, Complex<L>>,
        reduction: Reduction,
    ) -> Tensor<B, 1> {
        reduced("ComplexMseLoss", [prediction, target], reduction, |error| error.dot(error))
    }

    /// The loss of each element.
    pub fn forward_no_reduction<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        prediction: Tensor<B, D, Complex<L>>,
        target: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D> {
        let (error, dtype) = difference("ComplexMseLoss", prediction, target);
        error.magnitude_squared().cast(dtype)
    }
}

/// `|prediction − target|`, whose gradient is zero where they are equal.
///
/// ```
/// # use burn::{backend::Flex, nn::loss::Reduction, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::loss::ComplexL1Loss;
/// let z = Tensor::<Flex, 1, Complex>::full_complex([2], c64(3.0, 4.0), &Default::default());
/// let loss = ComplexL1Loss::new().forward(z.zeros_like(), z, Reduction::Mean);
/// assert_eq!(loss.into_scalar(), 5.0);
/// ```
#[derive(Module, Clone, Debug, Default)]
pub struct ComplexL1Loss;

impl ComplexL1Loss {
    /// The loss.
    pub fn new() -> Self {
        Self
    }

    /// The loss of all elements.
    pub fn forward<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        prediction: Tensor<B, D, Complex<L>>,
        target: Tensor<B, D, Complex<L>>,
        reduction: Reduction,
    ) -> Tensor<B, 1> {
        reduced("ComplexL1Loss", [prediction, target], reduction, |error| error.modulus())
    }

    /// The loss of each element.
    pub fn forward_no_reduction<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        prediction: Tensor<B, D, Complex<L>>,
        target: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D> {
        let (error, dtype) = difference("ComplexL1Loss", prediction, target);
        error.magnitude().cast(dtype)
    }
}

/// The loss of all elements as one fused op, given that of each from its error.
fn reduced<B: Backend, const D: usize, L: Layout<B>>(
    name: &'static str,
    [prediction, target]: [Tensor<B, D, Complex<L>>; 2],
    reduction: Reduction,
    loss: impl for<'t> FnOnce(Z<'t>) -> Value<'t>,
) -> Tensor<B, 1> {
    expect_comparable(name, &prediction, &target);
    let (count, dtype) =
        (divisor(&prediction.shape(), reduction), wider(prediction.dtype(), target.dtype()));
    let operands = [prediction.cast(dtype), target].map(|z| Operand::of(stored(z)));
    let form = Form { format: Format::Real, shape: [1].into() };
    let port = Port { form, dims: [1; D].into() };
    let total = evaluate::<B>(name, operands.into(), None, |tape, floats| {
        let total = loss(Z::of(&floats[0]) - Z::of(&floats[1])).sum() / tape.scalar(count);
        vec![Output { port, floats: vec![total] }]
    });
    loaded_real::<B, 1>(only(total)).cast(dtype)
}

/// The difference in at least f32, and the dtype of the loss.
fn difference<B: Backend, const D: usize, L: Layout<B>>(
    loss: &str,
    prediction: Tensor<B, D, Complex<L>>,
    target: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, DType) {
    expect_comparable(loss, &prediction, &target);
    let dtype = wider(prediction.dtype(), target.dtype());
    (prediction.cast(working_dtype(dtype)) - target, dtype)
}
