//! An LSTM's recurrence. One cube walks the steps of one real sequence, with a thread for each cell.
//!
//! Steps are sequential, so only latency counts: the weights stay on chip, a step has two barriers, and its
//! global loads are issued before the product and used after it. Those loads sit in a branch of their own, or
//! a compiler would move them down to their first use.

mod activation;
mod backward;
mod forward;
mod launch;
mod matrix;
mod walk;

pub(crate) use launch::launch;
