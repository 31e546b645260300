//! Compiles a graph's kernels in parallel. CubeCL's server compiles them too, but keeps them private.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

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
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::super::program::{Launch, Program, Task};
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
    /// Rayon's global pool may be blocked waiting for the server's thread.
    pool: ThreadPool,
    started: HashMap<KernelId, Receiver<Result<Kernel, ServerError>>>,
    compiled: HashMap<KernelId, Result<Kernel, ServerError>>,
}

fn id_of(task: &Task<CudaRuntime>, mode: ExecutionMode) -> KernelId {
    let mut id = task.id();
    id.mode(mode);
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
        // A panic drops the kernel's sender, which `finish` reports.
        let pool = ThreadPoolBuilder::new().panic_handler(drop).build().map_err(failure)?;
        Ok(Self { context, options, pool, started: HashMap::new(), compiled: HashMap::new() })
    }

    /// The launch must have been through [`Self::compile`].
    pub fn of(&self, launch: &Launch<CudaRuntime>) -> &Kernel {
        self.compiled[&id_of(&launch.task, launch.mode)].as_ref().expect("it has compiled")
    }

    pub fn start(&mut self, task: &Task<CudaRuntime>, mode: ExecutionMode) {
        let id = id_of(task, mode);
        if !self.compiled.contains_key(&id) && !self.started.contains_key(&id) {
            // Only one thread at a time may expand a task: some hold a `RefCell`, although they claim to be `Sync`.
            let source = generate(&self.options, task, mode);
            let (context, (sender, receiver)) = (self.context.clone(), channel());
            self.pool.spawn(move || {
                let _ = sender.send(source.and_then(|source| compile(&context, source)));
            });
            self.started.insert(id, receiver);
        }
    }

    pub fn finish(&mut self) {
        let received = |receiver: Receiver<_>| receiver.recv().map_err(failure).flatten();
        self.compiled.extend(self.started.drain().map(|(id, receiver)| (id, received(receiver))));
    }

    pub fn compile(&mut self, program: &Program<CudaRuntime>) -> Result<(), ServerError> {
        program.launches().for_each(|launch| self.start(&launch.task, launch.mode));
        self.finish();
        let error =
            |launch: &Launch<_>| self.compiled[&id_of(&launch.task, launch.mode)].as_ref().err();
        program.launches().find_map(error).map_or(Ok(()), |error| Err(error.clone()))
    }
}

/// A kernel as CUDA source.
struct Source {
    text: String,
    name: String,
    threads: CubeDim,
    shared_bytes: u32,
    writes: Vec<bool>,
}

fn generate(
    options: &Options,
    task: &Task<CudaRuntime>,
    mode: ExecutionMode,
) -> Result<Source, ServerError> {
    let kernel = task
        .compile(&mut Default::default(), options, mode, task.address_type())
        .map_err(failure)?;
    let parsed = kernel.repr.ok_or_else(|| failure("a kernel is only text"))?;
    Ok(Source {
        text: kernel.source,
        name: kernel.entrypoint_name,
        threads: kernel.cube_dim,
        shared_bytes: parsed.shared_memory_size() as u32,
        writes: parsed.buffers.iter().map(|buffer| buffer.vis == Visibility::ReadWrite).collect(),
    })
}

/// Compiles one kernel with the same flags as CubeCL's server, so that the code is identical.
fn compile(context: &CudaContext, source: Source) -> Result<Kernel, ServerError> {
    let Source { text, name, threads, shared_bytes, writes } = source;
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
    let ptx = compile_ptx_with_opts(text, flags).map_err(failure)?.to_src();
    let [ptx, name] = [ptx, name].map(|text| CString::new(text).expect("it is text"));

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
    Ok(Kernel { function, threads, shared_bytes, writes })
}
