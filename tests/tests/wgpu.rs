//! The suite on wgpu, with and without Fusion.

use burn::backend::Autodiff;
use burn::backend::wgpu::{CubeBackend, CubeTensor, Wgpu, WgpuDevice, WgpuRuntime};
use burn::tensor::backend::Backend;
use burn::tensor::{DType, Tensor, TensorPrimitive};
use burn_complex::backend::{Format, InterleavedOps, Path, path};
use burn_complex::contract::{Limits, cube};
use burn_complex::{ComplexTensorExt, Interleaved, Split};
use burn_complex_fft::prelude::*;
use burn_complex_nn::ModReLUConfig;
use burn_complex_tests::agreement::{Bodies, assert_agrees};
use burn_complex_tests::cases::ConvolutionCase;
use burn_complex_tests::check::{Values, Z, assert_refused, random};
use burn_complex_tests::suite::{half, nufft};

mod fused {
    burn_complex_tests::testgen_all!(crate::Wgpu);
}

mod unfused {
    burn_complex_tests::testgen_all!(crate::Unfused);
}

type Unfused = CubeBackend<WgpuRuntime, f32, i32, u32>;

#[test]
fn the_native_path_is_found() {
    assert_eq!([path::<Wgpu>(), path::<Autodiff<Wgpu>>(), path::<Unfused>()], [Path::CubeCl; 3]);
    assert_eq!(path::<Wgpu<burn::tensor::f16>>(), Path::CubeCl);
}

#[test]
fn an_op_may_have_many_inputs_and_outputs() {
    burn_complex_tests::many_tensors::check::<Autodiff<Wgpu>>();
}

/// What a GPU runs when this crate's feature for it is off.
#[test]
fn portable_convolutions_avoid_the_faults_of_burns_kernels() {
    for seed in 0..6 {
        let case = ConvolutionCase::seeded(seed, Format::Split);
        assert_agrees::<Autodiff<Unfused>>(&case, Bodies::Portable, DType::F32, 2e-6);
    }
}

#[test]
fn wide_recurrences_match_their_portable_body() {
    burn_complex_tests::suite::recurrent::wide_layers_match_too::<Unfused>();
}

/// It is packed before the formula reads it.
#[test]
fn a_large_transposed_operand_keeps_its_places() {
    let z = random::<Unfused, 2, Split>([1, 1030], 1) * random([2050, 1], 2);
    // A real scalar would take Burn's own op.
    let by_view = (z.clone().transpose() * Z::full([1, 1], 2.0, &z.device())).narrow(1, 2040, 10);
    assert_eq!(by_view.values(), (z.narrow(0, 2040, 10) * 2.0).transpose().values());
}

/// What a browser runs.
#[test]
fn points_spread_without_shared_memory_too() {
    let limits = Unfused::limits(&Default::default(), DType::F32).expect("it has kernels");
    let test = nufft::crowded_tiles_and_many_coils::<Unfused>;
    cube::with_limits(Limits { shared_bytes: 1 << 10, ..limits }, test);
}

#[test]
fn a_filters_gradient_takes_its_sections_in_turn_if_buffers_are_small() {
    let limits = Unfused::limits(&Default::default(), DType::F32).expect("it has kernels");
    let test = burn_complex_tests::suite::iir::chunks_give_the_whole_signals_result_and_gradients::<
        Unfused,
        Split,
    >;
    cube::with_limits(Limits { buffer_bytes: 1 << 10, ..limits }, test);
}

/// A device that a CPU emulates gets short kernels of its own, which would leave these untested.
mod real_gpu_plans {
    use burn_complex_tests::suite::{eigen, iir, linalg_errors, lines, recurrent, scan};

    use super::*;

    fn as_on_a_gpu(test: fn()) {
        let limits = Unfused::limits(&Default::default(), DType::F32).expect("it has kernels");
        cube::with_limits(limits.as_on_a_gpu(), test);
    }

    #[test]
    fn scans() {
        as_on_a_gpu(scan::recurrences_match_a_loop::<Unfused, Split>);
        as_on_a_gpu(scan::long_lines::<Unfused, Interleaved>);
        as_on_a_gpu(iir::poles_near_one_lose_no_more_than_a_loop::<Unfused>);
    }

    #[test]
    fn indexing_and_products() {
        as_on_a_gpu(lines::indexing_matches_burns::<Unfused, Split>);
        as_on_a_gpu(lines::products_match_running_ones::<Unfused, Split>);
    }

    #[test]
    fn recurrences() {
        as_on_a_gpu(recurrent::the_op_matches_its_portable_body::<Unfused, Split>);
        as_on_a_gpu(recurrent::wide_layers_match_too::<Unfused>);
    }

    #[test]
    fn factorisations() {
        as_on_a_gpu(linalg_errors::small_matrices::<Unfused, Split>);
        as_on_a_gpu(eigen::residuals_are_a_few_roundings::<Unfused, Split>);
    }
}

#[test]
fn a_product_too_large_to_bind_is_refused_at_once() {
    let column = random::<Wgpu, 2, Split>([1 << 19, 1], 1);
    assert_refused(&["matmul:", "binds"], || column.clone().matmul(column.transpose()));
    let column = random::<Wgpu, 2, Interleaved>([1 << 19, 1], 1);
    assert_refused(&["matmul:", "binds"], || column.clone().matmul(column.clone().transpose()));
    assert_refused(&["mul:", "binds"], || column.clone() * column.transpose());
}

#[test]
fn a_result_too_large_to_bind_is_refused_at_once() {
    let rows = random::<Wgpu, 2, Split>([4096, 1], 1);
    assert_refused(&["fft:", "4096 transforms", "binds"], || {
        fft(rows, FftOptions::dim(1).n(1 << 24))
    });
}

#[test]
fn f64_is_refused() {
    assert_refused(&["has no F64"], || random::<Wgpu, 1, Split>([2], 1).cast(DType::F64));
}

/// The second device is only a name on the tensor, so that one adapter is enough.
#[test]
fn operands_on_two_devices_are_refused() {
    let here = Tensor::<Unfused, 1>::ones([2], &Default::default());
    let there = CubeTensor { device: WgpuDevice::Cpu, ..here.clone().into_primitive().tensor() };
    let there = Tensor::<Unfused, 1>::from_primitive(TensorPrimitive::Float(there));
    let [near, far] =
        [&here, &there].map(|part| Z::<_, 1, Split>::from_parts(part.clone(), part.clone()));
    let refuses = |op: &str, call: &dyn Fn() -> Z<Unfused, 1, Split>| {
        assert_refused(&[&format!("{op}:"), "Cpu", "to_device"], call);
    };
    refuses("from_parts", &|| Tensor::from_parts(here.clone(), there.clone()));
    refuses("from_polar", &|| Tensor::from_polar(here.clone(), there.clone()));
    refuses("mul_real", &|| near.clone().mul_real(there.clone()));
    refuses("cat", &|| Tensor::cat(vec![near.clone(), far.clone()], 0));
    refuses("slice_assign", &|| near.clone().slice_assign(0..2, far.clone()));
    refuses("mask_where", &|| near.clone().mask_where(here.clone().greater_elem(0.0), far.clone()));
    refuses("fft_convolve", &|| fft_convolve(near.clone(), far.clone(), 0, ConvolveMode::Full));
    refuses("StreamingStft", &|| {
        let mut stream =
            StreamingStft::new(Window::hann(8, true, &here.device()), StftOptions::new(8));
        stream.push::<2>(here.clone());
        stream.push::<2>(there.clone());
        near.clone()
    });
    refuses("ModReLU", &|| ModReLUConfig::new(2).init(&here.device()).forward(far.clone()));
}

#[test]
fn half_precision_works_or_is_refused_by_name() {
    let has = |dtype| !Unfused::dtype_usage(&Default::default(), dtype).is_empty();
    for dtype in [DType::F16, DType::BF16].into_iter().filter(|&dtype| !has(dtype)) {
        assert_refused(&[&format!("has no {dtype:?}")], || {
            random::<Unfused, 1, Split>([2], 1).cast(dtype)
        });
    }
    if has(DType::F16) {
        half::loads_and_stores_round_once::<Wgpu, Interleaved>();
        half::scalars_are_not_rounded_first::<Wgpu, Split>();
        half::statistics_do_not_overflow_early::<Wgpu, Interleaved>();
        half::gradients_do_not_overflow_early::<Wgpu, Split>();
        half::layers_and_losses_do_not_overflow_early::<Wgpu, Split>();
    }
}

#[test]
fn large_split_expressions_are_joined() {
    burn_complex_tests::suite::formulas::large_split_expressions::<Wgpu>();
}

#[test]
fn large_spectra_of_every_kind() {
    burn_complex_tests::suite::linalg_errors::large_spectra_of_every_kind::<Unfused>();
}

#[test]
fn large_matrices_have_small_backward_errors() {
    burn_complex_tests::suite::linalg_errors::large_matrices::<Unfused>(DType::F32);
}

#[test]
fn full_factors_too_large_to_bind_are_refused() {
    burn_complex_tests::suite::linalg_edges::full_factors_too_large_to_hold_are_refused::<Wgpu>();
}

#[test]
fn the_limits_leave_cubecl_a_buffer_of_its_own() {
    let client =
        Tensor::<Unfused, 1>::ones([1], &Default::default()).into_primitive().tensor().client;
    let buffers = cube::limits(&client, DType::F32.into()).buffers;
    assert_eq!(buffers + 1, client.properties().hardware.max_bindings as usize);
}

#[allow(dead_code, reason = "its `main` is Cargo's to run")]
#[path = "../../crates/burn-complex/build.rs"]
mod build;

#[test]
fn the_disk_cache_knows_kernels_by_their_sources() {
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/burn-complex/src");
    assert!(format!("{:?}", cube::REVISION).contains(&build::hash(sources.as_ref()).unwrap()));

    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["x + 1", "x + 2"].map(|kernel| {
        std::fs::write(folder.path().join("kernel.rs"), kernel).unwrap();
        build::hash(folder.path()).unwrap()
    });
    assert_ne!(old, new);
}

#[test]
fn large_movements_match_burns() {
    burn_complex_tests::suite::movement::large_movements_match_burns::<Wgpu>();
}

#[test]
fn a_stray_index_shows() {
    burn_complex_tests::suite::lines::a_stray_index_shows_on_a_gpu::<Wgpu>();
}

#[test]
fn filters_with_poles_near_one() {
    burn_complex_tests::suite::iir::poles_near_one_lose_no_more_than_a_loop::<Unfused>();
}
