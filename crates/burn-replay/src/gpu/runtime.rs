//! The recording runtime, which wraps a CubeCL runtime, with its device and backend types.

use std::marker::PhantomData;

use burn_backend::{Backend, DeviceOps};
use burn_cubecl::{BoolElement, CubeBackend, FloatElement, IntElement};
use burn_fusion::{Fusion, FusionBackend};
use cubecl::client::ComputeClient;
use cubecl::device::{Device, DeviceId};
use cubecl::ir::TargetProperties;
use cubecl::server::{ComputeServer, ExecutionMode};
use cubecl::zspace::{Shape, Strides};
use cubecl::{CubeTask, Runtime};

use super::graph::Driver;
use super::server::Server;

/// A runtime that can be recorded.
pub trait Inner: Runtime<Device: DeviceOps, Server: ComputeServer<Info: Clone>> {
    /// The inner runtime's name, which kernels test. Only wgpu's own client can add its shading language.
    const NAME: &'static str;

    /// The driver that runs graphs, if this runtime has one.
    fn driver(_server: &mut Self::Server, _device: DeviceId) -> Option<Box<dyn Driver<Self>>> {
        None
    }

    /// Sees each kernel before its launch. A test compiles it for another language here.
    fn inspect(_kernel: &dyn CubeTask<Self::Compiler>, _mode: ExecutionMode) {}
}

#[cfg(feature = "cuda")]
impl Inner for cubecl::cuda::CudaRuntime {
    const NAME: &'static str = "cuda";

    fn driver(server: &mut Self::Server, device: DeviceId) -> Option<Box<dyn Driver<Self>>> {
        let driver = super::cuda::Cuda::open(server, device);
        Some(Box::new(driver.inspect_err(|error| log::warn!("No CUDA graphs: {error}")).ok()?))
    }
}

#[cfg(feature = "rocm")]
impl Inner for cubecl::hip::HipRuntime {
    const NAME: &'static str = "hip";
}

#[cfg(feature = "wgpu")]
impl Inner for cubecl::wgpu::WgpuRuntime {
    const NAME: &'static str = "wgpu<recording>";
}

/// A backend such as `Cuda` or `Wgpu`, on which [`Recorded`](crate::Recorded) functions are replayed.
/// It is an ordinary backend otherwise, with memory and compiled kernels of its own.
///
/// ```ignore
/// type B = Autodiff<Recording<Cuda>>;
/// ```
pub type Recording<B> = <B as Recordable>::Recording;

/// A backend that has a [`Recording`] version: CUDA, ROCm or wgpu, with or without Fusion.
pub trait Recordable: Backend {
    /// See [`Recording`].
    type Recording: Backend;
}

impl<R: Inner, F: FloatElement, I: IntElement, BT: BoolElement> Recordable
    for CubeBackend<R, F, I, BT>
{
    type Recording = CubeBackend<RecordingRuntime<R>, F, I, BT>;
}

impl<B: FusionBackend + Recordable<Recording: FusionBackend>> Recordable for Fusion<B> {
    type Recording = Fusion<B::Recording>;
}

/// The device of a [`Recording`] backend: the default one, or `device.into()`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct RecordingDevice<D> {
    inner: D,
    /// Makes this type larger than `D`: generic code tells backends apart at compile time by type sizes.
    _mark: [u64; 2],
}

impl<D: Device> From<D> for RecordingDevice<D> {
    fn from(inner: D) -> Self {
        Self { inner, _mark: [0; 2] }
    }
}

impl<D: Device> std::fmt::Debug for RecordingDevice<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(f)
    }
}

impl<D: Device> Device for RecordingDevice<D> {
    fn from_id(id: DeviceId) -> Self {
        D::from_id(id).into()
    }

    fn to_id(&self) -> DeviceId {
        self.inner.to_id()
    }
}

impl<D: DeviceOps> DeviceOps for RecordingDevice<D> {}

/// The CubeCL runtime of a [`Recording`] backend. It sees every launch beneath Autodiff and Fusion.
#[derive(Clone, Debug)]
pub struct RecordingRuntime<R>(PhantomData<R>);

pub(super) type Client<R> = ComputeClient<RecordingRuntime<R>>;
type Info<R> = <<R as Runtime>::Server as ComputeServer>::Info;

impl<R: Inner> Runtime for RecordingRuntime<R> {
    type Compiler = R::Compiler;
    type Server = Server<R>;
    type Device = RecordingDevice<R::Device>;

    fn client(device: &Self::Device) -> Client<R> {
        ComputeClient::load(device)
    }

    fn name(_: &Client<R>) -> &'static str {
        R::NAME
    }

    fn require_array_lengths() -> bool {
        R::require_array_lengths()
    }

    fn max_cube_count() -> (u32, u32, u32) {
        R::max_cube_count()
    }

    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        R::can_read_tensor(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        R::target_properties()
    }

    fn enumerate_devices(kind: u16, info: &Info<R>) -> Vec<DeviceId> {
        R::enumerate_devices(kind, info)
    }

    fn enumerate_all_devices(info: &Info<R>) -> Vec<DeviceId> {
        R::enumerate_all_devices(info)
    }
}
