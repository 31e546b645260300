//! Gridding with no atomics, which wgpu lacks for floats. A point gathers from its cells, and a cell from the sorted
//! points of the bins around it. So each sum has a fixed order, and results repeat to the bit.

mod sorting;
mod sums;

use cubecl::prelude::*;
use cubecl::server::CubeCountSelection;

use super::view::{Bound, addresses, view};
use super::{INDEPENDENT_THREADS, REVISION};
use crate::plan::lattice::Lattice;
use sums::Shape;

/// The most coils of a thread, which share its weights.
const MOST_COILS: usize = 8;

#[derive(CubeLaunch, CubeType, Clone, Copy)]
struct Sizes {
    batch: usize,
    coils: usize,
    points: usize,
    /// The lengths of the three axes.
    planes: usize,
    rows: usize,
    columns: usize,
}

#[cube]
impl Sizes {
    fn cells(self) -> usize {
        self.planes * self.rows * self.columns
    }

    fn along(self, #[comptime] axis: usize) -> usize {
        if comptime![axis == 0] {
            self.planes
        } else if comptime![axis == 1] {
            self.rows
        } else {
            self.columns
        }
    }
}

/// The whole part of `value`, kept below `len` whatever the value is.
#[cube]
fn whole<F: Float>(value: F, len: usize) -> usize {
    min(u32::cast_from(max(value, F::new(0.0))) as usize, len - 1)
}

fn sizes<R: Runtime>(lattice: Lattice, [batch, coils, points]: [usize; 3]) -> SizesLaunch<R> {
    let [planes, rows, columns] = lattice.cells;
    SizesLaunch::new(batch, coils, points, planes, rows, columns)
}

fn cubes<R: Runtime>(client: &ComputeClient<R>, threads: usize) -> CubeCount {
    let cubes = threads.div_ceil(INDEPENDENT_THREADS.x as usize);
    CubeCountSelection::new(client, u32::try_from(cubes).expect("a cube writes to a bound buffer"))
        .cube_count()
}

/// # Safety
/// The tensors must be the input and the outputs of [`Sort`](crate::ops::gridding::Sort), of these sizes.
pub(crate) unsafe fn sort<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    lattice: Lattice,
    [batch, points]: [usize; 2],
    [inputs, outputs]: [&[Bound]; 2],
) {
    let (padded, threads) = (points.next_power_of_two(), INDEPENDENT_THREADS);
    let keys = client.empty(batch * padded * size_of::<[u32; 2]>());
    let address = addresses(inputs.iter().chain(outputs), dtype)
        .max(AddressType::from_len_signed(2 * batch * padded));
    let (keys, sizes) = (
        || super::bind(&keys, u32::as_type_native_unchecked().storage_type()),
        || sizes(lattice, [batch, 1, points]),
    );
    // SAFETY: there are `padded` keys for each batch, and a thread writes only its own, or its pair's.
    unsafe {
        sorting::label::launch_unchecked::<R>(
            client,
            cubes(client, batch * padded),
            threads,
            address,
            view(inputs.first(), dtype),
            keys(),
            sizes(),
            padded,
            lattice.axes,
            REVISION,
            dtype,
        );
        for run in (0..padded.ilog2()).map(|level| 1 << level) {
            for distance in (0..=usize::ilog2(run)).rev().map(|level| 1 << level) {
                let (count, flip) =
                    (batch * padded / 2, if distance == run { 2 * run - 1 } else { distance });
                sorting::exchange::launch_unchecked::<R>(
                    client,
                    cubes(client, count),
                    threads,
                    address,
                    keys(),
                    count,
                    distance,
                    flip,
                    REVISION,
                );
            }
        }
        let (sorted, starts) = (view(outputs.first(), dtype), view(outputs.get(1), dtype));
        let count = batch * points.max(lattice.size() + 1);
        sorting::tabulate::launch_unchecked::<R>(
            client,
            cubes(client, count),
            threads,
            address,
            view(inputs.first(), dtype),
            keys(),
            sorted,
            starts,
            sizes(),
            padded,
            lattice.axes,
            REVISION,
            dtype,
        );
    }
}

/// # Safety
/// The tensors must be the inputs and the output of [`Gridding`](crate::ops::gridding::Gridding), of these sizes.
pub(crate) unsafe fn grid<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    (lattice, spreads, slope): (Lattice, bool, Option<usize>),
    extent @ [batch, coils, points]: [usize; 3],
    [inputs, outputs]: [&[Bound]; 2],
) {
    let shape = Shape {
        axes: lattice.axes,
        width: lattice.width,
        coils: coils.next_power_of_two().min(MOST_COILS),
        slope,
    };
    let count = batch * coils.div_ceil(shape.coils) * if spreads { lattice.size() } else { points };
    macro_rules! launch {
        ($kernel:ident) => {
            sums::$kernel::launch_unchecked::<R>(
                client,
                cubes(client, count),
                INDEPENDENT_THREADS,
                addresses(inputs.iter().chain(outputs), dtype),
                view(inputs.first(), dtype),
                view(inputs.get(2), dtype),
                view(inputs.get(3), dtype),
                view(outputs.first(), dtype),
                sizes(lattice, extent),
                shape,
                REVISION,
                dtype,
            )
        };
    }
    // SAFETY: a thread writes its own cell or point, and every index from a table is clamped.
    unsafe { if spreads { launch!(spread) } else { launch!(interpolate) } }
}
