//! Normalisation layers.

mod batch;
mod layer;
mod per_part;
mod statistics;
mod whitening;

pub use batch::{ComplexBatchNorm, ComplexBatchNormConfig};
pub use layer::{ComplexLayerNorm, ComplexLayerNormConfig};
pub use per_part::{PerPartBatchNorm, PerPartBatchNormConfig};
