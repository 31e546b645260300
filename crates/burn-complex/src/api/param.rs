//! A trainable complex tensor.

use burn::module::{Content, DisplaySettings, Module, ModuleDisplay, Param};
use burn::tensor::Tensor;
use burn_backend::{AutodiffBackend, Backend};

use crate::{Complex, ComplexTensorExt, Layout};

/// A complex parameter of a module: two float [`Param`]s, which Burn's optimisers and recorders
/// handle as they do any others.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// #[derive(Module, Debug)]
/// struct Gain<B: Backend> {
///     weight: ComplexParam<B, 1>,
/// }
///
/// let ones = Tensor::<Flex, 1, Complex>::ones([3], &Default::default());
/// let gain = Gain { weight: ComplexParam::from_tensor(ones.clone()) };
/// assert_eq!(gain.num_params(), 6);
/// let output = ones * gain.weight.val();
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexParam<B: Backend, const D: usize> {
    /// The real parts.
    pub re: Param<Tensor<B, D>>,
    /// The imaginary parts.
    pub im: Param<Tensor<B, D>>,
}

impl<B: Backend, const D: usize> ComplexParam<B, D> {
    /// A parameter that starts at `value`.
    pub fn from_tensor<L: Layout<B>>(value: Tensor<B, D, Complex<L>>) -> Self {
        let (re, im) = value.set_require_grad(false).into_parts();
        Self { re: Param::from_tensor(re), im: Param::from_tensor(im) }
    }

    /// The current value, in the layout that the caller needs.
    pub fn val<L: Layout<B>>(&self) -> Tensor<B, D, Complex<L>> {
        Tensor::from_parts(self.re.val(), self.im.val())
    }

    /// [`Self::val`] in the default layout, for use where the layout cannot be inferred.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex::prelude::*;
    /// let gain = ComplexParam::from_tensor(Tensor::<Flex, 1, Complex>::ones([3], &Default::default()));
    /// assert_eq!(gain.value().magnitude().sum().into_scalar(), 3.0);
    /// ```
    pub fn value(&self) -> Tensor<B, D, Complex> {
        self.val()
    }

    /// The size of each axis. Does not force a lazy parameter to be initialised.
    pub fn dims(&self) -> [usize; D] {
        self.re.lazy_shape().dims()
    }
}

impl<B: AutodiffBackend, const D: usize> ComplexParam<B, D> {
    /// The gradient, or `None` if the loss does not depend on this parameter.
    pub fn grad(&self, grads: &B::Gradients) -> Option<Tensor<B::InnerBackend, D, Complex>> {
        crate::ComplexAutodiffExt::grad(&self.value(), grads)
    }
}

impl<B: Backend, const D: usize> ModuleDisplay for ComplexParam<B, D> {
    fn custom_settings(&self) -> Option<DisplaySettings> {
        DisplaySettings::new().with_new_line_after_attribute(false).optional()
    }

    fn custom_content(&self, content: Content) -> Option<Content> {
        content.add_debug_attribute("shape", &self.dims()).optional()
    }
}
