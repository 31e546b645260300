//! Scans in one pass over memory. Each thread holds a short run of steps in registers, and composes them into
//! one step, the run's summary. The threads of a line exchange summaries in shared memory, from which each
//! finds the starting state of its own run and of the next tile.
//!
//! The product of a run's gates (its gain) can overflow or underflow even when no state does, so it carries a
//! separate exponent. So does the state of a running product.

use cubecl::prelude::*;

use super::complex::{Pair, Value};
use super::scaling::{largest_exponent, limited, normalised, power_of_two, shifted};
use super::view::{Bound, View, addresses, view};
use super::{REVISION, Revision, cube_count};
use crate::plan::scan::{Kind, Operands, Tiling};

#[derive(CubeLaunch, CubeType)]
struct Sources<F: Float> {
    gate: View<F>,
    input: View<F>,
    states: View<F>,
    initial: View<F>,
}

#[derive(CubeLaunch, CubeType, Clone, Copy)]
struct Extent {
    lines: usize,
    steps: usize,
    /// 1 to start from the far end.
    reverse: usize,
}

#[cube]
impl Extent {
    /// The position along the line after `step` steps, clamped to the last step.
    fn position(self, step: usize) -> usize {
        let step = min(step, self.steps - 1);
        select(self.reverse == 1, self.steps - 1 - step, step)
    }
}

#[cube]
fn advanced<F: Float>(
    state: Value<F>,
    gate: Value<F>,
    input: Value<F>,
    #[comptime] kind: Kind,
) -> Value<F> {
    match kind {
        Kind::Sum => state.plus(input),
        Kind::Product => gate.times(state),
        _ => gate.times(state).plus(input),
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn scan<F: Float>(
    sources: &Sources<F>,
    output: &mut View<F>,
    gate_grad: &mut View<F>,
    extent: Extent,
    #[comptime] kind: Kind,
    #[comptime] tiling: Tiling,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * tiling.lines >= extent.lines {
        terminate!();
    }
    let thread = UNIT_POS as usize;
    let own_line = if tiling.along_steps { thread / tiling.runs } else { thread % tiling.lines };
    let own_run = if tiling.along_steps { thread % tiling.runs } else { thread / tiling.lines };
    let exists = CUBE_POS * tiling.lines + own_line < extent.lines;
    let line = min(CUBE_POS * tiling.lines + own_line, extent.lines - 1);
    let gate_line = sources.gate.outer.offset(line);
    let input_line = sources.input.outer.offset(line);
    let states_line = sources.states.outer.offset(line);
    let output_line = output.outer.offset(line);

    let initial = sources.initial.read(sources.initial.outer.offset(line));
    let mut carried = match kind {
        Kind::Product => Value::<F>::real(F::new(1.0)).pair(),
        Kind::Recurrence => initial.pair(),
        _ => Value::<F>::zero().pair(),
    };
    // An odd pitch keeps the runs of one line in different banks.
    let pitch = comptime![2 * tiling.runs + 1];
    let mut summaries = SharedMemory::<Pair<F>>::new(comptime![tiling.lines * pitch]);
    // The rest of each gain: its exponent for a product, or a second power-of-two factor for a recurrence.
    let rests_pitch = comptime![tiling.runs | 1];
    let mut rests = SharedMemory::<F>::new(comptime![tiling.lines * rests_pitch]);
    let is_product = comptime![kind == Kind::Product];
    let mut carried_exponent = 0i32;

    for tile in range_stepped(0, extent.steps, comptime![tiling.runs * tiling.run_len]) {
        let first = tile + own_run * tiling.run_len;
        let mut gates = Sequence::<Value<F>>::new();
        let mut inputs = Sequence::<Value<F>>::new();
        let mut earlier = Sequence::<Value<F>>::new();
        #[unroll]
        for offset in 0..tiling.run_len {
            let step = first + offset;
            inputs
                .push(sources.input.read(input_line + extent.position(step) * sources.input.down));
            if comptime![kind == Kind::Adjoint] {
                let before = extent.position(max(step, 1) - 1);
                gates.push(
                    sources
                        .gate
                        .read(gate_line + before * sources.gate.down)
                        .conj()
                        .kept_if(step > 0),
                );
                let state = sources
                    .states
                    .read(states_line + extent.position(step + 1) * sources.states.down);
                earlier.push(initial.replaced_if(step + 1 < extent.steps, state));
            } else {
                gates
                    .push(sources.gate.read(gate_line + extent.position(step) * sources.gate.down));
            }
        }

        let mut gain = Value::<F>::real(F::new(1.0)).pair();
        let mut gain_exponent = 0i32;
        let mut response = inputs[0].pair();
        #[unroll]
        for offset in 0..tiling.run_len {
            let (gate, exponent) = normalised::<F>(gates[offset]);
            gain = gate.times(Value::<F>::from_pair(gain)).pair();
            gain_exponent += exponent;
            if comptime![offset > 0] {
                let earlier = Value::<F>::from_pair(response);
                response = advanced::<F>(earlier, gates[offset], inputs[offset], kind).pair();
            }
        }
        let (gain, exponent) = normalised::<F>(Value::<F>::from_pair(gain));
        gain_exponent += exponent;
        if is_product {
            summaries[own_line * pitch + 2 * own_run] = gain.pair();
            rests[own_line * rests_pitch + own_run] = F::cast_from(gain_exponent);
        } else {
            let largest = largest_exponent::<F>();
            let first = limited(gain_exponent, largest);
            summaries[own_line * pitch + 2 * own_run] =
                gain.scaled(power_of_two::<F>(first)).pair();
            summaries[own_line * pitch + 2 * own_run + 1] = response;
            rests[own_line * rests_pitch + own_run] =
                power_of_two::<F>(limited(gain_exponent - first, largest));
        }
        sync_cube();

        // A sum starts each tile from zero and adds the carried total after, which keeps a long sum accurate.
        let is_sum = comptime![kind == Kind::Sum];
        let mut running = if is_sum { Value::<F>::zero().pair() } else { carried };
        let mut state = running;
        let mut tile_exponent = F::new(0.0);
        let mut run_exponent = F::new(0.0);
        #[unroll]
        for run in 0..tiling.runs {
            if run == own_run {
                state = running;
                run_exponent = tile_exponent;
            }
            let gain = Value::<F>::from_pair(summaries[own_line * pitch + 2 * run]);
            let (before, rest) =
                (Value::<F>::from_pair(running), rests[own_line * rests_pitch + run]);
            if is_product {
                running = gain.times(before).pair();
                tile_exponent += rest;
            } else {
                let response = Value::<F>::from_pair(summaries[own_line * pitch + 2 * run + 1]);
                let kept = if is_sum { before } else { gain.times(before).scaled(rest) };
                running = kept.plus(response).pair();
            }
        }
        sync_cube();

        let mut state_exponent = carried_exponent + i32::cast_from(run_exponent);
        #[unroll]
        for offset in 0..tiling.run_len {
            let (mantissa, exponent) = normalised::<F>(gates[offset]);
            let gate = if is_product { mantissa } else { gates[offset] };
            state = advanced::<F>(Value::<F>::from_pair(state), gate, inputs[offset], kind).pair();
            state_exponent += exponent;
            if exists && first + offset < extent.steps {
                let at = output_line + extent.position(first + offset) * output.down;
                let value = Value::<F>::from_pair(if is_sum { state + carried } else { state });
                output.write(
                    at,
                    if is_product { shifted::<F>(value, state_exponent) } else { value },
                );
                if comptime![kind == Kind::Adjoint] {
                    gate_grad.write(at, value.times(earlier[offset].conj()));
                }
            }
        }
        if is_product {
            let (mantissa, exponent) = normalised::<F>(Value::<F>::from_pair(running));
            carried = mantissa.pair();
            carried_exponent += i32::cast_from(tile_exponent) + exponent;
        } else {
            carried = if is_sum { carried + running } else { running };
        }
    }
}

/// # Safety
/// Each tensor's strides must place `lines` lines of `steps` values inside its buffers, and the outputs
/// must have the same strides.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    (kind, reverse, tiling): (Kind, bool, Tiling),
    [lines, steps]: [usize; 2],
    [inputs, outputs]: [&[Bound]; 2],
) {
    let Operands { gate, input, states, initial } = kind.operands(inputs);
    // SAFETY: a thread clamps its line and its steps for loads, and stores only those that exist.
    unsafe {
        scan::launch_unchecked::<R>(
            client,
            cube_count(client, lines.div_ceil(tiling.lines)),
            CubeDim::new_1d(tiling.threads() as u32),
            addresses(inputs.iter().chain(outputs), dtype),
            SourcesLaunch::new(
                view(gate, dtype),
                view(input, dtype),
                view(states, dtype),
                view(initial, dtype),
            ),
            view(outputs.first(), dtype),
            view(outputs.get(1), dtype),
            ExtentLaunch::new(lines, steps, reverse.into()),
            kind,
            tiling,
            REVISION,
            super::precision::working_type(dtype),
        );
    }
}
