//! A speech denoiser. The benchmark times its network, the beamformer reads speech with it and the web page runs
//! it, so the program is a library too.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

#[cfg(feature = "cli")]
pub mod corpus;
pub mod dccrn;
pub mod framing;
#[cfg(feature = "cli")]
pub mod synthetic;

mod audio;
mod enhance;
mod features;
mod format1;
mod level;
mod model;
mod picture;
mod saved;

#[cfg(feature = "cli")]
mod clean;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod colours;
#[cfg(feature = "decode")]
mod decode;
#[cfg(feature = "cli")]
mod evaluate;
#[cfg(feature = "cli")]
mod noise;
#[cfg(feature = "cli")]
mod out;
#[cfg(feature = "cli")]
mod train;

pub use audio::Recording;
#[cfg(feature = "cli")]
pub use cli::main;
pub use enhance::enhance_async;
pub use model::Denoiser;
pub use picture::spectrograms;
pub use saved::from_bytes as load_model;
