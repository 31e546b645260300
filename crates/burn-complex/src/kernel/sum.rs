//! Sums over any axes. Each unit adds a short run of terms, and a cube adds its units pairwise. If that
//! leaves several partial sums for an output, the same kernel runs on those. There are no atomics, so
//! each run gives the same bits.

use alloc::{vec, vec::Vec};

use cubecl::prelude::*;
use cubecl::server::{CubeCountSelection, Handle};

use super::view::{Axes, axes};
use super::{REVISION, Revision, bind};
use crate::plan::reduction::Reduction;

const UNITS: usize = 256;
/// The most terms in a unit's running sum, and the fewest that are worth another unit.
const LONGEST_RUN: usize = 64;
const SHORTEST_RUN: usize = 8;
/// So many adjacent floats are read at full speed.
const WIDEST: usize = 32;

/// Units count `width` outputs, then the `ways` that share an output's terms, and then further
/// outputs. Both are powers of two.
#[derive(CubeLaunch, CubeType)]
struct Grid {
    width: usize,
    ways: usize,
    outputs: usize,
    terms: usize,
    /// The cubes that take the same terms.
    cubes_across: usize,
}

/// Each of `targets` gets the partial sums of all outputs, for one share of the terms after another.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn sum_runs<F: Float>(
    sources: &Sequence<Array<F>>,
    targets: &mut Sequence<Array<F>>,
    kept: &Axes,
    summed: &Axes,
    grid: &Grid,
    divisor: InputScalar,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let parts = comptime![sources.len()];
    let unit = UNIT_POS as usize;
    let way = unit / grid.width % grid.ways;
    let own = unit / (grid.width * grid.ways) * grid.width + unit % grid.width;
    let output = CUBE_POS % grid.cubes_across * (UNITS / grid.ways) + own;
    let share = CUBE_POS / grid.cubes_across;
    let start = share * grid.ways * LONGEST_RUN;
    let is_live = output < grid.outputs && start < grid.terms;

    let mut sums = Array::<F>::new(parts);
    #[unroll]
    for part in 0..parts {
        sums[part] = F::new(0.0);
    }
    if is_live {
        let origin = kept.offset(output);
        let end = min(start + grid.ways * LONGEST_RUN, grid.terms);
        for term in range_stepped(start + way, end, grid.ways) {
            let at = origin + summed.offset(term);
            #[unroll]
            for part in 0..parts {
                sums[part] += sources.index(part)[at];
            }
        }
    }

    let mut shared = SharedMemory::<F>::new(comptime![parts * UNITS]);
    let mut half = grid.ways / 2;
    while half > 0 {
        if way >= half && way < 2 * half {
            #[unroll]
            for part in 0..parts {
                shared[comptime![part * UNITS] + unit] = sums[part];
            }
        }
        sync_cube();
        if way < half {
            #[unroll]
            for part in 0..parts {
                sums[part] += shared[comptime![part * UNITS] + unit + half * grid.width];
            }
        }
        half /= 2;
    }

    if is_live && way == 0 {
        #[unroll]
        for part in 0..parts {
            let target = targets.index_mut(part);
            target[share * grid.outputs + output] = sums[part] / divisor.get::<F>();
        }
    }
}

/// Sums each of `sources`, which `plan` must describe, into a target with room for its outputs.
pub(crate) fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    plan: &Reduction,
    [sources, targets]: [&[Handle]; 2],
    divisor: f64,
) {
    let (outputs, terms) = (plan.outputs(), plan.terms());
    let width = plan.abreast().min(WIDEST).next_power_of_two();
    let ways = terms.div_ceil(SHORTEST_RUN).min(UNITS / width).next_power_of_two();
    let (cubes_across, shares) =
        (outputs.div_ceil(UNITS / ways), terms.div_ceil(ways * LONGEST_RUN));
    let written: Vec<_> = match shares {
        1 => targets.to_vec(),
        _ => targets.iter().map(|_| client.empty(shares * outputs * dtype.size())).collect(),
    };
    let cubes = u32::try_from(cubes_across * shares).expect("a cube writes to a bound buffer");
    let lens =
        sources.iter().chain(&written).map(|buffer| buffer.size_in_used() as usize / dtype.size());
    // SAFETY: a unit reads only terms below `terms` of outputs below `outputs`, which the plan places
    // inside the sources, and writes only for such an output and a share that has terms.
    unsafe {
        sum_runs::launch_unchecked::<R>(
            client,
            CubeCountSelection::new(client, cubes).cube_count(),
            CubeDim::new_1d(UNITS as u32),
            AddressType::from_len_signed(lens.fold(terms, usize::max)),
            sources.iter().map(|buffer| bind(buffer, dtype)).collect(),
            written.iter().map(|buffer| bind(buffer, dtype)).collect(),
            axes(&plan.kept),
            axes(&plan.summed),
            GridLaunch::new(width, ways, outputs, terms, cubes_across),
            InputScalar::new(if shares == 1 { divisor } else { 1.0 }, dtype),
            REVISION,
            dtype,
        );
    }
    if shares > 1 {
        let rest = Reduction { kept: vec![(outputs, 1)], summed: vec![(shares, outputs)] };
        launch(client, dtype, &rest, [&written, targets], divisor);
    }
}
