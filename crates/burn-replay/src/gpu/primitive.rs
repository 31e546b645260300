//! The tensors of a recording backend, with and without Fusion.

use std::sync::mpsc::{Sender, channel};

use burn_backend::TensorMetadata;
use burn_cubecl::CubeBackend;
use burn_cubecl::fusion::FusionCubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use burn_fusion::stream::{Operation, OperationStreams};
use burn_fusion::{FusionHandle, FusionTensor, NoOp, get_client};
use burn_ir::{CustomOpIr, HandleContainer, InitOperationIr, OperationIr, TensorIr};
use cubecl::Runtime;

use super::runtime::{Inner, RecordingDevice, RecordingRuntime};

pub(super) type Unfused<R> = CubeTensor<RecordingRuntime<R>>;
pub(super) type Fused<R> = FusionTensor<Fuser<R>>;
pub(super) type DeviceOf<P> = RecordingDevice<<<P as Primitive>::Inner as Runtime>::Device>;

type Fuser<R> = FusionCubeRuntime<RecordingRuntime<R>>;
/// The element types are arbitrary, since each handle carries its own dtype.
type AnyBackend<R> = CubeBackend<RecordingRuntime<R>, f32, i32, u32>;

pub(super) trait Primitive: TensorMetadata + 'static {
    type Inner: Inner;

    fn device(&self) -> &DeviceOf<Self>;

    /// Flushes to the server every op that this thread has queued in Fusion.
    fn drain(device: &DeviceOf<Self>);

    /// Flushes as [`Self::drain`] does, and returns the unfused tensors behind `tensors`.
    fn resolve(device: &DeviceOf<Self>, tensors: Vec<Self>) -> Vec<Unfused<Self::Inner>>;

    fn wrap(tensor: Unfused<Self::Inner>) -> Self;
}

impl<R: Inner> Primitive for Unfused<R> {
    type Inner = R;

    fn device(&self) -> &DeviceOf<Self> {
        &self.device
    }

    fn drain(_: &DeviceOf<Self>) {}

    fn resolve(_: &DeviceOf<Self>, tensors: Vec<Self>) -> Vec<Self> {
        tensors
    }

    fn wrap(tensor: Self) -> Self {
        tensor
    }
}

/// An op that fetches the buffers of many tensors from Fusion's thread in one round trip.
#[derive(Debug)]
struct Resolve<R: Inner>(Vec<TensorIr>, Sender<Unfused<R>>);

impl<R: Inner> Operation<Fuser<R>> for Resolve<R> {
    fn execute(&self, handles: &mut HandleContainer<FusionHandle<Fuser<R>>>) {
        for tensor in &self.0 {
            let _ = self.1.send(handles.get_float_tensor::<AnyBackend<R>>(tensor));
        }
    }
}

impl<R: Inner> Primitive for Fused<R> {
    type Inner = R;

    fn device(&self) -> &DeviceOf<Self> {
        self.client.device()
    }

    fn drain(device: &DeviceOf<Self>) {
        get_client::<AnyBackend<R>>(device).sync(|| ());
    }

    fn resolve(device: &DeviceOf<Self>, tensors: Vec<Self>) -> Vec<Unfused<R>> {
        let (client, count) = (get_client::<AnyBackend<R>>(device), tensors.len());
        let (sender, receiver) = channel();
        if count > 0 {
            let streams = OperationStreams::with_inputs(&tensors);
            let inputs: Vec<_> = tensors.into_iter().map(FusionTensor::into_ir).collect();
            let description = OperationIr::Custom(CustomOpIr::new("resolve", &inputs, &[]));
            client.register(streams, description, Resolve::<R>(inputs, sender));
        }
        client.sync(|| ());
        let resolved: Vec<_> = receiver.try_iter().collect();
        assert_eq!(resolved.len(), count, "an op failed on Fusion's thread, and the log says why");
        resolved
    }

    fn wrap(tensor: Unfused<R>) -> Self {
        let client = get_client::<AnyBackend<R>>(&tensor.device);
        let (shape, dtype) = (tensor.shape(), tensor.dtype);
        let init =
            InitOperationIr::create(shape, dtype, || client.register_tensor_handle(tensor.into()));
        let nothing = NoOp::<AnyBackend<R>>::new();
        client.register(OperationStreams::default(), OperationIr::Init(init), nothing).remove(0)
    }
}
