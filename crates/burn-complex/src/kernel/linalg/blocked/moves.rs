//! Copies of blocks, and the row exchanges of a panel's pivots.

use core::ops::Range;

use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;

use super::Batch;
use crate::kernel::complex::Value;
use crate::kernel::view::{Bound, View, addresses, view};
use crate::kernel::{INDEPENDENT_THREADS, REVISION, Revision};

/// A cube has a thread for each pivot of a panel, in each of a few columns.
pub(super) const MOST_PIVOTS: usize = 32;
const COLUMNS: usize = 8;

/// What a copy keeps. The rest becomes zero.
#[derive(Clone, Copy)]
pub(super) enum Part {
    All,
    Lower,
    Upper,
    /// Nothing: each value is the number of its row.
    RowNumbers,
    /// The sum of this many blocks, which lie one below another.
    Sum(usize),
}

impl Part {
    const fn code(self) -> u32 {
        match self {
            Self::All | Self::Sum(_) => 0,
            Self::Lower => 1,
            Self::Upper => 2,
            Self::RowNumbers => 3,
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn copy_part<F: Float>(
    source: &View<F>,
    target: &mut View<F>,
    rows: usize,
    columns: usize,
    count: usize,
    blocks: usize,
    part: u32,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (column, row, index) =
        (ABSOLUTE_POS % columns, ABSOLUTE_POS / columns % rows, ABSOLUTE_POS / (rows * columns));
    if index < count {
        let first = source.outer.offset(index) + row * source.down + column * source.across;
        let mut sum = source.read(first).pair();
        for block in 1..blocks {
            sum += source.read(first + block * rows * source.down).pair();
        }
        let value = Value::<F>::from_pair(sum);
        let is_dropped = part == comptime![Part::Lower.code()] && row < column
            || part == comptime![Part::Upper.code()] && row > column;
        let number = Value::<F>::real(F::cast_from(row as u32));
        let value = value
            .kept_if(!is_dropped)
            .replaced_if(part == comptime![Part::RowNumbers.code()], number);
        let place = target.outer.offset(index) + row * target.down + column * target.across;
        target.write(place, value);
    }
}

/// Row `i` takes row `pivots[i]`, in every column outside the panel, and in `order`, which counts as the last.
/// Only the top rows move, and those that they came from.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn exchange_rows<F: Float>(
    pivots: &View<F>,
    matrix: &mut View<F>,
    order: &mut View<F>,
    first: usize,
    len: usize,
    rows: usize,
    n: usize,
    count: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let strips = (n - len) / COLUMNS + 1;
    let index = CUBE_POS / strips;
    if index >= count {
        terminate!();
    }
    let (own, top) =
        (CUBE_POS % strips * COLUMNS + UNIT_POS as usize % COLUMNS, UNIT_POS as usize / COLUMNS);
    let (column, list) = (select(own < first, own, own + len), pivots.outer.offset(index));
    let below = min(u32::cast_from(pivots.read(list + min(top, len - 1)).re) as usize, rows - 1);
    let displaced = min(u32::cast_from(pivots.read(list + below).re) as usize, rows - 1);

    let start = matrix.outer.offset(index) + min(column, n - 1) * matrix.across;
    let (rising, falling) =
        (matrix.read(start + below * matrix.down), matrix.read(start + displaced * matrix.down));
    let numbers = order.outer.offset(index);
    let (of_rising, of_falling) =
        (order.read(numbers + below * order.down), order.read(numbers + displaced * order.down));
    sync_storage();
    if top < len && column < n {
        matrix.write(start + top * matrix.down, rising);
        if below >= len {
            matrix.write(start + below * matrix.down, falling);
        }
    } else if top < len && column == n {
        order.write(numbers + top * order.down, of_rising);
        if below >= len {
            order.write(numbers + below * order.down, of_falling);
        }
    }
}

impl<R: Runtime> Batch<'_, R> {
    /// A missing source holds zeros.
    ///
    /// # Safety
    /// Both blocks must have this size.
    pub(super) unsafe fn copy(
        &self,
        source: Option<&Bound>,
        target: &Bound,
        [rows, columns]: [usize; 2],
        part: Part,
    ) {
        // SAFETY: surplus threads touch nothing.
        unsafe {
            copy_part::launch_unchecked::<R>(
                self.client,
                calculate_cube_count_elemwise(
                    self.client,
                    self.count * rows * columns,
                    INDEPENDENT_THREADS,
                ),
                INDEPENDENT_THREADS,
                addresses(source.into_iter().chain([target]), self.dtype),
                view(source, self.dtype),
                view(Some(target), self.dtype),
                rows,
                columns,
                self.count,
                if let Part::Sum(blocks) = part { blocks } else { 1 },
                part.code(),
                REVISION,
                self.dtype,
            );
        }
    }

    /// # Safety
    /// The matrix must have this size, and `pivots` and `order` as many rows. `pivots` must be packed.
    pub(super) unsafe fn swap_rows(
        &self,
        pivots: &Bound,
        [matrix, order]: [&Bound; 2],
        panel: Range<usize>,
        [rows, n]: [usize; 2],
    ) {
        // SAFETY: surplus cubes stop at once, and rows and columns are clamped or guarded.
        unsafe {
            exchange_rows::launch_unchecked::<R>(
                self.client,
                self.cubes(self.count * ((n - panel.len()) / COLUMNS + 1)),
                CubeDim::new_1d((COLUMNS * MOST_PIVOTS) as u32),
                addresses([matrix], self.dtype),
                view(Some(pivots), self.dtype),
                view(Some(matrix), self.dtype),
                view(Some(order), self.dtype),
                panel.start,
                panel.len(),
                rows,
                n,
                self.count,
                REVISION,
                self.dtype,
            );
        }
    }
}
