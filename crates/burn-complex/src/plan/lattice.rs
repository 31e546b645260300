//! The fine grid of a non-uniform transform, and the window that joins each point to it.

/// A periodic grid of one to three axes. A point's *position* along an axis is in cells, from 0 up to that axis's
/// length. Its whole part is the point's *bin*: the first of the `width` cells that its window covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lattice {
    /// The length of each axis, after ones for those that it lacks. Each is at least `width`.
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
    #[cfg(any(feature = "flex", feature = "ndarray"))]
    pub(crate) fn widths(self) -> [usize; 3] {
        core::array::from_fn(|axis| if axis + self.axes < 3 { 1 } else { self.width })
    }
}

/// The window is `exp(β·(√(1 − z²) − 1))` for `z` from −1 to 1 (Barnett, Magland and af Klinteberg, 2019). This is
/// their `β` for a grid that is twice as fine as the modes need.
pub fn beta(width: usize) -> f64 {
    2.3 * width as f64
}

/// The window's slope is infinite at its ends, where the window is negligible. This floor on `1 − z²` caps it.
pub(crate) const EDGE: f64 = 0.01;
