//! A Fourier neural operator for Burgers' equation. The benchmark times its model, so the program
//! is a library too.

pub mod model;

mod burgers;
mod cli;
mod plot;
mod train;

pub use cli::main;

/// The book's recipe, which is compiled here because this package's tests have Burn's `train` feature.
#[cfg(doctest)]
#[doc = include_str!("../../../book/src/learner.md")]
mod recipe {}
