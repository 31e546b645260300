//! Sorts scattered points into bins.

use alloc::{vec, vec::Vec};

use super::whole;
use crate::cpu::CpuFloat;
use crate::cpu::strided::{Source, write, write_items};
use crate::plan::lattice::Lattice;
use crate::plan::storage::{Format, Storage};

/// A counting sort of each batch's points.
pub(crate) fn sort<F: CpuFloat>(
    lattice @ Lattice { cells, axes, .. }: Lattice,
    positions: &Source<F>,
    [batch, points]: [usize; 2],
) -> Vec<Storage<Vec<F>>> {
    let items = [(Format::Real, points * (axes + 1)), (Format::Real, lattice.bin_count() + 1)];
    let (counts, edges) = (lattice.bins(), lattice.edges());
    write_items(
        &items,
        [batch, 1],
        || (),
        |(), own, targets| {
            let (read, origin) = (positions.reader(), positions.origin(own.start));
            let bin_of = |point| {
                (3 - axes..3).enumerate().fold(0, |bin, (own, axis)| {
                    let corner = whole(read(origin, [point, own]).re, cells[axis]);
                    bin * counts[axis] + corner / edges[axis]
                })
            };
            let (bins, mut starts): (Vec<_>, _) =
                ((0..points).map(bin_of).collect(), vec![0_u32; lattice.bin_count() + 1]);
            bins.iter().for_each(|&bin| starts[bin] += 1);
            let mut before = 0;
            for (bin, start) in starts.iter_mut().enumerate() {
                write(&mut targets[1], bin, F::from_elem(before).into());
                before += core::mem::replace(start, before);
            }
            for (point, bin) in bins.into_iter().enumerate() {
                let row = starts[bin] as usize * (axes + 1);
                (0..axes).for_each(|axis| {
                    write(&mut targets[0], row + axis, read(origin, [point, axis]))
                });
                write(&mut targets[0], row + axes, F::from_elem(point as u32).into());
                starts[bin] += 1;
            }
        },
    )
}
