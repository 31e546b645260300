//! Hands each matrix of a batch to `faer`, on all cores.

use alloc::{vec, vec::Vec};

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::{Mat, Par};

use super::{Matrix, Results, update};
use crate::cpu::CpuFloat;
use crate::cpu::fill::TASK_LEN;
use crate::cpu::strided::{Source, write, write_items};
use crate::plan::storage::Format;

/// With fewer multiplications in a factorisation, threads would mostly wait for each other.
#[cfg(all(feature = "std", any(unix, windows)))]
const LEAST_SHARED: usize = 1 << 23;

/// The tensors of an op, each with the rows and columns of its matrices.
pub(crate) struct Batch<'a, F: CpuFloat> {
    pub count: usize,
    pub inputs: Vec<(&'a Source<'a, F>, [usize; 2])>,
    pub outputs: Vec<(Format, [usize; 2])>,
}

/// One matrix of each tensor. The inputs may be overwritten, and the outputs must be.
pub(super) struct Workspace<'a, F> {
    pub inputs: &'a mut [Matrix<F>],
    pub outputs: &'a mut [Matrix<F>],
    /// Room for a permutation of the rows, and for its inverse.
    pub order: [&'a mut [usize]; 2],
    pub stack: &'a mut MemStack,
    pub par: Par,
}

impl<F: CpuFloat> Batch<'_, F> {
    /// The rows and columns of the first input's matrices.
    pub(super) fn size(&self) -> [usize; 2] {
        self.inputs[0].1
    }

    /// Threads share one matrix only if it is large and the batch would leave half of them or more idle.
    fn parallelism(&self) -> Par {
        #[cfg(all(feature = "std", any(unix, windows)))]
        if 2 * self.count <= rayon::current_num_threads()
            && (self.size()[0] * self.size()[1]).saturating_mul(self.size()[1]) >= LEAST_SHARED
        {
            return Par::rayon(0);
        }
        Par::Seq
    }

    pub(super) fn run(
        &self,
        scratch: impl FnOnce(Par) -> StackReq,
        body: impl Fn(Workspace<F>) + Send + Sync,
    ) -> Results<F> {
        let ([rows, columns], par) = (self.size(), self.parallelism());
        let scratch = scratch(par);
        let at_once = if par == Par::Seq {
            TASK_LEN.div_ceil(rows * columns * columns.min(16))
        } else {
            self.count
        };
        let items: Vec<_> = self
            .outputs
            .iter()
            .map(|&(format, [rows, columns])| (format, rows * columns))
            .collect();
        let zeros = |[rows, columns]: [usize; 2]| Mat::zeros(rows, columns);
        let state = || {
            let inputs: Vec<_> = self.inputs.iter().map(|input| zeros(input.1)).collect();
            let outputs: Vec<_> = self.outputs.iter().map(|output| zeros(output.1)).collect();
            (inputs, outputs, [vec![0; rows], vec![0; rows]], MemBuffer::new(scratch))
        };
        write_items(
            &items,
            [self.count, at_once],
            state,
            |(inputs, outputs, order, buffer), range, targets| {
                for (place, index) in range.enumerate() {
                    for (matrix, (source, _)) in inputs.iter_mut().zip(&self.inputs) {
                        let (read, origin) = (source.reader(), source.origin(index));
                        update(matrix, |row, column, _| read(origin, [row, column]));
                    }
                    let order = order.each_mut().map(Vec::as_mut_slice);
                    body(Workspace { inputs, outputs, order, stack: MemStack::new(buffer), par });
                    for (matrix, target) in outputs.iter().zip(&mut *targets) {
                        let (rows, columns) = matrix.shape();
                        for column in 0..columns {
                            for (row, &value) in matrix.col_as_slice(column).iter().enumerate() {
                                write(target, (place * rows + row) * columns + column, value);
                            }
                        }
                    }
                }
            },
        )
    }
}
