//! Recorded functions and trainers give the numbers of unrecorded ones, to the bit. On Flex nothing is recorded.

mod functions;
mod hazards;
mod training;

use std::sync::{Mutex, PoisonError};

use burn::prelude::*;
use burn_complex::replay::{Reason, Replayer, Status};

/// The seed and the TF32 switch are the whole process's.
fn alone(test: fn()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    test();
}

#[track_caller]
fn assert_replayed<B: Backend>(status: Status) {
    let expected = match B::name(&Default::default()).contains("cuda") {
        _ if !Replayer::<B>::is_available() => Status::Unrecorded(Reason::Backend),
        true => Status::Graph,
        false => Status::Reissued,
    };
    assert_eq!(status, expected);
}

#[track_caller]
fn assert_unrecorded<B: Backend>(status: Status, reason: Reason) {
    assert_eq!(
        status,
        Status::Unrecorded(if Replayer::<B>::is_available() { reason } else { Reason::Backend })
    );
}

fn bits<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Vec<u32> {
    tensor.into_data().iter().map(f32::to_bits).collect()
}

macro_rules! tests {
    ($backend:ty; $($module:ident: [$($test:ident),* $(,)?]),* $(,)?) => {$($(
        #[test]
        fn $test() {
            crate::alone(crate::$module::$test::<$backend>);
        }
    )*)*};
}

macro_rules! all_tests {
    ($backend:ty) => {
        tests! {
            $backend;
            functions: [
                transforms_linear_algebra_and_scans,
                eigenvalues_filters_and_moving_points,
                gradients_of_indexing_slices_and_products,
                a_stream_of_frames,
                held_tensors_never_change,
                states_may_swap_rest_or_be_views,
                an_input_may_start_anywhere,
                an_input_may_also_be_captured,
                integers_and_masks,
                random_draws_are_fresh,
                one_inside_another,
                an_output_may_be_the_next_input,
            ],
            hazards: [
                a_captured_scalar_that_changes,
                burns_random_tensors,
                reading_back_and_syncing,
                work_on_another_thread,
                an_upload_that_is_overwritten,
                an_upload_that_comes_early_or_late,
                shapes_that_change,
                a_constant_that_is_let_go,
                the_tf32_switch_ends_a_recording,
            ],
            training: [
                two_hundred_steps,
                parameters_that_step_at_different_times,
                decoupled_decay_is_adamws,
                burns_own_adam,
            ],
        }
    };
}

mod flex {
    all_tests!(burn::backend::Flex);
}

#[cfg(any(feature = "cuda", feature = "wgpu"))]
macro_rules! gpu_tests {
    ($fused:ty, $unfused:ty) => {
        use burn_complex::backend::{Path, path};
        use burn_complex::replay::Recording;

        all_tests!(Recording<$fused>);
        tests!(Recording<$fused>; hazards: [a_late_change_panics]);

        #[test]
        fn the_native_path_is_found() {
            type B = Recording<$fused>;
            assert_eq!([path::<B>(), path::<burn::backend::Autodiff<B>>()], [Path::CubeCl; 2]);
            assert!(burn_complex::replay::Replayer::<B>::is_available());
        }

        mod unfused {
            tests!(super::Recording<$unfused>; hazards: [an_upload_that_is_overwritten]);
        }
    };
}

#[cfg(feature = "wgpu")]
mod wgpu {
    gpu_tests!(burn::backend::Wgpu, burn::backend::wgpu::CubeBackend<burn::backend::wgpu::WgpuRuntime, f32, i32, u32>);
}

#[cfg(feature = "cuda")]
mod cuda {
    gpu_tests!(burn::backend::Cuda, burn_cubecl::CubeBackend<cubecl::cuda::CudaRuntime, f32, i32, u8>);
}
