//! How small matrices are divided among a GPU's threads. Each matrix gets a team: a two-dimensional group of
//! threads with its own block of shared memory.

use super::limits::Limits;

/// What one team has to do.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// The rows and columns of its block.
    pub block: [usize; 2],
    /// The most threads that it can keep busy, down and across.
    pub busy: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Teams {
    pub count: usize,
    pub per_cube: usize,
    /// The threads of a team, in each direction. Both are powers of two.
    pub down: usize,
    pub across: usize,
    /// The rows of a block. `down` scratch rows follow, through which the threads exchange values ("notes").
    pub rows: usize,
    /// The distances in values between rows (`pitch`) and between blocks (`stride`).
    pub pitch: usize,
    pub stride: usize,
    /// A cube's shared memory, in values. It is rounded up, since each size is another kernel to compile.
    pub shared_len: usize,
}

/// The most threads across a team. This many adjacent values make a fully coalesced read.
const WIDEST: usize = 32;
/// The most threads down a team, since each thread reads a note from every other in its column.
const TALLEST: usize = 16;
/// From this many rows, a team that is alone on its multiprocessor gains from more.
const LONE_ROWS: usize = 256;
/// The number of complex values that shared memory serves at once without a bank conflict.
const BANKS: usize = 16;

impl Teams {
    /// `None` if a block does not fit in shared memory.
    pub fn new(
        count: usize,
        Work { block: [rows, columns], busy }: Work,
        limits: &Limits,
    ) -> Option<Self> {
        // A few tall panels have a multiprocessor each, and their time is that of one thread's rows.
        let is_lone = rows >= LONE_ROWS.max(8 * columns) && count <= limits.multiprocessors;
        let (usual_threads, most_threads) = if limits.emulated {
            (32, 32)
        } else {
            (64, limits.threads.min(if is_lone { 512 } else { 256 }))
        };
        let tallest = if is_lone { rows.isqrt() } else { TALLEST };
        // Enough threads to hide latency when shared memory limits occupancy or the matrices are few.
        let wanted = (rows * columns / 32).max(limits.multiprocessors * 512 / count);
        let across = busy[1].next_power_of_two().min(WIDEST).min(most_threads / 2);
        let down = 1 << (wanted.min(most_threads) / across).min(busy[0]).clamp(1, tallest).ilog2();

        let (threads, pitch) = (across * down, columns.max(across) | 1);
        let stride = ((rows + down) * pitch).next_multiple_of(BANKS) + threads % BANKS;
        let capacity = limits.shared_bytes / (2 * limits.float_bytes);
        let per_cube =
            1 << (usual_threads / threads).max(1).min(capacity / stride).checked_ilog2()?;
        let len = per_cube * stride;
        let coarse = len.next_multiple_of((len.next_power_of_two() / 16).max(256));
        let shared_len = if limits.emulated { capacity } else { coarse.min(capacity) };
        Some(Self { count, per_cube, down, across, rows, pitch, stride, shared_len })
    }

    pub fn threads(&self) -> usize {
        self.per_cube * self.down * self.across
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_fit_their_cube_or_are_declined() {
        for limits in
            [Limits::H100, Limits { shared_bytes: 16 << 10, threads: 256, ..Limits::H100 }]
        {
            for (n, count) in (1..200).flat_map(|n| [(n, 1), (n, 100_000)]) {
                let Some(teams) =
                    Teams::new(count, Work { block: [n, n + 1], busy: [n, n] }, &limits)
                else {
                    assert!((n + TALLEST + 1) * (n + 2) * 8 > limits.shared_bytes, "{n}");
                    continue;
                };
                assert!(
                    (n + teams.down) * teams.pitch <= teams.stride && teams.pitch >= teams.across
                );
                assert!(teams.per_cube * teams.stride <= teams.shared_len);
                assert!(
                    teams.shared_len * 8 <= limits.shared_bytes
                        && teams.threads() <= limits.threads
                );
            }
        }
    }
}
