//! An LSTM's recurrence. One cube walks the steps of one real sequence, with a thread for each cell.
//!
//! A step cannot start before the last has ended, so its latency is all that counts: the weights stay
//! on chip, a step has two barriers, and what it needs from memory is asked for before the product and
//! used after it. Those loads have a branch of their own, or a compiler would move them to their use.

mod activation;
mod backward;
mod forward;
mod launch;
mod matrix;
mod walk;

pub(crate) use launch::launch;
