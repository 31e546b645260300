//! A cube's product of a vector by a matrix that it keeps from step to step.

use cubecl::prelude::*;

use crate::plan::lstm::{GATES, QUAD, Split};

type Quad<F> = Vector<F, Const<4>>;

#[derive(CubeType)]
pub(super) struct Matrix<F: Float> {
    in_registers: Sequence<Quad<F>>,
    in_shared: SharedMemory<Quad<F>>,
    vector: SharedMemory<F>,
    partials: SharedMemory<F>,
    share: Share,
}

/// The weights that one unit multiplies.
#[derive(CubeType, Clone, Copy)]
struct Share {
    origin: usize,
    lane: usize,
    way: usize,
}

#[cube]
impl Share {
    fn first_row(self, #[comptime] split: Split) -> usize {
        self.way * comptime![split.rows()]
    }

    /// The unit's columns in a row of its way. Those past the last column repeat it.
    fn read<F: Float>(self, weights: &Array<F>, row: usize, #[comptime] split: Split) -> Quad<F> {
        let is_ragged = comptime![split.vector_len() > split.depth];
        let row = self.first_row(split) + row;
        let mut stored = row;
        if is_ragged {
            stored = min(row, comptime![split.depth - 1]);
        }
        let mut quad = Quad::<F>::empty();
        #[unroll]
        for at in 0..QUAD {
            let mut column = self.lane + comptime![at * split.column_stride];
            if comptime![split.depth > split.cells && QUAD * split.lanes > split.cells] {
                column = min(column, comptime![split.cells - 1]);
            }
            let mut weight = weights[self.origin + stored * split.cells + column];
            if is_ragged {
                weight = select(row < split.depth, weight, F::new(0.0));
            }
            quad[at] = weight;
        }
        quad
    }
}

#[cube]
impl<F: Float> Matrix<F> {
    /// The weights of the real LSTM `lstm`.
    pub fn load(weights: &Array<F>, lstm: usize, #[comptime] split: Split) -> Matrix<F> {
        let unit = UNIT_POS as usize;
        let share = Share {
            origin: lstm * comptime![GATES * split.cells * split.cells],
            lane: unit % split.lanes,
            way: min(unit / split.lanes, comptime![split.ways - 1]),
        };
        let mut in_registers = Sequence::<Quad<F>>::new();
        #[unroll]
        for row in 0..comptime![QUAD * split.in_registers] {
            in_registers.push(share.read::<F>(weights, row, split));
        }

        let (rows, multipliers) = comptime![(QUAD * split.in_shared, split.multipliers())];
        let mut in_shared = SharedMemory::<Quad<F>>::new(comptime![(rows * multipliers).max(1)]);
        if unit < multipliers {
            for row in 0..rows {
                in_shared[row * multipliers + unit] =
                    share.read::<F>(weights, row + comptime![QUAD * split.in_registers], split);
            }
        }

        // Units write single floats, which WGSL does not allow in a vector that they share. The
        // alignment lets a compiler read four at once.
        let len = comptime![split.vector_len()];
        let mut vector = SharedMemory::<F>::new_aligned(len, 16usize);
        for at in range_stepped(split.depth + unit, len, comptime![split.units()]) {
            vector[at] = F::new(0.0);
        }
        let partials = SharedMemory::<F>::new(comptime![split.partials_len()]);
        Matrix::<F> { in_registers, in_shared, vector, partials, share }
    }

    /// Sets an element of the vector.
    pub fn set(&mut self, row: usize, value: F) {
        self.vector[row] = value;
    }

    /// All units must call it together.
    pub fn multiply(&mut self, weights: &Array<F>, #[comptime] split: Split) {
        let unit = UNIT_POS as usize;
        let (multipliers, held) =
            comptime![(split.multipliers(), QUAD * (split.in_registers + split.in_shared))];
        let first = self.share.first_row(split);
        sync_cube();
        if unit < multipliers {
            let mut sums = Quad::<F>::new(F::new(0.0));
            let mut others = Quad::<F>::new(F::new(0.0));
            // Rows in shared memory come between the others, so that loads overlap arithmetic.
            #[unroll]
            for quad in 0..split.in_registers {
                #[unroll]
                for row in comptime![QUAD * quad]..comptime![QUAD * (quad + 1)] {
                    let factor = Quad::<F>::new(self.vector[first + row]);
                    sums = fma(factor, self.in_registers[row], sums);
                }
                let start = comptime![QUAD * (quad * split.in_shared / split.in_registers)];
                let end = comptime![QUAD * ((quad + 1) * split.in_shared / split.in_registers)];
                #[unroll]
                for row in start..end {
                    let factor = self.vector[first + comptime![QUAD * split.in_registers + row]];
                    let own = self.in_shared[comptime![row * multipliers] + unit];
                    others = fma(Quad::<F>::new(factor), own, others);
                }
            }
            if comptime![split.streamed > 0] {
                for quad in 0..split.streamed {
                    #[unroll]
                    for at in 0..QUAD {
                        let row = quad * QUAD + comptime![held + at];
                        let own = self.share.read::<F>(weights, row, split);
                        others = fma(Quad::<F>::new(self.vector[first + row]), own, others);
                    }
                }
            }
            sums += others;
            let start = self.share.way * comptime![QUAD * split.lanes] + self.share.lane;
            #[unroll]
            for at in 0..QUAD {
                self.partials[start + comptime![at * split.lanes]] = sums[at];
            }
        }
        sync_cube();
    }

    /// An element of the last product.
    pub fn product(&self, column: usize, #[comptime] split: Split) -> F {
        let mut sum = self.partials[column];
        #[unroll]
        for way in 1..split.ways {
            sum += self.partials[column + comptime![way * QUAD * split.lanes]];
        }
        sum
    }
}
