//! An element-wise op as plain data.

use super::{Arithmetic, Function, Operand};

/// An element-wise operation on real and complex operands that broadcast against each other.
///
/// It is opaque: a backend that wraps another passes it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ElementwiseOp {
    pub(crate) function: Function,
    /// If set, the op is the function's backward pass for that argument. Its operands are then
    /// the arguments (none for a linear function) followed by the gradient of the result.
    pub(crate) gradient_of: Option<usize>,
    /// Whether its complex operands and result are split, and not interleaved.
    pub(crate) is_split: bool,
}

impl From<Function> for ElementwiseOp {
    fn from(function: Function) -> Self {
        Self { function, gradient_of: None, is_split: false }
    }
}

impl ElementwiseOp {
    pub(crate) fn result_is_real(self) -> bool {
        match self.gradient_of {
            Some(index) => self.function.takes_reals()[index],
            None => self.function.result_is_real(),
        }
    }

    /// Whether each operand is real.
    pub(crate) fn takes_reals(self) -> impl Iterator<Item = bool> {
        let grad = self.gradient_of.map(|_| self.function.result_is_real());
        let reads_arguments = grad.is_none() || !self.function.is_linear();
        self.function.takes_reals().iter().copied().filter(move |_| reads_arguments).chain(grad)
    }

    pub(crate) fn evaluate<R: Arithmetic>(self, operands: &[Operand<R>]) -> Operand<R> {
        match (self.gradient_of, operands) {
            (Some(index), [arguments @ .., grad]) => {
                self.function.gradient(index, arguments, grad.clone())
            }
            _ => self.function.value(operands.iter().cloned()),
        }
    }
}
