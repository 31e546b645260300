//! Any function of tensors, with the state that it carries.

use burn_backend::Backend;

use crate::{Replayer, Status, Tensors};

/// A function from a state and an input to the next state and an output, which is replayed where that
/// gives the same numbers. [The crate](crate) has an example.
///
/// The function does not run in a replay, so whatever changes between calls belongs in its input or its
/// state. If a value that it captures changes at each call, it is never replayed.
pub struct Recorded<B: Backend, S, I, O> {
    replayer: Replayer<B>,
    function: Box<dyn Fn(S, I) -> (S, O) + Send>,
}

impl<B: Backend, S: Tensors<B>, I: Tensors<B>, O: Tensors<B>> Recorded<B, S, I, O> {
    /// Starts from `state`. Any of the state, the input and the output may be `()`.
    pub fn new(state: S, function: impl Fn(S, I) -> (S, O) + Send + 'static) -> Self {
        Self { replayer: Replayer::new(state.parts()), function: Box::new(function) }
    }

    /// Runs or replays one call, and advances the state. Later calls never overwrite the output.
    ///
    /// # Panics
    /// If a later recording shows that a captured value has changed, so that stale calls have run.
    pub fn call(&mut self, input: I) -> O {
        O::join(&mut self.replayer.call(input.parts(), |mut state, mut input| {
            let (state, output) = (self.function)(S::join(&mut state), I::join(&mut input));
            (state.parts(), output.parts())
        }))
    }

    /// The state after the latest call. Later calls never overwrite the value returned.
    pub fn state(&self) -> S {
        S::join(&mut self.replayer.state())
    }

    /// Replaces the state, and keeps the recordings.
    pub fn set_state(&mut self, state: S) {
        self.replayer.set_state(state.parts());
    }

    /// How the latest call ran.
    pub fn status(&self) -> Status {
        self.replayer.status()
    }
}
