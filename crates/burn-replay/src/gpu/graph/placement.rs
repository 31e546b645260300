//! Assigns fixed memory, its *home*, to each of a program's buffers.

use std::sync::Arc;

use cubecl::server::{Binding, Handle};

use super::super::program::{Command, Origin, Program, Span, Upload};
use super::super::raw::Layout;
use super::super::runtime::{Client, Inner};
use super::cells::{Cells, Tenant};
use super::edges::{Access, edges};
use super::{Node, Work};

/// Double buffers for a carried state. A step reads one side and writes the other, so nothing is copied back.
pub(super) struct Slots {
    layout: Option<Arc<Layout>>,
    /// For each tensor, whether the step returns it unchanged. Both sides then share one buffer.
    is_fixed: Vec<bool>,
    pub sides: [Arc<[Handle]>; 2],
}

impl Slots {
    /// Allocates slots, or reuses suitable `known` ones so that graphs share the state without copying it.
    pub fn of<'a, R: Inner>(
        client: &Client<R>,
        program: &Program<R>,
        layout: Option<&Arc<Layout>>,
        mut known: impl Iterator<Item = &'a Arc<Self>>,
    ) -> Arc<Self> {
        let sizes = layout.iter().flat_map(|layout| &layout.storage).map(|(_, size)| *size);
        // State tensor `at` is buffer `at`. A result in that buffer has the same size, so it is all of it.
        let is_fixed: Vec<_> =
            (0..sizes.clone().count()).map(|at| program.results[at].buffer == at).collect();
        let found =
            known.find(|slots| slots.layout.as_ref() == layout && slots.is_fixed == is_fixed);
        found.cloned().unwrap_or_else(|| {
            let first: Arc<[_]> = sizes.map(|size| client.empty(size as usize)).collect();
            let second = first.iter().zip(&is_fixed).map(|(first, &is_fixed)| match is_fixed {
                true => first.clone(),
                false => client.empty(first.size_in_used() as usize),
            });
            Arc::new(Self {
                layout: layout.cloned(),
                sides: [first.clone(), second.collect()],
                is_fixed,
            })
        })
    }

    pub fn carries_state(&self) -> bool {
        self.layout.is_some()
    }
}

/// A buffer's memory, for each of the two sides that the state can be read from.
#[derive(Clone)]
struct Home {
    bindings: [Binding; 2],
    /// Identifies the memory, for finding dependencies. Buffers that share memory have the same id.
    memory: usize,
}

/// The spans of a node, and whether it writes each.
type Uses = Vec<(Span, bool)>;

pub(super) struct Placement<'a, R: Inner> {
    client: &'a Client<R>,
    program: &'a Program<R>,
    /// The homes of the program's buffers, followed by those of the extra buffers that the graph adds.
    homes: Vec<Option<Home>>,
    memories: usize,
    nodes: Vec<(Work<'a, R>, Uses)>,
    /// To be written once, before the first launch.
    pub uploads: Vec<(&'a Upload, Binding)>,
    pub bytes: u64,
}

impl<'a, R: Inner> Placement<'a, R> {
    /// `writes` lists, for each launch, which of its buffers it may write.
    pub fn new(
        client: &'a Client<R>,
        program: &'a Program<R>,
        slots: &Slots,
        writes: &[Vec<bool>],
    ) -> Self {
        let homes = vec![None; program.buffers.len()];
        let mut placement = Self {
            client,
            program,
            homes,
            memories: 0,
            nodes: Vec::new(),
            uploads: Vec::new(),
            bytes: 0,
        };
        placement.place_inputs(slots);
        let copies_out = placement.place_next_state(slots);
        placement.add_commands(writes);
        copies_out.into_iter().for_each(|[from, to]| placement.add_copy(from, to));
        placement.place_temporaries();
        placement
    }

    fn home(&mut self, bindings: [Binding; 2]) -> Home {
        self.memories += 1;
        Home { bindings, memory: self.memories }
    }

    fn allocate(&mut self, size: u64) -> Home {
        self.bytes += size;
        let binding = self.client.empty(size as usize).binding();
        self.home([binding.clone(), binding])
    }

    /// Adds a buffer that only the graph has, and returns a span of all of it.
    fn extra(&mut self, home: Home, len: u64) -> Span {
        self.homes.push(Some(home));
        Span { buffer: self.homes.len() - 1, start: 0, len }
    }

    /// Whether `span` is the whole of a temporary that has no home yet.
    fn is_unplaced(&self, span: Span) -> bool {
        self.homes[span.buffer].is_none() && span.len == self.program.buffers[span.buffer].size
    }

    fn place_inputs(&mut self, slots: &Slots) {
        for (at, buffer) in self.program.buffers.iter().enumerate() {
            self.homes[at] = match &buffer.origin {
                Origin::Input(at) if *at < slots.is_fixed.len() => {
                    Some(self.home([0, 1].map(|side| slots.sides[side][*at].clone().binding())))
                }
                // Inputs are double-buffered too, so that the next can be copied in while this one is read.
                Origin::Input(_) => {
                    let bindings =
                        [0, 1].map(|side| self.allocate(buffer.size).bindings[side].clone());
                    Some(self.home(bindings))
                }
                Origin::Constant(_, binding) => Some(self.home([binding.clone(), binding.clone()])),
                Origin::Temporary => None,
            };
        }
    }

    /// Places the next state in its slots. Returns `[from, to]` copies for tensors not computed there.
    fn place_next_state(&mut self, slots: &Slots) -> Vec<[Span; 2]> {
        let mut copies = Vec::new();
        for at in (0..slots.is_fixed.len()).filter(|&at| !slots.is_fixed[at]) {
            let home = self.home([1, 0].map(|side| slots.sides[side][at].clone().binding()));
            let result = self.program.results[at];
            match self.is_unplaced(result) {
                true => self.homes[result.buffer] = Some(home),
                false => copies.push([result, self.extra(home, result.len)]),
            }
        }
        copies
    }

    fn add_copy(&mut self, from: Span, to: Span) {
        if from.len > 0 {
            self.nodes.push((Work::Copy, vec![(from, false), (to, true)]));
        }
    }

    fn add_commands(&mut self, writes: &[Vec<bool>]) {
        let accesses = self.program.launches().zip(writes).map(|(launch, writes)| {
            launch.spans.iter().copied().zip(writes.iter().copied()).collect::<Vec<_>>()
        });
        let accesses: Vec<_> = accesses.collect();
        let mut is_written = vec![false; self.program.buffers.len()];
        accesses.iter().flatten().for_each(|(span, writes)| is_written[span.buffer] |= writes);

        let mut accesses = accesses.into_iter();
        for command in &self.program.commands {
            match command {
                Command::Launch(launch) => {
                    let spans = accesses.next().filter(|_| !launch.cubes.contains(&0));
                    self.nodes.extend(spans.map(|spans| (Work::Launch(launch), spans)));
                }
                Command::Upload(upload) => {
                    let (span, home) = (upload.span, self.allocate(upload.span.len));
                    self.uploads.push((upload, home.bindings[0].clone()));
                    if self.is_unplaced(span) && !is_written[span.buffer] {
                        self.homes[span.buffer] = Some(home);
                    } else {
                        let original = self.extra(home, span.len);
                        self.add_copy(original, span);
                    }
                }
            }
        }
    }

    fn place_temporaries(&mut self) {
        let Program { buffers, lifetimes, .. } = self.program;
        let unplaced = (0..buffers.len()).filter(|&at| self.homes[at].is_none());
        let (numbers, tenants): (Vec<_>, Vec<_>) = unplaced
            .filter_map(|at| {
                Some((at, Tenant { size: buffers[at].size, lifetime: lifetimes[at]? }))
            })
            .unzip();
        let Cells { sizes, of_tenant } = Cells::new(&tenants);
        let cells: Vec<_> = sizes.into_iter().map(|size| self.allocate(size)).collect();
        for (buffer, cell) in numbers.into_iter().zip(of_tenant) {
            self.homes[buffer] = Some(cells[cell].clone());
        }
    }

    fn home_of(&self, span: Span) -> &Home {
        self.homes[span.buffer].as_ref().expect("each buffer in use is placed")
    }

    pub fn bound(&self, span: Span, side: usize) -> Binding {
        span.bound(&self.home_of(span).bindings[side])
    }

    /// The graph's nodes, once for each side that the state can be read from.
    pub fn nodes(&self) -> [Vec<Node<'a, R>>; 2] {
        let accesses = self.nodes.iter().map(|(_, spans)| {
            spans
                .iter()
                .map(|&(span, writes)| Access { memory: self.home_of(span).memory, writes })
                .collect()
        });
        let edges = edges(&accesses.collect::<Vec<_>>());
        [0, 1].map(|side| {
            let each = self.nodes.iter().zip(&edges).map(|((work, spans), after)| Node {
                work: work.clone(),
                buffers: spans.iter().map(|&(span, _)| self.bound(span, side)).collect(),
                after: after.clone(),
            });
            each.collect()
        })
    }
}
