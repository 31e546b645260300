//! The portable path: transforms composed of ordinary tensor ops.

pub(crate) mod framing;
pub(crate) mod rows;
pub(crate) mod transform;
