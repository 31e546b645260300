//! IIR filters, parallel in time.
//!
//! A line is cut into chunks, one for each thread. A first launch finds the state that each chunk leaves when it
//! starts from rest. [`carry`] turns those into the true states, and a last launch filters each chunk from the state
//! before it.

mod carry;
mod chunks;
mod wide;

use cubecl::prelude::*;
use cubecl::server::CubeCountSelection;

use super::view::{Bound, addresses, view};
use super::{REVISION, bind};
use crate::plan::filter::Cascade;
use crate::plan::storage::Format;
use chunks::{ExtentLaunch, Pass, THREADS};

/// The floats of one value in the table of states: a [`wide::Wide`].
const FLOATS: usize = 4;

/// The bytes of the table of states, if the lines are cut at all.
pub(crate) fn table_bytes(cascade: Cascade, [lines, steps, chunk]: [usize; 3]) -> usize {
    let rows = if chunk < steps { cascade.states() + steps.div_ceil(chunk) } else { 0 };
    lines * rows * cascade.states() * FLOATS * size_of::<f32>()
}

/// The inputs are the signal, the coefficients and any first state, and the outputs the result and any last state.
///
/// # Safety
/// Each tensor's strides must place `lines` lines of the length that `cascade` or `steps` implies inside its
/// buffers. Unless a chunk is a whole line, `dtype` must be f32.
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
    let address =
        addresses(inputs.iter().chain(outputs), dtype).max(AddressType::from_len_signed(bytes / 4));
    let cubes = |threads: usize| {
        let cubes =
            u32::try_from(threads.div_ceil(THREADS)).expect("a cube writes to a bound buffer");
        CubeCountSelection::new(client, cubes).cube_count()
    };
    let threads = CubeDim::new_1d(THREADS as u32);
    let filter = |pass: Pass, table: Option<&_>| {
        let output = |at: usize| view(outputs.get(at).filter(|_| pass != Pass::Ends), dtype);
        // SAFETY: a thread touches only the samples of chunks that exist, and its own rows of the table.
        unsafe {
            chunks::filter::launch_unchecked::<R>(
                client,
                cubes(lines * chunks),
                threads,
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

    let mut tables = [0, 1].map(|_| client.empty(bytes));
    filter(Pass::Ends, Some(&tables[0]));
    let rows = states + chunks;
    // SAFETY: the tables have `rows` rows of `states` values for each line, and a thread writes its own.
    unsafe {
        let (taps, table) = (view(inputs.get(1), dtype), bind(&tables[0], dtype));
        carry::transition::launch_unchecked::<R>(
            client,
            cubes(lines * states),
            threads,
            address,
            taps,
            table,
            lines,
            rows,
            chunk,
            cascade,
            is_real,
            REVISION,
        );
        // The state after the last chunk is not needed.
        for distance in (0..(chunks - 1).next_power_of_two().ilog2()).map(|round| 1 << round) {
            let [old, new] = tables.each_ref().map(|table| bind(table, dtype));
            carry::double::launch_unchecked::<R>(
                client,
                cubes(lines * rows * states),
                threads,
                address,
                old,
                new,
                lines,
                rows,
                states,
                distance,
                is_real,
                REVISION,
            );
            tables.reverse();
        }
    }
    filter(Pass::Samples, Some(&tables[0]));
}
