//! A sorted point's window, and a thread's sums for a few coils.

use cubecl::prelude::*;

use super::{Sizes, whole};
use crate::kernel::complex::{Pair, Value, constant};
use crate::kernel::shader::is_nan;
use crate::kernel::view::View;
use crate::plan::lattice::{EDGE, Lattice, beta};

/// What a kernel is compiled for: a [`Lattice`] without its lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub axes: usize,
    pub widths: [usize; 3],
    pub edges: [usize; 3],
    /// The coils that share their weights.
    pub coils: usize,
    pub slope: Option<usize>,
}

impl Shape {
    pub fn new(lattice: Lattice, coils: usize, slope: Option<usize>) -> Self {
        Self { axes: lattice.axes, widths: lattice.widths(), edges: lattice.edges(), coils, slope }
    }
}

/// `index`, which is less than twice `len`, within the period.
#[cube]
pub(super) fn wrapped(index: usize, len: usize) -> usize {
    select(index >= len, index - min(index, len), index)
}

/// A sorted point's place along one of the three axes, which is `len` cells long.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Place<F: Float> {
    corner: usize,
    fraction: F,
    len: usize,
}

#[cube]
impl<F: Float> Place<F> {
    pub fn read(
        sorted: &View<F>,
        row: usize,
        sizes: Sizes,
        #[comptime] axis: usize,
        #[comptime] shape: Shape,
    ) -> Place<F> {
        let position =
            sorted.read(row + comptime![(axis + shape.axes).saturating_sub(3)] * sorted.across).re;
        let (len, corner) = (sizes.along(axis), whole::<F>(position, sizes.along(axis)));
        Place::<F> { corner, fraction: position - F::cast_from(corner as u32), len }
    }

    /// The cell `step` after the corner.
    pub fn cell(self, step: usize) -> usize {
        wrapped(self.corner + step, self.len)
    }

    /// The weight of that cell.
    pub fn weight(self, step: usize, #[comptime] axis: usize, #[comptime] shape: Shape) -> F {
        if comptime![axis + shape.axes < 3] {
            F::new(1.0)
        } else {
            let (one, beta) = (F::new(1.0), constant::<F>(comptime![beta(shape.widths[2])]));
            let scale = constant::<F>(comptime![2.0 / shape.widths[2] as f64]);
            let z = (F::cast_from(step as u32 + 1) - self.fraction) * scale - one;
            let square = one - z * z;
            let mut weight = (beta * (square.abs().sqrt() - one)).exp();
            if comptime![shape.slope == Some(axis + shape.axes - 3)] {
                weight *= beta * scale * z / max(square, constant::<F>(EDGE)).sqrt();
            }
            select(is_nan::<F>(z), z, weight)
        }
    }

    /// The weight of any cell, which is zero outside the window.
    pub fn weight_of(self, cell: usize, #[comptime] axis: usize, #[comptime] shape: Shape) -> F {
        let step = wrapped(cell + self.len - self.corner, self.len);
        let last = comptime![shape.widths[axis] - 1];
        select(step <= last, self.weight(min(step, last), axis, shape), F::new(0.0))
    }
}

/// The index that a sorted point had before the sort.
#[cube]
pub(super) fn index_of<F: Float>(
    sorted: &View<F>,
    row: usize,
    sizes: Sizes,
    #[comptime] shape: Shape,
) -> usize {
    whole::<F>(sorted.read(row + shape.axes * sorted.across).re, sizes.points)
}

/// A few coils of one batch. Those past the last coil repeat it, and those of spare threads repeat the last batch.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Coils {
    pub batch: usize,
    first: usize,
    /// How many coils are stored, from the first on.
    stored: usize,
    last: usize,
}

#[cube]
impl Coils {
    pub fn new(group: usize, sizes: Sizes, #[comptime] shape: Shape) -> Coils {
        let groups = sizes.coils.div_ceil(shape.coils);
        let (batch, first) = (group / groups, group % groups * shape.coils);
        let stored = select(batch < sizes.batch, sizes.coils - first, 0);
        Coils { batch: min(batch, sizes.batch - 1), first, stored, last: sizes.coils - 1 }
    }

    pub fn exist(self) -> bool {
        self.stored > 0
    }
}

#[cube]
pub(super) fn read<F: Float>(data: &View<F>, coils: Coils, coil: usize, at: usize) -> Value<F> {
    let line = data.outer.offset(coils.batch) + min(coils.first + coil, coils.last) * data.down;
    data.read(line + at * data.across)
}

#[cube]
pub(super) fn store<F: Float>(
    output: &mut View<F>,
    coils: Coils,
    coil: usize,
    at: usize,
    sum: Pair<F>,
) {
    if coil < coils.stored {
        let line = output.outer.offset(coils.batch) + (coils.first + coil) * output.down;
        output.write(line + at * output.across, Value::<F>::from_pair(sum));
    }
}

/// A zero for each coil.
#[cube]
pub(super) fn zeros<F: Float>(#[comptime] shape: Shape) -> Array<Pair<F>> {
    let mut sums = Array::<Pair<F>>::new(shape.coils);
    #[unroll]
    for coil in 0..shape.coils {
        sums[coil] = Value::<F>::zero().pair();
    }
    sums
}
