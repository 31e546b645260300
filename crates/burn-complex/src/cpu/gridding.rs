//! Sorts scattered points into bins, and moves values between them and a grid.

use alloc::{vec, vec::Vec};
use core::array::from_fn;
use core::ops::Range;

use bytemuck::cast;
use num_traits::Float;

use super::fill::{buffer, for_each};
use super::fused::single;
use super::output::Output;
use super::strided::{Source, write, write_items};
use super::{CpuFloat, vectorised};
use crate::plan::lattice::{EDGE, Lattice, WIDEST, beta};
use crate::plan::storage::{Format, Storage};

/// The points whose windows are worked out together, and then serve every coil.
const GROUP: usize = 256;
/// The slabs into which a grid is cut along its first axis, for threads to spread onto.
const SLABS: usize = 8;
/// The lanes that hold a window in f32. Those past its width are zero.
const NARROW: usize = 8;

fn bin<F: CpuFloat>(position: F, len: usize) -> usize {
    (position.elem::<f64>() as usize).min(len - 1)
}

/// A counting sort of each batch's points.
pub(crate) fn sort<F: CpuFloat>(
    lattice @ Lattice { cells, axes, .. }: Lattice,
    positions: &Source<F>,
    [batch, points]: [usize; 2],
) -> Vec<Storage<Vec<F>>> {
    let items = [(Format::Real, points * (axes + 1)), (Format::Real, lattice.size() + 1)];
    write_items(
        &items,
        [batch, 1],
        || (),
        |(), own, targets| {
            let (read, origin) = (positions.reader(), positions.origin(own.start));
            let bin_of = |point| {
                let lens = cells[3 - axes..].iter().enumerate();
                lens.fold(0, |index, (axis, &len)| {
                    index * len + bin(read(origin, [point, axis]).re, len)
                })
            };
            let (bins, mut starts): (Vec<_>, _) =
                ((0..points).map(bin_of).collect(), vec![0_u32; lattice.size() + 1]);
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

/// Packed tensors.
pub(crate) struct Job<'a, F> {
    pub lattice: Lattice,
    /// The batch, the coils and the points.
    pub sizes: [usize; 3],
    pub data: [&'a [F]; 2],
    pub sorted: &'a [F],
    pub starts: &'a [F],
}

/// One point's window.
struct Window<F, const LANES: usize> {
    index: usize,
    bins: [usize; 3],
    weights: [[F; LANES]; 3],
}

/// `index`, which is less than twice `len`, within the period.
#[inline(always)]
fn wrapped(index: usize, len: usize) -> usize {
    index.checked_sub(len).unwrap_or(index)
}

impl<F: CpuFloat> Job<'_, F> {
    /// The windows of some of a batch's sorted points.
    #[inline(always)]
    fn windows<const LANES: usize>(
        &self,
        batch: usize,
        points: Range<usize>,
        slope: Option<usize>,
        windows: &mut Vec<Window<F, LANES>>,
    ) {
        let (Lattice { cells, axes, width }, len) = (self.lattice, self.lattice.axes + 1);
        let rows = &self.sorted[batch * self.sizes[2] * len % self.sorted.len()..];
        let [beta, scale, edge] = [beta(width), 2.0 / width as f64, EDGE].map(F::from_elem);
        let steps: [F; LANES] = from_fn(|lane| F::from_elem(width.min(lane + 1) as u32));
        let is_inside: [F; LANES] = from_fn(|lane| F::from_elem(u32::from(lane < width)));
        windows.clear();
        for row in rows[points.start * len..points.end * len].chunks(len) {
            let (mut bins, mut weights) = ([0; 3], [is_inside; 3]);
            for (own, axis) in (3 - axes..3).enumerate() {
                bins[axis] = bin(row[own], cells[axis]);
                let fraction = row[own] - F::from_elem(bins[axis] as u32);
                for (weight, step) in weights[axis].iter_mut().zip(steps) {
                    let z = (step - fraction) * scale - F::one();
                    let square = F::one() - z * z;
                    let power = beta * (Float::sqrt(Float::abs(square)) - F::one());
                    *weight *= match size_of::<F>() {
                        4 => cast(single::exp(cast(power))),
                        _ => Float::exp(power),
                    };
                    if slope == Some(own) {
                        *weight *= beta * scale * z / Float::sqrt(Float::max(square, edge));
                    }
                }
            }
            windows.push(Window { index: bin(row[axes], self.sizes[2]), bins, weights });
        }
    }

    /// Calls `visit` with the first cell of each row of the grid that a window covers, and that row's weight.
    #[inline(always)]
    fn rows<const LANES: usize>(
        &self,
        Window { bins, weights, .. }: &Window<F, LANES>,
        mut visit: impl FnMut(usize, F),
    ) {
        let (cells, widths) = (self.lattice.cells, self.lattice.widths());
        for (first, &outer) in weights[0][..widths[0]].iter().enumerate() {
            let plane = wrapped(bins[0] + first, cells[0]) * cells[1];
            for (second, &inner) in weights[1][..widths[1]].iter().enumerate() {
                visit((plane + wrapped(bins[1] + second, cells[1])) * cells[2], outer * inner);
            }
        }
    }

    /// The sum of each part of `grid` under a window.
    #[inline(always)]
    fn gathered<const LANES: usize>(&self, window: &Window<F, LANES>, grid: [&[F]; 2]) -> [F; 2] {
        let (first, len, width) = (window.bins[2], self.lattice.cells[2], self.lattice.width);
        let mut sums = [[F::zero(); LANES]; 2];
        if first + LANES <= len {
            let [mut re, mut im] = sums;
            self.rows(
                window,
                #[inline(always)]
                |row, weight| {
                    re = plus_scaled(re, *lanes(&grid[0][row + first..]), weight);
                    im = plus_scaled(im, *lanes(&grid[1][row + first..]), weight);
                },
            );
            sums = [re, im];
        } else {
            self.rows(window, |row, weight| {
                for (sums, part) in sums.iter_mut().zip(grid) {
                    (0..width).for_each(|lane| {
                        sums[lane] += weight * part[row + wrapped(first + lane, len)]
                    });
                }
            });
        }
        let mut totals = [F::zero(); 2];
        for (total, sums) in totals.iter_mut().zip(&sums) {
            for (&sum, &weight) in sums.iter().zip(&window.weights[2][..width]) {
                *total += sum * weight;
            }
        }
        totals
    }

    /// Adds a point's value under its window to `slab`, which holds the cells `own` of the grid.
    #[inline(always)]
    fn scatter<const LANES: usize>(
        &self,
        window: &Window<F, LANES>,
        value: [F; 2],
        slab: &mut [&mut [F]; 2],
        own: &Range<usize>,
    ) {
        let (first, len, weights) = (window.bins[2], self.lattice.cells[2], window.weights[2]);
        let [re, im] = slab;
        self.rows(
            window,
            #[inline(always)]
            |row, weight| {
                let start = row + first;
                if first + LANES <= len && own.start <= start && start + LANES <= own.end {
                    for (part, value) in [(&mut **re, value[0]), (&mut **im, value[1])] {
                        let cells = part[start - own.start..]
                            .first_chunk_mut()
                            .expect("the lanes are inside");
                        *cells = plus_scaled(*cells, weights, weight * value);
                    }
                } else if row < own.end && own.start < row + len {
                    let cells =
                        (0..self.lattice.width).map(|lane| row + wrapped(first + lane, len));
                    for (lane, cell) in cells.enumerate().filter(|(_, cell)| own.contains(cell)) {
                        re[cell - own.start] += weights[lane] * (weight * value[0]);
                        im[cell - own.start] += weights[lane] * (weight * value[1]);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn lanes<F, const LANES: usize>(cells: &[F]) -> &[F; LANES] {
    cells.first_chunk().expect("the lanes are inside")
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

fn groups(points: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    points.clone().step_by(GROUP).map(move |start| start..points.end.min(start + GROUP))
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

fn interpolate<F: CpuFloat, const LANES: usize>(job: &Job<F>, slope: Option<usize>) -> [Vec<F>; 2] {
    let ([batch, coils, points], size) = (job.sizes, job.lattice.size());
    let [mut re, mut im] = from_fn(|_| buffer(batch * coils * points));
    let output = Output::new(Storage::Split { re: &mut re[..], im: &mut im[..] });
    let tasks = (0..batch).flat_map(|batch| groups(0..points).map(move |own| (batch, own)));
    for_each(tasks.collect(), Vec::new, |windows, (batch, own)| {
        vectorised(
            #[inline(always)]
            || {
                job.windows::<LANES>(batch, own, slope, windows);
                for line in batch * coils..(batch + 1) * coils {
                    let grid = job.data.map(|part| &part[line * size..][..size]);
                    for window in &*windows {
                        for (part, sum) in job.gathered(window, grid).into_iter().enumerate() {
                            // SAFETY: the sort gives each index to one point, and each point is in one task.
                            unsafe { output.write(part, line * points + window.index, 1, &[sum]) }
                        }
                    }
                }
            },
        );
    });
    [re, im]
}

/// Each task owns a slab of the grid for all coils, and takes the points whose windows reach into it.
fn spread<F: CpuFloat, const LANES: usize>(job: &Job<F>) -> [Vec<F>; 2] {
    let ([batch, coils, points], Lattice { cells, axes, width }, size) =
        (job.sizes, job.lattice, job.lattice.size());
    let (len, layer) = (cells[3 - axes], size / cells[3 - axes]);
    let thickness = len.div_ceil((len / (4 * width)).clamp(1, SLABS));
    let mut parts: [Vec<F>; 2] = from_fn(|_| buffer(batch * coils * size));
    let mut tasks: Vec<_> = (0..batch)
        .flat_map(|batch| (0..len).step_by(thickness).map(move |first| (batch, first, Vec::new())))
        .collect();
    let [re, im] = parts.each_mut().map(|part| part.chunks_mut(size));
    for (line, (re, im)) in re.zip(im).enumerate() {
        let slabs = re.chunks_mut(thickness * layer).zip(im.chunks_mut(thickness * layer));
        tasks[line / coils * len.div_ceil(thickness)..]
            .iter_mut()
            .zip(slabs)
            .for_each(|(task, slab)| task.2.push(<[_; 2]>::from(slab)));
    }
    for_each(tasks, Vec::new, |windows, (batch, first, mut slabs)| {
        vectorised(
            #[inline(always)]
            || {
                slabs.as_flattened_mut().iter_mut().for_each(|slab| slab.fill(F::zero()));
                let starts = &job.starts[batch * (size + 1) % job.starts.len()..];
                let (start, end) =
                    (|row: usize| bin(starts[row * layer], points + 1), len.min(first + thickness));
                // The windows of the last rows wrap round to the first.
                let last_rows = (len + first + 1 - width).clamp(end, len);
                let own = first * layer..end * layer;
                for group in groups(start((first + 1).saturating_sub(width))..start(end))
                    .chain(groups(start(last_rows)..points))
                {
                    job.windows::<LANES>(batch, group, None, windows);
                    for (line, slab) in (batch * coils..).zip(&mut slabs) {
                        for window in &*windows {
                            let at = line * points + window.index;
                            job.scatter(window, [job.data[0][at], job.data[1][at]], slab, &own);
                        }
                    }
                }
            },
        );
    });
    parts
}
