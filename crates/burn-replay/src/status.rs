//! How a call ran, and why.

use std::fmt;

/// How the latest call ran.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// use burn_replay::{Reason, Recorded, Status};
///
/// let mut double = Recorded::new((), |(), x: Tensor<Flex, 1>| ((), x * 2.0));
/// double.call(Tensor::ones([1], &Default::default()));
/// assert_eq!(double.status(), Status::Unrecorded(Reason::Backend));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It was replayed as a CUDA graph.
    Graph,
    /// It was replayed launch by launch.
    Reissued,
    /// The function itself ran.
    Unrecorded(Reason),
}

impl Status {
    /// Whether a recording stood in for the function.
    ///
    /// ```
    /// assert!(burn_replay::Status::Reissued.is_replayed());
    /// ```
    pub fn is_replayed(self) -> bool {
        !matches!(self, Self::Unrecorded(_))
    }
}

/// Why a call was not replayed. Its `Display` text includes the remedy.
///
/// ```
/// assert!(burn_replay::Reason::ReadsBack.to_string().contains("into_scalar"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The call was one of the first three with its shapes, or it was a periodic check of the recording.
    Recording,
    /// The tensors are not on a `Recording` backend, or are on its `Autodiff`.
    Backend,
    /// The function reads a tensor back, or waits for the device.
    ReadsBack,
    /// The function shares work with another thread.
    OtherThread,
    /// Two recordings of the function differ.
    RecordingsDiffer,
    /// The shapes or settings of the calls never repeat.
    ShapesChange,
    /// The optimiser keeps numbers on the host.
    Optimizer,
    /// The call ran inside another function that was being recorded.
    Nested,
    /// The call has no tensors, quantised ones, several devices, or a launch whose size is on the device.
    Unsupported,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Recording => "it is being recorded",
            Self::Backend => {
                "its backend does not record; use one such as `Recording<Cuda>`, and keep autodiff inside"
            }
            Self::ReadsBack => {
                "it waits for the device, as `into_scalar` and `sync` do; return the tensor and read it outside"
            }
            Self::OtherThread => "it shares work with another thread; make that work an input",
            Self::RecordingsDiffer => {
                "two recordings of it differ; make each value that changes an input tensor, and draw with \
                 `replay::random`"
            }
            Self::ShapesChange => "its shapes or settings never repeat; pad to a few shapes",
            Self::Optimizer => "its optimiser keeps numbers on the host; use `FusedAdam`",
            Self::Nested => "it is part of another recording",
            Self::Unsupported => {
                "it has no tensors, quantised ones, several devices, or a launch whose size is on the device"
            }
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Graph => f.write_str("replayed as a CUDA graph"),
            Self::Reissued => f.write_str("replayed launch by launch"),
            Self::Unrecorded(reason) => write!(f, "unrecorded, since {reason}"),
        }
    }
}
