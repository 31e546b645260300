//! The ops: each has its arguments, its portable body, its backward pass, and the glue to its native
//! bodies. The sibling crates build on them, and they are not part of the public API.

#[cfg(any(feature = "cubecl", feature = "flex", feature = "ndarray"))]
mod bodies;
mod contraction;
pub mod convolution;
pub mod elementwise;
#[cfg(feature = "linalg")]
pub(crate) mod linalg;
pub mod lstm;
pub mod movement;
pub mod pass;
pub mod product;
pub mod scan;
pub mod sum;
pub(crate) mod tf32;
