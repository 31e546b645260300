//! Sequences of a few symbols, and then many distractors.

use burn::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// How many symbols there are, and how many a sequence starts with.
pub const SYMBOLS: usize = 8;
pub const SHOWN: usize = 4;
/// The symbols, and as many distractors.
pub const TOKENS: usize = 2 * SYMBOLS;

pub struct Batch<B: Backend> {
    /// One-hot, as `[batch, steps, TOKENS]`.
    pub tokens: Tensor<B, 3>,
    /// The symbols of each sequence in turn.
    pub answers: Tensor<B, 1, Int>,
}

pub struct Task {
    delay: usize,
    rng: StdRng,
}

impl Task {
    pub fn new(delay: usize, seed: u64) -> Self {
        Self { delay, rng: StdRng::seed_from_u64(seed) }
    }

    /// New sequences on every call.
    pub fn batch<B: Backend>(&mut self, batch: usize, device: &B::Device) -> Batch<B> {
        let steps = SHOWN + self.delay;
        let (mut tokens, mut answers) = (vec![0f32; batch * steps * TOKENS], Vec::new());
        for (at, one_hot) in tokens.chunks_mut(TOKENS).enumerate() {
            let (drawn, is_shown) = (self.rng.random_range(0..SYMBOLS), at % steps < SHOWN);
            one_hot[if is_shown { drawn } else { SYMBOLS + drawn }] = 1.0;
            answers.extend(is_shown.then_some(drawn as i32));
        }
        Batch {
            tokens: Tensor::from_data(TensorData::new(tokens, [batch, steps, TOKENS]), device),
            answers: Tensor::from_data(answers.as_slice(), device),
        }
    }
}
