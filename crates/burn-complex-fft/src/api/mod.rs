//! The public functions. They validate their arguments once, and make one op.

pub mod backend;
pub mod modes;
pub mod portable;

mod analytic;
mod centered;
mod chirp;
mod convolve;
mod cosine;
mod griffin_lim;
mod helpers;
mod iir;
mod mel;
mod multi_axis;
mod nufft;
mod options;
mod request;
mod resample;
mod runner;
mod shift;
mod short_time;
mod signal;
mod single_axis;
mod stft;
mod stft_methods;
mod stft_options;
mod streaming_istft;
mod streaming_stft;
mod window;
mod window_shapes;

pub use stft::levels_by_frame;

use functions::*;

/// The items that both the crate's root and its prelude re-export.
pub(crate) mod functions {
    pub use super::analytic::*;
    pub use super::centered::*;
    pub use super::chirp::*;
    pub use super::convolve::*;
    pub use super::cosine::*;
    pub use super::griffin_lim::*;
    pub use super::helpers::*;
    pub use super::iir::*;
    pub use super::mel::*;
    pub use super::multi_axis::*;
    pub use super::nufft::*;
    pub use super::options::{FftNorm, FftOptions, FftnOptions};
    pub use super::resample::*;
    pub use super::shift::*;
    pub use super::signal::Signal;
    pub use super::single_axis::*;
    pub use super::stft::{istft, istft_complex, spectrogram, stft, stft_as};
    pub use super::stft_methods::*;
    pub use super::stft_options::StftOptions;
    pub use super::streaming_istft::StreamingIstft;
    pub use super::streaming_stft::StreamingStft;
    pub use super::window::Window;
    pub use super::window_shapes::*;
    pub use crate::formula::bands::MelScale;
    pub use crate::spec::{MAX_FFT_LEN, PadMode};
}
