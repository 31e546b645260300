//! Records the GPU launches of a [Burn](https://burn.dev) computation once, and replays them.
//!
//! Preparing a launch takes the host longer than a small kernel takes to run. On a `Recording` backend, a
//! [`Recorded`] function skips that work from its fourth call: on CUDA it is one graph, whose independent
//! kernels run concurrently. On other backends, and whenever a replay could differ, the function just runs.
//!
//! ```
//! use burn::{backend::Flex, prelude::*};
//! use burn_replay::Recorded;
//!
//! // On a GPU, `Recording<Cuda>` or `Recording<Wgpu>`.
//! type B = Flex;
//!
//! let device = Default::default();
//! let mut follower = Recorded::new(Tensor::<B, 1>::zeros([2], &device), |mean, x: Tensor<B, 1>| {
//!     let surprise = x - mean.clone();
//!     (mean + surprise.clone() * 0.5, surprise.abs().sum())
//! });
//! let surprises = [(); 3].map(|()| follower.call(Tensor::ones([2], &device)).into_scalar());
//! assert_eq!(surprises, [2.0, 1.0, 0.5]);
//! ```

#[cfg(feature = "gpu")]
mod gpu;
mod parts;
mod random;
mod recorded;
mod replayer;
mod status;
mod tensors;

#[cfg(feature = "gpu")]
#[doc(hidden)]
pub use gpu::Inner;
#[cfg(feature = "gpu")]
pub use gpu::{Recordable, Recording, RecordingDevice, RecordingRuntime};
pub use parts::Parts;
pub use random::random;
pub use recorded::Recorded;
#[doc(hidden)]
pub use replayer::{Replayer, forget_recordings};
pub use status::{Reason, Status};
pub use tensors::{Kind, Tensors};
