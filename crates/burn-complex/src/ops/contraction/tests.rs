//! Every tile, split and direct kernel that a real GPU can be given, whichever device runs the test.
//! The oracle is the portable body on Flex in f64.

use burn_backend::{Backend, DType, TensorData, TensorMetadata};
use burn_cubecl::{CubeBackend, CubeRuntime};
use burn_flex::Flex;

use super::Contracted;
use super::cube::run_with;
use super::plans::Plan;
use crate::contract::floats::reshape;
use crate::contract::{Form, Values, only};
use crate::kernel::contraction::Gpu;
use crate::kernel::has_shared_memory;
use crate::ops::convolution::{Convolution, Geometry, Side, Slide};
use crate::ops::product::Product;
use crate::plan::contraction::Contraction;
use crate::plan::limits::Limits;
use crate::plan::method::{Method, TILES};
use crate::plan::storage::Format::{self, Interleaved, Real, Split};
use crate::plan::storage::Storage;
use crate::plan::tile::{Multiplier, Tile, Tiling};

type OnDevice<R> = CubeBackend<R, f32, i32, u32>;

fn form(format: Format, shape: &[usize]) -> Form {
    Form { format, shape: shape.into() }
}

fn inputs<B: Backend>(forms: &[Form], dtype: DType) -> Vec<Values<B>> {
    let mut state = 1u32;
    let mut part = |form: &Form| {
        let next = |_| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) as f32 / (1 << 23) as f32 - 1.0
        };
        let len = form.storage_shape().num_elements();
        let data = TensorData::new((0..len).map(next).collect(), [len]).convert_dtype(dtype);
        reshape::<B>(B::float_from_data(data, &Default::default()), form.storage_shape())
    };
    forms.iter().map(|form| Storage::from_fn(form.format, || part(form))).collect()
}

fn floats<B: Backend>(outputs: Vec<Values<B>>) -> Vec<f64> {
    let read = |part: B::FloatTensorPrimitive| {
        let flat = part.shape().flatten();
        let data = burn_backend::read_sync(B::float_into_data(B::float_reshape(part, flat)));
        data.expect("the device ran").iter().collect::<Vec<f64>>()
    };
    only(outputs).into_vec().into_iter().flat_map(read).collect()
}

fn check<R: CubeRuntime>(
    op: &impl Contracted,
    forms: &[Form],
    method: impl Fn(&Contraction) -> Method,
    tolerance: f64,
) {
    let plan = |layouts: Vec<_>| Plan::new(op, &layouts, method);
    let outputs = run_with(op, &inputs::<OnDevice<R>>(forms, DType::F32), plan);
    let actual = floats::<OnDevice<R>>(outputs.expect("the device takes the buffers"));
    let expected = floats::<Flex>(op.portable::<Flex>(inputs::<Flex>(forms, DType::F64)));
    let size = expected.iter().fold(0.0, |size, float| float.abs().max(size));
    assert_eq!(actual.len(), expected.len());
    for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(
            (actual - expected).abs() <= tolerance * size,
            "{op:?}: float {at} is {actual}, not {expected}"
        );
    }
}

/// Checks `op` with `tile`, without tensor cores, and with them if the device has any.
fn check_tile<R: CubeRuntime>(op: &impl Contracted, forms: &[Form], tile: Tile, splits: bool) {
    let client = R::client(&Default::default());
    let limits = Gpu { client: &client, dtype: DType::F32.into() }.limits();
    let multipliers = [Multiplier::Plain, Multiplier::Tf32, Multiplier::SplitTf32];
    for multiplier in multipliers.into_iter().take(if limits.tensor_cores { 3 } else { 1 }) {
        let rounds = multiplier == Multiplier::Tf32;
        let method = |contraction: &Contraction| {
            let tilings = [2, 1].map(|slabs| Tiling {
                multiplier,
                slabs,
                ..Tiling::new(tile, contraction, 4)
            });
            let tiling = tilings.into_iter().find(|tiling| tiling.fits(&limits));
            let slabs_per_split = if splits && contraction.fills_output { 2 } else { 1 << 10 };
            tiling.map_or_else(
                || Method::new(contraction, rounds, &Limits { emulated: false, ..limits }),
                |tiling| Method::Tiled { tiling, slabs_per_split },
            )
        };
        check::<R>(op, forms, method, if rounds { 1e-3 } else { 2e-6 });
    }
}

/// Successive tiles cycle through the formats, the adjoints, vectorisable sizes and depth splits.
fn products<R: CubeRuntime>() {
    for (turn, tile) in TILES.into_iter().enumerate() {
        let [left, right] = [
            [Split, Split],
            [Interleaved, Interleaved],
            [Real, Split],
            [Interleaved, Real],
            [Interleaved, Split],
        ][turn % 5];
        let (adjoint, spare) = ([turn % 4 == 1, turn % 4 >= 2], if turn % 3 == 2 { 3 } else { 4 });
        let [columns, rows] = tile.sides().map(|side| side + spare);
        let matrix = |format, adjoint, [down, across]: [usize; 2]| {
            form(format, &if adjoint { [across, down] } else { [down, across] })
        };
        let forms = [
            matrix(left, adjoint[0], [rows, 32 + spare]),
            matrix(right, adjoint[1], [32 + spare, columns]),
            form(Split, &[columns]),
        ];
        let output = form(if left == Real { right } else { left }, &[rows, columns]);
        check_tile::<R>(
            &Product { adjoint, allows_tf32: true, ..Product::new(output) },
            &forms,
            tile,
            turn % 2 == 1,
        );
    }
}

fn convolution(
    result: Side,
    format: Format,
    [groups, signal_channels, response_channels]: [usize; 3],
) -> (Convolution, [Form; 2]) {
    let slides = vec![
        Slide { samples: 9, taps: 4, positions: 5, stride: 2, dilation: 1, padding: 2 },
        Slide { samples: 14, taps: 2, positions: 15, stride: 1, dilation: 2, padding: 1 },
    ];
    let geometry = Geometry { batch: 2, groups, signal_channels, response_channels, slides };
    let forms = result.operands().map(|side| form(format, &geometry.shape(side)));
    let conjugate = [result == Side::Weight, result == Side::Signal];
    (Convolution { geometry, result, conjugate, format, allows_tf32: true }, forms)
}

const SIDES: [Side; 3] = [Side::Response, Side::Signal, Side::Weight];

fn convolutions<R: CubeRuntime>() {
    for (turn, tile) in TILES.into_iter().enumerate() {
        let (op, forms) = convolution(SIDES[turn % 3], [Split, Interleaved][turn % 2], [1, 5, 9]);
        check_tile::<R>(&op, &forms, tile, op.result == Side::Weight);
    }
}

fn direct<R: CubeRuntime>() {
    for (side, rows_per_thread) in SIDES.into_iter().zip([4, 4, 2]) {
        let (op, forms) = convolution(side, Split, [3, 1, 1]);
        check::<R>(&op, &forms, |_| Method::Direct { rows_per_thread }, 2e-6);
    }
}

/// CubeCL's CPU runtime needs an LLVM download to build, so this fakes its properties on a real device.
fn shared_memory<R: CubeRuntime>() {
    let mut hardware = R::client(&Default::default()).properties().hardware.clone();
    assert!(has_shared_memory(&hardware));
    hardware.num_cpu_cores = Some(2);
    assert!(!has_shared_memory(&hardware));
}

macro_rules! tests {
    ($feature:literal, $name:ident, $runtime:ty) => {
        #[cfg(feature = $feature)]
        mod $name {
            #[test]
            fn products_in_every_tile() {
                super::products::<$runtime>();
            }

            #[test]
            fn convolutions_in_every_tile() {
                super::convolutions::<$runtime>();
            }

            #[test]
            fn the_cpu_runtime_gets_no_kernel_that_shares_memory() {
                super::shared_memory::<$runtime>();
            }

            #[test]
            fn several_rows_for_each_thread() {
                super::direct::<$runtime>();
            }
        }
    };
}

tests!("cuda", cuda, cubecl::cuda::CudaRuntime);
tests!("wgpu", wgpu, cubecl::wgpu::WgpuRuntime);
