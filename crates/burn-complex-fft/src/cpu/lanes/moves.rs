//! Loads and stores that transpose between lines in memory and a bundle, which has one line in each lane.

use bytemuck::{Zeroable, cast_slice_mut};

use super::point::Parts;
use super::vector::{Isa, MOST_LANES, Square, Vector};
use crate::cpu::lines::{Lines, PartView};

/// Where the floats of a line go in a bundle.
#[derive(Clone, Copy)]
pub(super) struct Slots {
    pub first: usize,
    pub step: usize,
    pub count: usize,
}

/// Picks the real or the imaginary parts of some lines.
pub(super) type Part = for<'a> fn(&Lines<'a, f32>) -> Option<PartView<'a, f32>>;

/// Loads one part of each line of `groups`, or both interleaved parts if `as_pairs`. A missing part is zeros.
pub(super) fn load<S: Isa>(
    simd: S,
    groups: &[Lines<'_, f32>],
    (part, as_pairs): (Part, bool),
    bundle: &mut [Vector<S>],
    slots: Slots,
) {
    let bundle = &mut bundle[slots.first..];
    let is_adjacent = |group| as_pairs || part(group).is_some_and(|view| view.step == 1);
    match (groups, part(&groups[0])) {
        (_, Some(first)) if groups.iter().all(is_adjacent) => {
            let (mut rows, mut lane) = ([first.data; MOST_LANES], 0);
            for (group, view) in groups.iter().filter_map(|group| Some((group, part(group)?))) {
                (0..group.count).for_each(|line| rows[lane + line] = view.line(line));
                lane += group.count;
            }
            load_rows(simd, &rows, bundle, slots);
        }
        ([_], Some(view)) if view.spacing == 1 => load_columns(simd, view, bundle, slots),
        _ => gather::<S>(groups, part, bundle, slots),
    }
}

fn load_rows<S: Isa>(simd: S, rows: &[&[f32]; MOST_LANES], bundle: &mut [Vector<S>], slots: Slots) {
    simd.run(
        #[inline(always)]
        move || {
            for start in (0..slots.count).step_by(S::F32_LANES) {
                let mut square = Square::<S>::zeroed();
                for lane in 0..S::F32_LANES {
                    square[lane] = simd.load(&rows[lane][start..]);
                }
                simd.transpose(&mut square);
                for offset in 0..S::F32_LANES {
                    if start + offset < slots.count {
                        bundle[(start + offset) * slots.step] = square[offset];
                    }
                }
            }
        },
    );
}

/// Loads adjacent columns of a matrix, which need no transpose: each row is already a vector.
fn load_columns<S: Isa>(simd: S, view: PartView<'_, f32>, bundle: &mut [Vector<S>], slots: Slots) {
    simd.run(
        #[inline(always)]
        move || {
            for index in 0..slots.count {
                bundle[index * slots.step] = simd.load(&view.data[index * view.step..]);
            }
        },
    );
}

/// As [`load_columns`], for interleaved complex columns.
pub(super) fn load_columns_of_pairs<S: Isa>(
    simd: S,
    pairs: PartView<'_, f32>,
    points: &mut [Parts<S>],
) {
    simd.run(
        #[inline(always)]
        move || {
            for (index, point) in points.iter_mut().enumerate() {
                let floats = &pairs.data[index * pairs.step..];
                let later = floats.get(S::F32_LANES..).unwrap_or_default();
                *point = simd.unzip(simd.load(floats), simd.load(later));
            }
        },
    );
}

fn gather<S: Isa>(groups: &[Lines<'_, f32>], part: Part, bundle: &mut [Vector<S>], slots: Slots) {
    for (index, vector) in bundle.iter_mut().step_by(slots.step).take(slots.count).enumerate() {
        *vector = Zeroable::zeroed();
        let mut lanes: &mut [f32] = cast_slice_mut(std::slice::from_mut(vector));
        for group in groups {
            let own =
                lanes.split_off_mut(..group.count).expect("a bundle has a lane for each line");
            if let Some(view) = part(group) {
                (0..).zip(own).for_each(|(line, lane)| *lane = view.get(line, index));
            }
        }
    }
}

/// Writes each lane to one row of `rows`. Float `i` of a row is from `bundle[places[i]]`, times `scale`.
pub(super) fn store<S: Isa>(
    simd: S,
    bundle: &[Vector<S>],
    places: &[u32],
    scale: f32,
    rows: &mut [f32],
) {
    let (len, lanes) = (places.len(), S::F32_LANES);
    simd.run(
        #[inline(always)]
        move || {
            let (count, scale) = (rows.len() / len, simd.splat_f32s(scale));
            // Store the partial last vector first: it spills into later rows, which are then overwritten.
            let whole = len - len % lanes;
            for start in (whole..len).take(1).chain((0..whole).step_by(lanes)) {
                let mut square = Square::<S>::zeroed();
                for offset in 0..lanes {
                    let place = places[(start + offset).min(len - 1)];
                    square[offset] = simd.mul_f32s(bundle[place as usize], scale);
                }
                simd.transpose(&mut square);
                for lane in 0..lanes {
                    if lane < count {
                        simd.store(&mut rows[lane * len + start..], square[lane]);
                    }
                }
            }
        },
    );
}
