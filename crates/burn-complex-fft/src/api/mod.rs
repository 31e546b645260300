//! The public functions. They validate their arguments once, and reduce to `FftBackend`.

mod analytic;
mod convolve;
pub(crate) mod engine;
mod helpers;
mod multi_axis;
mod options;
pub(crate) mod request;
pub(crate) mod short_time;
mod signal;
mod single_axis;
mod stft;
mod stft_options;
mod streaming_istft;
mod streaming_stft;
mod window;
mod window_shapes;

pub use crate::spec::PadMode;
pub use analytic::*;
pub use convolve::*;
pub use engine::MAX_FFT_LEN;
pub use helpers::*;
pub use multi_axis::*;
pub use options::{FftNorm, FftOptions, FftnOptions};
pub use signal::Signal;
pub use single_axis::*;
pub use stft::*;
pub use stft_options::StftOptions;
pub use streaming_istft::StreamingIstft;
pub use streaming_stft::StreamingStft;
pub use window::Window;
pub use window_shapes::*;
