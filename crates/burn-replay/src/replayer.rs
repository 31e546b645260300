//! The core that [`Recorded`](crate::Recorded) and a trainer share, which works on [`Parts`].

use std::sync::atomic::{AtomicU64, Ordering};

use burn_backend::Backend;

use crate::{Parts, Reason, Status};

/// From the state and the input to the next state and the output.
pub(crate) type Step<'a, B> = Box<dyn FnOnce(Parts<B>, Parts<B>) -> [Parts<B>; 2] + 'a>;

pub(crate) const STATE_IS_LOST: &str = "an earlier call panicked, and its state was lost with it";

/// Keeps the state, and runs or replays each step.
pub(crate) trait Engine<B: Backend>: Send {
    fn call(&mut self, input: Parts<B>, step: Step<'_, B>) -> (Parts<B>, Status);
    fn state(&self) -> Parts<B>;
    fn set_state(&mut self, state: Parts<B>);
}

/// The engine of a backend that does not record: it runs every step.
struct Plain<B: Backend>(Option<Parts<B>>);

impl<B: Backend> Engine<B> for Plain<B> {
    fn call(&mut self, input: Parts<B>, step: Step<'_, B>) -> (Parts<B>, Status) {
        let [state, output] = step(self.0.take().expect(STATE_IS_LOST), input);
        self.0 = Some(state);
        (output, Status::Unrecorded(Reason::Backend))
    }

    fn state(&self) -> Parts<B> {
        self.0.clone().expect(STATE_IS_LOST)
    }

    fn set_state(&mut self, state: Parts<B>) {
        self.0 = Some(state);
    }
}

fn recording_engine<B: Backend>() -> Option<Box<dyn Engine<B>>> {
    #[cfg(feature = "gpu")]
    return crate::gpu::engine::<B>();
    #[cfg(not(feature = "gpu"))]
    None
}

/// Runs, records and replays a step, and keeps its state. The caller must pass the same step to every call.
pub struct Replayer<B: Backend> {
    engine: Box<dyn Engine<B>>,
    status: Status,
    logged: Vec<Reason>,
}

impl<B: Backend> Replayer<B> {
    /// Whether `B` records.
    pub fn is_available() -> bool {
        recording_engine::<B>().is_some()
    }

    /// Starts from `state`.
    pub fn new(state: Parts<B>) -> Self {
        let mut engine = recording_engine::<B>().unwrap_or_else(|| Box::new(Plain(None)));
        engine.set_state(state);
        Self { engine, status: Status::Unrecorded(Reason::Recording), logged: Vec::new() }
    }

    /// `step` takes the state and the input, and gives the next state and the output.
    pub fn call(
        &mut self,
        input: Parts<B>,
        step: impl FnOnce(Parts<B>, Parts<B>) -> (Parts<B>, Parts<B>),
    ) -> Parts<B> {
        let (output, status) =
            self.engine.call(input, Box::new(|state, input| step(state, input).into()));
        self.status = status;
        if let Status::Unrecorded(reason) = status
            && !self.logged.contains(&reason)
        {
            self.logged.push(reason);
            reason.log();
        }
        output
    }

    /// The state after the latest call.
    pub fn state(&self) -> Parts<B> {
        self.engine.state()
    }

    /// Replaces the state, and keeps the recordings.
    pub fn set_state(&mut self, state: Parts<B>) {
        self.engine.set_state(state);
    }

    /// How the latest call ran.
    pub fn status(&self) -> Status {
        self.status
    }
}

impl Reason {
    #[doc(hidden)]
    pub fn log(self) {
        let is_usual = matches!(self, Self::Recording | Self::Backend | Self::Nested);
        let level = if is_usual { log::Level::Debug } else { log::Level::Warn };
        log::log!(level, "A step runs {}", Status::Unrecorded(self));
    }
}

/// A counter that [`forget_recordings`] increments. Recordings made under an earlier value are discarded.
pub(crate) static GENERATION: AtomicU64 = AtomicU64::new(0);

/// Discards every recording. Call it after changing a global setting that affects which kernels run.
pub fn forget_recordings() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
}
