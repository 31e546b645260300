//! A finished tape, and how it is reissued.

use std::collections::HashMap;
use std::sync::Arc;

use cubecl::bytes::Bytes;
use cubecl::ir::StorageType;
use cubecl::server::*;
use cubecl::stream_id::StreamId;
use cubecl::zspace::{Shape, Strides};
use cubecl::{CompilationError, Compiler, CubeTask, Runtime};
use cubecl_runtime::id::KernelId;
use cubecl_runtime::kernel::{CompiledKernel, KernelMetadata};

use super::runtime::Inner;
use super::server::Link;

/// A kernel that can be launched many times.
#[derive(Clone)]
pub struct Task<R: Runtime> {
    kernel: Arc<dyn CubeTask<R::Compiler>>,
    id: KernelId,
}

impl<R: Runtime> Task<R> {
    pub fn new(kernel: Box<dyn CubeTask<R::Compiler>>) -> Self {
        Self { id: kernel.id(), kernel: kernel.into() }
    }
}

impl<R: Runtime> KernelMetadata for Task<R> {
    fn name(&self) -> &'static str {
        self.kernel.name()
    }

    fn id(&self) -> KernelId {
        self.id.clone()
    }

    fn address_type(&self) -> StorageType {
        self.kernel.address_type()
    }
}

impl<R: Runtime> CubeTask<R::Compiler> for Task<R> {
    fn compile(
        &self,
        compiler: &mut R::Compiler,
        options: &<R::Compiler as Compiler>::CompilationOptions,
        mode: ExecutionMode,
        address_type: StorageType,
    ) -> Result<CompiledKernel<R::Compiler>, CompilationError> {
        self.kernel.compile(compiler, options, mode, address_type)
    }
}

pub enum Origin {
    /// An input, with its index in the list of the state, the input and the random draws.
    Input(usize),
    /// An allocation from before the step, with its id: a window, a table, a captured tensor. The binding
    /// keeps it alive, even if a cache evicts it.
    Constant(u64, Binding),
    Temporary,
}

pub struct Buffer {
    pub origin: Origin,
    /// The size in bytes. A temporary is trimmed to the last byte that is used.
    pub size: u64,
}

/// Some bytes of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub buffer: usize,
    pub start: u64,
    pub len: u64,
}

impl Span {
    pub fn of(buffer: usize, binding: &Binding) -> Self {
        Self { buffer, start: binding.offset_start.unwrap_or(0), len: binding.size_in_used() }
    }

    /// The binding of this span, for a buffer that is placed at the start of `home`.
    pub fn bound(self, home: &Binding) -> Binding {
        let start = home.offset_start.unwrap_or(0) + self.start;
        let (offset_start, offset_end) = (Some(start), Some(home.size - start - self.len));
        Binding { offset_start, offset_end, ..home.clone() }
    }

    /// As [`Self::bound`], but as a `Handle`, which a tensor can hold.
    fn held(self, home: &Handle) -> Handle {
        match home.size_in_used() - self.len {
            0 => home.clone(),
            rest => home.clone().offset_start(self.start).offset_end(rest - self.start),
        }
    }
}

pub struct Launch<R: Runtime> {
    pub task: Task<R>,
    pub mode: ExecutionMode,
    pub cubes: [u32; 3],
    /// The spans of the buffer arguments, followed by those of the tensor maps.
    pub spans: Vec<Span>,
    pub tensor_maps: Vec<TensorMapMeta>,
    /// Its scalars, lengths, shapes and strides.
    pub info: Vec<u64>,
    /// The length of the fixed-size prefix of `info`. The shapes and strides follow it.
    pub static_len: usize,
}

#[derive(PartialEq)]
pub struct Upload {
    pub span: Span,
    pub layout: (Shape, Strides),
    pub elem_size: usize,
    pub bytes: Vec<u8>,
}

impl Upload {
    pub fn write(&self, server: &mut impl ComputeServer, to: Binding, stream: StreamId) {
        let (shape, strides) = self.layout.clone();
        let place = CopyDescriptor::new(to, shape, strides, self.elem_size);
        server.write(vec![(place, Bytes::from_bytes_vec(self.bytes.clone()))], stream);
    }
}

pub enum Command<R: Runtime> {
    Launch(Launch<R>),
    Upload(Upload),
}

impl<R: Runtime> Command<R> {
    pub fn spans(&self) -> &[Span] {
        match self {
            Self::Launch(launch) => &launch.spans,
            Self::Upload(upload) => std::slice::from_ref(&upload.span),
        }
    }
}

pub struct Program<R: Runtime> {
    pub buffers: Vec<Buffer>,
    pub commands: Vec<Command<R>>,
    /// The next state, and then the output.
    pub results: Vec<Span>,
    /// For each result, its handle if it is a constant.
    returned_constants: Vec<Option<Handle>>,
    /// The first and the last command that use each buffer. A result lives past the last command.
    pub lifetimes: Vec<Option<[usize; 2]>>,
}

impl<R: Runtime> Program<R> {
    pub fn new(
        mut buffers: Vec<Buffer>,
        commands: Vec<Command<R>>,
        results: Vec<Span>,
        returned_constants: Vec<Option<Handle>>,
    ) -> Self {
        let (mut lifetimes, mut ends) = (vec![None; buffers.len()], vec![0; buffers.len()]);
        for (at, spans) in commands.iter().map(Command::spans).chain([&results[..]]).enumerate() {
            for span in spans {
                lifetimes[span.buffer].get_or_insert([at; 2])[1] = at;
                ends[span.buffer] = (span.start + span.len).max(ends[span.buffer]);
            }
        }
        let temporaries = buffers
            .iter_mut()
            .zip(ends)
            .filter(|(buffer, _)| matches!(buffer.origin, Origin::Temporary));
        temporaries.for_each(|(buffer, end)| buffer.size = end);
        Self { buffers, commands, results, returned_constants, lifetimes }
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch<R>> {
        self.commands.iter().filter_map(|command| match command {
            Command::Launch(launch) => Some(launch),
            Command::Upload(_) => None,
        })
    }

    /// Whether `inputs` are as many and as large as those that were recorded.
    pub fn accepts(&self, inputs: &[Handle]) -> bool {
        let own = self.buffers.iter().filter(|buffer| matches!(buffer.origin, Origin::Input(_)));
        own.map(|buffer| buffer.size).eq(inputs.iter().map(Handle::size_in_used))
    }

    /// Issues every command. Temporaries come from the runtime's pool and return to it, as in the real step.
    fn issue(&self, server: &mut R::Server, mut homes: Vec<Option<Binding>>, stream: StreamId) {
        for (at, command) in self.commands.iter().enumerate() {
            let bound = command.spans().iter().map(|span| {
                span.bound(homes[span.buffer].get_or_insert_with(|| {
                    let handle = Handle::new(stream, self.buffers[span.buffer].size);
                    server.initialize_memory(handle.memory.clone(), handle.size(), stream);
                    handle.binding()
                }))
            });
            let mut buffers: Vec<_> = bound.collect();
            match command {
                Command::Upload(upload) => upload.write(server, buffers.remove(0), stream),
                Command::Launch(launch) => {
                    let maps = &launch.tensor_maps;
                    let mapped =
                        buffers.split_off(buffers.len() - maps.len()).into_iter().zip(maps);
                    let tensor_maps = mapped
                        .map(|(binding, map)| TensorMapBinding::new(binding, map.clone()))
                        .collect();
                    let info = MetadataBindingInfo::new(launch.info.clone(), launch.static_len);
                    let ([x, y, z], task) = (launch.cubes, Box::new(launch.task.clone()));
                    let arguments = KernelArguments { buffers, info, tensor_maps };
                    // SAFETY: this launch has run before, on buffers of the same sizes.
                    unsafe {
                        server.launch(
                            task,
                            CubeCount::Static(x, y, z),
                            arguments,
                            launch.mode,
                            stream,
                        );
                    }
                }
            }
            for span in command.spans() {
                homes[span.buffer]
                    .take_if(|_| self.lifetimes[span.buffer].is_some_and(|[_, last]| last == at));
            }
        }
    }
}

/// Queues the program's launches, and gives its results. It must [accept](Program::accepts) the inputs.
pub(super) fn reissue<R: Inner>(
    link: &Link<R>,
    program: &Arc<Program<R>>,
    inputs: &[Handle],
) -> Vec<Handle> {
    let mut fresh = HashMap::new();
    let results =
        program.results.iter().zip(&program.returned_constants).map(|(span, constant)| {
            let Buffer { origin, size } = &program.buffers[span.buffer];
            constant.clone().unwrap_or_else(|| match origin {
                Origin::Input(at) => span.held(&inputs[*at]),
                _ => span.held(
                    fresh.entry(span.buffer).or_insert_with(|| link.client.empty(*size as usize)),
                ),
            })
        });
    let results = results.collect();
    let homes = program.buffers.iter().enumerate().map(|(at, buffer)| match &buffer.origin {
        Origin::Input(at) => Some(inputs[*at].clone().binding()),
        Origin::Constant(_, binding) => Some(binding.clone()),
        Origin::Temporary => fresh.remove(&at).map(Handle::binding),
    });
    let (homes, program) = (homes.collect(), program.clone());
    link.send(move |server, stream| {
        server.settle(stream);
        program.issue(&mut server.inner, homes, stream);
    });
    results
}
