//! Decides for each call whether to run it, record it or replay it.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use burn_backend::Backend;

use super::agreement::{Difference, difference, still_holds};
use super::graph::Graph;
use super::primitive::Primitive;
use super::raw::{Layout, Outline, Raw, first_device};
use super::runtime::Inner;
use super::server::Link;
use super::take::{Outcome, Take, record};
use crate::random::DRAWING;
use crate::replayer::{Engine, GENERATION, STATE_IS_LOST, Step};
use crate::{Parts, Reason, Status};

/// How many distinct layouts of input and state are remembered.
const MOST_ENTRIES: usize = 32;
/// The replays before a recording is first checked, and the most between two checks.
const GAPS: [u32; 2] = [16, 1024];
/// Idle graphs may together hold `max_page_size / IDLE_SHARE` bytes, which on CUDA is a sixty-fourth of the
/// device's memory.
const IDLE_SHARE: u64 = 16;

/// An evicted graph is rebuilt after this many matching calls in a row. Until then its program is reissued.
const STREAK: usize = 4;

const STALE: &str = "replay: a recorded step has changed, so stale steps have run. A value that it captures \
    must stay the same: make it a tensor of the input or of the state";

enum State<B: Backend> {
    Parts(Parts<B>),
    /// Bare buffers left by a replay, which Fusion and the other layers above the server have not seen.
    Raw(Raw),
}

enum Phase<R: Inner> {
    /// The step has run once, which filled the caches and tuned the kernels.
    Warm,
    Recorded(Take<R>),
    Replaying(Replay<R>),
}

enum Built {
    NotYet,
    Graph(Arc<Graph>),
    /// Evicted to free memory.
    LetGo,
    Impossible,
}

impl Built {
    fn graph(&self) -> Option<&Arc<Graph>> {
        if let Self::Graph(graph) = self { Some(graph) } else { None }
    }
}

struct Replay<R: Inner> {
    take: Take<R>,
    graph: Built,
    gap: u32,
    /// Replays left before the next check, out of the `gap` between two checks.
    left: u32,
}

/// The recording of the calls whose input and state have the layouts in `key`.
struct Entry<R: Inner> {
    key: [Arc<Layout>; 2],
    phase: Phase<R>,
}

/// All that is known of the calls on one device.
struct History<R: Inner> {
    link: Link<R>,
    generation: u64,
    /// Most recently used first.
    entries: Vec<Entry<R>>,
    /// The outlines of an input and a state that cannot be replayed.
    declined: Vec<([Outline; 2], Reason)>,
    /// How many calls in a row have matched no entry.
    novel: usize,
    /// How many calls in a row have matched the same entry.
    streak: usize,
}

pub(super) struct Recorder<B: Backend, P: Primitive> {
    state: Option<State<B>>,
    history: Option<History<P::Inner>>,
    primitive: PhantomData<P>,
}

impl<B: Backend, P: Primitive> Recorder<B, P> {
    pub fn boxed() -> Box<dyn Engine<B>> {
        Box::new(Self { state: None, history: None, primitive: PhantomData })
    }

    fn parts(&self, state: &State<B>) -> Parts<B> {
        match state {
            State::Parts(parts) => parts.clone(),
            State::Raw(raw) => {
                raw.to_parts::<B, P>(&self.history.as_ref().expect("it has replayed").link)
            }
        }
    }

    /// Drops outdated recordings, and returns the input and the state as buffers if the call may be replayed.
    fn admit(&mut self, input: &Parts<B>, state: &State<B>) -> Result<[Raw; 2], Reason> {
        if DRAWING.with_borrow(Option::is_some) {
            return Err(Reason::Nested);
        }
        let device = match state {
            State::Parts(state) => first_device::<B, P>(state).or(first_device::<B, P>(input)),
            State::Raw(_) => self.history.as_ref().map(|history| &history.link.device),
        };
        let device = device.ok_or(Reason::Unsupported)?.clone();
        let generation = GENERATION.load(Ordering::Relaxed);
        self.history
            .take_if(|history| (history.generation, &history.link.device) != (generation, &device));
        let history = self.history.get_or_insert_with(|| {
            let link = Link::new(device.clone());
            History {
                link,
                generation,
                entries: Vec::new(),
                declined: Vec::new(),
                novel: 0,
                streak: 0,
            }
        });

        let outline = |parts| Outline::of::<B, P>(parts, &device).ok_or(Reason::Unsupported);
        let of_input = outline(input)?;
        let check = |of_state: &Outline| {
            let mut declined = history.declined.iter();
            let found =
                declined.find(|([input, state], _)| (input, state) == (&of_input, of_state));
            found.map_or(Ok(()), |(_, reason)| Err(*reason))
        };
        let state = match state {
            State::Raw(raw) => check(&raw.layout.outline).map(|()| raw.clone())?,
            State::Parts(state) => {
                let of_state = outline(state)?;
                check(&of_state)?;
                Raw::of::<B, P>(state, of_state, &device)
            }
        };
        Ok([Raw::of::<B, P>(input, of_input, &device), state])
    }

    fn run(&mut self, state: State<B>, input: Parts<B>, step: Step<'_, B>) -> Parts<B> {
        self.history.iter_mut().for_each(History::make_room);
        let parts = self.parts(&state);
        drop(state);
        let [state, output] = step(parts, input);
        self.state = Some(State::Parts(state));
        output
    }
}

impl<B: Backend, P: Primitive> Engine<B> for Recorder<B, P> {
    fn call(&mut self, input: Parts<B>, step: Step<'_, B>) -> (Parts<B>, Status) {
        let state = self.state.take().expect(STATE_IS_LOST);
        let admitted = self.admit(&input, &state).and_then(|raw| {
            self.history.as_mut().expect("it was admitted").find(&raw).map(|()| raw)
        });
        let [raw_input, raw_state] = match admitted {
            Ok(raw) => raw,
            Err(reason) => {
                let history = self.history.as_ref().filter(|_| reason == Reason::Recording);
                let _ahead = history.map(|history| history.link.compile_ahead());
                return (self.run(state, input, step), Status::Unrecorded(reason));
            }
        };
        drop((state, input));
        let (history, given) =
            (self.history.as_mut().expect("it was admitted"), [raw_state, raw_input]);
        if matches!(&history.entries[0].phase, Phase::Replaying(replay) if replay.left > 0) {
            let ([state, output], status) = history.replay::<P>(given);
            self.state = Some(State::Raw(state));
            return (output.to_parts::<B, P>(&history.link), status);
        }

        history.make_room();
        let _ahead = history.link.compile_ahead();
        let outcome = record::<B, P>(&history.link, given, step);
        let [state, output] = outcome.results.clone();
        self.state = Some(State::Parts(state));
        (output, Status::Unrecorded(history.learn::<B, P>(outcome)))
    }

    fn state(&self) -> Parts<B> {
        self.parts(self.state.as_ref().expect(STATE_IS_LOST))
    }

    fn set_state(&mut self, state: Parts<B>) {
        self.state = Some(State::Parts(state));
    }
}

impl<R: Inner> History<R> {
    /// Moves the entry for this input and state to the front. If there is none, adds one and returns `Err`.
    fn find(&mut self, given: &[Raw; 2]) -> Result<(), Reason> {
        let key = given.each_ref().map(|raw| raw.layout.clone());
        if let Some(at) = self.entries.iter().position(|entry| entry.key == key) {
            self.streak = if at == 0 { self.streak + 1 } else { 1 };
            self.entries[..=at].rotate_right(1);
            // Keep the newest `Arc`s: the next call's state probably shares one, so it compares by address.
            (self.entries[0].key, self.novel) = (key, 0);
            return Ok(());
        }
        self.entries.truncate(MOST_ENTRIES - 1);
        self.entries.insert(0, Entry { key, phase: Phase::Warm });
        self.novel += 1;
        Err(if self.novel > MOST_ENTRIES { Reason::ShapesChange } else { Reason::Recording })
    }

    fn graphs(&mut self) -> impl Iterator<Item = &mut Built> {
        self.entries.iter_mut().filter_map(|entry| match &mut entry.phase {
            Phase::Replaying(replay) => Some(&mut replay.graph),
            _ => None,
        })
    }

    /// Evicts graphs beyond the idle budget, before other work needs the memory. Their programs are kept.
    fn make_room(&mut self) {
        let mut room = self.link.client.properties().memory.max_page_size / IDLE_SHARE;
        let mut has_dropped = false;
        for graph in self.graphs() {
            match room.checked_sub(graph.graph().map_or(0, |graph| graph.bytes())) {
                Some(rest) => room = rest,
                None => (*graph, has_dropped) = (Built::LetGo, true),
            }
        }
        if has_dropped {
            self.link.send(|server, stream| server.settle(stream));
        }
    }

    /// Replays the first entry.
    fn replay<P: Primitive<Inner = R>>(&mut self, given: [Raw; 2]) -> ([Raw; 2], Status) {
        let mut others = Vec::new();
        if self.graphs().next().is_some_and(|built| built.graph().is_none()) {
            self.make_room();
            others.extend(self.graphs().filter_map(|built| built.graph().cloned()));
        }
        let Phase::Replaying(Replay { take, graph, left, .. }) = &mut self.entries[0].phase else {
            unreachable!("the caller has looked")
        };
        if matches!(graph, Built::NotYet) || matches!(graph, Built::LetGo) && self.streak >= STREAK
        {
            // A state whose layout changes is copied in and out, as an input and an output are.
            let carried = Some(&take.layouts[0]).filter(|next| **next == given[0].layout);
            let built = Graph::new(&self.link, &take.program, carried, &others);
            *graph = built.map_or(Built::Impossible, |graph| Built::Graph(Arc::new(graph)));
        }
        *left -= 1;
        let status = if graph.graph().is_some() { Status::Graph } else { Status::Reissued };
        (take.replay::<P>(&self.link, graph.graph(), given), status)
    }

    /// Advances the first entry's phase with a new recording, and returns why this call was not replayed.
    fn learn<B: Backend, P: Primitive<Inner = R>>(&mut self, outcome: Outcome<B, R>) -> Reason {
        let Entry { key, phase } = self.entries.remove(0);
        let Outcome { results, take, inputs } = outcome;
        if GENERATION.load(Ordering::Relaxed) != self.generation {
            return Reason::Recording;
        }
        let from = |earlier: &Take<R>| match &take {
            Ok(take) => difference(earlier, take),
            Err(_) => Some(Difference::Structure),
        };
        let phase = match phase {
            Phase::Warm => take.map(Phase::Recorded),
            Phase::Recorded(earlier) if from(&earlier).is_some() => {
                take.and(Err(Reason::RecordingsDiffer))
            }
            Phase::Recorded(take) => Ok(Phase::Replaying(Replay {
                take,
                graph: Built::NotYet,
                gap: GAPS[0],
                left: GAPS[0],
            })),
            Phase::Replaying(replay) => match from(&replay.take) {
                None => {
                    let gap = (4 * replay.gap).min(GAPS[1]);
                    Ok(Phase::Replaying(Replay { gap, left: gap, ..replay }))
                }
                Some(difference) => {
                    let parts = |raw: Raw| raw.to_parts::<B, P>(&self.link);
                    let holds = replay.take.reissue(&self.link, &inputs).is_some_and(|replayed| {
                        let handles = inputs[..key[1].storage.len()].into();
                        let before = parts(Raw { layout: key[1].clone(), handles, is_lent: false });
                        still_holds(difference, &before, &replayed.map(parts), &results)
                    });
                    assert!(holds, "{STALE}");
                    log::info!(
                        "A step is recorded again: its launches have changed, and its results have not"
                    );
                    take.map(|_| Phase::Warm)
                }
            },
        };
        let phase = match phase {
            Ok(phase) => phase,
            Err(Reason::Recording) => Phase::Warm,
            Err(reason) => {
                self.declined.truncate(MOST_ENTRIES - 1);
                self.declined.insert(0, (key.map(|layout| layout.outline.clone()), reason));
                return reason;
            }
        };
        self.entries.insert(0, Entry { key, phase });
        Reason::Recording
    }
}
