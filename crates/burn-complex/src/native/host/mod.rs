//! Interleaved ops on backends whose tensors lie in host memory.

mod block;
mod elementwise;
pub mod fill;
#[cfg(feature = "flex")]
mod flex;
mod matmul;
#[cfg(feature = "ndarray")]
mod ndarray;

use alloc::borrow::Cow;
use alloc::vec::Vec;

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{Backend, Element, Shape, TensorData};
use bytemuck::Pod;

/// The floats that host kernels compute in: f32 and f64.
pub trait HostFloat: Element + Pod + num_traits::Float {}
impl HostFloat for f32 {}
impl HostFloat for f64 {}

/// A tensor's floats where they lie, or a packed copy if they cannot be borrowed.
pub struct HostView<'a, F: Clone> {
    /// Starts at the tensor's first element.
    pub data: Cow<'a, [F]>,
    /// The distance between neighbours along each axis.
    pub strides: Vec<usize>,
}

impl<F: Clone> HostView<'_, F> {
    fn packed(data: Vec<F>, shape: &[usize]) -> Self {
        let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect();
        Self { data: Cow::Owned(data), strides }
    }
}

/// A backend whose float tensors can be read in place.
pub trait HostBackend: Backend {
    /// Borrows a tensor, whose dtype must be `F`'s.
    fn view<F: HostFloat>(tensor: &FloatTensor<Self>) -> HostView<'_, F>;

    /// Wraps row-major values without copying them.
    fn from_vec<F: HostFloat>(
        values: Vec<F>,
        shape: Shape,
        device: &Device<Self>,
    ) -> FloatTensor<Self> {
        Self::float_from_data(TensorData::new(values, shape), device)
    }
}

/// The methods of `InterleavedOps` for a [`HostBackend`].
macro_rules! interleaved_ops {
    () => {
        fn interleaved_elementwise(
            op: $crate::backend::ElementwiseOp,
            operands: alloc::vec::Vec<$crate::backend::Storage<FloatTensor<Self>>>,
        ) -> $crate::backend::Storage<FloatTensor<Self>> {
            super::elementwise::elementwise::<Self>(op, operands)
        }

        fn interleaved_matmul(lhs: FloatTensor<Self>, rhs: FloatTensor<Self>) -> FloatTensor<Self> {
            super::matmul::matmul::<Self>(lhs, rhs)
        }
    };
}
use interleaved_ops;
