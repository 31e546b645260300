//! Pure arithmetic that every body shares.

pub(crate) mod bands;
pub(crate) mod roots;
pub(crate) mod smooth;
