//! Compiles a graph's kernels in parallel. CubeCL's server has compiled them too, but keeps them private.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use cubecl::cuda::{CudaCompiler, CudaRuntime, install};
use cubecl::ir::{StorageType, UIntKind};
use cubecl::server::{
    ComputeServer, CubeCount, CubeDim, ExecutionMode, KernelArguments, ServerError,
};
use cubecl::stream_id::StreamId;
use cubecl::{CompilationError, Compiler, CubeTask};
use cubecl_runtime::id::KernelId;
use cubecl_runtime::kernel::{CompiledKernel, KernelMetadata, Visibility};
use cudarc::driver::sys::{CUfunction, CUfunction_attribute};
use cudarc::driver::{CudaContext, result};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use rayon::prelude::*;

use super::super::program::Launch;
use super::{InnerServer, failure};

type Options = <CudaCompiler as Compiler>::CompilationOptions;

/// A kernel that only reports the options that the server compiles with, and then fails.
struct Probe(Sender<Options>);

impl KernelMetadata for Probe {
    fn id(&self) -> KernelId {
        KernelId::new::<Self>()
    }

    fn address_type(&self) -> StorageType {
        UIntKind::U32.into()
    }
}

impl CubeTask<CudaCompiler> for Probe {
    fn compile(
        &self,
        _: &mut CudaCompiler,
        options: &Options,
        _: ExecutionMode,
        _: StorageType,
    ) -> Result<CompiledKernel<CudaCompiler>, CompilationError> {
        let _ = self.0.send(options.clone());
        Err(CompilationError::Generic { reason: String::new(), backtrace: Default::default() })
    }
}

pub(super) struct Kernel {
    pub function: CUfunction,
    pub threads: CubeDim,
    pub shared_bytes: u32,
    /// For each buffer argument, whether the kernel may write to it.
    pub writes: Vec<bool>,
}

// SAFETY: any thread may use a CUDA function, and its module is never unloaded.
unsafe impl Send for Kernel {}

pub(super) struct Kernels {
    context: Arc<CudaContext>,
    options: Options,
    compiled: HashMap<KernelId, Kernel>,
}

fn id_of(launch: &Launch<CudaRuntime>) -> KernelId {
    let mut id = launch.task.id();
    id.mode(launch.mode);
    id
}

impl Kernels {
    /// The server must be new, since this clears its errors.
    pub fn new(server: &mut InnerServer, context: Arc<CudaContext>) -> Result<Self, ServerError> {
        let ((sender, receiver), stream) = (channel(), StreamId { value: 0 });
        let (probe, once) = (Box::new(Probe(sender)), CubeCount::Static(1, 1, 1));
        // SAFETY: the probe fails to compile, and so never runs.
        unsafe {
            server.launch(probe, once, KernelArguments::new(), ExecutionMode::Checked, stream)
        };
        let _ = server.flush(stream);
        let options: Options = receiver.try_recv().map_err(failure)?;
        if !options.supports_features.grid_constants {
            return Err(failure("the GPU is older than Volta"));
        }
        Ok(Self { context, options, compiled: HashMap::new() })
    }

    pub fn of(&self, launch: &Launch<CudaRuntime>) -> &Kernel {
        &self.compiled[&id_of(launch)]
    }

    pub fn compile<'a>(
        &mut self,
        launches: impl Iterator<Item = &'a Launch<CudaRuntime>>,
    ) -> Result<(), ServerError> {
        let mut missing: HashMap<_, _> = launches.map(|launch| (id_of(launch), launch)).collect();
        missing.retain(|id, _| !self.compiled.contains_key(id));
        if missing.is_empty() {
            return Ok(());
        }
        let (context, options) = (&self.context, &self.options);
        // Use a private pool: rayon's global pool may be blocked waiting for this thread.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(failure)?;
        let compiled: Result<Vec<_>, ServerError> = pool.install(|| {
            missing
                .into_par_iter()
                .map(|(id, launch)| Ok((id, compile(context, options, launch)?)))
                .collect()
        });
        self.compiled.extend(compiled?);
        Ok(())
    }
}

/// Compiles one kernel with the same flags as CubeCL's server, so that the code is identical.
fn compile(
    context: &CudaContext,
    options: &Options,
    launch: &Launch<CudaRuntime>,
) -> Result<Kernel, ServerError> {
    let Launch { task, mode, .. } = launch;
    let kernel = task
        .compile(&mut Default::default(), options, *mode, task.address_type())
        .map_err(failure)?;
    let parsed = kernel.repr.ok_or_else(|| failure("a kernel is only text"))?;

    let (major, minor) = context.compute_capability().map_err(failure)?;
    let suffix = if major >= 9 { "a" } else { "" };
    let includes = [install::include_path(), install::cccl_include_path()]
        .into_iter()
        .filter(|path| path.exists());
    let flags = CompileOptions {
        options: vec![format!("--gpu-architecture=sm_{major}{minor}{suffix}"), "-lineinfo".into()],
        include_paths: includes.map(|path| path.display().to_string()).collect(),
        ..Default::default()
    };
    let ptx = compile_ptx_with_opts(&kernel.source, flags).map_err(failure)?.to_src();
    let [ptx, name] =
        [ptx, kernel.entrypoint_name].map(|text| CString::new(text).expect("it is text"));

    let shared_bytes = parsed.shared_memory_size() as u32;
    let most_shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    context.bind_to_thread().map_err(failure)?;
    // SAFETY: the PTX ends in a zero, and the module and its function are those just loaded.
    let function = unsafe {
        let module = result::module::load_data(ptx.as_ptr().cast()).map_err(failure)?;
        let function = result::module::get_function(module, name).map_err(failure)?;
        result::function::set_function_attribute(function, most_shared, shared_bytes as i32)
            .map_err(failure)?;
        function
    };
    let writes = parsed.buffers.iter().map(|buffer| buffer.vis == Visibility::ReadWrite).collect();
    Ok(Kernel { function, threads: kernel.cube_dim, shared_bytes, writes })
}
