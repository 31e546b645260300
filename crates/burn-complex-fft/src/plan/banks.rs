//! Lays values out in shared memory so that neighbouring threads use different banks.

use super::pass::{Exchange, Partition};

/// Shared memory serves this many bytes at once, if they all lie in different banks.
const ROW_BYTES: usize = 128;

/// An access pattern in shared memory. `place` maps item `j` of a line to the line and index of its first
/// value. The item's other values are at fixed offsets from that one, so they have the same bank conflicts.
pub(super) struct Access<'a> {
    pub partition: Partition,
    pub place: &'a dyn Fn(usize, usize) -> (usize, usize),
}

impl Access<'_> {
    pub fn in_order(partition: Partition) -> Self {
        Self { partition, place: &|line, j| (line, j) }
    }

    /// The cycles that the first few groups of threads take, counting bank conflicts.
    fn cycles(&self, layout: &Exchange, banks: usize) -> usize {
        const SAMPLED_GROUPS: usize = 12;
        let Partition { lines, width, across, .. } = self.partition;
        let bank = |item: usize| {
            let (line, j) =
                if across { (item % lines, item / lines) } else { (item / width, item % width) };
            let (line, index) = (self.place)(line, j);
            (line * layout.pitch + layout.place(index)) % banks
        };
        let busiest = |group: usize| {
            let mut users = [0; ROW_BYTES / 4];
            (group * banks..self.partition.items().min((group + 1) * banks))
                .for_each(|item| users[bank(item)] += 1);
            users.into_iter().max().unwrap_or(0)
        };
        (0..SAMPLED_GROUPS).map(busiest).sum()
    }
}

/// The shared memory that a tile may use, counted in elements of `place_bytes` bytes.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub place_bytes: usize,
    pub most: usize,
    /// With more than this, fewer cubes run at once.
    pub share: usize,
}

/// The layout of lines of `len` values with the fewest bank conflicts, and then the least memory. Padding may
/// follow each `block` of a line. The second access must cover every line.
pub(super) fn layout(len: usize, block: usize, accesses: [Access<'_>; 2], room: Room) -> Exchange {
    let (banks, lines) = (ROW_BYTES / room.place_bytes, accesses[1].partition.lines);
    let gaps = (0..banks).take_while(|gap| *gap == 0 || (block < len && 4 * gap <= block));
    gaps.flat_map(|gap| {
        (0..banks).map(move |extra| Exchange { pitch: len + len / block * gap + extra, block, gap })
    })
    .filter(|layout| lines * layout.pitch <= room.most)
    .min_by_key(|layout| {
        let cycles: usize = accesses.iter().map(|access| access.cycles(layout, banks)).sum();
        // Losing a resident cube is at least as bad as a conflict in every access.
        let places = lines * layout.pitch;
        (cycles * (room.share + if places > room.share { places } else { 0 }), layout.pitch)
    })
    .expect("a tile fits shared memory without gaps")
}
