//! Factorisations of matrices too large for shared memory, in place and a panel at a time.
//!
//! A team factors each panel with the kernel that takes small matrices whole, and one product then updates the
//! rest. Launches are few and light, since nothing is allocated or planned between them.

mod merge;
mod moves;
mod spectrum;
mod tridiagonal;
mod update;

use cubecl::prelude::*;

use self::moves::Part;
use self::update::{Factor, Landing};
use super::launch::Task;
use crate::kernel::view::Bound;
use crate::plan::limits::Limits;
use crate::plan::linalg::{System, Triangle};
use crate::plan::storage::{Format, Storage};
use crate::plan::strides::Strides;

/// The widest blocks on a diagonal, and the widest panels of a short matrix and of a tall one.
const WIDEST: [usize; 3] = [64, moves::MOST_PIVOTS, 16];
const TALL: usize = 256;

/// A batch of matrices on a device.
pub(crate) struct Batch<'a, R: Runtime> {
    pub client: &'a ComputeClient<R>,
    pub dtype: StorageType,
    pub limits: &'a Limits,
    pub count: usize,
}

/// The most columns, up to `widest`, for which a team can do `task` on a matrix of the size that `size` gives.
fn width(
    task: Task,
    widest: usize,
    limits: &Limits,
    size: impl Fn(usize) -> [usize; 2],
) -> Option<usize> {
    let widths = core::iter::successors(Some(widest), |width| (*width > 1).then_some(width / 2));
    widths.into_iter().find(|&width| task.teams(1, size(width), limits).is_some())
}

fn panel_width(task: Task, rows: usize, limits: &Limits) -> Option<usize> {
    width(task, WIDEST[if rows > TALL { 2 } else { 1 }], limits, |width| [rows, width])
}

fn block_width(limits: &Limits) -> Option<usize> {
    let widest = Task::Solve { system: System::GENERAL, columns: usize::from(u8::MAX) };
    width(widest, WIDEST[0], limits, |width| [width; 2])
}

/// Whether [`Batch::run`] takes `count` matrices of this size.
pub(crate) fn takes(task: Task, count: usize, [rows, n]: [usize; 2], limits: &Limits) -> bool {
    let fits =
        |len: usize| count.saturating_mul(len * 2 * limits.float_bytes) <= limits.buffer_bytes;
    // A browser does not let a launch bind one buffer twice.
    !cfg!(target_family = "wasm")
        && update::fits(limits)
        && block_width(limits).is_some()
        && match task {
            Task::Cholesky | Task::Solve { system: System { triangle: Some(_), .. }, .. } => true,
            Task::Lu | Task::Reflections => {
                panel_width(task, rows, limits).is_some() && fits(rows * n)
            }
            Task::Tridiagonal => {
                n > 1
                    && fits(n.next_power_of_two().pow(2))
                    && !(limits.emulated && n > merge::MOST_EMULATED)
            }
            _ => false,
        }
}

impl<R: Runtime> Batch<'_, R> {
    /// # Safety
    /// The device must [take](takes) the task. Each tensor must hold matrices of the size that the task implies,
    /// where the first input's is `size`.
    pub unsafe fn run(&self, task: Task, size: [usize; 2], [inputs, outputs]: [&[Bound]; 2]) {
        // SAFETY: each method keeps to blocks inside matrices of the sizes that it is given.
        unsafe {
            match task {
                Task::Cholesky => self.cholesky(&inputs[0], &outputs[0], size[0]),
                Task::Solve { system, columns } => {
                    self.copy(Some(&inputs[1]), &outputs[0], [size[0], columns], Part::All);
                    self.substitute(system, &inputs[0], &outputs[0], [size[0], columns]);
                }
                Task::Lu => self.eliminate(&inputs[0], [&outputs[0], &outputs[1]], size),
                Task::Reflections => self.triangulate(&inputs[0], [&outputs[0], &outputs[1]], size),
                _ => self.diagonalise(&inputs[0], [&outputs[0], &outputs[1]], size[0]),
            }
        }
    }

    fn cubes(&self, count: usize) -> CubeCount {
        crate::kernel::cube_count(self.client, count)
    }

    /// Uninitialised matrices, which are real or interleaved.
    fn scratch(&self, format: Format, size @ [rows, columns]: [usize; 2]) -> Bound {
        let bytes = self.count * rows * columns * format.floats_per_value() * self.dtype.size();
        let buffers = Storage::from_fn(format, || self.client.empty(bytes));
        Bound { buffers, start: 0, strides: Strides::default() }.packed(self.count, size)
    }

    /// # Safety
    /// Here and below, every block must lie inside its tensor. A team may write where it has read.
    unsafe fn by_teams(&self, task: Task, size: [usize; 2], tensors: [&[Bound]; 2]) {
        let teams = task.teams(self.count, size, self.limits).expect("the width was chosen to fit");
        // SAFETY: the teams were planned for this size.
        unsafe { super::launch(self.client, self.dtype, (task, teams, size[1]), tensors) }
    }

    /// Replaces `x` by the solution of a triangular system.
    unsafe fn substitute(&self, system: System, a: &Bound, x: &Bound, [n, columns]: [usize; 2]) {
        let width = block_width(self.limits).expect("the device takes the task");
        let applied = if system.adjoint { a.transposed() } else { a.clone() };
        for done in (0..n).step_by(width) {
            let (len, left) = (width.min(n - done), n.saturating_sub(done + width));
            let (first, rest) = if system.runs_forwards() { (done, done + len) } else { (left, 0) };
            let (known, coupling) = (x.at(first, 0), applied.at(rest, first));
            let coupling = Factor { conjugate: system.adjoint, ..Factor::of(&coupling) };
            let (task, given) =
                (Task::Solve { system, columns }, [a.at(first, first), known.clone()]);
            // SAFETY: the blocks lie inside `n` rows.
            unsafe {
                self.by_teams(task, [len; 2], [&given, &given[1..]]);
                self.update(
                    [coupling, Factor::of(&known)],
                    &x.at(rest, 0),
                    [left, columns, len],
                    Landing::Subtract,
                );
            }
        }
    }

    unsafe fn cholesky(&self, a: &Bound, factor: &Bound, n: usize) {
        let width = block_width(self.limits).expect("the device takes the task");
        // SAFETY: the blocks lie inside `n` rows and columns.
        unsafe {
            self.copy(Some(a), factor, [n; 2], Part::Lower);
            for first in (0..n).step_by(width) {
                let (len, left) = (width.min(n - first), n.saturating_sub(first + width));
                let (corner, below) = ([factor.at(first, first)], factor.at(first + len, first));
                self.by_teams(Task::Cholesky, [len; 2], [&corner; 2]);
                if left > 0 {
                    let (system, across) = (System::of(Triangle::Upper).h(), below.transposed());
                    self.substitute(system, &corner[0].transposed(), &across, [len, left]);
                    let factors =
                        [Factor::of(&below), Factor { conjugate: true, ..Factor::of(&across) }];
                    self.update(
                        factors,
                        &factor.at(first + len, first + len),
                        [left, left, len],
                        Landing::SubtractLower,
                    );
                }
            }
        }
    }

    /// The start and the width of each panel.
    fn panels(&self, task: Task, [rows, n]: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
        let at = move |first: usize| {
            let width = panel_width(task, rows - first, self.limits).filter(|_| first < n)?;
            Some((first, width.min(n - first)))
        };
        core::iter::successors(at(0), move |&(first, len)| {
            (first + len < n).then(|| at(first + len))?
        })
    }

    unsafe fn eliminate(
        &self,
        a: &Bound,
        [factors, order]: [&Bound; 2],
        size @ [rows, n]: [usize; 2],
    ) {
        let pivots = self.scratch(Format::Real, [rows, 1]);
        // SAFETY: the blocks lie inside matrices of `size`.
        unsafe {
            self.copy(Some(a), factors, size, Part::All);
            self.copy(None, order, [rows, 1], Part::RowNumbers);
            for (first, len) in self.panels(Task::Lu, size) {
                let (next, results) = (first + len, [factors.at(first, first), pivots.clone()]);
                self.by_teams(Task::Lu, [rows - first, len], [&results[..1], &results]);
                self.swap_rows(
                    &pivots,
                    [&factors.at(first, 0), &order.at(first, 0)],
                    first..next,
                    [rows - first, n],
                );
                if next < n {
                    let (right, below) = (factors.at(first, next), factors.at(next, first));
                    self.substitute(
                        System::of(Triangle::UnitLower),
                        &results[0],
                        &right,
                        [len, n - next],
                    );
                    let extent = [rows - next, n - next, len];
                    self.update(
                        [&below, &right].map(Factor::of),
                        &factors.at(next, next),
                        extent,
                        Landing::Subtract,
                    );
                }
            }
        }
    }

    unsafe fn triangulate(
        &self,
        a: &Bound,
        [vectors, triangle]: [&Bound; 2],
        size @ [rows, n]: [usize; 2],
    ) {
        let [work, shares] = [size, [self.splits([rows, n]) * WIDEST[1].min(n), n]]
            .map(|size| self.scratch(Format::Interleaved, size));
        // SAFETY: the blocks lie inside matrices of `size`, and no panel is wider than `shares` is tall.
        unsafe {
            self.copy(Some(a), &work, size, Part::All);
            self.copy(None, vectors, size, Part::All);
            for (first, len) in self.panels(Task::Reflections, size) {
                let results = [vectors.at(first, first), work.at(first, first)];
                self.by_teams(Task::Reflections, [rows - first, len], [&results[1..], &results]);
                let extent = [rows - first, n - first - len, len];
                let splits = self.splits([rows - first, n]);
                self.reflect(
                    &results[0],
                    &work.at(first, first + len),
                    (&shares, splits),
                    extent,
                    true,
                );
            }
            self.copy(Some(&work), triangle, [n; 2], Part::Upper);
        }
    }

    /// The cubes that share each sum over the rows of a panel. One would wait for each of its loads in turn.
    fn splits(&self, [rows, columns]: [usize; 2]) -> usize {
        /// The fewest rows of a split, and the cubes that keep a multiprocessor busy.
        const ROWS: usize = 128;
        const CUBES: usize = 8;
        let (least_rows, most) = match self.limits.emulated {
            true => (ROWS / 4, 2),
            false => (
                ROWS,
                CUBES * self.limits.multiprocessors / (self.count * columns.div_ceil(WIDEST[2])),
            ),
        };
        (rows / least_rows).min(most).max(1)
    }

    /// Multiplies `x` by the product of `len` reflections, or by its adjoint, as the portable body's `reflected`
    /// does. `scratch` needs `splits·len` rows of `len + columns`.
    unsafe fn reflect(
        &self,
        vectors: &Bound,
        x: &Bound,
        (scratch, splits): (&Bound, usize),
        [rows, columns, len]: [usize; 3],
        adjoint: bool,
    ) {
        if columns == 0 {
            return;
        }
        let (across, shares) = (vectors.transposed(), scratch.at(0, len));
        let own = Factor { is_unit: true, ..Factor::of(vectors) };
        let conjugates = Factor { matrix: &across, conjugate: true, is_unit: true };
        // SAFETY: the caller vouches for the sizes.
        unsafe {
            self.update_in_splits(
                [conjugates, own],
                (scratch, splits),
                [len, len, rows],
                Landing::AssignOffDiagonal,
            );
            self.update_in_splits(
                [conjugates, Factor::of(x)],
                (&shares, splits),
                [len, columns, rows],
                Landing::Assign,
            );
            if splits > 1 {
                self.copy(Some(scratch), scratch, [len, len + columns], Part::Sum(splits));
            }
            self.substitute(
                System { triangle: Some(Triangle::Upper), adjoint },
                scratch,
                &shares,
                [len, columns],
            );
            self.update([own, Factor::of(&shares)], x, [rows, columns, len], Landing::Subtract);
        }
    }
}
