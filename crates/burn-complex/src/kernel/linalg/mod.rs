//! Factorisations. A matrix that fits in shared memory takes one launch, and a larger one goes by blocks.

mod balance;
pub(crate) mod blocked;
mod cholesky;
mod elimination;
mod exponential;
mod householder;
mod jacobi;
mod launch;
mod rotation;
mod schur;
mod team;
pub(crate) mod triangle;

pub(crate) use launch::{Task, launch};
