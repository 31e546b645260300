//! Finds an op's native bodies from a plain `B: Backend`. The function pointers to them are a *route*.
//!
//! The backends of the enabled features are listed here. An entry matches `B` if it has the same float
//! primitive and device types, which an `Any` downcast checks without `unsafe` or registration.

use alloc::vec::Vec;
use core::any::Any;

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{Backend, DType};

use super::{InterleavedOps, Limits, Op, Path, Values};
use crate::plan::storage::Storage;

/// How tensors `T` on devices `D` run the op `O`.
pub(crate) struct Route<T, D, O> {
    pub path: Path,
    run: fn(&O, Tensors<T>) -> Tensors<T>,
    limits: fn(&D, DType) -> Option<Limits>,
}

type Tensors<T> = Vec<Storage<T>>;
type RouteOf<B, O> = Route<FloatTensor<B>, Device<B>, O>;

#[allow(dead_code, reason = "the features may list no backend")]
const fn route_of<N: InterleavedOps, O: Op>() -> RouteOf<N, O> {
    Route { path: N::PATH, run: N::run::<O>, limits: N::limits }
}

#[allow(dead_code, reason = "the features may list no backend")]
fn downcast<B: Backend, O: Op>(route: &dyn Any) -> Option<RouteOf<B, O>> {
    let &Route { path, run, limits } = route.downcast_ref::<RouteOf<B, O>>()?;
    Some(Route { path, run, limits })
}

/// Makes the caller return the route of a listed backend, or of its Autodiff, if that matches `B`.
///
/// Types cannot be compared at compile time, but their sizes can. Comparing sizes first drops nearly every
/// entry from the binary, which would otherwise hold each op for each listed backend.
#[allow(unused_macros, reason = "the features may list no backend")]
macro_rules! try_listed {
    (@one $listed:ty) => {
        let route = const {
            let [own, listed] = [sizes::<B>(), sizes::<$listed>()];
            if own == listed { Some(route_of::<$listed, O>()) } else { None }
        };
        if let Some(route) = route
            && let Some(route) = downcast::<B, O>(&route)
        {
            return Some(route);
        }
    };
    (@gpu $runtime:ty) => {
        try_listed!(@cube $runtime);
        try_listed!(@cube burn_replay::RecordingRuntime<$runtime>);
    };
    (@cube $runtime:ty) => {
        try_listed!(@cube $runtime, [f32, burn_backend::f16, burn_backend::bf16, f64]);
    };
    (@cube $runtime:ty, [$($float:ty),*]) => {$(
        try_listed!(@cube $runtime, $float, [(i32, u8), (i32, u32), (i64, u8), (i64, u32)]);
    )*};
    (@cube $runtime:ty, $float:ty, [$(($int:ty, $bool:ty)),*]) => {$(
        try_listed!(burn_cubecl::CubeBackend<$runtime, $float, $int, $bool>);
        try_listed!(burn_fusion::Fusion<burn_cubecl::CubeBackend<$runtime, $float, $int, $bool>>);
    )*};
    ($listed:ty) => {
        try_listed!(@one $listed);
        #[cfg(feature = "autodiff")]
        try_listed!(@one burn_autodiff::Autodiff<$listed>);
    };
}

/// The sizes of a backend's types, in one number.
#[allow(dead_code, reason = "the features may list no backend")]
const fn sizes<B: Backend>() -> u64 {
    let elements = size_of::<B::FloatElem>() << 8 | size_of::<B::IntElem>() << 4;
    (size_of::<FloatTensor<B>>() as u64) << 40
        | (size_of::<Device<B>>() as u64) << 16
        | (elements | size_of::<B::BoolElem>()) as u64
}

pub(crate) fn find<B: Backend, O: Op>() -> Option<RouteOf<B, O>> {
    #[cfg(feature = "std")]
    if IS_PORTABLE.get() {
        return None;
    }
    #[cfg(feature = "flex")]
    try_listed!(burn_flex::Flex);
    #[cfg(feature = "ndarray")]
    {
        try_listed!(burn_ndarray::NdArray<f32, i64>);
        try_listed!(burn_ndarray::NdArray<f32, i32>);
        try_listed!(burn_ndarray::NdArray<f64, i64>);
        try_listed!(burn_ndarray::NdArray<f64, i32>);
    }
    #[cfg(feature = "cuda")]
    try_listed!(@gpu cubecl::cuda::CudaRuntime);
    #[cfg(feature = "rocm")]
    try_listed!(@gpu cubecl::hip::HipRuntime);
    #[cfg(feature = "wgpu")]
    try_listed!(@gpu cubecl::wgpu::WgpuRuntime);

    #[cfg(feature = "std")]
    return registered().iter().find_map(|route| downcast::<B, O>(route.as_ref()));
    #[cfg(not(feature = "std"))]
    None
}

#[cfg(feature = "std")]
fn registered() -> std::sync::MutexGuard<'static, Vec<Box<dyn Any + Send>>> {
    static ROUTES: std::sync::Mutex<Vec<Box<dyn Any + Send>>> = std::sync::Mutex::new(Vec::new());
    ROUTES.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Adds a route to a backend that has none. Without `std` there is nowhere to keep one.
pub(super) fn add<B: InterleavedOps, O: Op>() {
    #[cfg(feature = "std")]
    if find::<B, O>().is_none() {
        registered().push(Box::new(route_of::<B, O>()));
    }
}

/// The limits of `device` for kernels of this dtype, if `B` runs the op `O` as CubeCL kernels.
pub fn limits<B: Backend, O: Op>(device: &Device<B>, dtype: DType) -> Option<Limits> {
    find::<B, O>().and_then(|route| (route.limits)(device, dtype))
}

/// Whether `B` runs on wgpu, and so compiles to shaders. It needs no route.
pub(crate) fn runs_shaders<B: Backend>(device: &Device<B>) -> bool {
    B::name(device).contains("wgpu")
}

/// Runs `op` with the best bodies that `B` has.
pub fn run<B: Backend, O: Op>(op: &O, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
    match find::<B, O>() {
        Some(route) => (route.run)(op, inputs),
        None => op.portable::<B>(inputs),
    }
}

#[cfg(feature = "std")]
std::thread_local!(static IS_PORTABLE: core::cell::Cell<bool> = const { core::cell::Cell::new(false) });

/// Runs `test` with only the portable bodies on this thread, which gives tests their reference results.
#[cfg(feature = "std")]
pub fn with_portable_bodies<T>(test: impl FnOnce() -> T) -> T {
    let before = IS_PORTABLE.replace(true);
    let result = test();
    IS_PORTABLE.set(before);
    result
}
