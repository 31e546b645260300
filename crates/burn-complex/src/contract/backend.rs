//! The backends that run ops, and the bodies that they run.

use alloc::vec::Vec;

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{Backend, DType, TensorMetadata};

use super::dtype::cast;
use super::{Gradients, Limits, Op, Saved, Values, route};

/// The bodies that a backend runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Path {
    /// Chains of Burn's float ops. They give the same results, several times more slowly.
    Portable,
    /// Code for the CPU, on all cores.
    Cpu,
    /// CubeCL kernels.
    CubeCl,
}

/// Marks a backend that can run this crate's ops, and so can hold [`Interleaved`](crate::Interleaved)
/// tensors.
///
/// The backends that this crate has features for implement it. For any other, an empty `impl` gives
/// the portable bodies.
///
/// ```
/// # use burn::prelude::*;
/// # use burn_complex::prelude::*;
/// fn power<B: InterleavedOps>(z: Tensor<B, 1, Complex<Interleaved>>) -> Tensor<B, 1> {
///     z.magnitude_squared()
/// }
/// ```
pub trait InterleavedOps: Backend {
    #[doc(hidden)]
    const PATH: Path = Path::Portable;

    /// The function that a route points to. Other code must call [`run`](super::run) instead.
    #[doc(hidden)]
    fn run<O: Op>(op: &O, inputs: Vec<Values<Self>>) -> Vec<Values<Self>> {
        op.portable::<Self>(inputs)
    }

    /// Runs an op's backward pass, and rounds what its formulas widened.
    #[doc(hidden)]
    fn run_backward<O: Op>(
        op: &O,
        saved: Saved<Self>,
        grads: Vec<Values<Self>>,
    ) -> Gradients<Self> {
        let dtype = grads[0].dtype();
        let rounded = |grad: Values<Self>| grad.map(|part| cast::<Self>(part, dtype));
        op.backward::<Self>(&saved, grads).into_iter().map(|grad| grad.map(rounded)).collect()
    }

    /// The sum of two gradients of one tensor.
    #[doc(hidden)]
    fn accumulate(total: FloatTensor<Self>, term: FloatTensor<Self>) -> FloatTensor<Self> {
        Self::float_add(term, total)
    }

    /// Adds the route for `O` to this backend, and to those that it wraps.
    #[doc(hidden)]
    fn register<O: Op>() {
        route::add::<Self, O>();
    }

    /// The limits of a CubeCL device for kernels of this dtype.
    #[doc(hidden)]
    fn limits(_device: &Device<Self>, _dtype: DType) -> Option<Limits> {
        None
    }

    /// Sends any queued launches to the device.
    #[doc(hidden)]
    fn start_queued(_device: &Device<Self>) {}
}

// These backends do not expose their buffers, so they use the portable bodies.

#[cfg(feature = "candle")]
#[allow(deprecated)]
impl<F: burn_candle::FloatCandleElement, I: burn_candle::IntCandleElement> InterleavedOps
    for burn_candle::Candle<F, I>
{
}

#[cfg(feature = "dispatch")]
impl InterleavedOps for burn_dispatch::Dispatch {}

/// `Router` and `RemoteBackend` are both aliases of this.
#[cfg(feature = "router")]
impl<R: burn_router::RunnerChannel> InterleavedOps for burn_router::BackendRouter<R> {}
