//! The portable bodies: transforms made of ordinary tensor ops.

pub(super) mod bands;
pub(super) mod chirp;
pub(super) mod convolve;
pub(super) mod framing;
pub(super) mod rows;
pub(super) mod transform;
