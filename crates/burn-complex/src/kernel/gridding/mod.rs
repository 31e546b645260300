//! Gridding with no atomics, which wgpu lacks for floats. A point gathers from its cells, and a cell from the sorted
//! points of the bins around it. So each sum has a fixed order, and results repeat to the bit.

mod interpolate;
mod sorting;
mod spread;
mod window;

use cubecl::prelude::*;

use super::view::{Bound, addresses, view};
use super::{INDEPENDENT_THREADS, REVISION, cube_count};
use crate::plan::lattice::Lattice;
use crate::plan::limits::Limits;
use spread::Tiles;
use window::Shape;

/// The most coils that share their weights.
const MOST_COILS: usize = 8;
/// The threads of a cube that takes points or cells.
const THREADS: usize = 128;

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

    fn bins(self, #[comptime] axis: usize, #[comptime] shape: Shape) -> usize {
        self.along(axis).div_ceil(comptime![shape.edges[axis]])
    }

    fn bin_count(self, #[comptime] shape: Shape) -> usize {
        self.bins(0usize, shape) * self.bins(1usize, shape) * self.columns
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

/// Enough cubes for this many independent threads.
fn cubes<R: Runtime>(client: &ComputeClient<R>, threads: usize) -> CubeCount {
    cube_count(client, threads.div_ceil(INDEPENDENT_THREADS.x as usize))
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
    let shape = Shape::new(lattice, 1, None);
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
            shape,
            REVISION,
            dtype,
        );
        for run in (0..padded.ilog2()).map(|level| 1 << level) {
            for distance in (0..=usize::ilog2(run)).rev().map(|level| 1 << level) {
                let (count, flip) =
                    (batch * padded / 2, if distance == run { 2 * run - 1 } else { distance });
                sorting::order_pairs::launch_unchecked::<R>(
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
        let count = batch * points.max(lattice.bin_count() + 1);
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
            shape,
            REVISION,
            dtype,
        );
    }
}

/// # Safety
/// The tensors must be the inputs and the output of [`Gridding`](crate::ops::gridding::Gridding), of these sizes.
pub(crate) unsafe fn grid<R: Runtime>(
    client: &ComputeClient<R>,
    (dtype, limits): (StorageType, Limits),
    (lattice, spreads, slope): (Lattice, bool, Option<usize>),
    extent @ [batch, coils, points]: [usize; 3],
    [inputs, outputs]: [&[Bound]; 2],
) {
    let shape = Shape::new(lattice, coils.next_power_of_two().min(MOST_COILS), slope);
    let lines = |shape: Shape| batch * coils.div_ceil(shape.coils);
    macro_rules! launch {
        ($module:ident::$kernel:ident, $cubes:expr, $threads:expr, $($constants:expr),+) => {
            $module::$kernel::launch_unchecked::<R>(
                client,
                cube_count(client, $cubes),
                CubeDim::new_1d($threads as u32),
                addresses(inputs.iter().chain(outputs), dtype),
                view(inputs.first(), dtype),
                view(inputs.get(2), dtype),
                view(inputs.get(3), dtype),
                view(outputs.first(), dtype),
                sizes(lattice, extent),
                $($constants,)+
                REVISION,
                dtype,
            )
        };
    }
    // SAFETY: each cell or point is written by one thread, and every index from a table is clamped.
    unsafe {
        if !spreads {
            let cubes = (lines(shape) * points).div_ceil(THREADS / lattice.width);
            launch!(interpolate::to_points, cubes, THREADS, shape)
        } else if let Some((shape, tiles)) = Tiles::plan(shape, &limits) {
            let [planes, rows, columns] = lattice.bins();
            let cubes = lines(shape) * planes * rows * columns.div_ceil(spread::DEPTH);
            launch!(spread::by_tiles, cubes, tiles.threads, shape, tiles)
        } else {
            let cubes = (lines(shape) * lattice.size()).div_ceil(THREADS);
            launch!(spread::by_cells, cubes, THREADS, shape)
        }
    }
}
