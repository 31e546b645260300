//! What must hold before an op is queued or launched.

use alloc::vec::Vec;
use core::fmt::Debug;

use burn_backend::{Backend, DType, TensorMetadata};

use super::{Form, Op, Path, Values};
use crate::plan::storage::{Format, Storage};

/// Panics unless `devices` are all the same.
pub fn expect_same_device<D: PartialEq + Debug>(op: &str, devices: impl IntoIterator<Item = D>) {
    let mut devices = devices.into_iter();
    let first = devices.next();
    if let Some((first, other)) = first.as_ref().zip(devices.find(|d| Some(d) != first.as_ref())) {
        panic!("{op}: the operands are on {first:?} and {other:?}; move one with `to_device`");
    }
}

/// Panics unless all of `inputs` are on one device.
pub fn expect_one_device<B: Backend>(op: &str, inputs: &[Values<B>]) {
    expect_same_device(op, parts(inputs).map(B::float_device));
}

fn parts<T>(inputs: &[Storage<T>]) -> impl Iterator<Item = &T> {
    inputs.iter().flat_map(|input| {
        let second = if let Storage::Split { im, .. } = input { Some(im) } else { None };
        [input.first()].into_iter().chain(second)
    })
}

/// Checks the inputs of `op`, and returns the forms of its outputs.
///
/// # Panics
/// Unless `inputs` are as [`Op`] describes them, and `op` accepts them.
#[allow(dead_code, reason = "the features may list no backend")]
pub(super) fn admit<B: Backend>(op: &impl Op, inputs: &[Values<B>]) -> Vec<Form> {
    let name = op.name();
    for input in inputs {
        let shape = input.first().shape();
        match input {
            Storage::Split { im, .. } if im.shape() != shape => {
                panic!("{name}: the parts are {shape} and {}, but must have one shape", im.shape())
            }
            Storage::Interleaved(_) if shape.rank() < 2 || shape.last() != Some(&2) => {
                panic!("{name}: an operand is {shape}, but needs a last axis of 2 for its pairs")
            }
            _ => assert!(!shape.contains(&0), "{name}: an operand is {shape}; skip empty ones"),
        }
    }
    if let Some(other) = parts(inputs).find(|part| part.dtype() != inputs[0].dtype()) {
        let dtypes = [inputs[0].dtype(), other.dtype()];
        panic!("{name}: the operands are of {dtypes:?}; cast them to one dtype");
    }
    expect_one_device::<B>(name, inputs);
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    assert!(op.accepts(&forms), "{name}: the operands {forms:?} do not suit {op:?}");
    op.outputs(&forms)
}

/// The size of a tensor in bytes, saturating at `usize::MAX`.
fn byte_len(shape: &[usize], value_bytes: usize) -> usize {
    shape.iter().fold(value_bytes, |bytes, &len| bytes.saturating_mul(len))
}

/// Panics if the tensor's size in bytes overflows or, on a CPU, if the system refuses to allocate it. A
/// failed allocation would abort the process instead.
pub fn expect_room(path: Path, op: &str, shape: &[usize], format: Format, dtype: DType) {
    const ALWAYS_TRIED: usize = 1 << 28;
    let bytes = byte_len(shape, dtype.size() * if format == Format::Real { 1 } else { 2 });
    if bytes <= ALWAYS_TRIED {
        return;
    }
    let mut probe = Vec::<u8>::new();
    let has_room = match path {
        Path::Cpu => probe.try_reserve_exact(bytes).is_ok(),
        _ => bytes <= isize::MAX as usize,
    };
    core::hint::black_box(probe);
    assert!(
        has_room,
        "{op}: a result of shape {shape:?} takes more memory than there is; work on smaller batches, \
         or shorter ones"
    );
}

/// Panics if a device whose buffers hold `limit` bytes cannot store floats of this shape.
#[cfg(any(feature = "cubecl", feature = "linalg"))]
pub(crate) fn expect_fits(op: &str, shape: &[usize], float_bytes: usize, limit: usize) {
    let bytes = byte_len(shape, float_bytes);
    assert!(
        bytes <= limit,
        "{op}: a buffer of shape {shape:?} takes {bytes} bytes, and this device binds at most \
         {limit}; work on smaller batches"
    );
}

/// Wraps negative axes, and refuses those that are out of range or repeated.
pub fn resolve_dims(op: &str, dims: &[isize], rank: usize) -> Vec<usize> {
    let mut resolved = Vec::with_capacity(dims.len());
    for &dim in dims {
        assert!(
            (-(rank as isize)..rank as isize).contains(&dim),
            "{op}: dim {dim} is out of range for a tensor of rank {rank}; use -{rank} to {}",
            rank - 1
        );
        let axis = dim.rem_euclid(rank as isize) as usize;
        assert!(
            !resolved.contains(&axis),
            "{op}: dim {dims:?} names axis {axis} twice; list each once"
        );
        resolved.push(axis);
    }
    resolved
}
