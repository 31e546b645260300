//! Launches the forward or backward pass, split into several ranges of steps where the device needs that.

use alloc::vec::Vec;

use cubecl::prelude::*;
use cubecl::server::{CubeCountSelection, Handle};

use super::backward::walk_backward;
use super::forward::walk_forward;
use super::walk::SpanLaunch;
use crate::kernel::{REVISION, bind};
use crate::plan::lstm::{Direction, Sharing, Sizes};

/// `buffers` are the kernel's arrays, in its order. The last input is the state that the walk starts
/// from, and the last of the three outputs is the one that it ends with.
///
/// # Safety
/// Each buffer must hold a packed tensor of the shape that `sizes` give it, and `sharing` must be the
/// one for those sizes and this direction.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    (direction, sizes, sharing): (Direction, Sizes, Sharing),
    steps_per_launch: usize,
    mut buffers: Vec<Handle>,
) {
    let Sizes { batch, steps, .. } = sizes;
    let mut starts: Vec<_> = (0..steps).step_by(steps_per_launch).collect();
    if direction == Direction::Forward {
        starts.reverse();
    }
    let cubes = u32::try_from(sizes.sequences()).expect("a cube writes to a bound buffer");
    let lens = buffers.iter().map(|buffer| buffer.size_in_used() as usize / dtype.size());
    let addresses = AddressType::from_len_signed(lens.fold(0, usize::max));
    let (carried_in, carried_out) = (buffers.len() - 4, buffers.len() - 1);
    let result = buffers[carried_out].clone();

    while let Some(start) = starts.pop() {
        buffers[carried_out] = match starts.is_empty() {
            true => result.clone(),
            false => client.empty(result.size_in_used() as usize),
        };
        let span =
            SpanLaunch::new(batch, steps, start, start + steps_per_launch.min(steps - start));
        let count = CubeCountSelection::new(client, cubes).cube_count();
        let threads = CubeDim::new_1d(sharing.threads() as u32);
        let at = |index: usize| bind(&buffers[index], dtype);
        // SAFETY: a thread reaches only its own cell of its own sequence, at steps below `steps`, and
        // weights whose row and column it has clamped. The caller vouches for the shapes.
        #[rustfmt::skip]
        unsafe {
            match direction {
                Direction::Forward => walk_forward::launch_unchecked::<R>(
                    client, count, threads, addresses,
                    at(0), at(1), at(2), at(3), at(4), at(5), at(6),
                    span, sharing, REVISION, dtype,
                ),
                Direction::Backward => walk_backward::launch_unchecked::<R>(
                    client, count, threads, addresses,
                    at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8),
                    span, sharing, REVISION, dtype,
                ),
            }
        };
        buffers[carried_in] = buffers[carried_out].clone();
    }
}
