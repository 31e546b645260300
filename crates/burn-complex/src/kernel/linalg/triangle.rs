//! Back-substitution above the diagonal of a triangular matrix of any size, in global memory.

use cubecl::prelude::*;

use crate::kernel::complex::{Value, epsilon, least_normal};
use crate::kernel::view::{Bound, View, addresses, view};
use crate::kernel::{REVISION, Revision, cube_count};

const THREADS: u32 = 64;

/// A cube takes a matrix, one diagonal at a time, and a thread keeps to its own columns.
#[cube(launch_unchecked, address_type = "dynamic")]
fn substitute<F: Float>(
    t: &View<F>,
    x: &mut View<F>,
    count: usize,
    n: usize,
    #[comptime] is_root: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS >= count {
        terminate!();
    }
    let (from, to) = (t.outer.offset(CUBE_POS), x.outer.offset(CUBE_POS));
    let (first, step, one) = (UNIT_POS as usize, CUBE_DIM as usize, F::new(1.0));
    for column in range_stepped(first, n, step) {
        for row in 0..n {
            let entry = t.read(from + row * t.down + column * t.across);
            let diagonal = if is_root { entry } else { Value::<F>::real(one) };
            x.write(to + row * x.down + column * x.across, diagonal.kept_if(row == column));
        }
    }
    for height in 1..n {
        sync_storage();
        for column in range_stepped(first, n, step) {
            if column >= height {
                let (row, own) = (column - height, to + column * x.across);
                let (left, above) =
                    (from + row * t.down, t.read(from + (column - height) * (t.down + t.across)));
                let (value, mut sum) =
                    (t.read(from + column * (t.down + t.across)), Value::<F>::zero().pair());
                for k in row + 1..column + comptime![usize::from(!is_root)] {
                    let factor = if is_root {
                        x.read(to + row * x.down + k * x.across)
                    } else {
                        t.read(left + k * t.across)
                    };
                    sum += factor.times(x.read(own + k * x.down)).pair();
                }
                let sum = Value::<F>::from_pair(sum);
                if is_root {
                    let rest = t.read(left + column * t.across).minus(sum);
                    let both = value.plus(above);
                    x.write(
                        own + row * x.down,
                        rest.times(both.recip()).replaced_if(both.size() == F::new(0.0), both),
                    );
                } else {
                    let least = max(
                        max(value.size(), sum.size() * epsilon::<F>()) * epsilon::<F>(),
                        least_normal::<F>(),
                    );
                    let gap = value.minus(above);
                    let new = sum.times(
                        gap.replaced_if(gap.size() < least, Value::<F>::real(least)).recip(),
                    );
                    x.write(own + row * x.down, new);
                    if new.size() > one {
                        for k in row..column + 1 {
                            let shrunk = x.read(own + k * x.down).scaled(one / new.size());
                            x.write(own + k * x.down, shrunk);
                        }
                    }
                }
            }
        }
    }
}

/// # Safety
/// The input and the output must each be `count` matrices of `n` by `n`.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    is_root: bool,
    [count, n]: [usize; 2],
    [inputs, outputs]: [&[Bound]; 2],
) {
    // SAFETY: a cube keeps to its matrix, and a thread reads others' entries only after a barrier.
    unsafe {
        substitute::launch_unchecked::<R>(
            client,
            cube_count(client, count),
            CubeDim::new_1d(THREADS),
            addresses(inputs.iter().chain(outputs), dtype),
            view(inputs.first(), dtype),
            view(outputs.first(), dtype),
            count,
            n,
            is_root,
            REVISION,
            dtype,
        );
    }
}
