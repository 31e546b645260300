//! Adds the partial sums of a split depth (split-K). There are no atomics, so results are deterministic.

use cubecl::prelude::*;

use crate::kernel::Revision;

/// A cube computes `FLOATS` output floats, with `SHARES` threads for each.
pub(super) const FLOATS: usize = 32;
pub(super) const SHARES: usize = 8;

/// Each of `partials` holds `splits` results of `len` floats, one after the other.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn add_partials<F: Float>(
    partials: &Sequence<Array<F>>,
    outputs: &mut Sequence<Array<F>>,
    len: usize,
    splits: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let parts = comptime![partials.len()];
    let (thread, share) = (UNIT_POS as usize, UNIT_POS as usize / FLOATS);
    let at = CUBE_POS * FLOATS + thread % FLOATS;
    let mut sums = Array::<F>::new(parts);
    #[unroll]
    for part in 0..parts {
        sums[part] = F::new(0.0);
    }
    if at < len {
        for split in range_stepped(share, splits, SHARES) {
            #[unroll]
            for part in 0..parts {
                sums[part] += partials.index(part)[split * len + at];
            }
        }
    }

    let mut shared = SharedMemory::<F>::new(comptime![parts * SHARES * FLOATS]);
    #[unroll]
    for part in 0..parts {
        shared[comptime![part * SHARES * FLOATS] + thread] = sums[part];
    }
    sync_cube();
    if share == 0 && at < len {
        #[unroll]
        for part in 0..parts {
            #[unroll]
            for other in 1..SHARES {
                sums[part] += shared[comptime![(part * SHARES + other) * FLOATS] + thread];
            }
            let output = outputs.index_mut(part);
            output[at] = sums[part];
        }
    }
}
