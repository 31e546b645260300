//! The burn-complex test suite, for any backend.
//!
//! Each test is a function generic over the backend and the layout, and one line in a test crate
//! runs them all:
//!
//! ```no_run
//! burn_complex_tests::testgen_all!(burn::backend::Flex);
//! ```
//!
//! Oracles are independent of the code under test: `num-complex` in f64, a compensated direct DFT,
//! finite differences, and Burn's own float ops. The last run on Flex in f64 too, so the suite
//! always has that backend.

pub mod accuracy;
pub mod agreement;
#[cfg(doctest)]
mod book;
pub mod cases;
pub mod check;
pub mod formula_cases;
pub mod many_tensors;
pub mod matrices;
pub mod oracle;
pub mod parameters;
pub mod parity;
mod precision;
mod slopes;
#[doc(hidden)]
pub mod suite;
mod testgen;

#[doc(hidden)]
pub use burn_complex::{Interleaved, Split};

#[doc(hidden)]
pub use {
    backend_choice::{BackendName, on_backend},
    precision::Precision,
};
