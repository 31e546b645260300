//! Reads and sums at given places along lines. A place outside its line gives NaN.

use cubecl::prelude::*;
use cubecl::std::FastDivmod;

use super::complex::{Pair, Value};
use super::view::{Bound, View, addresses, view};
use super::{REVISION, Revision, cube_count};
use crate::plan::indexed::{Extent, Tile};

const THREADS: usize = 256;
/// The values that each thread reads, so that it has several loads in flight.
const ROUNDS: usize = 4;
/// The terms that are fetched from shared memory before any is added, since a load would wait for a store before it.
/// It divides a tile's steps.
const GROUP: usize = 4;

/// The row of a place, and whether it exists. If not, it is zero.
#[cube]
fn row_of<F: Float>(place: Value<F>, len: usize) -> (usize, bool) {
    let exists = place.re >= F::new(0.0) && place.re < F::cast_from(len as u32);
    (u32::cast_from(select(exists, place.re, F::new(0.0))) as usize, exists)
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn read_at<F: Float>(
    table: &View<F>,
    places: &View<F>,
    output: &mut View<F>,
    inner: FastDivmod<usize>,
    count: FastDivmod<usize>,
    adjacent: usize,
    len: usize,
    total: usize,
    nan: InputScalar,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let first = CUBE_POS * comptime![ROUNDS * THREADS] + UNIT_POS as usize;
    let mut values = Sequence::<Value<F>>::new();
    #[unroll]
    for round in 0..ROUNDS {
        let (rest, column) = inner.div_mod(min(first + comptime![round * THREADS], total - 1));
        let (outer, step) = count.div_mod(rest);
        let line = outer * adjacent + column;
        let (row, exists) =
            row_of::<F>(places.read(places.outer.offset(line) + step * places.down), len);
        let value = table.read(table.outer.offset(line) + row * table.down);
        values.push(value.replaced_if(!exists, Value::<F>::new(nan.get::<F>(), nan.get::<F>())));
    }
    #[unroll]
    for round in 0..ROUNDS {
        let at = first + comptime![round * THREADS];
        if at < total {
            output.write(at, values[round]);
        }
    }
}

/// All threads load terms, and then one for each line adds them in order, so the sums need no atomics and are
/// the same each time.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn add_at<F: Float>(
    terms: &View<F>,
    places: &View<F>,
    table: &View<F>,
    output: &mut View<F>,
    lines: usize,
    segments: usize,
    len: usize,
    count: usize,
    nan: InputScalar,
    #[comptime] tile: Tile,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let first_line = CUBE_POS / segments * tile.lines;
    if first_line >= lines {
        terminate!();
    }
    let thread = UNIT_POS as usize;
    let own_line = if tile.along_steps { thread / tile.steps } else { thread % tile.lines };
    let own_step = if tile.along_steps { thread % tile.steps } else { thread / tile.lines };
    let line = min(first_line + own_line, lines - 1);
    let spare = comptime![tile.pitch - 1];
    let top = CUBE_POS % segments * spare;
    let rows = min(len - top, spare.runtime());

    let mut sums = SharedMemory::<Pair<F>>::new(comptime![tile.lines * tile.pitch]);
    let pitch = comptime![tile.steps + 1];
    let mut staged = SharedMemory::<Pair<F>>::new(comptime![tile.lines * pitch]);
    let mut slots = SharedMemory::<u32>::new(comptime![tile.lines * pitch]);
    let of_table = table.outer.offset(line);
    for row in range_stepped(own_step, rows, tile.steps) {
        sums[own_line * tile.pitch + row] = table.read(of_table + (top + row) * table.down).pair();
    }

    let (of_terms, of_places) = (terms.outer.offset(line), places.outer.offset(line));
    let start = min(own_step, count - 1);
    let mut place = places.read(of_places + start * places.down).pair();
    let mut term = terms.read(of_terms + start * terms.down).pair();
    for first in range_stepped(0usize, count, tile.steps) {
        let (row, exists) = row_of::<F>(Value::<F>::from_pair(place), len);
        let is_own = first + own_step < count && row >= top && row < top + rows;
        let spoiler = Value::<F>::new(nan.get::<F>(), nan.get::<F>());
        sync_cube();
        staged[own_line * pitch + own_step] =
            Value::<F>::from_pair(term).replaced_if(!exists, spoiler).pair();
        slots[own_line * pitch + own_step] = select(is_own, row - top, spare.runtime()) as u32;
        // The next terms are on their way while these are added.
        let next = min(first + tile.steps + own_step, count - 1);
        place = places.read(of_places + next * places.down).pair();
        term = terms.read(of_terms + next * terms.down).pair();
        sync_cube();
        if thread < tile.lines {
            #[unroll]
            for group in 0..comptime![tile.steps / GROUP] {
                let mut own_slots = Sequence::<usize>::new();
                let mut own_terms = Sequence::<Pair<F>>::new();
                #[unroll]
                for step in 0..GROUP {
                    let at = thread * pitch + comptime![group * GROUP + step];
                    own_slots.push(thread * tile.pitch + slots[at] as usize);
                    own_terms.push(staged[at]);
                }
                #[unroll]
                for step in 0..GROUP {
                    let at = own_slots[step];
                    sums[at] += own_terms[step];
                }
            }
        }
    }
    sync_cube();

    if first_line + own_line < lines {
        let start = output.outer.offset(line);
        for row in range_stepped(own_step, rows, tile.steps) {
            let sum = Value::<F>::from_pair(sums[own_line * tile.pitch + row]);
            output.write(start + (top + row) * output.down, sum);
        }
    }
}

/// With a tile it adds, and without one it reads.
///
/// # Safety
/// Each tensor's strides must place lines of this extent inside its buffers, and the output must be packed.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    (Extent { lines, inner, len, count }, tile): (Extent, Option<Tile>),
    [inputs, outputs]: [&[Bound]; 2],
) {
    let (addresses, nan) =
        (addresses(inputs.iter().chain(outputs), dtype), InputScalar::new(f64::NAN, dtype));
    let Some(tile) = tile else {
        // SAFETY: a thread clamps its position and its place for loads, and stores only positions that exist.
        return unsafe {
            read_at::launch_unchecked::<R>(
                client,
                cube_count(client, (lines * count).div_ceil(ROUNDS * THREADS)),
                CubeDim::new_1d(THREADS as u32),
                addresses,
                view(inputs.first(), dtype),
                view(inputs.get(1), dtype),
                view(outputs.first(), dtype),
                inner,
                count,
                inner,
                len,
                lines * count,
                nan,
                REVISION,
                dtype,
            )
        };
    };
    // SAFETY: a thread clamps its line and its step for loads, and a slot is one of its line's in shared memory.
    unsafe {
        add_at::launch_unchecked::<R>(
            client,
            cube_count(client, lines.div_ceil(tile.lines) * tile.segments(len)),
            CubeDim::new_1d((tile.lines * tile.steps) as u32),
            addresses,
            view(inputs.first(), dtype),
            view(inputs.get(1), dtype),
            view(inputs.get(2), dtype),
            view(outputs.first(), dtype),
            lines,
            tile.segments(len),
            len,
            count,
            nan,
            tile,
            REVISION,
            dtype,
        );
    }
}
