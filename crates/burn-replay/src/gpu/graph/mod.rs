//! A graph: a program at fixed addresses, whose commands are ordered only by their data dependencies.
#![cfg_attr(not(feature = "cuda"), allow(dead_code))]

mod cells;
mod edges;
mod placement;

use std::any::Any;
use std::sync::Arc;

use cubecl::Runtime;
use cubecl::server::{Binding, ExecutionMode, Handle, ServerError};
use cubecl::stream_id::StreamId;

use super::copy::copy;
use super::program::{Launch, Origin, Program, Span, Task};
use super::raw::Layout;
use super::runtime::Inner;
use super::server::Link;
use placement::{Placement, Slots};

/// Finding the edges takes memory for each pair of nodes, so a longer program is reissued.
const MOST_COMMANDS: usize = 1 << 15;

#[derive(Clone)]
pub enum Work<'a, R: Runtime> {
    Launch(&'a Launch<R>),
    /// Copies the node's first buffer to its second.
    Copy,
}

pub struct Node<'a, R: Runtime> {
    pub work: Work<'a, R>,
    pub buffers: Vec<Binding>,
    /// The earlier nodes that it waits for.
    pub after: Vec<usize>,
}

/// A driver's instantiated graph. It keeps the nodes' memory alive.
pub type Executable = Arc<dyn Any + Send + Sync>;

/// One launch of an executable, with `[from, to]` copies to make before and after it. The copies in `before`
/// go to buffers that no other executable reads.
pub struct Run {
    pub before: Vec<[Binding; 2]>,
    pub executable: Executable,
    pub after: Vec<[Binding; 2]>,
}

/// Runs graphs, beside a runtime's server.
pub trait Driver<R: Runtime>: Send {
    /// Starts to compile a kernel that a graph is likely to need.
    fn compile_ahead(&mut self, task: &Task<R>, mode: ExecutionMode);

    /// Waits for those kernels.
    fn finish_compiling(&mut self);

    /// Compiles the program's kernels. Returns, for each launch, which of its buffers it may write.
    fn compile(&mut self, program: &Program<R>) -> Result<Vec<Vec<bool>>, ServerError>;

    /// Builds an executable from the nodes of a program that has been through [`Self::compile`].
    fn instantiate(
        &mut self,
        server: &mut R::Server,
        nodes: Vec<Node<'_, R>>,
        stream: StreamId,
    ) -> Result<Executable, ServerError>;

    /// Queues `run` after all of the stream's work and all earlier runs, and holds its buffers until it ends.
    fn start(
        &mut self,
        server: &mut R::Server,
        run: Run,
        stream: StreamId,
    ) -> Result<(), ServerError>;

    /// Waits for all runs.
    fn wait(&mut self) -> Result<(), ServerError>;
}

pub(super) struct Graph {
    /// The state is double-buffered: executable `i` reads `slots.sides[i]`, and writes the other side.
    executables: [Executable; 2],
    slots: Arc<Slots>,
    /// For each side, the fixed buffers of the inputs and of the results, other than a carried state.
    inputs: [Vec<Binding>; 2],
    results: [Vec<Binding>; 2],
    bytes: u64,
}

impl Graph {
    /// `carried` is the layout of a state that stays in the graph between steps.
    pub fn new<R: Inner>(
        link: &Link<R>,
        program: &Program<R>,
        carried: Option<&Arc<Layout>>,
        others: &[Arc<Self>],
    ) -> Option<Self> {
        let warn =
            |error: &ServerError| log::warn!("A step is reissued, as it makes no graph: {error}");
        if program.commands.len() > MOST_COMMANDS {
            return None;
        }
        let writes = link.ask(|server, _| Some(server.driver.as_mut()?.compile(program)))?;
        let writes = writes.inspect_err(warn).ok()?;
        let slots =
            Slots::of(&link.client, program, carried, others.iter().map(|graph| &graph.slots));
        let placement = Placement::new(&link.client, program, &slots, &writes);

        let (nodes, uploads) = (placement.nodes(), &placement.uploads);
        let [first, second] = link.ask(|server, stream| {
            uploads
                .iter()
                .for_each(|(upload, to)| upload.write(&mut server.inner, to.clone(), stream));
            let driver = server.driver.as_mut().expect("it has compiled");
            nodes.map(|nodes| driver.instantiate(&mut server.inner, nodes, stream))
        });
        let executables = [first.inspect_err(warn).ok()?, second.inspect_err(warn).ok()?];

        let count = slots.sides[0].len();
        let inputs = program.buffers.iter().enumerate().skip(count);
        let inputs = inputs.filter(|(_, buffer)| matches!(buffer.origin, Origin::Input(_)));
        let inputs = inputs.map(|(buffer, input)| Span { buffer, start: 0, len: input.size });
        let inputs =
            [0, 1].map(|side| inputs.clone().map(|span| placement.bound(span, side)).collect());
        let results = [0, 1].map(|side| {
            program.results[count..].iter().map(|&span| placement.bound(span, side)).collect()
        });
        Some(Self { executables, inputs, results, bytes: placement.bytes, slots })
    }

    /// The bytes that the graph holds, not counting a carried state.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn carries_state(&self) -> bool {
        self.slots.carries_state()
    }

    /// Returns the next state, in buffers that later launches overwrite, and copies of the other results.
    pub fn launch<R: Inner>(
        &self,
        link: &Link<R>,
        state: &Arc<[Handle]>,
        inputs: Vec<Handle>,
    ) -> (Arc<[Handle]>, Vec<Handle>) {
        let (client, sides) = (&link.client, &self.slots.sides);
        let sizes = inputs.iter().map(Handle::size_in_used);
        assert!(
            sizes.eq(self.inputs[0].iter().map(Binding::size_in_used)),
            "a draw always has the same size"
        );
        let side = sides.iter().position(|side| Arc::ptr_eq(side, state)).unwrap_or_else(|| {
            state.iter().zip(sides[0].iter()).for_each(|(from, to)| copy(client, from, to));
            0
        });
        let homes = &self.results[side];
        let results: Vec<_> =
            homes.iter().map(|home| client.empty(home.size_in_used() as usize)).collect();
        let run = Run {
            before: inputs
                .into_iter()
                .zip(&self.inputs[side])
                .map(|(from, to)| [from.binding(), to.clone()])
                .collect(),
            executable: self.executables[side].clone(),
            after: homes
                .iter()
                .zip(&results)
                .map(|(from, to)| [from.clone(), to.clone().binding()])
                .collect(),
        };
        link.send(move |server, stream| {
            let driver = server.driver.as_mut().expect("it has made a graph");
            if let Err(error) = driver.start(&mut server.inner, run, stream) {
                server.errors.entry(stream).or_insert(error);
            }
        });
        (sides[1 - side].clone(), results)
    }
}
