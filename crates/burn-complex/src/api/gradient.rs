//! Reading and replacing the gradient of a complex leaf.

use burn::tensor::Tensor;
use burn_backend::tensor::FloatTensor;
use burn_backend::{AutodiffBackend, TensorMetadata};

use crate::api::markers::Sealed;
use crate::backend::{ComplexTensorBackend, Storage};
use crate::contract::floats;
use crate::{Complex, ComplexTensorExt, Layout};

/// The gradient of a complex tensor marked with
/// [`require_grad`](ComplexTensorExt::require_grad): `∂L/∂re + i·∂L/∂im`, as in PyTorch.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, prelude::*};
/// # use burn_complex::prelude::*;
/// let z = Tensor::<Autodiff<Flex>, 1, Complex>::ones([1], &Default::default()).require_grad();
/// let grads = z.clone().imag().sum().backward();
/// assert_eq!(z.grad(&grads).unwrap().to_complex_vec::<f32>(), [c32(0.0, 1.0)]);
/// ```
pub trait ComplexAutodiffExt<B: AutodiffBackend>: Sealed {
    /// The same kind of tensor on the inner backend.
    type Gradient;

    /// The gradient, or `None` if this is not a leaf or the loss does not depend on it.
    fn grad(&self, grads: &B::Gradients) -> Option<Self::Gradient>;

    /// As [`Self::grad`], and removes the gradient from `grads`.
    fn grad_remove(&self, grads: &mut B::Gradients) -> Option<Self::Gradient>;

    /// Replaces the gradient in `grads`.
    fn grad_replace(&self, grads: &mut B::Gradients, grad: Self::Gradient);
}

fn storage<B: burn_backend::Backend, const D: usize, L: Layout<B>>(
    z: &Tensor<B, D, Complex<L>>,
) -> Storage<FloatTensor<B>> {
    L::Backend::into_storage(z.clone().into_primitive())
}

/// Joins the gradients of the stored tensors. A part that the loss never used gets a zero gradient.
fn join<B, const D: usize, L>(
    z: &Tensor<B, D, Complex<L>>,
    find: impl FnMut(&FloatTensor<B>) -> Option<FloatTensor<B::InnerBackend>>,
) -> Option<Tensor<B::InnerBackend, D, Complex<L>>>
where
    B: AutodiffBackend,
    L: Layout<B> + Layout<B::InnerBackend>,
{
    // A result such as `conj` shares a part with its leaf, but not the leaf's gradient.
    if !z.is_require_grad() {
        return None;
    }
    let found = storage(z).as_ref().map(find);
    let any = found.clone().into_vec().into_iter().flatten().next()?;
    let zeros = || floats::zeros::<B::InnerBackend>(any.shape(), &z.device(), any.dtype());
    let grad = found.map(|part| part.unwrap_or_else(zeros));
    Some(Tensor::from_primitive(<L as Layout<B::InnerBackend>>::Backend::from_storage(grad)))
}

impl<B, const D: usize, L> ComplexAutodiffExt<B> for Tensor<B, D, Complex<L>>
where
    B: AutodiffBackend,
    L: Layout<B> + Layout<B::InnerBackend>,
{
    type Gradient = Tensor<B::InnerBackend, D, Complex<L>>;

    fn grad(&self, grads: &B::Gradients) -> Option<Self::Gradient> {
        join(self, |part| B::grad(part, grads))
    }

    fn grad_remove(&self, grads: &mut B::Gradients) -> Option<Self::Gradient> {
        join(self, |part| B::grad_remove(part, grads))
    }

    fn grad_replace(&self, grads: &mut B::Gradients, grad: Self::Gradient) {
        for (part, grad) in storage(self).zip(storage(&grad)).into_vec() {
            B::grad_replace(&part, grads, grad);
        }
    }
}
