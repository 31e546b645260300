//! A cube's product of a vector by a matrix that it keeps from step to step.

use cubecl::prelude::*;

use crate::kernel::at_most;
use crate::plan::recurrent::{QUAD, Sharing};

type Quad<F> = Vector<F, Const<4>>;

#[derive(CubeType)]
pub(super) struct Matrix<F: Float> {
    in_registers: Sequence<Quad<F>>,
    in_shared: SharedMemory<Quad<F>>,
    vector: SharedMemory<F>,
    partials: SharedMemory<F>,
    share: Share,
}

/// The weights that one thread multiplies.
#[derive(CubeType, Clone, Copy)]
struct Share {
    origin: usize,
    lane: usize,
    way: usize,
}

#[cube]
impl Share {
    fn first_row(self, #[comptime] sharing: Sharing) -> usize {
        self.way * comptime![sharing.rows()]
    }

    /// Reads the thread's four weights in one row of its way. Columns past the end are clamped.
    fn read<F: Float>(
        self,
        weights: &Array<F>,
        row: usize,
        #[comptime] sharing: Sharing,
    ) -> Quad<F> {
        let is_ragged = comptime![sharing.vector_len() > sharing.depth];
        let row = self.first_row(sharing) + row;
        let mut stored = row;
        if is_ragged {
            stored = at_most(row, comptime![sharing.depth - 1]);
        }
        let mut quad = Quad::<F>::empty();
        #[unroll]
        for at in 0..QUAD {
            let mut column = self.lane + comptime![at * sharing.lanes];
            if comptime![QUAD * sharing.lanes > sharing.columns] {
                column = at_most(column, comptime![sharing.columns - 1]);
            }
            let mut weight = weights
                [self.origin + stored * comptime![sharing.layer.groups * sharing.columns] + column];
            if is_ragged {
                weight = select(row < sharing.depth, weight, F::new(0.0));
            }
            quad[at] = weight;
        }
        quad
    }
}

#[cube]
impl<F: Float> Matrix<F> {
    /// The weights of `group`.
    pub fn load(weights: &Array<F>, group: usize, #[comptime] sharing: Sharing) -> Matrix<F> {
        let thread = UNIT_POS_X as usize;
        let share = Share {
            origin: group * sharing.columns,
            lane: thread % sharing.lanes,
            way: at_most(thread / sharing.lanes, comptime![sharing.ways - 1]),
        };
        let mut in_registers = Sequence::<Quad<F>>::new();
        #[unroll]
        for row in 0..comptime![QUAD * sharing.in_registers] {
            // Adding zero forces the load to complete here. Otherwise every step would wait for it, and so
            // also for the loads that are meant to overlap the product.
            in_registers.push(share.read::<F>(weights, row, sharing) + Quad::<F>::new(F::new(0.0)));
        }

        let (rows, multipliers) = comptime![(QUAD * sharing.in_shared, sharing.multipliers())];
        let mut in_shared = SharedMemory::<Quad<F>>::new(comptime![(rows * multipliers).max(1)]);
        if thread < multipliers {
            for row in 0..rows {
                in_shared[row * multipliers + thread] =
                    share.read::<F>(weights, row + comptime![QUAD * sharing.in_registers], sharing);
            }
        }

        // Threads write single floats, which WGSL does not allow in a vector that they share. The
        // alignment lets a compiler read four at once.
        let len = comptime![sharing.vector_len()];
        let mut vector = SharedMemory::<F>::new_aligned(len, 16usize);
        for at in range_stepped(sharing.depth + thread, len, comptime![sharing.threads()]) {
            vector[at] = F::new(0.0);
        }
        let partials = SharedMemory::<F>::new(comptime![sharing.partials_len()]);
        Matrix::<F> { in_registers, in_shared, vector, partials, share }
    }

    /// Sets an element of the vector.
    pub fn set(&mut self, row: usize, value: F) {
        self.vector[row] = value;
    }

    /// Multiplies the vector by the matrix. All threads must call this, between two barriers.
    pub fn multiply(&mut self, weights: &Array<F>, #[comptime] sharing: Sharing) {
        let thread = UNIT_POS_X as usize;
        let (multipliers, held) =
            comptime![(sharing.multipliers(), QUAD * (sharing.in_registers + sharing.in_shared))];
        let first = self.share.first_row(sharing);
        if comptime![multipliers == sharing.threads()] || thread < multipliers {
            let mut sums = Quad::<F>::new(F::new(0.0));
            let mut others = Quad::<F>::new(F::new(0.0));
            // Rows in shared memory alternate with rows in registers, so that loads overlap arithmetic.
            #[unroll]
            for quad in 0..sharing.in_registers {
                #[unroll]
                for row in comptime![QUAD * quad]..comptime![QUAD * (quad + 1)] {
                    let factor = Quad::<F>::new(self.vector[first + row]);
                    sums = fma(factor, self.in_registers[row], sums);
                }
                let start = comptime![QUAD * (quad * sharing.in_shared / sharing.in_registers)];
                let end = comptime![QUAD * ((quad + 1) * sharing.in_shared / sharing.in_registers)];
                #[unroll]
                for row in start..end {
                    let factor = self.vector[first + comptime![QUAD * sharing.in_registers + row]];
                    let own = self.in_shared[comptime![row * multipliers] + thread];
                    others = fma(Quad::<F>::new(factor), own, others);
                }
            }
            if comptime![sharing.streamed > 0] {
                for quad in 0..sharing.streamed {
                    #[unroll]
                    for at in 0..QUAD {
                        let row = quad * QUAD + comptime![held + at];
                        let own = self.share.read::<F>(weights, row, sharing);
                        others = fma(Quad::<F>::new(self.vector[first + row]), own, others);
                    }
                }
            }
            sums += others;
            let start = self.share.way * comptime![QUAD * sharing.lanes] + self.share.lane;
            #[unroll]
            for at in 0..QUAD {
                self.partials[start + comptime![at * sharing.lanes]] = sums[at];
            }
        }
    }

    /// An element of the last product.
    pub fn product(&self, column: usize, #[comptime] sharing: Sharing) -> F {
        let mut sum = self.partials[column];
        #[unroll]
        for way in 1..sharing.ways {
            sum += self.partials[column + comptime![way * QUAD * sharing.lanes]];
        }
        sum
    }
}
