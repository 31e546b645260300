//! A speech denoiser. The benchmark times its network, so the program is a library too.

pub mod dccrn;
pub mod framing;

mod audio;
mod clean;
mod cli;
mod colours;
mod corpus;
mod decode;
mod enhance;
mod evaluate;
mod features;
mod format1;
mod model;
mod noise;
mod picture;
mod saved;
mod synthetic;
mod train;
mod wav;

pub use cli::main;
