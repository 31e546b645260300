//! The fine grid of a non-uniform transform, and the window that joins each point to it.

use core::array::from_fn;

/// A periodic grid of one to three axes. A point's *position* along an axis is in cells, from 0 up to that axis's
/// length. Its whole part is the point's *corner*: the first of the `width` cells that its window covers.
///
/// Points are sorted into *bins* by their corners. A bin is one cell long on the last axis, and `width − 1` on the
/// others, and a line of bins along the last axis is a *strip*. So a window ends in its own strip or the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lattice {
    /// The length of each axis, after ones for those that it lacks. Each is at least twice `width`.
    pub cells: [usize; 3],
    /// How many axes it has.
    pub axes: usize,
    /// The cells that a window covers along each.
    pub width: usize,
}

/// Indices of points are kept in floats, which hold this many exactly.
pub const MOST_POINTS: usize = 1 << 24;
/// The widest window, which f64 needs.
pub const WIDEST: usize = 16;

impl Lattice {
    /// The number of cells.
    pub fn size(self) -> usize {
        self.cells.iter().product()
    }

    /// The cells that a window covers along each of the three axes.
    pub(crate) fn widths(self) -> [usize; 3] {
        from_fn(|axis| if axis + self.axes < 3 { 1 } else { self.width })
    }

    /// The cells of a bin along each axis.
    pub(crate) fn edges(self) -> [usize; 3] {
        let [planes, rows, _] = self.widths().map(|width| (width - 1).max(1));
        [planes, rows, 1]
    }

    /// The bins along each axis.
    pub(crate) fn bins(self) -> [usize; 3] {
        let edges = self.edges();
        from_fn(|axis| self.cells[axis].div_ceil(edges[axis]))
    }

    /// The number of bins.
    pub(crate) fn bin_count(self) -> usize {
        self.bins().iter().product()
    }
}

/// The window is `exp(β·(√(1 − z²) − 1))` for `z` from −1 to 1 (Barnett, Magland and af Klinteberg, 2019). This is
/// their `β` for a grid that is twice as fine as the modes need.
pub fn beta(width: usize) -> f64 {
    2.3 * width as f64
}

/// The window's slope is infinite at its ends, where the window is negligible. This floor on `1 − z²` caps it.
pub(crate) const EDGE: f64 = 0.01;
