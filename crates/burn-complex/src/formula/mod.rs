//! The value and the gradient of every element-wise op, each written once.
//!
//! Formulas are branch-free and generic over [`Arithmetic`], so the same code runs as a chain of
//! tensor ops, on blocks of CPU floats, and inside a CubeCL kernel.

mod algebraic;
mod arithmetic;
mod exponential;
mod function;
mod inverse;
mod op;
mod parts;
mod real_functions;
mod slope;

pub(crate) use arithmetic::{Arithmetic, Comparison, RealFunction};
pub(crate) use function::{Analytic, Function, Operand};
pub use op::ElementwiseOp;
pub(crate) use parts::Parts;
