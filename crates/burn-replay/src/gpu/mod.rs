//! Recording on CubeCL's runtimes.
//!
//! | Word | Meaning |
//! |---|---|
//! | tape | what a server notes while a function runs |
//! | program | a finished tape: launches and uploads on numbered buffers, with no memory of its own |
//! | to reissue | to hand a program's launches to the runtime again, on fresh memory |
//! | graph | a program on fixed memory, which CUDA runs as a whole |
#![cfg_attr(not(any(feature = "cuda", feature = "rocm", feature = "wgpu")), allow(dead_code))]

mod agreement;
mod copy;
#[cfg(feature = "cuda")]
mod cuda;
mod engine;
mod graph;
mod primitive;
mod program;
mod raw;
mod runtime;
mod server;
mod take;
mod tape;

use std::any::TypeId;

use burn_backend::Backend;
use burn_backend::tensor::FloatTensor;

pub use runtime::{Inner, Recordable, Recording, RecordingDevice, RecordingRuntime};

use crate::replayer::Engine;
use primitive::{DeviceOf, Primitive};

/// The engine of `B`, if its tensors are `P`s.
///
/// Types cannot be compared at compile time, but their sizes can. Comparing sizes first means that a binary
/// that does not use a recording runtime does not compile one.
fn engine_on<B: Backend, P: Primitive>() -> Option<Box<dyn Engine<B>>> {
    let new = const {
        let may_be = size_of::<FloatTensor<B>>() == size_of::<P>()
            && size_of::<B::Device>() == size_of::<DeviceOf<P>>();
        if may_be { Some(engine::Recorder::<B, P>::boxed as fn() -> _) } else { None }
    };
    new.filter(|_| TypeId::of::<FloatTensor<B>>() == TypeId::of::<P>()).map(|new| new())
}

fn engine_over<B: Backend, R: runtime::Inner>() -> Option<Box<dyn Engine<B>>> {
    engine_on::<B, primitive::Fused<R>>().or_else(engine_on::<B, primitive::Unfused<R>>)
}

pub(crate) fn engine<B: Backend>() -> Option<Box<dyn Engine<B>>> {
    let listed: &[fn() -> Option<_>] = &[
        #[cfg(feature = "cuda")]
        engine_over::<B, cubecl::cuda::CudaRuntime>,
        #[cfg(feature = "rocm")]
        engine_over::<B, cubecl::hip::HipRuntime>,
        #[cfg(feature = "wgpu")]
        engine_over::<B, cubecl::wgpu::WgpuRuntime>,
    ];
    listed.iter().find_map(|engine| engine())
}
