//! Normalisation layers.

mod batch;
mod frozen;
mod group;
mod instance;
mod layer;
mod per_part;
mod rms;
mod statistics;
mod whitening;

pub use batch::{ComplexBatchNorm, ComplexBatchNormConfig};
pub use frozen::frozen_batch_norm;
pub use group::{ComplexGroupNorm, ComplexGroupNormConfig};
pub use instance::{ComplexInstanceNorm, ComplexInstanceNormConfig};
pub use layer::{ComplexLayerNorm, ComplexLayerNormConfig};
pub use per_part::{PerPartBatchNorm, PerPartBatchNormConfig};
pub use rms::{ComplexRmsNorm, ComplexRmsNormConfig};
