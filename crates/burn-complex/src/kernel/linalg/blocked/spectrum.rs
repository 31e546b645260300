//! Eigenvalues and eigenvectors of large Hermitian matrices: a tridiagonal form, divide and conquer, and the
//! reflections back.

use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;

use super::Batch;
use super::merge::{LISTS, Stage, merge_halves};
use super::moves::Part;
use super::tridiagonal::{GROUP, ROWS, reduce_column};
use super::update::{Factor, Landing};
use crate::kernel::view::{Bound, addresses};
use crate::kernel::{REVISION, bind};
use crate::plan::storage::Format;

/// The reflections that one product applies.
const PANEL: usize = 128;

impl<R: Runtime> Batch<'_, R> {
    /// # Safety
    /// `a` and `eigenvectors` must hold matrices of `n` rows and columns, and `values` rows of `n`.
    pub(super) unsafe fn diagonalise(
        &self,
        a: &Bound,
        [values, eigenvectors]: [&Bound; 2],
        n: usize,
    ) {
        // SAFETY: the scratch matrices have the sizes that each step needs.
        unsafe {
            let [reflections, bands] = self.reduce(a, n);
            let [own_values, own_vectors] = self.conquer(&bands, n);
            self.copy(Some(&own_values), values, [1, n], Part::All);
            self.copy(Some(&own_vectors), eigenvectors, [n; 2], Part::All);

            let width = PANEL.min(n - 1);
            let (columns, splits) = (reflections.transposed(), self.splits([n, 4 * n]));
            let shares = self.scratch(Format::Interleaved, [splits * width, width + n]);
            for first in (0..n - 1).step_by(width).rev() {
                let extent = [n - 1 - first, n, width.min(n - 1 - first)];
                self.reflect(
                    &columns.at(first + 1, first),
                    &eigenvectors.at(first + 1, 0),
                    (&shares, splits),
                    extent,
                    false,
                );
            }
        }
    }

    /// Returns the reflections as rows, and the two bands as the parts of a row.
    unsafe fn reduce(&self, a: &Bound, n: usize) -> [Bound; 2] {
        let tensors =
            [n, n, 2, 1, n.div_ceil(ROWS)].map(|rows| self.scratch(Format::Interleaved, [rows, n]));
        let threads = GROUP * if n > 512 { 16 } else { ROWS };
        // SAFETY: surplus cubes stop at once, and a thread clamps or guards its rows and columns.
        unsafe {
            self.copy(Some(a), &tensors[0], [n; 2], Part::All);
            for step in 0..n {
                let strips = (n - 1 - step).div_ceil(ROWS).max(1);
                let [matrix, vectors, products, bands, columns] =
                    tensors.each_ref().map(|own| bind(own.buffers.first(), self.dtype));
                reduce_column::launch_unchecked::<R>(
                    self.client,
                    self.cubes(self.count * strips),
                    CubeDim::new_1d(threads as u32),
                    addresses(&tensors, self.dtype),
                    matrix,
                    vectors,
                    products,
                    bands,
                    columns,
                    n,
                    step,
                    strips,
                    self.count,
                    threads,
                    REVISION,
                    self.dtype,
                );
            }
        }
        let [_, reflections, _, bands, _] = tensors;
        [reflections, bands]
    }

    /// Returns the tridiagonal matrices' eigenvalues and eigenvectors, with their padding.
    unsafe fn conquer(&self, bands: &Bound, n: usize) -> [Bound; 2] {
        let padded = n.next_power_of_two();
        let all = self.count * padded;
        let lists = self.scratch(Format::Real, [LISTS, padded]);
        let [mut halves, mut joined, mut wholes] =
            [(); 3].map(|()| self.scratch(Format::Real, [padded; 2]));
        let launch = |stage: Stage, len: usize, [halves, vectors]: [&Bound; 2]| {
            let (threads, one) =
                (CubeDim::new_1d(64), |own: &Bound| bind(own.buffers.first(), self.dtype));
            // SAFETY: surplus threads stop at once, and the others keep to their own block.
            unsafe {
                merge_halves::launch_unchecked::<R>(
                    self.client,
                    calculate_cube_count_elemwise(self.client, all, threads),
                    threads,
                    addresses([&lists, vectors], self.dtype),
                    one(bands),
                    one(halves),
                    one(&lists),
                    one(vectors),
                    n,
                    padded,
                    len,
                    all,
                    stage,
                    self.limits.is_shader,
                    REVISION,
                    self.dtype,
                );
            }
        };
        launch(Stage::Tear, 1, [&joined, &halves]);
        for half in (0..padded.ilog2()).map(|level| 1 << level) {
            for stage in
                [Stage::Sort, Stage::Deflate, Stage::Solve, Stage::Recompute, Stage::Vectors]
            {
                launch(stage, 2 * half, [&halves, &joined]);
            }
            // Each half's vectors multiply its own rows of the block's.
            let count = all / half;
            [halves, joined, wholes] = [(halves, half), (joined, 2 * half), (wholes, 2 * half)]
                .map(|(matrices, columns)| matrices.packed(count, [half, columns]));
            // SAFETY: the three buffers hold `count` such matrices.
            unsafe {
                let extent = [half, 2 * half, half];
                Self { count, ..*self }.update(
                    [&halves, &joined].map(Factor::of),
                    &wholes,
                    extent,
                    Landing::Assign,
                );
            }
            core::mem::swap(&mut halves, &mut wholes);
        }
        [lists.packed(self.count, [1, padded]), halves.packed(self.count, [padded; 2])]
    }
}
