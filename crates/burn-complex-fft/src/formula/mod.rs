//! Pure arithmetic that every body shares.

pub(crate) mod bands;
#[cfg(feature = "cubecl")]
pub(crate) mod rader;
pub(crate) mod roots;
pub(crate) mod smooth;
