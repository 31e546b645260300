//! The value and the gradient of every element-wise op, each written once.
//!
//! Formulas are branch-free and generic over [`Arithmetic`], so the same code runs as a chain of
//! tensor ops, and is recorded as a [`program`] for the CPU and for CubeCL.
#![allow(missing_docs, reason = "nothing here is public beyond the sibling crates")]

mod algebraic;
mod arithmetic;
#[cfg(feature = "std")]
pub(crate) mod bands;
pub(crate) mod cell;
mod exponential;
mod function;
mod inverse;
mod parts;
pub(crate) mod program;
mod real_functions;
mod scaling;
mod slope;

pub use arithmetic::{Arithmetic, Comparison, RealFunction};
pub(crate) use exponential::real_tanh;
pub(crate) use function::{Analytic, Function, Operand};
pub use parts::Parts;
