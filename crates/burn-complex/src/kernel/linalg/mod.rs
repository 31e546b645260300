//! Factorisations of matrices that fit in shared memory, each in one launch.

mod cholesky;
mod elimination;
mod exponential;
mod householder;
mod jacobi;
mod launch;
mod rotation;
mod team;

pub(crate) use launch::{Task, launch};
