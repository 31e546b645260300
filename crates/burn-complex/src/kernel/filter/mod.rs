//! IIR filters, parallel in time.
//!
//! A line is cut into chunks, one for each thread. A first launch finds the state that each chunk leaves when it
//! starts from rest. [`carry`] turns those into the true states, and a last launch filters each chunk from the state
//! before it.

mod carry;
mod chunks;
mod wide;

use cubecl::prelude::*;

use super::view::{Bound, addresses, view};
use super::{REVISION, bind, cube_count, limits};
use crate::plan::filter::{Cascade, tier_depth};
use crate::plan::storage::Format;
use carry::{TierLaunch, TreeLaunch};
use chunks::{ExtentLaunch, Pass, THREADS};

/// The floats of one value in the table of states: a [`wide::Wide`].
const FLOATS: usize = 4;

/// The state after the last chunk is not needed, so this many levels join the others.
fn levels(chunks: usize) -> usize {
    (chunks - 1).max(1).next_power_of_two().ilog2() as usize
}

/// The bytes of the table of states, and of the powers of the transition matrix.
pub(crate) fn table_bytes(cascade: Cascade, [lines, steps, chunk]: [usize; 3]) -> [usize; 2] {
    let (chunks, states) = (steps.div_ceil(chunk), cascade.states());
    let rows = [if chunks > 1 { chunks } else { 0 }, levels(chunks) * states];
    rows.map(|rows| lines * rows * states * FLOATS * size_of::<f32>())
}

/// The inputs are the signal, the coefficients and any first state, and the outputs the result and any last state.
///
/// # Safety
/// Each tensor's strides must place `lines` lines of the length that `cascade` or `steps` implies inside its
/// buffers. Unless a chunk is a whole line, `dtype` must be f32, and a chunk a power of two over one.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    (cascade, reverse): (Cascade, bool),
    sizes @ [lines, steps, chunk]: [usize; 3],
    [inputs, outputs]: [&[Bound]; 2],
) {
    let (chunks, states) = (steps.div_ceil(chunk), cascade.states());
    let (is_real, bytes) =
        (outputs[0].buffers.format() == Format::Real, table_bytes(cascade, sizes));
    let address = addresses(inputs.iter().chain(outputs), dtype)
        .max(AddressType::from_len_signed(bytes[0].max(bytes[1]) / 4));
    let filter = |pass: Pass, table: Option<&_>| {
        let output = |at: usize| view(outputs.get(at).filter(|_| pass != Pass::Ends), dtype);
        // SAFETY: a thread touches only the samples of chunks that exist, and its own rows of the table.
        unsafe {
            chunks::filter::launch_unchecked::<R>(
                client,
                cube_count(client, (lines * chunks).div_ceil(THREADS)),
                CubeDim::new_1d(THREADS as u32),
                address,
                view(inputs.first(), dtype),
                view(inputs.get(1), dtype),
                view(inputs.get(2), dtype),
                output(0),
                output(1),
                table.into_iter().map(|table| bind(table, dtype)).collect(),
                ExtentLaunch::new(lines, steps, chunk, chunks, reverse.into()),
                pass,
                cascade,
                is_real,
                REVISION,
                dtype,
            );
        }
    };
    if chunks == 1 {
        return filter(Pass::Whole, None);
    }

    let (table, levels) = (client.empty(bytes[0]), levels(chunks));
    filter(Pass::Ends, Some(&table));
    if levels > 0 {
        let (powers, tree) = (client.empty(bytes[1]), || TreeLaunch::new(lines, chunks, levels));
        // SAFETY: `powers` has room for each line's levels, and a thread writes its own entries.
        unsafe {
            carry::find_powers::launch_unchecked::<R>(
                client,
                cube_count(client, lines),
                CubeDim::new_1d((states * states).min(carry::THREADS) as u32),
                address,
                view(inputs.get(1), dtype),
                bind(&powers, dtype),
                tree(),
                chunk.ilog2() as usize,
                cascade,
                is_real,
                REVISION,
            );
        }
        let most_depth = tier_depth(states, FLOATS * size_of::<f32>(), &limits(client, dtype));
        let top = (levels - 1) / most_depth;
        for (step, tier) in (0..top).chain((0..=top).rev()).enumerate() {
            let (first, depth) = (tier * most_depth, most_depth.min(levels - tier * most_depth));
            let blocks = ((chunks - 1) >> first).div_ceil(1 << depth);
            let turns = [step > top, step >= top].map(|is_later| usize::from(is_later) * depth);
            // SAFETY: a cube writes only its own chunks' states, and none that another cube of the launch reads.
            unsafe {
                carry::join_spans::launch_unchecked::<R>(
                    client,
                    cube_count(client, lines * blocks),
                    CubeDim::new_1d(carry::THREADS as u32),
                    address,
                    bind(&powers, dtype),
                    bind(&table, dtype),
                    tree(),
                    TierLaunch::new(first, depth, blocks, turns[0], depth + turns[1]),
                    states,
                    most_depth,
                    is_real,
                    REVISION,
                );
            }
        }
    }
    filter(Pass::Samples, Some(&table));
}
