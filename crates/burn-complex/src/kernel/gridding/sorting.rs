//! A bitonic sort of the points by bin and then by index. Its steps do not depend on the data, so it replays.

use cubecl::prelude::*;

use super::window::Shape;
use super::{Sizes, whole};
use crate::kernel::Revision;
use crate::kernel::complex::Value;
use crate::kernel::view::View;

/// A bin, and an index.
type Key = Vector<u32, Const<2>>;

/// Gives each point its key. Those that pad the count to a power of two come after all bins.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn label<F: Float>(
    positions: &View<F>,
    keys: &mut Array<Key>,
    sizes: Sizes,
    padded: usize,
    #[comptime] shape: Shape,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS < sizes.batch * padded {
        let point = ABSOLUTE_POS % padded;
        let row = positions.outer.offset(ABSOLUTE_POS / padded)
            + min(point, sizes.points - 1) * positions.down;
        let mut bin = 0usize.runtime();
        #[unroll]
        for own in 0..shape.axes {
            let axis = comptime![3 - shape.axes + own];
            let position = positions.read(row + own * positions.across).re;
            bin = bin * sizes.bins(axis, shape)
                + whole::<F>(position, sizes.along(axis)) / comptime![shape.edges[axis]];
        }
        let mut key = Key::empty();
        key[0] = select(point < sizes.points, bin, sizes.bin_count(shape)) as u32;
        key[1] = point as u32;
        keys[ABSOLUTE_POS] = key;
    }
}

/// Orders each pair of keys whose places differ in the bits `flip`, the highest of which is `distance`.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn order_pairs(
    keys: &mut Array<Key>,
    count: usize,
    distance: usize,
    flip: usize,
    #[comptime] _revision: Revision,
) {
    if ABSOLUTE_POS < count {
        let low = 2 * ABSOLUTE_POS - ABSOLUTE_POS % distance;
        let (first, second) = (keys[low], keys[low ^ flip]);
        if second[0] < first[0] || second[0] == first[0] && second[1] < first[1] {
            keys[low] = second;
            keys[low ^ flip] = first;
        }
    }
}

/// A thread moves one point to its sorted place, and finds the start of one bin by bisection.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn tabulate<F: Float>(
    positions: &View<F>,
    keys: &Array<Key>,
    sorted: &mut View<F>,
    starts: &mut View<F>,
    sizes: Sizes,
    padded: usize,
    #[comptime] shape: Shape,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let len = max(sizes.points, sizes.bin_count(shape) + 1);
    let (batch, own) = (ABSOLUTE_POS / len, ABSOLUTE_POS % len);
    if batch < sizes.batch && own < sizes.points {
        let point = keys[batch * padded + own][1];
        let from = positions.outer.offset(batch) + point as usize * positions.down;
        let to = sorted.outer.offset(batch) + own * sorted.down;
        #[unroll]
        for axis in 0..shape.axes {
            sorted.write(to + axis * sorted.across, positions.read(from + axis * positions.across));
        }
        sorted.write(to + shape.axes * sorted.across, Value::<F>::real(F::cast_from(point)));
    }
    if batch < sizes.batch && own <= sizes.bin_count(shape) {
        let (mut low, mut high) = (0usize.runtime(), sizes.points);
        while low < high {
            let middle = (low + high) / 2;
            let is_before = (keys[batch * padded + middle][0] as usize) < own;
            low = select(is_before, middle + 1, low);
            high = select(is_before, high, middle);
        }
        starts.write(
            starts.outer.offset(batch) + own * starts.across,
            Value::<F>::real(F::cast_from(low as u32)),
        );
    }
}
