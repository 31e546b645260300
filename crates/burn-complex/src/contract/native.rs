//! The backends that can run an op's native bodies.

use alloc::vec::Vec;

use burn_backend::Backend;
use burn_backend::tensor::Device;

use super::{Limits, Op, Values};

/// The bodies that a backend runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Path {
    /// Chains of Burn's float ops. They give the same results, several times more slowly.
    Portable,
    /// Code for the CPU, on all cores.
    Cpu,
    /// CubeCL kernels.
    CubeCl,
}

/// A backend whose buffers this crate can reach: Flex, NdArray and any `CubeBackend`, under any
/// Fusion and Autodiff. It is the bound of [`register`](crate::backend::register), and is not for
/// other crates to implement.
pub trait NativeBackend: Backend {
    #[doc(hidden)]
    const PATH: Path;

    #[doc(hidden)]
    fn run<O: Op>(op: &O, inputs: Vec<Values<Self>>) -> Vec<Values<Self>>;

    /// What a CubeCL device offers in f32.
    #[doc(hidden)]
    fn limits(_device: &Device<Self>) -> Option<Limits> {
        None
    }

    /// Hands the device any launches that are being held back.
    #[doc(hidden)]
    fn start_queued(_device: &Device<Self>) {}
}
