//! What products and convolutions share: each is a list of contractions.

#[cfg(any(feature = "flex", feature = "ndarray"))]
pub(super) mod cpu;
#[cfg(feature = "cubecl")]
pub(super) mod cube;
#[cfg(feature = "cubecl")]
pub(super) mod plans;
#[cfg(all(test, feature = "flex", any(feature = "cuda", feature = "wgpu")))]
mod tests;

use alloc::vec::Vec;

use crate::contract::Op;
use crate::plan::contraction::{Contraction, Strided};

/// An op of two operands, an optional bias and one output.
#[cfg_attr(not(feature = "cubecl"), allow(dead_code, reason = "only native bodies read it"))]
pub(super) trait Contracted: Op + Eq + core::hash::Hash {
    /// The contractions that, run in order, write the whole of `output`.
    fn contractions(&self, inputs: &[Strided], output: &Strided) -> Vec<Contraction>;

    fn allows_tf32(&self) -> bool;

    #[cfg(feature = "cubecl")]
    fn plans() -> &'static plans::Plans<Self>;
}
