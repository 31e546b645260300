//! Walks a block of a [`View`] in runs of evenly spaced values.

use alloc::vec::Vec;
use core::ops::Range;

use crate::plan::contraction::{Digit, View};

/// The most windows (bounds-checked axes) in a view: one per spatial axis of a convolution.
const WINDOWS: usize = 3;

/// What a counter adds to an element's offset, and to its position in each window.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub offset: isize,
    positions: [isize; WINDOWS],
}

pub(super) fn locate(digits: &[Digit], mut counter: usize) -> Place {
    let mut place = Place::default();
    for (at, digit) in digits.iter().enumerate() {
        let (value, rest) = match at + 1 == digits.len() {
            true => (counter, 0),
            false => (counter % digit.len, counter / digit.len),
        };
        counter = rest;
        place.offset += value as isize * digit.stride;
        if let Some((window, shift)) = digit.shift {
            place.positions[window] += value as isize * shift;
        }
    }
    place
}

/// A stretch of one line of a block, whose values are evenly spaced and inside the tensor.
pub(super) struct Run {
    pub line: usize,
    /// The positions in the line that the run covers.
    pub within: Range<usize>,
    pub offset: usize,
    pub stride: isize,
}

/// Calls `visit` with each run of the block `[down, across]` of matrix `batch`. Runs lie along the `across`
/// axis if `runs_across`, and along `down` otherwise.
#[inline(always)]
pub(super) fn for_each_run(
    view: &View,
    batch: usize,
    [down, across]: [Range<usize>; 2],
    runs_across: bool,
    mut visit: impl FnMut(Run),
) {
    let (down, across) = ((&view.down, down), (&view.across, across));
    let ((fast, values), (slow, lines)) = if runs_across { (across, down) } else { (down, across) };
    let inner = fast.first().copied().unwrap_or(Digit { len: usize::MAX, stride: 0, shift: None });
    let (mut pieces, mut start) = (Vec::new(), values.start);
    while start < values.end {
        let len = (inner.len - start % inner.len).min(values.end - start);
        pieces.push((start - values.start, len, locate(fast, start)));
        start += len;
    }

    let matrix = view.origin + locate(&view.batch, batch).offset;
    for (line, counter) in lines.enumerate() {
        let origin = locate(slow, counter);
        for &(start, len, ref piece) in &pieces {
            let mut inside = 0..len as isize;
            for (at, window) in view.windows.iter().enumerate() {
                let position = window.start + origin.positions[at] + piece.positions[at];
                let shift = inner.shift.filter(|(moved, _)| *moved == at).map_or(0, |(_, by)| by);
                let steps = steps_inside(position, shift, window.len as isize);
                inside = inside.start.max(steps.start)..inside.end.min(steps.end);
            }
            if !inside.is_empty() {
                let offset = matrix + origin.offset + piece.offset + inside.start * inner.stride;
                let within = start + inside.start as usize..start + inside.end as usize;
                visit(Run { line, within, offset: offset as usize, stride: inner.stride });
            }
        }
    }
}

/// The range of `k` for which `position + k·shift` lies in `0..len`.
#[inline]
fn steps_inside(position: isize, shift: isize, len: isize) -> Range<isize> {
    match shift {
        0 if (0..len).contains(&position) => 0..isize::MAX,
        0 => 0..0,
        1 => -position..len - position,
        ..0 => steps_inside(len - 1 - position, -shift, len),
        _ => -position.div_euclid(shift)..-(position - len).div_euclid(shift),
    }
}
