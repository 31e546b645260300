//! The windows of a few sorted points. They are worked out together, since one alone would wait on its exponential.

use alloc::vec::Vec;
use core::array::from_fn;

use bytemuck::cast;
use num_traits::Float;

use super::whole;
use crate::cpu::CpuFloat;
use crate::cpu::fused::single;
use crate::plan::lattice::{EDGE, Lattice, beta};

/// The most points at a time.
pub(super) const GROUP: usize = 64;

pub(super) struct Window<'a, F, const LANES: usize> {
    pub corner: [usize; 3],
    /// Along each axis. Lanes past the width are zero.
    pub weights: [&'a [F; LANES]; 3],
}

pub(super) struct Windows<F, const LANES: usize> {
    lattice: Lattice,
    points: usize,
    slope: Option<usize>,
    /// Each point's index before the sort.
    pub indices: Vec<usize>,
    corners: [[usize; GROUP]; 3],
    weights: [[[F; LANES]; GROUP]; 3],
}

impl<F: CpuFloat, const LANES: usize> Windows<F, LANES> {
    pub fn new(lattice: Lattice, points: usize, slope: Option<usize>) -> Self {
        // Axes that the lattice lacks keep these.
        let (corners, weights) = ([[0; GROUP]; 3], [[[F::one(); LANES]; GROUP]; 3]);
        Self { lattice, points, slope, indices: Vec::new(), corners, weights }
    }

    /// Takes the points of these rows of the sorted table.
    #[inline(always)]
    pub fn fill(&mut self, rows: &[F]) {
        let Lattice { cells, axes, width } = self.lattice;
        let rows = rows.chunks_exact(axes + 1);
        self.indices.clear();
        self.indices.extend(rows.clone().map(|row| whole(row[axes], self.points)));

        let [beta, scale, edge, far] =
            [beta(width), 2.0 / width as f64, EDGE, 2.0].map(F::from_elem);
        let steps: [F; LANES] =
            from_fn(|lane| F::from_elem(if lane < width { lane + 1 } else { 4 * width } as u32));
        let window = |z: F| {
            let power = beta * (Float::sqrt(Float::abs(F::one() - z * z)) - F::one());
            let weight = match size_of::<F>() {
                4 => cast(single::exp(cast(power))),
                _ => Float::exp(power),
            };
            if z > far { F::zero() } else { weight }
        };
        for (own, axis) in (3 - axes..3).enumerate() {
            let places = self.corners[axis].iter_mut().zip(&mut self.weights[axis]);
            for ((corner, lanes), row) in places.zip(rows.clone()) {
                *corner = whole(row[own], cells[axis]);
                let fraction = row[own] - F::from_elem(*corner as u32);
                *lanes = from_fn(|lane| (steps[lane] - fraction) * scale - F::one());
            }
            let lanes = self.weights[axis][..rows.len()].as_flattened_mut();
            if self.slope == Some(own) {
                for z in lanes {
                    *z *= window(*z) * beta * scale
                        / Float::sqrt(Float::max(F::one() - *z * *z, edge));
                }
            } else {
                for z in lanes {
                    *z = window(*z);
                }
            }
        }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Window<'_, F, LANES>> {
        let Self { corners: [x, y, z], weights: [planes, rows, columns], .. } = self;
        (0..self.indices.len()).map(|at| Window {
            corner: [x[at], y[at], z[at]],
            weights: [&planes[at], &rows[at], &columns[at]],
        })
    }
}
