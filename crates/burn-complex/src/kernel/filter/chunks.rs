//! Each thread filters one chunk, with its coefficients and its state in registers. A cube moves the samples of its
//! chunks through a tile in shared memory, so that neighbouring threads load and store neighbouring samples.

use cubecl::prelude::*;

use super::FLOATS;
use crate::kernel::Revision;
use crate::kernel::complex::{Pair, Value};
use crate::kernel::view::View;
use crate::plan::filter::Cascade;

pub(super) const THREADS: usize = 64;
/// The samples of each chunk in a tile.
const WIDTH: usize = 16;
/// It is odd, to keep the threads' rows in different banks.
const PITCH: usize = WIDTH + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Pass {
    /// Each chunk is a whole line.
    Whole,
    /// Writes to the table the state that each chunk leaves.
    Ends,
    /// Filters each chunk from the table's state of the chunk before.
    Samples,
}

#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub(super) struct Extent {
    lines: usize,
    steps: usize,
    chunk: usize,
    chunks: usize,
    /// 1 to start from the far end.
    reverse: usize,
}

#[cube]
impl Extent {
    fn position(self, step: usize) -> usize {
        select(self.reverse == 1, self.steps - 1 - step, step)
    }
}

#[cube]
fn product<F: Float>(a: Value<F>, b: Value<F>, #[comptime] is_real: bool) -> Value<F> {
    if is_real { Value::<F>::real(a.re * b.re) } else { a.times(b) }
}

/// Passes one sample through every section.
#[cube]
fn step<F: Float>(
    taps: &Sequence<Value<F>>,
    state: &mut Array<Pair<F>>,
    input: Pair<F>,
    #[comptime] cascade: Cascade,
    #[comptime] is_real: bool,
) -> Pair<F> {
    let (order, mut sample) = (cascade.order, input);
    #[unroll]
    for section in 0..cascade.sections {
        let (own, first) = (comptime![section * order], comptime![section * cascade.stride()]);
        let x = Value::<F>::from_pair(sample);
        let y = product::<F>(taps[first], x, is_real).plus(Value::<F>::from_pair(state[own]));
        #[unroll]
        for k in 1..comptime![order + 1] {
            let mut fed = product::<F>(taps[comptime![first + k]], x, is_real).pair();
            if comptime![k < order] {
                fed += state[comptime![own + k]];
            }
            let back = product::<F>(taps[comptime![first + order + k]], y, is_real);
            state[comptime![own + k - 1]] = fed - back.pair();
        }
        sample = y.pair();
    }
    sample
}

/// A thread's share of the tile from step `done` on. It goes to registers, since a load would wait for any store to
/// shared memory before it.
#[cube]
fn load<F: Float>(
    signal: &View<F>,
    places: &SharedMemory<usize>,
    extent: Extent,
    done: usize,
    loaded: &mut Array<Pair<F>>,
) {
    let (column, top) = (UNIT_POS as usize % WIDTH, UNIT_POS as usize / WIDTH);
    #[unroll]
    for round in 0..WIDTH {
        let other = top + comptime![round * THREADS / WIDTH];
        let at = min(places[4 * other + 2] + done + column, extent.steps - 1);
        loaded[round] = signal.read(places[4 * other] + extent.position(at) * signal.down).pair();
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn filter<F: Float>(
    signal: &View<F>,
    coefficients: &View<F>,
    first_state: &View<F>,
    output: &mut View<F>,
    last_state: &mut View<F>,
    table: &mut Sequence<Array<F>>,
    extent: Extent,
    #[comptime] pass: Pass,
    #[comptime] cascade: Cascade,
    #[comptime] is_real: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (thread, states) = (UNIT_POS as usize, comptime![cascade.states()]);
    let (count, number) = (extent.lines * extent.chunks, CUBE_POS * THREADS + thread);
    let (line, chunk) =
        (min(number, count - 1) / extent.chunks, min(number, count - 1) % extent.chunks);
    let first = chunk * extent.chunk;
    let end = select(number < count, min(first + extent.chunk, extent.steps), first);
    // Where each thread's line starts in the signal and in the output, and its first step and its end.
    let mut places = SharedMemory::<usize>::new(comptime![4 * THREADS]);
    places[4 * thread] = signal.outer.offset(line);
    places[4 * thread + 1] = output.outer.offset(line);
    places[4 * thread + 2] = first;
    places[4 * thread + 3] = end;

    let mut taps = Sequence::<Value<F>>::new();
    #[unroll]
    for at in 0..comptime![cascade.sections * cascade.stride()] {
        taps.push(coefficients.read(coefficients.outer.offset(line) + at * coefficients.down));
    }
    let row = (line * extent.chunks + chunk) * states;
    let mut state = Array::<Pair<F>>::new(states);
    #[unroll]
    for at in 0..states {
        let given = first_state.read(first_state.outer.offset(line) + at * first_state.down);
        if comptime![pass == Pass::Samples] {
            let (floats, before) = (table.index(0usize), (row - min(row, states) + at) * FLOATS);
            state[at] = Value::<F>::new(floats[before], floats[before + 1])
                .replaced_if(chunk == 0, given)
                .pair();
        } else {
            state[at] = given.kept_if(chunk == 0).pair();
        }
    }

    let mut tile = SharedMemory::<Pair<F>>::new(comptime![THREADS * PITCH]);
    let (column, top) = (thread % WIDTH, thread / WIDTH);
    let mut loaded = Array::<Pair<F>>::new(WIDTH);
    sync_cube();
    load::<F>(signal, &places, extent, 0, &mut loaded);
    for done in range_stepped(0, extent.chunk, WIDTH) {
        sync_cube();
        #[unroll]
        for round in 0..WIDTH {
            tile[(top + comptime![round * THREADS / WIDTH]) * PITCH + column] = loaded[round];
        }
        sync_cube();
        // The next tile is on its way while this one is filtered.
        if done + WIDTH < extent.chunk {
            load::<F>(signal, &places, extent, done + WIDTH, &mut loaded);
        }
        for at in thread * PITCH..thread * PITCH + min(end - min(first + done, end), WIDTH) {
            tile[at] = step::<F>(&taps, &mut state, tile[at], cascade, is_real);
        }
        if comptime![pass != Pass::Ends] {
            sync_cube();
            #[unroll]
            for round in 0..WIDTH {
                let other = top + comptime![round * THREADS / WIDTH];
                let at = places[4 * other + 2] + done + column;
                if at < places[4 * other + 3] {
                    let place = places[4 * other + 1] + extent.position(at) * output.down;
                    output.write(place, Value::<F>::from_pair(tile[other * PITCH + column]));
                }
            }
        }
    }

    if number < count {
        #[unroll]
        for at in 0..states {
            let value = Value::<F>::from_pair(state[at]);
            if comptime![pass == Pass::Ends] {
                let (floats, own) = (table.index_mut(0usize), (row + at) * FLOATS);
                floats[own] = value.re;
                floats[own + 1] = value.im;
                floats[own + 2] = F::new(0.0);
                floats[own + 3] = F::new(0.0);
            } else if end == extent.steps {
                last_state.write(last_state.outer.offset(line) + at * last_state.down, value);
            }
        }
    }
}
