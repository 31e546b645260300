//! Checks the kernels planned for a real GPU against the CPU's results, whichever device runs the test.

use burn_backend::{Backend, Shape, TensorData, read_sync};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::{InterleavedOps, Values, only};
use burn_cubecl::CubeBackend;
use burn_flex::Flex;
use cubecl::wgpu::WgpuRuntime;

use crate::kernel::launch::TAKES_TURNS;
use crate::ops::Fourier;
use crate::spec::{AxisTransform, Convolution, Direction, PadMode, ShortTime, Symmetry, Transform};

type Wgpu = CubeBackend<WgpuRuntime, f32, i32, u32>;
type Input<'a> = (Format, &'a [usize]);

/// The floats of the result, from inputs that are the same on any backend.
fn result<B: Backend>(inputs: &[Input], run: impl FnOnce(Vec<Values<B>>) -> Values<B>) -> Vec<f32> {
    let mut floats = (1u32..).map(|at| 0.25 + (at.wrapping_mul(at) % 1009) as f32 / 1009.0);
    let inputs = inputs.iter().map(|&(format, shape)| {
        let shape = format.storage_shape(Shape::from(shape));
        Storage::from_fn(format, || {
            let floats = floats.by_ref().take(shape.num_elements()).collect();
            B::float_from_data(TensorData::new(floats, shape.clone()), &Default::default())
        })
    });
    let parts = run(inputs.collect()).into_vec().into_iter();
    let data = parts.map(|part| read_sync(B::float_into_data(part)).expect("it can be read"));
    data.flat_map(|data| data.into_vec::<f32>().expect("it is in f32")).collect()
}

/// Checks `op` both with tiles that exchange whole values and with tiles that take turns.
fn assert_matches_cpu(op: Fourier, inputs: &[Input]) {
    let expected = result::<Flex>(inputs, |inputs| only(Flex::run(&op, inputs)));
    // The tolerance is relative to the largest value, so that one wrong value among many shows.
    let size = expected.iter().fold(0.0, |size: f32, float| size.max(float.abs()));
    for takes_turns in [false, true] {
        TAKES_TURNS.set(Some(takes_turns));
        let actual =
            result::<Wgpu>(inputs, |inputs| super::run(&op, &inputs).expect("it has kernels"));
        TAKES_TURNS.set(None);
        assert_eq!(actual.len(), expected.len(), "{op:?}");
        for (at, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            assert!(
                (actual - expected).abs() < 2e-6 * size,
                "{op:?}, turns {takes_turns}: {actual} at {at}, not {expected}"
            );
        }
    }
}

fn axis(dim: usize, n: usize, symmetry: Symmetry) -> AxisTransform {
    let is_inverse = symmetry == Symmetry::RealOutput;
    let direction = if is_inverse { Direction::Inverse } else { Direction::Forward };
    AxisTransform::new(dim, n, direction, symmetry, 1.0)
}

fn assert_lines_match(lines: usize, axis: AxisTransform, [from, format]: [Format; 2]) {
    let op = Fourier::Transform(Transform { axes: vec![axis], format });
    assert_matches_cpu(op, &[(from, &[lines, axis.input_len()])]);
}

/// Several full tiles that are not aligned to a sector, and then a partial tile.
#[test]
fn runs_of_lines() {
    for (lines, n) in [(301, 17), (23, 243)] {
        assert_lines_match(lines, axis(1, n, Symmetry::None), [Format::Split; 2]);
    }
    for (lines, n, format) in [(301, 20, Format::Split), (3, 1024, Format::Interleaved)] {
        let weighted = AxisTransform { interior_weight: 2.0, ..axis(1, n, Symmetry::RealInput) };
        assert_lines_match(lines, weighted, [Format::Real, format]);
    }
}

/// Bins paired with their mirror images: within a line, with and without a middle bin, and across columns.
#[test]
fn halves_of_spectra() {
    for (lines, n) in [(37, 96), (37, 90), (2, 1 << 15)] {
        assert_lines_match(lines, axis(1, n, Symmetry::RealOutput), [Format::Split, Format::Real]);
        let cropped = AxisTransform { output_len: n / 2 - 1, ..axis(1, n, Symmetry::RealInput) };
        assert_lines_match(lines, cropped, [Format::Real, Format::Split]);
    }
}

#[test]
fn matrices_and_strided_lines() {
    let axes = [2, 1].map(|dim| axis(dim, [0, 12, 20][dim], Symmetry::None));
    for axes in [&axes[..], &axes[1..]] {
        let op = Fourier::Transform(Transform { axes: axes.to_vec(), format: Format::Split });
        assert_matches_cpu(op, &[(Format::Split, &[7, 12, 20])]);
    }
}

/// Rader's algorithm and Bluestein's, alone and as a first pass that is narrower than a sector.
#[test]
fn large_prime_factors() {
    for n in [97, 421, 179, 2 * 1327] {
        assert_lines_match(3, axis(1, n, Symmetry::None), [Format::Split; 2]);
    }
}

/// Signals long enough that some tiles of frames touch neither end. Samples are read in pairs and singly.
fn framings() -> [ShortTime; 3] {
    [(64, 16, 4000, Format::Real), (20, 7, 3001, Format::Real), (16, 16, 4000, Format::Split)].map(
        |(n, hop, samples, signal)| ShortTime {
            frame: axis(
                0,
                n,
                if signal == Format::Real { Symmetry::RealInput } else { Symmetry::None },
            ),
            frames: samples / hop + 1,
            hop,
            samples,
            pad: n / 2,
            pad_mode: PadMode::Reflect,
            normalize: false,
            format: signal,
        },
    )
}

#[test]
fn frames_inside_a_signal_and_at_its_ends() {
    for signal in framings() {
        let inputs: [Input; 2] =
            [(signal.format, &[2, signal.samples]), (Format::Real, &[signal.frame.n])];
        let spec = ShortTime { format: Format::Split, ..signal };
        assert_matches_cpu(Fourier::Analysis(spec), &inputs);
        let spec = ShortTime { pad_mode: PadMode::Constant, normalize: true, ..spec };
        assert_matches_cpu(Fourier::IstftBackward(spec), &inputs);
    }
}

#[test]
fn sums_of_frames_inside_a_signal_and_at_its_ends() {
    for analysis in framings() {
        let spec = ShortTime { frame: analysis.frame.adjoint(analysis.frame.n), ..analysis };
        let inputs: [Input; 2] = [
            (Format::Split, &[2, spec.frame.input_len(), spec.frames]),
            (Format::Real, &[spec.frame.n]),
        ];
        assert_matches_cpu(Fourier::StftBackward(spec), &inputs);
        let spec = ShortTime { pad_mode: PadMode::Constant, normalize: true, ..spec };
        assert_matches_cpu(Fourier::Synthesis(spec), &inputs);
    }
}

/// Convolutions in one pass, in one pass that fits only by taking turns, and in three passes.
#[test]
fn lines_that_share_a_filter() {
    for (batch, n) in [(9, 256), (2, 8192), (2, 16384)] {
        let spec =
            Convolution { dim: 2, n: 2 * n, output_len: n, is_circular: false, correlates: false };
        let inputs: [Input; 2] = [(Format::Real, &[batch, 3, n]), (Format::Real, &[1, 3, n])];
        assert_matches_cpu(Fourier::Convolution(spec), &inputs);
    }
}
