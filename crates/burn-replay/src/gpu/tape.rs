//! Records one stream's launches and uploads, without keeping its temporaries alive.
//!
//! Uploads come from the caller's thread and launches from Fusion's, in no fixed order. So that two tapes of
//! one step agree, a buffer is numbered, and its uploads are listed, when a launch or a result first uses it.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;

use cubecl::Runtime;
use cubecl::server::{Binding, CopyDescriptor, CubeCount, ExecutionMode, Handle, KernelArguments};
use cubecl::stream_id::StreamId;
use cubecl_runtime::memory_management::ManagedMemoryHandle;

use super::program::{Buffer, Command, Launch, Origin, Program, Span, Task, Upload};
use crate::Reason;

/// The unique id that CubeCL gives each allocation, and exposes only in its `Debug` text.
fn allocation_id(memory: &impl Debug) -> u64 {
    let text = format!("{memory:?}");
    let digits = text.split(|letter: char| !letter.is_ascii_digit()).find(|run| !run.is_empty());
    digits.and_then(|digits| digits.parse().ok()).expect("CubeCL 0.10 prints the id first")
}

pub struct Tape<R: Runtime> {
    /// The buffer index of each allocation seen so far, by allocation id.
    numbers: HashMap<u64, usize>,
    /// The size of each temporary that has no number yet, and what has been uploaded to it.
    unused: HashMap<u64, (u64, Vec<Upload>)>,
    buffers: Vec<Buffer>,
    commands: Vec<Command<R>>,
    /// Holding these handles keeps kernels from overwriting the inputs in place.
    pub inputs: Vec<Handle>,
    /// The ids of the allocations that other streams made while this tape was open.
    foreign: HashSet<u64>,
    pub is_paused: bool,
    objection: Option<Reason>,
}

impl<R: Runtime> Tape<R> {
    /// Each input must be a whole allocation that nothing else refers to.
    pub fn new(inputs: Vec<Handle>, is_paused: bool) -> Self {
        let mut tape = Self {
            numbers: HashMap::new(),
            unused: HashMap::new(),
            buffers: Vec::new(),
            commands: Vec::new(),
            inputs: Vec::new(),
            foreign: HashSet::new(),
            is_paused,
            objection: None,
        };
        inputs.into_iter().for_each(|input| tape.add_input(input));
        tape
    }

    fn add(&mut self, id: u64, origin: Origin, size: u64) -> usize {
        self.buffers.push(Buffer { origin, size });
        self.numbers.insert(id, self.buffers.len() - 1);
        self.buffers.len() - 1
    }

    fn add_input(&mut self, input: Handle) {
        self.add(
            allocation_id(&input.memory),
            Origin::Input(self.inputs.len()),
            input.size_in_used(),
        );
        self.inputs.push(input);
    }

    fn span(&mut self, binding: &Binding) -> Span {
        let id = allocation_id(&binding.memory);
        if self.foreign.contains(&id) {
            self.object(Reason::OtherThread);
        }
        let buffer = self.numbers.get(&id).copied().unwrap_or_else(|| {
            let Some((size, uploads)) = self.unused.remove(&id) else {
                let whole = Binding { offset_start: None, offset_end: None, ..binding.clone() };
                return self.add(id, Origin::Constant(id, whole), binding.size);
            };
            let buffer = self.add(id, Origin::Temporary, size);
            let uploads = uploads
                .into_iter()
                .map(|upload| Upload { span: Span { buffer, ..upload.span }, ..upload });
            self.commands.extend(uploads.map(Command::Upload));
            buffer
        });
        Span::of(buffer, binding)
    }

    pub fn object(&mut self, reason: Reason) {
        self.objection.get_or_insert(reason);
    }

    pub fn note_allocation(&mut self, memory: &ManagedMemoryHandle, size: u64, stream: StreamId) {
        if self.is_paused {
            self.add_input(Handle::from_memory(memory.clone(), stream, size));
        } else {
            self.unused.insert(allocation_id(memory), (size, Vec::new()));
        }
    }

    pub fn note_foreign_allocation(&mut self, memory: &ManagedMemoryHandle) {
        self.foreign.insert(allocation_id(memory));
    }

    pub fn note_foreign_use<'a>(&mut self, used: impl Iterator<Item = &'a Binding>) {
        let is_own = |id| match self.numbers.get(&id) {
            Some(&buffer) => !matches!(self.buffers[buffer].origin, Origin::Constant(..)),
            None => self.unused.contains_key(&id),
        };
        if used.map(|binding| allocation_id(&binding.memory)).any(is_own) {
            self.object(Reason::OtherThread);
        }
    }

    pub fn note_upload(&mut self, place: &CopyDescriptor, bytes: &[u8]) {
        let (span, layout) =
            (Span::of(0, &place.handle), (place.shape.clone(), place.strides.clone()));
        match self.unused.get_mut(&allocation_id(&place.handle.memory)) {
            Some((_, uploads)) => uploads.push(Upload {
                span,
                layout,
                elem_size: place.elem_size,
                bytes: bytes.into(),
            }),
            None if self.is_paused => {}
            None => self.object(Reason::Unsupported),
        }
    }

    pub fn note_launch(
        &mut self,
        task: &Task<R>,
        count: &CubeCount,
        arguments: &KernelArguments,
        mode: ExecutionMode,
    ) {
        let &CubeCount::Static(x, y, z) = count else { return self.object(Reason::Unsupported) };
        if self.is_paused {
            return;
        }
        let KernelArguments { buffers, info, tensor_maps } = arguments;
        let bound = buffers.iter().chain(tensor_maps.iter().map(|map| &map.binding));
        let launch = Launch {
            task: task.clone(),
            mode,
            cubes: [x, y, z],
            spans: bound.map(|binding| self.span(binding)).collect(),
            tensor_maps: tensor_maps.iter().map(|map| map.map.clone()).collect(),
            info: info.data.clone(),
            static_len: info.dynamic_metadata_offset,
        };
        self.commands.push(Command::Launch(launch));
    }

    /// The program that gives `results`.
    pub fn finish(mut self, results: Vec<Handle>) -> Result<Program<R>, Reason> {
        let results = results.into_iter().map(|handle| {
            let span = self.span(&handle.clone().binding());
            let is_constant = matches!(self.buffers[span.buffer].origin, Origin::Constant(..));
            (span, is_constant.then_some(handle))
        });
        let (results, returned_constants) = results.unzip();
        let Self { buffers, commands, objection, .. } = self;
        objection
            .map_or_else(|| Ok(Program::new(buffers, commands, results, returned_constants)), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allocation_keeps_an_id_of_its_own() {
        let [one, other] = [(); 2].map(|()| ManagedMemoryHandle::new());
        assert_eq!(allocation_id(&one), allocation_id(&one.clone().binding()));
        assert_ne!(allocation_id(&one), allocation_id(&other));
    }
}
