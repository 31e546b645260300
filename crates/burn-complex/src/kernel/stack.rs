//! Copies between several tensors of one shape and one that holds them all, in one launch.

use cubecl::prelude::*;
use cubecl::server::{CubeCountSelection, Handle};

use super::{REVISION, Revision, bind, limits};

const UNITS: usize = 256;

/// A matrix in a buffer.
pub(crate) struct Piece {
    pub buffer: Handle,
    pub strides: [usize; 2],
}

/// Pieces of `len` floats, in rows of `width`, of which the first has the place `first` in the stack.
#[derive(CubeLaunch, CubeType)]
struct Pile {
    first: usize,
    len: usize,
    width: usize,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn stack_pieces<F: Float>(
    pieces: &Sequence<Array<F>>,
    stack: &mut Array<F>,
    strides: &Sequence<usize>,
    pile: &Pile,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS < pile.len {
        let (row, column) = (ABSOLUTE_POS / pile.width, ABSOLUTE_POS % pile.width);
        #[unroll]
        for piece in 0..comptime![pieces.len()] {
            let at =
                row * strides[comptime![2 * piece]] + column * strides[comptime![2 * piece + 1]];
            stack[(pile.first + piece) * pile.len + ABSOLUTE_POS] = pieces.index(piece)[at];
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn unstack_pieces<F: Float>(
    stack: &Array<F>,
    pieces: &mut Sequence<Array<F>>,
    pile: &Pile,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS < pile.len {
        #[unroll]
        for piece in 0..comptime![pieces.len()] {
            let target = pieces.index_mut(piece);
            target[ABSOLUTE_POS] = stack[(pile.first + piece) * pile.len + ABSOLUTE_POS];
        }
    }
}

/// Copies each of `pieces`, which have the shape `[rows, width]`, into `stack`, or out of it.
///
/// # Safety
/// Each piece must lie inside its buffer, and be packed if it is written. `stack` must hold them all.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    pieces: &[Piece],
    [rows, width]: [usize; 2],
    stack: &Handle,
    fills_stack: bool,
) {
    let len = rows * width;
    let cubes = u32::try_from(len.div_ceil(UNITS)).expect("a cube writes to a bound buffer");
    let buffers = pieces.iter().map(|piece| &piece.buffer).chain([stack]);
    let lens = buffers.map(|buffer| buffer.size_in_used() as usize / dtype.size());
    let addresses = AddressType::from_len_signed(lens.fold(0, usize::max));
    let at_once = limits(client, dtype).buffers.saturating_sub(1).max(1);
    for (first, pieces) in (0..).step_by(at_once).zip(pieces.chunks(at_once)) {
        let count = CubeCountSelection::new(client, cubes).cube_count();
        let (units, pile) = (CubeDim::new_1d(UNITS as u32), PileLaunch::new(first, len, width));
        let arrays = pieces.iter().map(|piece| bind(&piece.buffer, dtype));
        let strides = pieces.iter().flat_map(|piece| piece.strides).collect();
        let stack = bind(stack, dtype);
        // SAFETY: a unit reaches one position below `len` of each piece, which the caller vouches for.
        #[rustfmt::skip]
        unsafe {
            match fills_stack {
                true => stack_pieces::launch_unchecked::<R>(
                    client, count, units, addresses,
                    arrays.collect(), stack, strides, pile, REVISION, dtype,
                ),
                false => unstack_pieces::launch_unchecked::<R>(
                    client, count, units, addresses,
                    stack, arrays.collect(), pile, REVISION, dtype,
                ),
            }
        };
    }
}
