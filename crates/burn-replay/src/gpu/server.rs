//! A server that forwards every call to the inner runtime's server, and notes it on any open tape.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cubecl::bytes::Bytes;
use cubecl::device::{Device, DeviceId, DeviceService, ServerUtilitiesHandle};
use cubecl::device_handle::DeviceHandle;
use cubecl::future::DynFut;
use cubecl::ir::ElemType;
use cubecl::profile::ProfileDuration;
use cubecl::server::*;
use cubecl::stream_id::StreamId;
use cubecl::{CubeTask, Runtime};
use cubecl_runtime::logging::ServerLogger;
use cubecl_runtime::memory_management::{ManagedMemoryHandle, MemoryAllocationMode, MemoryUsage};
use cubecl_runtime::storage::{ComputeStorage, ManagedResource};

use super::graph::Driver;
use super::program::Task;
use super::runtime::{Client, Inner, RecordingDevice, RecordingRuntime};
use super::tape::Tape;
use crate::Reason;

pub struct Server<R: Inner> {
    pub(super) inner: R::Server,
    pub(super) driver: Option<Box<dyn Driver<R>>>,
    /// The open tape of each stream that is being recorded.
    pub(super) tapes: HashMap<StreamId, Tape<R>>,
    /// The streams whose kernels the driver compiles as they are launched.
    compiling: HashSet<StreamId>,
    /// The first failure of a graph, which the stream's next read or sync reports.
    pub(super) errors: HashMap<StreamId, ServerError>,
    utilities: Arc<ServerUtilities<Self>>,
}

/// The ways to reach a device's server from another thread.
#[derive(Clone)]
pub(super) struct Link<R: Inner> {
    pub device: RecordingDevice<R::Device>,
    pub client: Client<R>,
    server: DeviceHandle<Server<R>>,
}

impl<R: Inner> Link<R> {
    pub fn new(device: RecordingDevice<R::Device>) -> Self {
        let server = DeviceHandle::new(device.to_id());
        Self { client: RecordingRuntime::client(&device), server, device }
    }

    /// Starts `job` after all that this thread has queued.
    pub fn send(&self, job: impl FnOnce(&mut Server<R>, StreamId) + Send + 'static) {
        let stream = StreamId::current();
        self.server.submit(move |server| job(server, stream));
        self.server.flush_queue();
    }

    /// As [`Self::send`], but waits for the result of `job`. It does not wait for the device.
    pub fn ask<T: Send>(&self, job: impl FnOnce(&mut Server<R>, StreamId) -> T + Send) -> T {
        let stream = StreamId::current();
        self.server.submit_blocking(move |server| job(server, stream)).expect("the server runs")
    }

    /// Has the driver compile this thread's kernels on other cores, while the server compiles its own copies.
    pub fn compile_ahead(&self) -> CompilingAhead<R> {
        self.send(|server, stream| _ = server.compiling.insert(stream));
        CompilingAhead(self.clone())
    }
}

/// Dropping it waits for the kernels, since a program must not exit while a thread is inside the compiler.
pub(super) struct CompilingAhead<R: Inner>(Link<R>);

impl<R: Inner> Drop for CompilingAhead<R> {
    fn drop(&mut self) {
        let stream = StreamId::current();
        // A server that has failed must not turn the step's panic into an abort.
        let _ = self.0.server.submit_blocking(move |server| {
            server.compiling.remove(&stream);
            server.driver.iter_mut().for_each(|driver| driver.finish_compiling());
        });
    }
}

impl<R: Inner> Server<R> {
    /// Waits for all graphs, which run on their own stream. Call it before work that may touch their buffers.
    pub(super) fn settle(&mut self, stream: StreamId) {
        if let Some(Err(error)) = self.driver.as_mut().map(|driver| driver.wait()) {
            self.errors.entry(stream).or_insert(error);
        }
    }

    /// Waits for all graphs, and marks the stream's open tape as impossible to replay, for `reason`.
    fn interrupt(&mut self, stream: StreamId, reason: Reason) {
        self.settle(stream);
        if let Some(tape) = self.tapes.get_mut(&stream) {
            tape.object(reason);
        }
    }

    fn tell_others<'a>(
        &mut self,
        stream: StreamId,
        used: impl Iterator<Item = &'a Binding> + Clone,
    ) {
        let others = self.tapes.iter_mut().filter(|(own, _)| **own != stream);
        others.for_each(|(_, tape)| tape.note_foreign_use(used.clone()));
    }

    fn after_errors<T: Send + 'static>(
        &mut self,
        stream: StreamId,
        job: impl FnOnce(&mut R::Server) -> DynFut<Result<T, ServerError>>,
    ) -> DynFut<Result<T, ServerError>> {
        self.interrupt(stream, Reason::ReadsBack);
        match self.errors.remove(&stream) {
            Some(error) => Box::pin(async { Err(error) }),
            None => job(&mut self.inner),
        }
    }
}

impl<R: Inner> std::fmt::Debug for Server<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("inner", &self.inner).finish_non_exhaustive()
    }
}

/// Forwards to the inner server's memory layout policy.
pub struct Policy<R: Runtime>(Arc<ServerUtilities<R::Server>>);

impl<R: Runtime> MemoryLayoutPolicy for Policy<R> {
    fn apply(
        &self,
        stream: StreamId,
        descriptors: &[MemoryLayoutDescriptor],
    ) -> (Handle, Vec<MemoryLayout>) {
        self.0.layout_policy.apply(stream, descriptors)
    }
}

impl<R: Inner> DeviceService for Server<R> {
    fn init(device: DeviceId) -> Self {
        let mut inner = R::Server::init(device);
        let of = ComputeServer::utilities(&inner);
        let (properties, logger, info) =
            (of.properties.clone(), of.logger.clone(), of.info.clone());
        Self {
            utilities: Arc::new(ServerUtilities::new(properties, logger, info, Policy(of))),
            driver: R::driver(&mut inner, device),
            tapes: HashMap::new(),
            compiling: HashSet::new(),
            errors: HashMap::new(),
            inner,
        }
    }

    fn utilities(&self) -> ServerUtilitiesHandle {
        self.utilities.clone()
    }
}

type Resource<S> = <<S as ComputeServer>::Storage as ComputeStorage>::Resource;

impl<R: Inner> ComputeServer for Server<R> {
    type Kernel = Box<dyn CubeTask<R::Compiler>>;
    type Info = <R::Server as ComputeServer>::Info;
    type MemoryLayoutPolicy = Policy<R>;
    type Storage = <R::Server as ComputeServer>::Storage;

    fn initialize_memory(&mut self, memory: ManagedMemoryHandle, size: u64, stream: StreamId) {
        for (&own, tape) in &mut self.tapes {
            match own == stream {
                true => tape.note_allocation(&memory, size, stream),
                false => tape.note_foreign_allocation(&memory),
            }
        }
        self.inner.initialize_memory(memory, size, stream);
    }

    /// No need to wait for graphs: a client writes only to newly allocated memory, which no graph holds.
    fn write(&mut self, uploads: Vec<(CopyDescriptor, Bytes)>, stream: StreamId) {
        if let Some(tape) = self.tapes.get_mut(&stream) {
            uploads.iter().for_each(|(place, bytes)| tape.note_upload(place, bytes));
        }
        self.inner.write(uploads, stream);
    }

    unsafe fn launch(
        &mut self,
        mut kernel: Self::Kernel,
        count: CubeCount,
        arguments: KernelArguments,
        mode: ExecutionMode,
        stream: StreamId,
    ) {
        R::inspect(&*kernel, mode);
        self.settle(stream);
        self.tell_others(stream, arguments.buffers.iter());
        let (tape, is_compiling) = (self.tapes.get_mut(&stream), self.compiling.contains(&stream));
        if tape.is_some() || is_compiling {
            let task = Task::<R>::new(kernel);
            tape.into_iter().for_each(|tape| tape.note_launch(&task, &count, &arguments, mode));
            self.driver.iter_mut().for_each(|driver| driver.compile_ahead(&task, mode));
            kernel = Box::new(task);
        }
        // SAFETY: the launch is forwarded unchanged, so the caller's guarantees hold.
        unsafe { self.inner.launch(kernel, count, arguments, mode, stream) }
    }

    fn read(
        &mut self,
        places: Vec<CopyDescriptor>,
        stream: StreamId,
    ) -> DynFut<Result<Vec<Bytes>, ServerError>> {
        self.tell_others(stream, places.iter().map(|place| &place.handle));
        self.after_errors(stream, |inner| inner.read(places, stream))
    }

    fn sync(&mut self, stream: StreamId) -> DynFut<Result<(), ServerError>> {
        self.after_errors(stream, |inner| inner.sync(stream))
    }

    fn get_resource(
        &mut self,
        binding: Binding,
        stream: StreamId,
    ) -> Result<ManagedResource<Resource<Self>>, ServerError> {
        // The pointer may go to a library that no tape sees. Not on wgpu, where this is used to submit early.
        if !R::NAME.starts_with("wgpu") {
            self.interrupt(stream, Reason::ReadsBack);
        }
        self.inner.get_resource(binding, stream)
    }

    fn start_profile(&mut self, stream: StreamId) -> Result<ProfilingToken, ServerError> {
        // Autotune is timing a new shape. It will have cached its choice by the next recording.
        self.interrupt(stream, Reason::Recording);
        self.inner.start_profile(stream)
    }

    fn end_profile(
        &mut self,
        stream: StreamId,
        token: ProfilingToken,
    ) -> Result<ProfileDuration, ProfileError> {
        self.interrupt(stream, Reason::ReadsBack);
        self.inner.end_profile(stream, token)
    }

    fn staging(&mut self, sizes: &[usize], stream: StreamId) -> Result<Vec<Bytes>, ServerError> {
        self.inner.staging(sizes, stream)
    }

    fn logger(&self) -> Arc<ServerLogger> {
        self.inner.logger()
    }

    fn utilities(&self) -> Arc<ServerUtilities<Self>> {
        self.utilities.clone()
    }

    fn flush(&mut self, stream: StreamId) -> Result<(), ServerError> {
        self.errors.remove(&stream).map_or_else(|| self.inner.flush(stream), Err)
    }

    fn memory_usage(&mut self, stream: StreamId) -> Result<MemoryUsage, ServerError> {
        self.inner.memory_usage(stream)
    }

    fn memory_cleanup(&mut self, stream: StreamId) {
        self.settle(stream);
        self.inner.memory_cleanup(stream);
    }

    fn allocation_mode(&mut self, mode: MemoryAllocationMode, stream: StreamId) {
        self.inner.allocation_mode(mode, stream);
    }
}

impl<R: Inner> ServerCommunication for Server<R> {
    const SERVER_COMM_ENABLED: bool = R::Server::SERVER_COMM_ENABLED;

    fn sync_collective(&mut self, stream: StreamId) -> Result<(), ServerError> {
        self.interrupt(stream, Reason::Unsupported);
        self.inner.sync_collective(stream)
    }

    fn comm_init(&mut self, devices: Vec<DeviceId>) -> Result<(), ServerError> {
        self.inner.comm_init(devices)
    }

    fn all_reduce(
        &mut self,
        from: Binding,
        to: Binding,
        dtype: ElemType,
        stream: StreamId,
        op: ReduceOperation,
        devices: Vec<DeviceId>,
    ) -> Result<(), ServerError> {
        self.interrupt(stream, Reason::Unsupported);
        self.inner.all_reduce(from, to, dtype, stream, op, devices)
    }

    fn send(
        &mut self,
        place: CopyDescriptor,
        dtype: ElemType,
        stream: StreamId,
        to: DeviceId,
    ) -> Result<(), ServerError> {
        self.interrupt(stream, Reason::Unsupported);
        self.inner.send(place, dtype, stream, to)
    }

    fn recv(
        &mut self,
        handle: Handle,
        dtype: ElemType,
        stream: StreamId,
        from: DeviceId,
    ) -> Result<(), ServerError> {
        self.interrupt(stream, Reason::Unsupported);
        self.inner.recv(handle, dtype, stream, from)
    }
}
