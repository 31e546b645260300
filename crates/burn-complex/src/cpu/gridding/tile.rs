//! A copy of the cells that part of one strip's points can reach. Windows never wrap round in it, and its rows do
//! not compete for cache sets, as those of a grid whose sides are powers of two do.

use alloc::{vec, vec::Vec};

use super::windows::Window;
use crate::cpu::CpuFloat;
use crate::plan::lattice::Lattice;

/// A tile this large leaves most of an L2 cache to the points.
const BYTES: usize = 64 << 10;
/// With fewer corners along the last axis, a tile would be mostly margin.
const FEWEST_COLUMNS: usize = 32;

pub(super) struct Tile<F, const LANES: usize> {
    cells: [usize; 3],
    widths: [usize; 3],
    edges: [usize; 3],
    coils: usize,
    /// The most corners along the last axis.
    columns: usize,
    /// The first cell along each axis, and how many there are.
    origin: [usize; 3],
    lens: [usize; 3],
    /// In the order coil, plane, row, part, column.
    floats: Vec<F>,
}

impl<F: CpuFloat, const LANES: usize> Tile<F, LANES> {
    pub fn new(lattice: Lattice, coils: usize) -> Self {
        let (cells, widths, edges) = (lattice.cells, lattice.widths(), lattice.edges());
        let lens = [edges[0] + widths[0] - 1, edges[1] + widths[1] - 1, 0];
        let lines = coils * lens[0] * lens[1] * 2;
        let columns = (BYTES / size_of::<F>() / lines).max(FEWEST_COLUMNS).min(cells[2]);
        let floats = vec![F::zero(); lines * (columns + LANES)];
        Self { cells, widths, edges, coils, columns, origin: [0; 3], lens, floats }
    }

    /// Moves over as many leading `corners` as it can, and returns how many that is, if there are any.
    #[inline(always)]
    pub fn cover(&mut self, corners: impl Iterator<Item = [usize; 3]>) -> Option<usize> {
        let mut corners = corners.peekable();
        let (&[plane, row, column], [planes, rows, _]) = (corners.peek()?, self.edges);
        self.origin = [plane - plane % planes, row - row % rows, column];
        let (origin, room) = (self.origin, [planes, rows, self.columns]);
        let is_inside = |corner: &[usize; 3]| {
            (0..3).all(|axis| corner[axis].wrapping_sub(origin[axis]) < room[axis])
        };
        let (count, last) = (corners.take_while(is_inside))
            .fold((0, column), |(count, last), corner| (count + 1, last.max(corner[2])));
        self.lens[2] = last - column + LANES;
        Some(count)
    }

    /// Where the real part of a coil's row starts. The imaginary part follows it.
    #[inline(always)]
    fn row(&self, coil: usize, plane: usize, row: usize) -> usize {
        ((coil * self.lens[0] + plane) * self.lens[1] + row) * 2 * self.lens[2]
    }

    /// Calls `visit` for each run of a coil's cells that is contiguous in the grid too, with the run's floats, their
    /// part, and their first cell in the grid.
    #[inline(always)]
    fn runs(&mut self, coil: usize, mut visit: impl FnMut(&mut [F], usize, usize)) {
        let (cells, origin, lens) = (self.cells, self.origin, self.lens);
        for plane in 0..lens[0] {
            for row in 0..lens[1] {
                let line = wrapped(origin[0] + plane, cells[0]) * cells[1]
                    + wrapped(origin[1] + row, cells[1]);
                let (start, mut column, mut done) = (self.row(coil, plane, row), origin[2], 0);
                while done < lens[2] {
                    let len = (lens[2] - done).min(cells[2] - column);
                    for part in 0..2 {
                        let floats = &mut self.floats[start + part * lens[2] + done..][..len];
                        visit(floats, part, line * cells[2] + column);
                    }
                    (column, done) = (0, done + len);
                }
            }
        }
    }

    /// Copies a coil's cells from its grid.
    #[inline(always)]
    pub fn load(&mut self, coil: usize, grid: [&[F]; 2]) {
        self.runs(coil, |floats, part, cell| {
            floats.copy_from_slice(&grid[part][cell..][..floats.len()]);
        });
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        let len = self.row(self.coils, 0, 0);
        self.floats[..len].fill(F::zero());
    }

    /// Adds a coil's cells to `slab`, which holds some of its grid from the cell `first` on.
    #[inline(always)]
    pub fn add_to(&mut self, coil: usize, first: usize, slab: &mut [&mut [F]; 2]) {
        self.runs(
            coil,
            #[inline(always)]
            |floats, part, cell| {
                let terms = floats.get(first.saturating_sub(cell)..).unwrap_or_default();
                let sums = slab[part].get_mut(cell.saturating_sub(first)..).unwrap_or_default();
                sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum += term);
            },
        );
    }

    /// Where a window's first row starts, and the distances between parts, rows and planes.
    #[inline(always)]
    fn place(&self, coil: usize, corner: [usize; 3]) -> (usize, [usize; 3]) {
        let (origin, lens) = (self.origin, self.lens);
        let start = self.row(coil, corner[0] - origin[0], corner[1] - origin[1]);
        (start + corner[2] - origin[2], [lens[2], 2 * lens[2], 2 * lens[2] * lens[1]])
    }

    /// The sums of each part of a coil under a window, for each of its columns.
    #[inline(always)]
    pub fn gather(
        &self,
        coil: usize,
        Window { corner, weights }: &Window<F, LANES>,
    ) -> [[F; LANES]; 2] {
        let (start, [part, row, plane]) = self.place(coil, *corner);
        let lanes = |at: usize| *self.floats[at..at + LANES].first_chunk().expect("they fit");
        let mut sums = [[F::zero(); LANES]; 2];
        for (first, &outer) in weights[0][..self.widths[0]].iter().enumerate() {
            let [mut re, mut im] = [[F::zero(); LANES]; 2];
            for (second, &inner) in weights[1][..self.widths[1]].iter().enumerate() {
                let at = start + first * plane + second * row;
                re = plus_scaled(re, lanes(at), inner);
                im = plus_scaled(im, lanes(at + part), inner);
            }
            sums = [plus_scaled(sums[0], re, outer), plus_scaled(sums[1], im, outer)];
        }
        [times(sums[0], *weights[2]), times(sums[1], *weights[2])]
    }

    /// Adds a point's value to a coil, under its window.
    #[inline(always)]
    pub fn scatter(&mut self, coil: usize, window: &Window<F, LANES>, value: [F; 2]) {
        let ((start, [part, row, plane]), weights) =
            (self.place(coil, window.corner), &window.weights);
        let (floats, zeros) = (&mut self.floats[..], [F::zero(); LANES]);
        for (first, &outer) in weights[0][..self.widths[0]].iter().enumerate() {
            let re = plus_scaled(zeros, *weights[2], value[0] * outer);
            let im = plus_scaled(zeros, *weights[2], value[1] * outer);
            for (second, &inner) in weights[1][..self.widths[1]].iter().enumerate() {
                let at = start + first * plane + second * row;
                for (at, terms) in [(at, re), (at + part, im)] {
                    let cells = floats[at..at + LANES].first_chunk_mut().expect("they fit");
                    *cells = plus_scaled(*cells, terms, inner);
                }
            }
        }
    }
}

/// `index`, which is less than twice `len`, within the period.
#[inline(always)]
fn wrapped(index: usize, len: usize) -> usize {
    index.checked_sub(len).unwrap_or(index)
}

/// By value, so that the compiler sees no overlap and makes one vector of each.
#[inline(always)]
fn plus_scaled<F: CpuFloat, const LANES: usize>(
    mut sums: [F; LANES],
    terms: [F; LANES],
    factor: F,
) -> [F; LANES] {
    for lane in 0..LANES {
        sums[lane] += terms[lane] * factor;
    }
    sums
}

#[inline(always)]
fn times<F: CpuFloat, const LANES: usize>(
    mut terms: [F; LANES],
    factors: [F; LANES],
) -> [F; LANES] {
    for lane in 0..LANES {
        terms[lane] *= factors[lane];
    }
    terms
}
