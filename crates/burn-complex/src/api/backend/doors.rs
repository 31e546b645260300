//! [`InterleavedOps`](super::InterleavedOps) for Burn's backends: thin doors to the ops.

/// The methods, given what runs an op and, for a decorator, the backend whose own doors it wraps.
#[cfg(any(feature = "autodiff", feature = "cubecl", feature = "flex", feature = "ndarray"))]
macro_rules! methods {
    ($run:expr $(, $inner:ty)?) => {
        fn interleaved_elementwise(
            op: super::ElementwiseOp,
            operands: alloc::vec::Vec<crate::contract::Values<Self>>,
        ) -> crate::contract::Values<Self> {
            let outputs = $run(&op, operands $(, |op, operands| {
                alloc::vec![<$inner>::interleaved_elementwise(*op, operands)]
            })?);
            crate::contract::only(outputs)
        }

        fn interleaved_matmul(
            lhs: burn_backend::tensor::FloatTensor<Self>,
            rhs: burn_backend::tensor::FloatTensor<Self>,
        ) -> burn_backend::tensor::FloatTensor<Self> {
            crate::ops::product::multiply_pairs::<Self>(lhs, rhs, Self::interleaved_product)
        }

        fn interleaved_product(
            op: &crate::ops::product::Product,
            inputs: alloc::vec::Vec<crate::contract::Values<Self>>,
        ) -> alloc::vec::Vec<crate::contract::Values<Self>> {
            $run(op, inputs $(, <$inner>::interleaved_product)?)
        }
    };
}

#[cfg(feature = "autodiff")]
impl<B, C> super::InterleavedOps for burn_autodiff::Autodiff<B, C>
where
    B: super::InterleavedOps,
    C: burn_autodiff::checkpoint::strategy::CheckpointStrategy,
{
    methods!(crate::contract::autodiff::run::<B, C, _>, B);
}

#[cfg(feature = "cubecl")]
impl<B> super::InterleavedOps for burn_fusion::Fusion<B>
where
    B: super::InterleavedOps + burn_fusion::FusionBackend,
{
    methods!(crate::contract::fusion::run::<B, _>, B);
}

#[cfg(feature = "cubecl")]
impl<R, F, I, BT> super::InterleavedOps for burn_cubecl::CubeBackend<R, F, I, BT>
where
    R: burn_cubecl::CubeRuntime,
    F: burn_cubecl::FloatElement,
    I: burn_cubecl::IntElement,
    BT: burn_cubecl::BoolElement,
{
    methods!(<Self as super::NativeBackend>::run);
}

#[cfg(feature = "flex")]
impl super::InterleavedOps for burn_flex::Flex {
    methods!(<Self as super::NativeBackend>::run);
}

#[cfg(feature = "ndarray")]
impl<E, I, Q> super::InterleavedOps for burn_ndarray::NdArray<E, I, Q>
where
    E: burn_ndarray::FloatNdArrayElement,
    I: burn_ndarray::IntNdArrayElement,
    Q: burn_ndarray::QuantElement,
    burn_ndarray::NdArrayTensor:
        From<burn_ndarray::SharedArray<E>> + From<burn_ndarray::SharedArray<I>>,
{
    methods!(<Self as super::NativeBackend>::run);
}

// The buffers of the remaining backends are out of reach, so they keep the portable bodies.

#[cfg(feature = "candle")]
#[allow(deprecated)]
impl<F: burn_candle::FloatCandleElement, I: burn_candle::IntCandleElement> super::InterleavedOps
    for burn_candle::Candle<F, I>
{
}

#[cfg(feature = "dispatch")]
impl super::InterleavedOps for burn_dispatch::Dispatch {}

/// `Router` and `RemoteBackend` are both aliases of this.
#[cfg(feature = "router")]
impl<R: burn_router::RunnerChannel> super::InterleavedOps for burn_router::BackendRouter<R> {}
