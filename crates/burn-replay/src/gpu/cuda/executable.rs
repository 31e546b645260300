//! Builds a CUDA graph node by node. Stream capture would serialise it, and CubeCL's stream is private.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cubecl::bytes::Bytes;
use cubecl::cuda::CudaRuntime;
use cubecl::server::{Binding, ComputeServer, Handle, ServerError};
use cubecl::stream_id::StreamId;
use cudarc::driver::sys::{self, CUgraphNode, CUmemorytype};
use cudarc::driver::{CudaContext, result};

use super::super::graph::{Node, Work};
use super::super::program::Launch;
use super::kernels::{Kernel, Kernels};
use super::{InnerServer, address, failure};

pub(super) struct CudaExecutable {
    context: Arc<CudaContext>,
    graph: sys::CUgraph,
    pub executable: sys::CUgraphExec,
    /// Keeps alive all the memory that the nodes point to.
    held: Vec<Binding>,
}

// SAFETY: only the server's thread launches it, and CUDA lets any thread destroy it.
unsafe impl Send for CudaExecutable {}
// SAFETY: as above.
unsafe impl Sync for CudaExecutable {}

impl Drop for CudaExecutable {
    fn drop(&mut self) {
        let _ = self.context.bind_to_thread();
        // SAFETY: nothing else owns the two handles, and each run keeps `self` alive until it has ended.
        unsafe {
            if !self.executable.is_null() {
                let _ = result::graph::exec_destroy(self.executable);
            }
            let _ = result::graph::destroy(self.graph);
        }
    }
}

/// Uploads a launch's shapes and strides, to a buffer that the kernel takes after its tensor buffers.
fn upload_metadata(
    server: &mut InnerServer,
    launch: &Launch<CudaRuntime>,
    stream: StreamId,
) -> Option<Binding> {
    let words = launch.info.get(launch.static_len..).filter(|words| !words.is_empty())?;
    let handle = Handle::new(stream, size_of_val(words) as u64);
    server.initialize_memory(handle.memory.clone(), handle.size(), stream);
    let place = handle.clone().copy_descriptor([words.len()].into(), [1].into(), size_of::<u64>());
    server.write(vec![(place, Bytes::from_elems(words.to_vec()))], stream);
    Some(handle.binding())
}

impl CudaExecutable {
    pub fn new(
        context: &Arc<CudaContext>,
        kernels: &Kernels,
        server: &mut InnerServer,
        nodes: Vec<Node<'_, CudaRuntime>>,
        stream: StreamId,
    ) -> Result<Self, ServerError> {
        context.bind_to_thread().map_err(failure)?;
        let mut graph = null_mut();
        // SAFETY: it writes one handle.
        unsafe { sys::cuGraphCreate(&mut graph, 0) }.result().map_err(failure)?;
        let mut this =
            Self { context: context.clone(), graph, executable: null_mut(), held: Vec::new() };

        let mut added = Vec::new();
        for Node { work, mut buffers, after } in nodes {
            if let Work::Launch(launch) = work {
                buffers.extend(upload_metadata(server, launch, stream));
            }
            let addresses = buffers.iter().map(|buffer| address(server, buffer, stream));
            let mut addresses = addresses.collect::<Result<Vec<_>, _>>()?;
            let after: Vec<_> = after.iter().map(|&node| added[node]).collect();
            added.push(match work {
                Work::Launch(launch) => {
                    this.add_launch(launch, kernels.of(launch), &mut addresses, &after)?
                }
                Work::Copy => {
                    this.add_copy([addresses[0], addresses[1]], buffers[0].size_in_used(), &after)?
                }
            });
            this.held.extend(buffers);
        }
        // SAFETY: the graph is whole, and this writes one handle.
        unsafe { sys::cuGraphInstantiateWithFlags(&mut this.executable, graph, 0) }
            .result()
            .map_err(failure)?;
        Ok(this)
    }

    fn add_launch(
        &mut self,
        launch: &Launch<CudaRuntime>,
        kernel: &Kernel,
        addresses: &mut [u64],
        after: &[CUgraphNode],
    ) -> Result<CUgraphNode, ServerError> {
        let pointers = addresses.iter_mut().map(|address| (&raw mut *address).cast::<c_void>());
        let mut arguments: Vec<_> =
            pointers.chain([launch.info.as_ptr().cast_mut().cast()]).collect();
        let parameters = sys::CUDA_KERNEL_NODE_PARAMS {
            func: kernel.function,
            gridDimX: launch.cubes[0],
            gridDimY: launch.cubes[1],
            gridDimZ: launch.cubes[2],
            blockDimX: kernel.threads.x,
            blockDimY: kernel.threads.y,
            blockDimZ: kernel.threads.z,
            sharedMemBytes: kernel.shared_bytes,
            kernelParams: arguments.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        };
        let mut node = null_mut();
        // SAFETY: the arguments are in the order in which CubeCL's server passes them, and CUDA copies them.
        unsafe {
            sys::cuGraphAddKernelNode_v2(
                &mut node,
                self.graph,
                after.as_ptr(),
                after.len(),
                &parameters,
            )
        }
        .result()
        .map_err(failure)?;
        Ok(node)
    }

    fn add_copy(
        &mut self,
        [from, to]: [u64; 2],
        len: u64,
        after: &[CUgraphNode],
    ) -> Result<CUgraphNode, ServerError> {
        let parameters = sys::CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            srcHost: null(),
            srcDevice: from,
            srcArray: null_mut(),
            reserved0: null_mut(),
            srcPitch: 0,
            srcHeight: 0,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            dstHost: null_mut(),
            dstDevice: to,
            dstArray: null_mut(),
            reserved1: null_mut(),
            dstPitch: 0,
            dstHeight: 0,
            WidthInBytes: len as usize,
            Height: 1,
            Depth: 1,
        };
        let (mut node, context) = (null_mut(), self.context.cu_ctx());
        // SAFETY: both buffers have `len` bytes, and this graph holds them.
        unsafe {
            sys::cuGraphAddMemcpyNode(
                &mut node,
                self.graph,
                after.as_ptr(),
                after.len(),
                &parameters,
                context,
            )
        }
        .result()
        .map_err(failure)?;
        Ok(node)
    }
}
