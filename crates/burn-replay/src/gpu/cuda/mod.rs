//! Runs graphs on their own CUDA stream. CubeCL's streams are private, so the host does the ordering: it
//! waits for CubeCL's stream before it starts a graph, and for all graphs before any launch by CubeCL.

mod executable;
mod kernels;

use std::collections::VecDeque;
use std::sync::Arc;

use cubecl::Runtime;
use cubecl::cuda::CudaRuntime;
use cubecl::device::DeviceId;
use cubecl::server::{Binding, ComputeServer, ExecutionMode, ServerError};
use cubecl::stream_id::StreamId;
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, result};

use super::graph::{Driver, Executable, Node, Run};
use super::program::{Program, Task};
use executable::CudaExecutable;
use kernels::Kernels;

type InnerServer = <CudaRuntime as Runtime>::Server;

/// The most graph runs in flight: enough to keep the GPU busy while the host prepares the next one.
const MOST_RUNS: usize = 3;

fn failure(error: impl std::fmt::Debug) -> ServerError {
    ServerError::Generic { reason: format!("{error:?}"), backtrace: Default::default() }
}

/// The device address of `buffer`. As a side effect, `stream` waits for the stream that wrote the buffer.
fn address(
    server: &mut InnerServer,
    buffer: &Binding,
    stream: StreamId,
) -> Result<u64, ServerError> {
    Ok(server.get_resource(buffer.clone(), stream)?.resource().ptr)
}

/// A copy of `len` bytes between two device addresses.
struct Transfer {
    from: u64,
    to: u64,
    len: u64,
}

impl Transfer {
    fn reads_from(&self, other: &Self) -> bool {
        self.from < other.to + other.len && other.to < self.from + self.len
    }
}

/// A run that may not have ended.
struct Running {
    run: Run,
    outputs: Vec<Transfer>,
    end: CudaEvent,
}

pub(super) struct Cuda {
    stream: Arc<CudaStream>,
    /// A second stream, which copies a run's inputs while the previous run is still executing.
    feeder: Arc<CudaStream>,
    kernels: Kernels,
    runs: VecDeque<Running>,
}

impl Cuda {
    pub fn open(server: &mut InnerServer, device: DeviceId) -> Result<Self, ServerError> {
        let context = CudaContext::new(device.index_id.into()).map_err(failure)?;
        let [stream, feeder] = [(); 2].map(|()| context.new_stream().map_err(failure));
        Ok(Self {
            stream: stream?,
            feeder: feeder?,
            kernels: Kernels::new(server, context)?,
            runs: VecDeque::new(),
        })
    }

    fn wait_until(&mut self, most_runs: usize) -> Result<(), ServerError> {
        let ended =
            self.runs.drain(..self.runs.len().saturating_sub(most_runs)).collect::<Vec<_>>();
        ended.last().map_or(Ok(()), |last| last.end.synchronize().map_err(failure))
    }
}

impl Driver<CudaRuntime> for Cuda {
    fn compile_ahead(&mut self, task: &Task<CudaRuntime>, mode: ExecutionMode) {
        self.kernels.start(task, mode);
    }

    fn finish_compiling(&mut self) {
        self.kernels.finish();
    }

    fn compile(&mut self, program: &Program<CudaRuntime>) -> Result<Vec<Vec<bool>>, ServerError> {
        if program.launches().any(|launch| !launch.tensor_maps.is_empty()) {
            return Err(failure("one of Burn's kernels takes a tensor map"));
        }
        self.kernels.compile(program)?;
        let writes = program.launches().map(|launch| {
            let writes = &self.kernels.of(launch).writes;
            let is_whole = writes.len() == launch.spans.len();
            is_whole.then(|| writes.clone()).ok_or_else(|| failure("a launch has spare buffers"))
        });
        writes.collect()
    }

    fn instantiate(
        &mut self,
        server: &mut InnerServer,
        nodes: Vec<Node<'_, CudaRuntime>>,
        stream: StreamId,
    ) -> Result<Executable, ServerError> {
        Ok(Arc::new(CudaExecutable::new(
            self.stream.context(),
            &self.kernels,
            server,
            nodes,
            stream,
        )?))
    }

    fn start(
        &mut self,
        server: &mut InnerServer,
        run: Run,
        stream: StreamId,
    ) -> Result<(), ServerError> {
        let mut copies = |pairs: &[[Binding; 2]]| {
            let each =
                pairs.iter().filter(|[from, _]| from.size_in_used() > 0).map(|[from, to]| {
                    let len = from.size_in_used();
                    Ok(Transfer {
                        from: address(server, from, stream)?,
                        to: address(server, to, stream)?,
                        len,
                    })
                });
            each.collect::<Result<Vec<_>, ServerError>>()
        };
        let (before, after) = (copies(&run.before)?, copies(&run.after)?);
        // Only a flush or a launch frees what was uploaded.
        server.flush(stream)?;
        cubecl::future::block_on(server.sync(stream))?;
        self.wait_until(MOST_RUNS - 1)?;

        let graph = run.executable.downcast_ref::<CudaExecutable>().expect("this driver made it");
        let copy = |copies: &[Transfer], on: &CudaStream| {
            // SAFETY: both buffers have `len` bytes, and the run holds them until it has ended.
            let one = |&Transfer { from, to, len }| unsafe {
                result::memcpy_dtod_async(to, from, len as usize, on.cu_stream())
            };
            copies.iter().try_for_each(one).map_err(failure)
        };
        if !before.is_empty() {
            // An earlier run may still be reading the copies' destinations, or writing their sources.
            let is_in_the_way = |earlier: &&Running| {
                let is_input =
                    |output: &Transfer| before.iter().any(|input| input.reads_from(output));
                Arc::ptr_eq(&earlier.run.executable, &run.executable)
                    || earlier.outputs.iter().any(is_input)
            };
            if let Some(earlier) = self.runs.iter().rfind(is_in_the_way) {
                self.feeder.wait(&earlier.end).map_err(failure)?;
            }
            copy(&before, &self.feeder)?;
            self.stream.join(&self.feeder).map_err(failure)?;
        }
        // SAFETY: the run holds the graph and its memory, and starts after all earlier ones.
        unsafe { result::graph::launch(graph.executable, self.stream.cu_stream()) }
            .map_err(failure)?;
        copy(&after, &self.stream)?;
        let end = self.stream.record_event(None).map_err(failure)?;
        self.runs.push_back(Running { run, outputs: after, end });
        Ok(())
    }

    fn wait(&mut self) -> Result<(), ServerError> {
        self.wait_until(0)
    }
}
