//! Runs [`Transfer`]s by tiles, on all cores.

use alloc::vec::Vec;
use core::ops::Range;

use bytemuck::Pod;

use super::CpuFloat;
use super::fill::{TASK_LEN, buffer, for_each};
use super::output::Output;
use crate::plan::copy::{Loop, Transfer};
use crate::plan::storage::Storage;

/// Adjacent values that a transposing copy reads at once, to use a whole cache line.
const LINE: usize = 16;
/// The values of a row that are gathered before they are written.
const GATHERED: usize = 64;

/// The values of a tensor of `shape`, in row-major order.
pub(crate) fn packed<F: CpuFloat>(data: &[F], shape: &[usize], strides: &[usize]) -> Vec<F> {
    let mut floats = buffer(shape.iter().product());
    copy(data, &mut floats, Transfer::packing(shape, strides));
    floats
}

/// Runs `transfer`. If it has no source, it writes zeros and ignores `source`.
pub(crate) fn copy<F: CpuFloat>(source: &[F], target: &mut [F], transfer: Transfer) {
    if transfer.loops[0].len == 2 && transfer.vector_width(2) == 2 {
        let (source, target) = (source.as_chunks::<2>().0, target.as_chunks_mut::<2>().0);
        return by_tiles(source, target, &transfer.in_vectors(2));
    }
    by_tiles(source, target, &transfer);
}

fn by_tiles<T: Pod + Send + Sync>(source: &[T], target: &mut [T], transfer: &Transfer) {
    let (target, [along, across]) =
        (Output::new(Storage::Real(target)), [0, 1].map(|at| transfer.loops[at]));
    let width = along.len.min(if transfer.transposes() { 4 * GATHERED } else { 4 * TASK_LEN });
    let height = across.len.min((TASK_LEN / width).max(1).next_power_of_two());
    let (columns, rows) = (along.len.div_ceil(width), across.len.div_ceil(height));
    let tiles = transfer.len() / (along.len * across.len) * rows * columns;
    let share = (4 * TASK_LEN).div_ceil(width * height);

    let scratch = || [[T::zeroed(); GATHERED]; LINE];
    for_each((0..tiles).step_by(share).collect(), scratch, |scratch, first| {
        for tile in first..tiles.min(first + share) {
            let (mut from, mut to) = (transfer.source_start as isize, transfer.target_start);
            let mut rest = tile / (rows * columns);
            for Loop { len, source_stride, target_stride } in &transfer.loops[2..] {
                from += (rest % len) as isize * source_stride;
                to += rest % len * target_stride;
                rest /= len;
            }
            let (column, row) = (tile % columns * width, tile / columns % rows * height);
            let ranges = [column..along.len.min(column + width), row..across.len.min(row + height)];
            let read = |column: usize, row: usize| {
                (from + column as isize * along.source_stride + row as isize * across.source_stride)
                    as usize
            };
            let write = |column: usize, row: usize, values: &[T]| {
                let start = to + column * along.target_stride + row * across.target_stride;
                // SAFETY: tiles do not overlap, and a transfer writes each target value only once.
                unsafe { target.write(0, start, along.target_stride, values) };
            };
            copy_tile(source, transfer, ranges, scratch, read, write);
        }
    });
}

/// `read` maps a column and a row to a source offset, and `write` stores a piece of a row.
#[inline(always)]
fn copy_tile<T: Pod>(
    source: &[T],
    transfer: &Transfer,
    [columns, rows]: [Range<usize>; 2],
    scratch: &mut [[T; GATHERED]; LINE],
    read: impl Fn(usize, usize) -> usize,
    write: impl Fn(usize, usize, &[T]),
) {
    if transfer.loops[0].source_stride == 1 {
        return rows.for_each(|row| {
            write(columns.start, row, &source[read(columns.start, row)..][..columns.len()]);
        });
    }
    let is_transposed = transfer.loops[1].source_stride == 1;
    for top in rows.clone().step_by(LINE) {
        let lines = &mut scratch[..LINE.min(rows.end - top)];
        for left in columns.clone().step_by(GATHERED) {
            let len = GATHERED.min(columns.end - left);
            if is_transposed {
                for column in 0..len {
                    let values = &source[read(left + column, top)..][..lines.len()];
                    lines.iter_mut().zip(values).for_each(|(line, value)| line[column] = *value);
                }
            } else if transfer.source.is_some() {
                for (row, line) in (top..).zip(&mut *lines) {
                    (left..)
                        .zip(&mut line[..len])
                        .for_each(|(at, value)| *value = source[read(at, row)]);
                }
            }
            (top..).zip(&*lines).for_each(|(row, line)| write(left, row, &line[..len]));
        }
    }
}
