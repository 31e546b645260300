//! Launches a walk, as one or many ranges of steps.

use cubecl::prelude::*;
use cubecl::server::Handle;

use super::resident::walk_sequences;
use super::site::SpanLaunch;
use super::tiled::step_tiles;
use crate::kernel::{REVISION, bind, cube_count};
use crate::plan::limits::Limits;
use crate::plan::recurrent::{Method, Walk};

/// The inputs are the matrix, the carried values and the tensors that are read. The outputs are the last
/// carried values and the tensors that are written.
///
/// # Safety
/// Each buffer must hold a packed tensor of the shape that `walk` gives it.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    (walk, limits): (&Walk, &Limits),
    [inputs, outputs]: [&[Handle]; 2],
) {
    let method = Method::new(walk, limits);
    let (cubes, threads, len) = match method {
        Method::Resident(sharing, len) => (walk.sequences(), sharing.threads(), len),
        Method::Tiled(tiling) => (tiling.cubes(walk.batch), tiling.threads(), 1),
    };
    let lens =
        inputs.iter().chain(outputs).map(|buffer| buffer.size_in_used() as usize / dtype.size());
    let addresses = AddressType::from_len_signed(lens.fold(0, usize::max));

    // Launches take turns to write two buffers, so that the last one writes the output.
    let launches = walk.steps.div_ceil(len);
    let spare = (launches > 1).then(|| client.empty(outputs[0].size_in_used() as usize));
    let mut before = &inputs[1];
    for (left, start) in (0..launches).rev().zip((0..).step_by(len)) {
        let after = spare.as_ref().filter(|_| left % 2 == 1).unwrap_or(&outputs[0]);
        let end = walk.steps.min(start + len);
        let span = SpanLaunch::new(walk.batch, walk.steps, walk.reversed as u32, start, end);
        let count = cube_count(client, cubes);
        let threads = CubeDim::new_1d(threads as u32);
        let one = |buffer| bind(buffer, dtype);
        let (reads, writes) = (inputs[2..].iter().map(one), outputs[1..].iter().map(one));
        // SAFETY: a thread writes only its own cells of its own sequences, at steps below `steps`, and clamps
        // what else it reads. The caller vouches for the shapes.
        #[rustfmt::skip]
        unsafe {
            match method {
                Method::Resident(sharing, _) => walk_sequences::launch_unchecked::<R>(
                    client, count, threads, addresses,
                    one(&inputs[0]), one(before), reads.collect(), one(after), writes.collect(),
                    span, sharing, limits.is_shader, REVISION, dtype,
                ),
                Method::Tiled(tiling) => step_tiles::launch_unchecked::<R>(
                    client, count, threads, addresses, tiling.width,
                    one(&inputs[0]), one(before), reads.collect(), one(after), writes.collect(),
                    span, tiling, limits.is_shader, REVISION, dtype,
                ),
            }
        };
        before = after;
    }
}
