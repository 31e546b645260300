//! The product of each line, with a separate exponent. Each thread multiplies every few steps of a line, and the
//! first then multiplies their results.

use cubecl::prelude::*;

use super::complex::{Pair, Value};
use super::scaling::{normalised, shifted, times_normalised};
use super::view::{Bound, View, addresses, view};
use super::{REVISION, Revision, cube_count};
use crate::plan::scan::Tiling;

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn multiply_lines<F: Float>(
    factors: &View<F>,
    products: &mut View<F>,
    mantissas: &mut View<F>,
    counts: &mut View<F>,
    lines: usize,
    steps: usize,
    #[comptime] tiling: Tiling,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * tiling.lines >= lines {
        terminate!();
    }
    let thread = UNIT_POS as usize;
    let own_line = if tiling.along_steps { thread / tiling.runs } else { thread % tiling.lines };
    let own_run = if tiling.along_steps { thread % tiling.runs } else { thread / tiling.lines };
    let line = CUBE_POS * tiling.lines + own_line;
    let (start, one) = (factors.outer.offset(min(line, lines - 1)), Value::<F>::real(F::new(1.0)));

    let mut product = one.pair();
    let mut exponent = 0i32;
    let mut zeros = 0i32;
    for first in range_stepped(own_run, steps, comptime![tiling.runs * tiling.run_len]) {
        #[unroll]
        for offset in 0..tiling.run_len {
            let step = first + comptime![offset * tiling.runs];
            let z = factors.read(start + min(step, steps - 1) * factors.down);
            let is_zero = step < steps && z.size() == F::new(0.0);
            let factor = z.replaced_if(is_zero || step >= steps, one);
            let (mantissa, gain) = times_normalised::<F>(Value::<F>::from_pair(product), factor);
            product = mantissa.pair();
            exponent += gain;
            zeros += i32::cast_from(is_zero);
        }
    }

    let mut shared = SharedMemory::<Pair<F>>::new(comptime![tiling.lines * tiling.runs]);
    let mut tallies = SharedMemory::<i32>::new(comptime![2 * tiling.lines * tiling.runs]);
    shared[thread] = product;
    tallies[2 * thread] = exponent;
    tallies[2 * thread + 1] = zeros;
    sync_cube();
    if own_run == 0 && line < lines {
        for run in 1..tiling.runs {
            let other = thread + run * comptime![if tiling.along_steps { 1 } else { tiling.lines }];
            let both = Value::<F>::from_pair(product).times(Value::<F>::from_pair(shared[other]));
            let (mantissa, carry) = normalised::<F>(both);
            product = mantissa.pair();
            exponent += tallies[2 * other] + carry;
            zeros += tallies[2 * other + 1];
        }
        let mantissa = Value::<F>::from_pair(product);
        let kept = mantissa.scaled(F::cast_from(1i32 - min(zeros, 1i32)));
        products.write(line, shifted::<F>(kept, exponent));
        mantissas.write(line, mantissa);
        counts.write(line, Value::<F>::new(F::cast_from(exponent), F::cast_from(zeros)));
    }
}

/// # Safety
/// The input's strides must place `lines` lines of `steps` values inside its buffers, and each output must be
/// packed, with a value for each line.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    tiling: Tiling,
    [lines, steps]: [usize; 2],
    [inputs, outputs]: [&[Bound]; 2],
) {
    // SAFETY: a thread clamps its line and its steps for loads, and stores only a line that exists.
    unsafe {
        multiply_lines::launch_unchecked::<R>(
            client,
            cube_count(client, lines.div_ceil(tiling.lines)),
            CubeDim::new_1d(tiling.threads() as u32),
            addresses(inputs.iter().chain(outputs), dtype),
            view(inputs.first(), dtype),
            view(outputs.first(), dtype),
            view(outputs.get(1), dtype),
            view(outputs.get(2), dtype),
            lines,
            steps,
            tiling,
            REVISION,
            dtype,
        );
    }
}
