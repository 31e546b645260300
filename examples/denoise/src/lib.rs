//! A speech denoiser. The benchmark times its network and the beamformer reads speech with it, so
//! the program is a library too.

pub mod corpus;
pub mod dccrn;
pub mod framing;
pub mod synthetic;

mod audio;
mod clean;
mod cli;
mod colours;
mod decode;
mod enhance;
mod evaluate;
mod features;
mod format1;
mod level;
mod model;
mod noise;
mod out;
mod picture;
mod saved;
mod train;

pub use cli::main;
