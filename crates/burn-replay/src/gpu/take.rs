//! One run of a step with the tape open, and a replay of it.

use std::sync::Arc;

use burn_backend::Backend;
use cubecl::server::Handle;

use super::copy::copy_of;
use super::graph::Graph;
use super::primitive::Primitive;
use super::program::{Program, reissue};
use super::raw::{Layout, Outline, Raw};
use super::runtime::Inner;
use super::server::Link;
use super::tape::Tape;
use crate::random::{DRAWING, Draw, Drawing};
use crate::replayer::Step;
use crate::{Parts, Reason};

/// A recording of one step.
pub(super) struct Take<R: Inner> {
    pub program: Arc<Program<R>>,
    /// The layouts of the next state and of the output.
    pub layouts: [Arc<Layout>; 2],
    pub draws: Vec<Draw>,
}

/// Closes the tape, even if the step panics.
struct OpenTape<'a, R: Inner>(&'a Link<R>);

impl<'a, R: Inner> OpenTape<'a, R> {
    fn new(link: &'a Link<R>, inputs: Vec<Handle>, is_paused: bool) -> Self {
        link.send(move |server, stream| {
            drop(server.tapes.insert(stream, Tape::new(inputs, is_paused)))
        });
        Self(link)
    }

    /// Removes the tape and passes it to `end`, on the server's thread: only that may inspect an allocation.
    fn close<T: Send>(self, end: impl FnOnce(Tape<R>) -> T + Send) -> T {
        self.0.ask(|server, stream| end(server.tapes.remove(&stream).expect("it was opened")))
    }
}

impl<R: Inner> Drop for OpenTape<'_, R> {
    fn drop(&mut self) {
        DRAWING.take();
        self.0.send(|server, stream| drop(server.tapes.remove(&stream)));
    }
}

/// The outcome of running a step with the tape open.
pub(super) struct Outcome<B: Backend, R: Inner> {
    /// The next state and the output.
    pub results: [Parts<B>; 2],
    pub take: Result<Take<R>, Reason>,
    /// The state, the input and the random draws that it ran on.
    pub inputs: Vec<Handle>,
}

/// Runs `step` on copies of the state and the input, so that the tape can tell each from the others, and
/// from any tensor that the step has captured.
pub(super) fn record<B: Backend, P: Primitive>(
    link: &Link<P::Inner>,
    given: [Raw; 2],
    step: Step<'_, B>,
) -> Outcome<B, P::Inner> {
    let given = given.map(|raw| raw.copied(link));
    let [state, input] = given.each_ref().map(|raw| raw.to_parts::<B, P>(link));
    P::drain(&link.device);
    let tape = OpenTape::new(link, [&*given[0].handles, &*given[1].handles].concat(), false);
    let own = link.clone();
    let set_paused = Arc::new(move |is_paused| {
        P::drain(&own.device);
        // Block, so that the tape holds the random tensor before any op can decide to overwrite it in place.
        own.ask(move |server, stream| {
            server.tapes.entry(stream).and_modify(|tape| tape.is_paused = is_paused);
        });
    });
    DRAWING.set(Some(Drawing { set_paused, draws: Vec::new() }));

    let results = step(state, input);

    let draws = DRAWING.take().map_or_else(Vec::new, |drawing| drawing.draws);
    let raw = results.each_ref().map(|parts| {
        Outline::of::<B, P>(parts, &link.device)
            .map(|outline| Raw::of::<B, P>(parts, outline, &link.device))
    });
    let [Some(state), Some(output)] = raw else {
        return Outcome { results, take: Err(Reason::Unsupported), inputs: Vec::new() };
    };
    let handles = [&*state.handles, &*output.handles].concat();
    let (inputs, program) = tape.close(|tape| (tape.inputs.clone(), tape.finish(handles)));
    let layouts = [state.layout, output.layout];
    let take = program.map(|program| Take { program: Arc::new(program), layouts, draws });
    Outcome { results, take, inputs }
}

impl<R: Inner> Take<R> {
    /// Draws the step's random tensors again, in the order in which the step drew them.
    fn draw<P: Primitive<Inner = R>>(&self, link: &Link<R>) -> Vec<Handle> {
        if self.draws.is_empty() {
            return Vec::new();
        }
        P::drain(&link.device);
        let tape = OpenTape::new(link, Vec::new(), true);
        let _tensors: Vec<_> = self.draws.iter().map(|draw| (draw.again)()).collect();
        P::drain(&link.device);
        tape.close(|tape| tape.inputs)
    }

    /// Splits the result buffers into the next state and the output.
    fn results(&self, mut handles: Vec<Handle>) -> [Raw; 2] {
        let output = handles.split_off(handles.len() - self.layouts[1].storage.len());
        [(0, handles), (1, output)].map(|(at, handles)| Raw {
            layout: self.layouts[at].clone(),
            handles: handles.into(),
            is_lent: false,
        })
    }

    /// `None` if the inputs are not of the recorded sizes.
    pub fn reissue(&self, link: &Link<R>, inputs: &[Handle]) -> Option<[Raw; 2]> {
        const VECTOR_BYTES: u64 = 16;
        // The kernels were chosen for copies of the inputs, so they may load vectors from the start of each.
        let aligned = |input: &Handle| match input.offset_start.unwrap_or(0) % VECTOR_BYTES {
            0 => input.clone(),
            _ => copy_of(&link.client, input),
        };
        self.program.accepts(inputs).then(|| {
            let inputs: Vec<_> = inputs.iter().map(aligned).collect();
            self.results(reissue(link, &self.program, &inputs))
        })
    }

    /// The state and the input must have the recorded layouts.
    pub fn replay<P: Primitive<Inner = R>>(
        &self,
        link: &Link<R>,
        graph: Option<&Arc<Graph>>,
        [state, input]: [Raw; 2],
    ) -> [Raw; 2] {
        let others = [&*input.handles, &self.draw::<P>(link)].concat();
        if let Some(graph) = graph.filter(|graph| graph.carries_state()) {
            let (handles, output) = graph.launch(link, &state.handles, others);
            let [state, output] = self.results(output);
            return [Raw { handles, is_lent: true, ..state }, output];
        }
        // A result may alias the state, so copy a state that a graph will overwrite.
        let state = if state.is_lent { state.copied(link) } else { state };
        let inputs = [&*state.handles, &others].concat();
        match graph {
            Some(graph) => self.results(graph.launch(link, &Arc::default(), inputs).1),
            None => self.reissue(link, &inputs).expect("a draw always has the same size"),
        }
    }
}
