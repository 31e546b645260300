//! Transforms on Burn's CubeCL backends: from tensors to the planner's problems and the kernels' jobs.

mod axes;
mod convolve;
#[cfg(all(test, feature = "wgpu"))]
mod direct_sum_tests;
mod lines;
#[cfg(all(test, feature = "wgpu", feature = "flex"))]
mod tests;

use burn_backend::{DeviceOps, Shape, TensorMetadata};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::Limits;
use burn_complex::contract::cube::{allocate, has_shared_memory, packed};
use burn_complex::contract::dtype::working_dtype;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::server::{MemoryLayoutDescriptor, MemoryLayoutStrategy};

use super::Fourier;
use crate::kernel::launch::{End, Gpu, LineAxis};
use crate::plan::{Boundary, Budget, Overlap, Recipe};
use crate::spec::{AxisTransform, Demand, PadMode, ShortTime};
use axes::{along_axis, transform};
use lines::{Request, View, real_side};

pub(super) type Values<R> = Storage<CubeTensor<R>>;

pub(super) fn gpu<R: CubeRuntime>(tensor: &CubeTensor<R>) -> Gpu<'_, R> {
    Gpu::new(&tensor.client, tensor.device.id(), working_dtype(tensor.dtype).into())
}

fn allocate_like<R: CubeRuntime>(like: &Values<R>, format: Format, shape: Shape) -> Values<R> {
    /// Up to this many floats, the host takes longer to allocate a part than the GPU takes to fill it.
    const SMALL: usize = 1 << 14;
    let (like, shape) = (like.first(), format.storage_shape(shape));
    if format != Format::Split || shape.num_elements() > SMALL {
        return Storage::from_fn(format, || allocate("Fourier transform", like, shape.clone()));
    }
    // CubeCL's pool scans every live buffer on each allocation, so both parts share one allocation.
    let part = MemoryLayoutDescriptor::new(
        MemoryLayoutStrategy::Contiguous,
        shape.clone(),
        like.dtype.size(),
    );
    let mut parts = like.client.empty_tensors(vec![part.clone(), part]).into_iter().map(|part| {
        let (client, device) = (like.client.clone(), like.device.clone());
        CubeTensor::new_contiguous(client, device, shape.clone(), part.memory, like.dtype)
    });
    Storage::from_tensors(format, &mut parts)
}

fn swapped<R: CubeRuntime>(values: Values<R>, dim1: usize, dim2: usize) -> Values<R> {
    values.map(|mut tensor| {
        tensor.meta.swap(dim1, dim2);
        tensor
    })
}

/// A tensor of `[.., bins, frames]` in which the bins of each frame are adjacent.
fn allocate_frames<R: CubeRuntime>(
    like: &Values<R>,
    format: Format,
    mut shape: Shape,
) -> Values<R> {
    let dim = shape.rank() - 2;
    shape.swap(dim, dim + 1);
    swapped(allocate_like(like, format, shape), dim, dim + 1)
}

pub(super) fn run<R: CubeRuntime>(op: &Fourier, inputs: &[Values<R>]) -> Option<Values<R>> {
    if !has_shared_memory(&inputs[0].first().client.properties().hardware) {
        return None;
    }
    let (first, second) = (inputs[0].clone(), || inputs[1].clone());
    Some(match op {
        Fourier::Transform(spec) => transform(first, spec),
        Fourier::Analysis(spec) => analyze(first, second().into_first(), spec, |_, _| ()),
        Fourier::Power(spec, power) => {
            analyze(first, second().into_first(), spec, |request, _| request.power = Some(*power))
        }
        Fourier::IstftBackward(spec) => {
            analyze(first, second().into_first(), spec, |request, gpu| {
                let window = request.window.as_ref().expect("an analysis has a window");
                request.gains =
                    Some(gpu.gains(window, &request.source, overlap_of(spec), spec.frames));
            })
        }
        Fourier::StftBackward(spec) => fold(first, second().into_first(), spec)?,
        Fourier::Synthesis(spec) => {
            let output = allocate_like(&first, spec.format, spec.signal_shape(&first.shape()));
            synthesize(first, second().into_first(), spec, overlap_of(spec), &output);
            output
        }
        Fourier::Convolution(spec) => {
            let n = convolve::complex_len(spec, first.format())?;
            convolve::convolve(first, second(), spec, n)
        }
        Fourier::Chirp(_) => return None,
    })
}

fn analyze<R: CubeRuntime>(
    signal: Values<R>,
    window: CubeTensor<R>,
    spec: &ShortTime,
    amend: impl FnOnce(&mut Request, &Gpu<'_, R>),
) -> Values<R> {
    let dim = signal.rank() - 1;
    let output = allocate_frames(&signal, spec.format, spec.spectrum_shape(&signal.shape()));
    let (source, target) = (View::new(signal), View::new(output.clone()));

    let mut request = Request::new(&spec.frame, (&source, dim), (&target, dim));
    let frames = LineAxis {
        len: spec.frames,
        target: target.strides[dim + 1],
        shift: spec.hop,
        ..LineAxis::default()
    };
    request.frames = Some(frames);
    request.axes = (0..dim).map(|dim| source.line_axis(&target, dim)).collect();
    request.window = Some(packed(window).handle);
    request.source.pad = spec.pad;
    request.boundary = match spec.pad_mode {
        _ if spec.pad == 0 && spec.span() <= spec.samples => Boundary::Unreached,
        PadMode::Constant => Boundary::Zeros,
        PadMode::Reflect => Boundary::Reflect,
        PadMode::Replicate => Boundary::Replicate,
        PadMode::Circular => Boundary::Circular,
    };
    let gpu = gpu(output.first());
    amend(&mut request, &gpu);
    request.launch(&gpu);
    output
}

fn synthesize<R: CubeRuntime>(
    spectrum: Values<R>,
    window: CubeTensor<R>,
    spec: &ShortTime,
    overlap: Overlap,
    output: &Values<R>,
) {
    let (n, dim, mut shape) = (spec.frame.n, spectrum.rank() - 2, spectrum.shape());
    let (gpu, target, window) =
        (gpu(output.first()), View::new(output.clone()), packed(window).handle);
    let signal = End { pad: spec.pad, ..target.end(dim) };

    let limits = gpu.limits;
    if Recipe::cached(n, real_side(&spec.frame), &limits).overlaps_on_chip(&overlap, &limits) {
        let source = View::new(spectrum);
        let mut request = Request::new(&spec.frame, (&source, dim), (&target, dim));
        request.frames = Some(LineAxis {
            len: spec.frames,
            source: source.strides[dim + 1],
            ..LineAxis::default()
        });
        request.axes = (0..dim).map(|dim| source.line_axis(&target, dim)).collect();
        (request.window, request.overlap, request.target) = (Some(window), Some(overlap), signal);
        request.launch(&gpu);
    } else {
        shape[dim] = n;
        let frames = allocate_frames(&spectrum, spec.format, shape);
        along_axis(spectrum, &frames, &AxisTransform { dim, ..spec.frame });
        let rows = target.shape.num_elements() / spec.samples;
        gpu.overlap_add(&View::new(frames).end(dim + 1), &signal, &window, overlap, rows);
    }
}

/// The backward pass of an STFT. Stores the margins after the signals and adds them in place, which saves a
/// pass. Returns `None` unless the padding is reflect or circular, non-empty and shorter than the signal.
fn fold<R: CubeRuntime>(
    spectrum: Values<R>,
    window: CubeTensor<R>,
    spec: &ShortTime,
) -> Option<Values<R>> {
    let ShortTime { pad, samples, pad_mode, .. } = *spec;
    if !(1..samples).contains(&pad) || !matches!(pad_mode, PadMode::Reflect | PadMode::Circular) {
        return None;
    }
    let shape = spec.format.storage_shape(spec.signal_shape(&spectrum.shape()));
    let (floats, dtype) = (shape.num_elements(), window.dtype);
    // A handle can only be shortened by a multiple of this alignment.
    let block = window.client.properties().memory.alignment as usize;
    let spare_bytes = (floats / samples * 2 * pad * dtype.size()).next_multiple_of(block);
    let output = Storage::from_fn(spec.format, || {
        let len = floats + spare_bytes / dtype.size();
        let CubeTensor { client, device, handle, .. } =
            allocate("Fourier transform", &window, [len].into());
        CubeTensor::new_contiguous(client, device, shape.clone(), handle, dtype)
    });
    synthesize(
        spectrum,
        window,
        spec,
        Overlap { keeps_margins: true, ..overlap_of(spec) },
        &output,
    );

    let signal = End { pad, ..View::new(output.clone()).end(output.rank() - 1) };
    let rows = output.shape().num_elements() / samples;
    gpu(output.first()).fold(&signal, rows, pad_mode == PadMode::Reflect);
    Some(output.map(|mut part| {
        part.handle = part.handle.offset_end(spare_bytes as u64);
        part
    }))
}

/// Panics if a device cannot bind the buffers that `demand` needs.
pub(crate) fn expect_bindable(name: &str, demand: &Demand, limits: Limits) {
    let bytes = largest_buffer(demand, &Budget::new(limits)) * limits.float_bytes as u128;
    let (Demand { lines, axis, .. }, limit) = (demand, limits.buffer_bytes);
    assert!(
        bytes <= limit as u128,
        "{name}: {lines} transforms of n = {} need a buffer of {bytes} bytes, and this device binds at \
         most {limit}; transform fewer at once, or shorter ones",
        axis.n
    );
}

/// The floats in the largest of the result, the scratch memory and the plan's table.
fn largest_buffer(demand: &Demand, limits: &Budget) -> u128 {
    let Demand { axis, lines, format, synthesis, convolves } = *demand;
    let recipe = Recipe::cached(axis.n, real_side(&axis), limits);
    let width = format.floats_per_value() as u128;
    let (lines, line) = (lines as u128, axis.output_len as u128);
    let values = match synthesis {
        None => lines * line,
        Some(spec) => {
            let signals = lines / spec.frames as u128 * spec.samples as u128;
            let on_chip = recipe.overlaps_on_chip(&overlap_of(&spec), limits);
            signals.max(if on_chip { 0 } else { lines * line })
        }
    };
    let pairs =
        (lines * recipe.scratch_len() as u128).max(recipe.table_bound(convolves, limits) as u128);
    (values * width).max(2 * pairs)
}

fn overlap_of(spec: &ShortTime) -> Overlap {
    Overlap { n: spec.frame.n, hop: spec.hop, normalize: spec.normalize, keeps_margins: false }
}
