//! Checks the plans for a GPU with many registers against the direct sum, whichever device runs the test.

use burn::tensor::Tensor;
use burn_complex::backend::{ComplexTensorBackend, Format, SplitBackend};
use burn_complex::prelude::*;
use burn_cubecl::CubeBackend;
use cubecl::wgpu::WgpuRuntime;

use super::lines::{Request, View};
use super::{allocate_like, gpu};
use crate::formula::roots::root;
use crate::kernel::launch::Gpu;
use crate::plan::{Budget, RealSide, Recipe};
use crate::spec::{AxisTransform, Direction, Symmetry};

type B = CubeBackend<WgpuRuntime, f32, i32, u32>;

/// Transforms three lines, as planned for a GPU that is not emulated.
fn assert_matches_direct_sum(n: usize, check_plan: impl Fn(&Budget)) {
    let lines: Vec<_> =
        (0..3 * n).map(|at| c64((at * at % 17) as f64 - 8.0, (at % 7) as f64)).collect();
    let input = Tensor::<B, 2, Complex>::from_complex(&lines, [3, n], &Default::default());
    let input = SplitBackend::into_storage(input.into_primitive());
    let output = allocate_like(&input, Format::Split, [3, n].into());

    let own = gpu(output.first());
    let limits = Budget { values_per_thread: 32, ..Budget::new(own.limits.device.as_on_a_gpu()) };
    check_plan(&limits);
    let axis = AxisTransform::new(1, n, Direction::Forward, Symmetry::None, 1.0);
    Request::along(&axis, &View::new(input), &View::new(output.clone()))
        .launch(&Gpu { limits, ..own });

    let output = Tensor::<B, 2, Complex>::from_primitive(SplitBackend::<B>::from_storage(output));
    let roots: Vec<_> = (0..n).map(|k| root(k, n)).collect();
    let (mut error, mut size) = (0.0, 0.0);
    for (at, actual) in output.to_complex_vec::<f64>().into_iter().enumerate() {
        let expected: Complex64 = (0..n).map(|j| lines[at / n * n + j] * roots[j * at % n]).sum();
        (error, size) = (error + (actual - expected).norm_sqr(), size + expected.norm_sqr());
    }
    assert!((error / size).sqrt() < 3e-7, "{n}: {}", (error / size).sqrt());
}

/// Each composite radix from 18 to 32, as a whole transform or as a stage of one.
#[test]
fn large_radices_match_the_direct_sum() {
    for n in [18 * 20, 21, 22, 24 * 25, 26, 27, 28, 30, 32 * 32] {
        assert_matches_direct_sum(n, |limits| {
            assert!(limits.radices(n).iter().all(|&radix| radix >= 18), "{n}");
        });
    }
}

/// With two stages and with three, and as the first of two passes.
#[test]
fn raders_algorithm_matches_the_direct_sum() {
    for n in [97, 421, 41 * 54] {
        assert_matches_direct_sum(n, |limits| {
            assert!(Recipe::new(n, RealSide::Neither, limits).factors[0].is_rader(), "{n}");
        });
    }
}
