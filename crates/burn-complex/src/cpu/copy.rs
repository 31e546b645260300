//! Runs [`Transfer`]s by tiles, on all cores.

use alloc::vec::Vec;
use core::ops::Range;

use bytemuck::Pod;

use super::fill::{TASK_LEN, buffer, run_lens, write_runs};
use super::output::Output;
use super::threads::for_each;
use super::{CpuFloat, prefetch, vectorised};
use crate::plan::copy::{Loop, Span, Transfer};
use crate::plan::storage::{Format, Storage};

/// Adjacent values that a transposing copy reads at once, to use a whole cache line.
const LINE: usize = 16;
/// The values of a row that are gathered before they are written: enough for the writes to stream.
const GATHERED: usize = 256;

/// The values of a tensor of `shape`, in row-major order.
pub(crate) fn packed<F: CpuFloat>(data: &[F], shape: &[usize], strides: &[usize]) -> Vec<F> {
    let mut floats = buffer(shape.iter().product());
    copy(data, &mut floats, Transfer::packing(shape, strides));
    floats
}

/// Joins packed tensors of `rows` short rows, side by side. A transfer for each would pass over all of the result.
pub(crate) fn interleaved<F: CpuFloat>(pieces: &[(&[F], usize)], rows: usize) -> Vec<F> {
    const CACHED: usize = 1 << 11;
    let width: usize = pieces.iter().map(|(_, len)| len).sum();
    let block = CACHED.next_multiple_of(width);
    let write = |(): &mut (), start: usize, run: Storage<&mut [F]>| {
        for (start, run) in (start..).step_by(block).zip(run.into_first().chunks_mut(block)) {
            if let [(left, 1), (right, 1)] = pieces {
                let values = left[start / 2..].iter().zip(&right[start / 2..]);
                let pairs = run.as_chunks_mut().0.iter_mut().zip(values);
                pairs.for_each(|(pair, (&left, &right))| *pair = [left, right]);
                continue;
            }
            let columns = pieces.iter().flat_map(|&(floats, len)| {
                (0..len).map(move |column| floats[start / width * len + column..].chunks(len))
            });
            for (column, values) in columns.enumerate() {
                run.chunks_exact_mut(width)
                    .zip(values)
                    .for_each(|(row, value)| row[column] = value[0]);
            }
        }
    };
    let lens = run_lens(rows * width, (2 * TASK_LEN).next_multiple_of(block));
    write_runs(Format::Real, lens, || (), write).into_first()
}

/// The real and the imaginary parts of packed `pairs`.
pub(crate) fn parted<F: CpuFloat>(pairs: &[[F; 2]]) -> Storage<Vec<F>> {
    let write = |(): &mut (), start: usize, run: Storage<&mut [F]>| {
        let Storage::Split { re, im } = run else { unreachable!("the runs are split") };
        vectorised(
            #[inline(always)]
            || {
                for ((re, im), pair) in re.iter_mut().zip(im).zip(&pairs[start..]) {
                    [*re, *im] = *pair;
                }
            },
        );
    };
    write_runs(Format::Split, run_lens(pairs.len(), 2 * TASK_LEN), || (), write)
}

/// Rows of `width` zeros, with those of the packed `floats` at every other position of `span`. Transfers would pass over
/// the result twice, and write one float at a time.
pub(crate) fn alternating<F: CpuFloat>(floats: &[F], span: Span, width: usize) -> Vec<F> {
    let write = |(): &mut (), start: usize, run: Storage<&mut [F]>| {
        let given = floats[start / width * span.len..].chunks(span.len);
        vectorised(
            #[inline(always)]
            || {
                for (row, values) in run.into_first().chunks_mut(width).zip(given) {
                    let pairs = row[span.start..].as_chunks_mut().0;
                    for (pair, &value) in pairs.iter_mut().zip(values) {
                        *pair = [value, F::zero()];
                    }
                    // The row may end before the last pair does.
                    row[span.end() - 1] = values[span.len - 1];
                    row[..span.start].fill(F::zero());
                    row[span.end()..].fill(F::zero());
                }
            },
        );
    };
    let lens = run_lens(floats.len() / span.len * width, (4 * TASK_LEN).next_multiple_of(width));
    write_runs(Format::Real, lens, || (), write).into_first()
}

/// Runs `transfer`. If it has no source, it writes zeros and ignores `source`.
pub(crate) fn copy<F: CpuFloat>(source: &[F], target: &mut [F], transfer: Transfer) {
    if transfer.adds {
        return by_tiles(source, target, &transfer, |old, term| old + term);
    }
    if transfer.loops[0].len == 2 && transfer.vector_width(2) == 2 {
        let (source, target) = (source.as_chunks::<2>().0, target.as_chunks_mut::<2>().0);
        return by_tiles(source, target, &transfer.in_vectors(2), |_, new| new);
    }
    by_tiles(source, target, &transfer, |_, new| new);
}

fn by_tiles<T: Pod + Send + Sync>(
    source: &[T],
    target: &mut [T],
    transfer: &Transfer,
    update: impl Fn(T, T) -> T + Copy + Sync,
) {
    let (target, [along, across]) =
        (Output::new(Storage::Real(target)), [0, 1].map(|at| transfer.loops[at]));
    let width = along.len.min(if transfer.transposes() { 2 * GATHERED } else { 4 * TASK_LEN });
    let height = across.len.min((TASK_LEN / width).max(1).next_power_of_two());
    let (columns, rows) = (along.len.div_ceil(width), across.len.div_ceil(height));
    let tiles = transfer.len() / (along.len * across.len) * rows * columns;
    let share = (4 * TASK_LEN).div_ceil(width * height);

    let scratch = Vec::new;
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
            let place = |column: usize, row: usize| {
                to + column * along.target_stride + row * across.target_stride
            };
            vectorised(
                #[inline(always)]
                // SAFETY: tiles do not overlap, and a transfer writes each target value only once.
                || unsafe {
                    copy_tile((source, &target, update), transfer, ranges, scratch, read, place)
                },
            );
        }
    });
}

/// `read` and `place` map a column and a row to an offset in the source, and in the target.
///
/// # Safety
/// No other thread may write this tile meanwhile.
#[inline(always)]
unsafe fn copy_tile<T: Pod>(
    (source, target, update): (&[T], &Output<'_, T>, impl Fn(T, T) -> T + Copy),
    transfer: &Transfer,
    [columns, rows]: [Range<usize>; 2],
    scratch: &mut Vec<[T; GATHERED]>,
    read: impl Fn(usize, usize) -> usize,
    place: impl Fn(usize, usize) -> usize,
) {
    let (Loop { source_stride, target_stride, .. }, len) = (transfer.loops[0], columns.len());
    macro_rules! write {
        ($column:expr, $row:expr, $values:expr) => {
            // SAFETY: the caller's promise is the same.
            unsafe { target.update_each(0, place($column, $row), target_stride, $values, update) }
        };
    }
    if transfer.loops[1].source_stride == 1 && source_stride.unsigned_abs() > 1 {
        scratch.resize(LINE, [T::zeroed(); GATHERED]);
        for top in rows.clone().step_by(LINE) {
            let lines = &mut scratch[..LINE.min(rows.end - top)];
            for left in columns.clone().step_by(GATHERED) {
                let len = GATHERED.min(columns.end - left);
                let squares = match <&mut [_; LINE]>::try_from(&mut *lines).ok() {
                    Some(lines) => transpose(lines, len, |column| {
                        // Each column fetches one cache line of the target, so that the writes do not wait.
                        let line = place(left + column / LINE * LINE, top + column % LINE);
                        prefetch(target.start().wrapping_add(line), 1);
                        &source[read(left + column, top)..]
                    }),
                    None => 0,
                };
                for column in squares..len {
                    let values = &source[read(left + column, top)..][..lines.len()];
                    lines.iter_mut().zip(values).for_each(|(line, value)| line[column] = *value);
                }
                for (row, line) in (top..).zip(&*lines) {
                    write!(left, row, line[..len].iter().copied());
                }
            }
        }
        return;
    }
    // The common strides get loops of their own, which become vector code.
    for row in rows {
        let (left, first) = (columns.start, read(columns.start, row));
        match source_stride {
            _ if transfer.source.is_none() => write!(left, row, (0..len).map(|_| T::zeroed())),
            0 => write!(left, row, (0..len).map(|_| source[first])),
            1 => write!(left, row, source[first..][..len].iter().copied()),
            -1 => write!(left, row, source[first + 1 - len..=first].iter().rev().copied()),
            2 => {
                let (pairs, last) = source[first..][..2 * len - 1].as_chunks::<2>();
                write!(left, row, pairs.iter().map(|pair| pair[0]));
                write!(left + pairs.len(), row, last.iter().copied());
            }
            _ => write!(left, row, columns.clone().map(|column| source[read(column, row)])),
        }
    }
}

/// Sets as many of the first `len` columns of `lines` as vector instructions can, and returns their number.
#[inline(always)]
fn transpose<'a, T: Pod>(
    lines: &mut [[T; GATHERED]; LINE],
    len: usize,
    column: impl Fn(usize) -> &'a [T],
) -> usize {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if size_of::<T>() == size_of::<f32>() {
        use pulp::x86::{V3, V4};
        return match (V4::try_new(), V3::try_new()) {
            (Some(simd), _) => transpose_with(simd, lines, len, column),
            (_, Some(simd)) => transpose_with(simd, lines, len, column),
            _ => 0,
        };
    }
    _ = (lines, len, column);
    0
}

#[cfg(all(feature = "std", target_arch = "x86_64"))]
fn transpose_with<'a, S: super::vector::Isa, T: Pod>(
    simd: S,
    lines: &mut [[T; GATHERED]; LINE],
    len: usize,
    column: impl Fn(usize) -> &'a [T],
) -> usize {
    use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
    simd.run(
        #[inline(always)]
        || {
            for left in (0..len).step_by(S::F32_LANES) {
                for top in (0..LINE).step_by(S::F32_LANES) {
                    let mut square = super::vector::Square::<S>::zeroed();
                    for (lane, vector) in square[..S::F32_LANES].iter_mut().enumerate() {
                        let floats = &column((left + lane).min(len - 1))[..LINE];
                        *vector = simd.load(cast_slice(&floats[top..]));
                    }
                    simd.transpose(&mut square);
                    for (line, &vector) in lines[top..].iter_mut().zip(&square[..S::F32_LANES]) {
                        simd.store(cast_slice_mut(&mut line[left..]), vector);
                    }
                }
            }
        },
    );
    len
}
