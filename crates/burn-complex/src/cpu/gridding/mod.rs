//! Moves values between sorted points and a grid, through a tile of the grid that stays in the cache.

mod sorting;
mod tile;
mod windows;

use alloc::{vec, vec::Vec};
use core::array::from_fn;
use core::ops::Range;

use super::fill::buffer;
use super::output::Output;
use super::threads::for_each;
use super::{CpuFloat, vectorised};
use crate::plan::lattice::{Lattice, WIDEST};
use crate::plan::storage::Storage;
use tile::Tile;
use windows::{GROUP, Windows};

pub(crate) use sorting::sort;

/// The points of a task that interpolates.
const TASK_POINTS: usize = 4096;
/// The most coils of a task, which share each window.
const MOST_COILS: usize = 16;
/// The most slabs into which a grid is cut along its first axis, for threads to spread onto.
const MOST_SLABS: usize = 64;
/// The lanes that hold a window in f32. Those past its width are zero.
const NARROW: usize = 8;

/// The whole part of `value`, kept below `len` whatever the value is.
#[inline(always)]
fn whole<F: CpuFloat>(value: F, len: usize) -> usize {
    (value.elem::<f64>() as u32 as usize).min(len - 1)
}

/// Cuts `0..total` into ranges of `len`, and a last one that may be shorter.
fn ranges(total: usize, len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..total).step_by(len).map(move |start| start..total.min(start + len))
}

/// Packed tensors.
pub(crate) struct Job<'a, F> {
    pub lattice: Lattice,
    /// The batch, the coils and the points.
    pub sizes: [usize; 3],
    pub data: [&'a [F]; 2],
    pub sorted: &'a [F],
    pub starts: &'a [F],
}

impl<'a, F: CpuFloat> Job<'a, F> {
    /// Each batch, with a few of its coils at a time as lines of the data.
    fn lines(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let [batch, coils, _] = self.sizes;
        (0..batch).flat_map(move |batch| {
            let first = batch * coils;
            ranges(coils, MOST_COILS).map(move |own| (batch, first + own.start..first + own.end))
        })
    }

    /// The table's rows for some of a batch's sorted points.
    fn rows(&self, batch: usize, points: Range<usize>) -> &'a [F] {
        let len = self.lattice.axes + 1;
        let all = &self.sorted[batch * self.sizes[2] * len % self.sorted.len()..];
        &all[points.start * len..points.end * len]
    }

    /// Moves `tile` over the first of `rows`, and splits off those that it covers, in groups.
    #[inline(always)]
    fn cover<const LANES: usize>(
        &self,
        tile: &mut Tile<F, LANES>,
        rows: &mut &'a [F],
    ) -> Option<core::slice::Chunks<'a, F>> {
        let Lattice { cells, axes, .. } = self.lattice;
        let corner = |row: &[F]| {
            // The position of an axis that the lattice lacks is clamped to zero.
            let along = |axis: usize| whole(row[(axis + axes).saturating_sub(3)], cells[axis]);
            [along(0), along(1), along(2)]
        };
        let count = tile.cover(rows.chunks_exact(axes + 1).map(corner))?;
        Some(rows.split_off(..count * (axes + 1))?.chunks(GROUP * (axes + 1)))
    }

    /// A thread's tile and windows, and room for something of each point and coil of a group.
    fn buffers<T: Clone, const LANES: usize>(
        &self,
        slope: Option<usize>,
        each: T,
    ) -> (Tile<F, LANES>, Windows<F, LANES>, Vec<T>) {
        let (lattice, coils) = (self.lattice, self.sizes[1].min(MOST_COILS));
        let windows = Windows::new(lattice, self.sizes[2], slope);
        (Tile::new(lattice, coils), windows, vec![each; coils * GROUP])
    }
}

/// From the grid to the points, or with `spreads` back again.
pub(crate) fn grid<F: CpuFloat>(job: &Job<F>, spreads: bool, slope: Option<usize>) -> [Vec<F>; 2] {
    match (spreads, job.lattice.width <= NARROW) {
        (true, true) => spread::<F, NARROW>(job),
        (true, false) => spread::<F, WIDEST>(job),
        (false, true) => interpolate::<F, NARROW>(job, slope),
        (false, false) => interpolate::<F, WIDEST>(job, slope),
    }
}

/// Adds by halves, since a sum from left to right would not vectorise.
#[inline(always)]
fn total<F: CpuFloat>(terms: &[F]) -> F {
    let mut sums = [F::zero(); 4];
    terms.iter().enumerate().for_each(|(lane, &term)| sums[lane % 4] += term);
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

fn interpolate<F: CpuFloat, const LANES: usize>(job: &Job<F>, slope: Option<usize>) -> [Vec<F>; 2] {
    let ([batch, coils, points], size) = (job.sizes, job.lattice.size());
    let [mut re, mut im] = from_fn(|_| buffer(batch * coils * points));
    let output = Output::new(Storage::Split { re: &mut re[..], im: &mut im[..] });
    let tasks = job.lines().flat_map(|(batch, lines)| {
        ranges(points, TASK_POINTS).map(move |own| (lines.clone(), job.rows(batch, own)))
    });
    let buffers = || job.buffers::<_, LANES>(slope, [[F::zero(); LANES]; 2]);
    for_each(tasks.collect(), buffers, |(tile, windows, sums), (lines, mut rows)| {
        vectorised(
            #[inline(always)]
            || {
                while let Some(covered) = job.cover(tile, &mut rows) {
                    for (coil, line) in lines.clone().enumerate() {
                        tile.load(coil, job.data.map(|part| &part[line * size..][..size]));
                    }
                    for group in covered {
                        windows.fill(group);
                        for (coil, sums) in sums.chunks_mut(GROUP).take(lines.len()).enumerate() {
                            for (sums, window) in sums.iter_mut().zip(windows.iter()) {
                                *sums = tile.gather(coil, &window);
                            }
                        }
                        // Apart from the sums, so that the cache misses of many points overlap.
                        for (line, sums) in lines.clone().zip(sums.chunks(GROUP)) {
                            for (&index, sums) in windows.indices.iter().zip(sums) {
                                for (part, sums) in sums.iter().enumerate() {
                                    // SAFETY: the sort gives each index to one point, and a point's coil is in one task.
                                    unsafe {
                                        output.write(part, line * points + index, 1, &[total(sums)])
                                    }
                                }
                            }
                        }
                    }
                }
            },
        );
    });
    [re, im]
}

/// A task takes the points of one slab, whose windows end there or in the next. So the even slabs can all run at
/// once, and then the odd ones.
fn spread<F: CpuFloat, const LANES: usize>(job: &Job<F>) -> [Vec<F>; 2] {
    let ([batch, coils, points], lattice, size) = (job.sizes, job.lattice, job.lattice.size());
    let (axis, reach) = (3 - lattice.axes, lattice.width - 1);
    let (len, layer) = (lattice.cells[axis], size / lattice.cells[axis]);
    let count = (len / reach).min(MOST_SLABS) / 2 * 2;
    let first_layer = |slab: usize| match slab < count {
        true => slab * (len / reach) / count * reach,
        false => len,
    };
    let first_point = |batch: usize, slab: usize| {
        let starts = &job.starts[batch * (lattice.bin_count() + 1) % job.starts.len()..];
        let layer = first_layer(slab).div_ceil(lattice.edges()[axis]);
        whole(starts[layer * (lattice.bin_count() / lattice.bins()[axis])], points + 1)
    };

    let mut parts: [Vec<F>; 2] = from_fn(|_| buffer(batch * coils * size));
    for parity in 0..2 {
        let (mut rest, mut tasks) = (parts.each_mut().map(Vec::as_mut_slice), Vec::new());
        for (batch, lines) in job.lines() {
            let first = tasks.len();
            tasks.extend((parity..count).step_by(2).map(|slab| {
                let own = first_point(batch, slab)..first_point(batch, slab + 1);
                (lines.clone(), job.rows(batch, own), Vec::new())
            }));
            for (coil, slab) in
                (0..lines.len()).flat_map(|coil| (0..count).map(move |at| (coil, at)))
            {
                let cells = first_layer(slab) * layer..first_layer(slab + 1) * layer;
                let floats = rest.each_mut().map(|part| part.split_off_mut(..cells.len()));
                let floats = floats.map(|part| part.expect("the slabs make up the grid"));
                tasks[first + (slab + count - parity) % count / 2].2.push((
                    coil,
                    cells.start,
                    floats,
                ));
            }
        }
        let buffers = || job.buffers::<_, LANES>(None, [F::zero(); 2]);
        for_each(tasks, buffers, |(tile, windows, values), (lines, mut rows, mut slabs)| {
            if parity == 0 {
                slabs.iter_mut().flat_map(|slab| &mut slab.2).for_each(|part| part.fill(F::zero()));
            }
            vectorised(
                #[inline(always)]
                || {
                    while let Some(covered) = job.cover(tile, &mut rows) {
                        tile.clear();
                        for group in covered {
                            windows.fill(group);
                            for (line, values) in lines.clone().zip(values.chunks_mut(GROUP)) {
                                let [re, im] = job.data.map(|part| &part[line * points..]);
                                for (value, &index) in values.iter_mut().zip(&windows.indices) {
                                    *value = [re[index], im[index]];
                                }
                            }
                            for (at, window) in windows.iter().enumerate() {
                                for coil in 0..lines.len() {
                                    tile.scatter(coil, &window, values[coil * GROUP + at]);
                                }
                            }
                        }
                        for (coil, first, floats) in &mut slabs {
                            tile.add_to(*coil, *first, floats);
                        }
                    }
                },
            );
        });
    }
    parts
}
