//! Stacks of CubeCL tensors.

use alloc::vec::Vec;

use burn_cubecl::CubeRuntime;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;

use super::Stack;
use crate::contract::cube::{CubeValues, allocate};
use crate::contract::{Form, Op};
use crate::kernel::stack::{self, Piece};
use crate::plan::storage::Storage;

/// # Safety
/// `op` must accept the inputs.
pub(super) unsafe fn launch<R: CubeRuntime>(
    op: &Stack,
    inputs: &[CubeValues<R>],
) -> Vec<CubeValues<R>> {
    let first = inputs[0].first();
    let forms = op.outputs(&[Form::of(&inputs[0])]).into_iter();
    let outputs: Vec<_> =
        forms.map(|form| Storage::Real(allocate(op.name(), first, form.shape))).collect();
    let (pieces, whole) = match op.joins {
        true => (inputs, outputs[0].first().clone()),
        false => (&outputs[..], into_contiguous(first.clone())),
    };
    let shape = pieces[0].first().meta.shape();
    let width = shape.last().copied().unwrap_or(1);
    let matrix = [shape.num_elements() / width, width];
    let pieces: Vec<_> = pieces.iter().map(|piece| as_matrix(piece.first(), width)).collect();
    // SAFETY: the pieces have one shape and their own strides, the outputs are packed, and the packed
    // whole has a place for each piece.
    unsafe {
        stack::launch(&first.client, first.dtype.into(), &pieces, matrix, &whole.handle, op.joins);
    }
    outputs
}

/// A matrix is read where it lies, since Burn pads the rows of parameters on CUDA.
fn as_matrix<R: CubeRuntime>(tensor: &CubeTensor<R>, width: usize) -> Piece {
    match tensor.meta.strides()[..] {
        [down, across] => Piece { buffer: tensor.handle.clone(), strides: [down, across] },
        _ => Piece { buffer: into_contiguous(tensor.clone()).handle, strides: [width, 1] },
    }
}
