//! The steps of a recurrent layer. A task walks a few sequences of one group, which share each read of the
//! weights.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use super::fill::buffer;
use super::fused::machine::{BLOCK, Machine};
use super::fused::routine::Routine;
use super::output::Output;
use super::threads::for_each;
use super::{CpuFloat, vectorised};
use crate::formula::program::{Program, Step};
use crate::plan::recurrent::{Layer, Walk};
use crate::plan::storage::Storage;

/// The weights that stay in a core's private cache. With more, a task takes more sequences.
const CACHED: usize = 1 << 17;
/// The columns of a panel of weights: a whole number of the GEMM library's tiles, on every instruction set.
const PANEL: usize = 64;

struct Job<'a, F> {
    walk: &'a Walk,
    program: &'a Program,
    routine: &'a Routine,
    /// Each group's matrix, as row-major panels of [`PANEL`] columns.
    panels: Vec<Vec<Vec<F>>>,
    /// For each value that is read or written: its tensor, that tensor's values per cell, and its own index.
    places: [Vec<[usize; 3]>; 2],
    reads: &'a [&'a [F]],
    writes: Vec<Output<'a, F>>,
}

/// Maps the op's packed inputs to its outputs.
pub(crate) fn run<F: CpuFloat>(walk: &Walk, inputs: &[&[F]]) -> Vec<Vec<F>> {
    let Walk { layer: Layer { update, groups, cells }, batch, steps, .. } = *walk;
    let [depth, columns] = walk.layer.matrix();
    let is_double = size_of::<F>() == size_of::<f64>();
    let program = Program::of(update.arguments(), is_double, |values| update.apply(values, false));
    let routine = Routine::new(&program, &program.outputs[0].floats, |node| {
        program.steps[node].arguments().is_empty()
    });
    let panel = |group: usize, first: usize| {
        let rows = inputs[0].chunks(columns).skip(group).step_by(groups);
        rows.map(|row| &row[first..columns.min(first + PANEL)]).collect::<Vec<_>>().concat()
    };
    let panels = (0..groups)
        .map(|group| (0..columns).step_by(PANEL).map(|first| panel(group, first)).collect());
    let places = [update.reads(), update.writes()].map(|tensors| {
        let each = |(tensor, values)| (0..values).map(move |value| [tensor, values, value]);
        tensors.into_iter().enumerate().flat_map(each).collect()
    });

    let mut written: Vec<Vec<F>> = update
        .writes()
        .iter()
        .map(|values| buffer(walk.sequences() * steps * values * cells))
        .collect();
    let writes =
        written.iter_mut().map(|floats| Output::new(Storage::Real(&mut floats[..]))).collect();
    let job = Job {
        walk,
        program: &program,
        routine: &routine,
        panels: panels.collect(),
        places,
        reads: &inputs[2..],
        writes,
    };

    let row_len = update.carried() * cells;
    let mut carried = inputs[1][..walk.sequences() * row_len].to_vec();
    let share = (walk.sequences() / 8).clamp(if depth * columns > CACHED { 18 } else { 6 }, 36);
    let share = batch.div_ceil(batch.div_ceil(share));
    let tasks = carried.chunks_mut(batch * row_len).enumerate().flat_map(|(group, rows)| {
        (0..).step_by(share).zip(rows.chunks_mut(share * row_len)).map(move |task| (group, task))
    });
    for_each(
        tasks.collect(),
        || job.machine(),
        |machine, (group, (first, carried))| {
            vectorised(
                #[inline(always)]
                || job.walk(machine, group, first, carried),
            );
        },
    );
    [carried].into_iter().chain(written).collect()
}

impl<'a, F: CpuFloat> Job<'a, F> {
    fn machine(&self) -> Machine<'a, F> {
        let mut machine = Machine::new(self.routine, BLOCK);
        for (source, &node) in self.routine.sources.iter().enumerate() {
            if let Step::Constant(bits) = self.program.steps[node] {
                machine.source(source).fill(F::from_elem(f64::from_bits(bits)));
            }
        }
        machine
    }

    /// Walks the sequences from `first` on, whose rows are in `carried`.
    #[inline(always)]
    fn walk(&self, machine: &mut Machine<'a, F>, group: usize, first: usize, carried: &mut [F]) {
        let Walk { layer: Layer { update, groups, cells }, steps, .. } = *self.walk;
        let ([_, columns], [kept, gates]) =
            (self.walk.layer.matrix(), [update.carried(), update.matrix()[1]]);
        let rows = carried.len() / (kept * cells);
        let (mut products, blocks) = (vec![F::zero(); rows * columns], blocks(rows, cells));

        for step in (0..steps).map(|taken| self.walk.step(group, taken)) {
            self.multiply(group, carried, &mut products);
            let offset = |row: usize, [_, values, value]: [usize; 3]| {
                ((((first + row) * steps + step) * groups + group) * values + value) * cells
            };
            for (own_rows, own) in &blocks {
                for (source, &node) in self.routine.sources.iter().enumerate() {
                    let Step::Input { float, .. } = self.program.steps[node] else { continue };
                    for (row, piece) in
                        own_rows.clone().zip(machine.source(source).chunks_mut(own.len()))
                    {
                        let line =
                            match float.checked_sub(kept + gates).map(|at| self.places[0][at]) {
                                Some(place) => &self.reads[place[0]][offset(row, place)..],
                                None if float < kept => &carried[(row * kept + float) * cells..],
                                None => &products[row * columns + (float - kept) * cells..],
                            };
                        piece.copy_from_slice(&line[own.clone()]);
                    }
                }
                machine.run([own_rows.len() * own.len(); 2], || ());
                for (float, &node) in self.program.outputs[0].floats.iter().enumerate() {
                    for (row, piece) in own_rows.clone().zip(machine.values(node).chunks(own.len()))
                    {
                        match float.checked_sub(kept).map(|at| self.places[1][at]) {
                            // SAFETY: each sequence of each group belongs to one task.
                            Some(place) => unsafe {
                                self.writes[place[0]].write(
                                    0,
                                    offset(row, place) + own.start,
                                    1,
                                    piece,
                                );
                            },
                            None => carried[(row * kept + float) * cells..][own.clone()]
                                .copy_from_slice(piece),
                        }
                    }
                }
            }
        }
    }

    fn multiply(&self, group: usize, carried: &[F], products: &mut [F]) {
        let [depth, columns] = self.walk.layer.matrix();
        let (rows, pitch) =
            (products.len() / columns, self.walk.layer.update.carried() * self.walk.layer.cells);
        assert!(carried.len() == rows * pitch, "each sequence has a row of both");
        for (panel, first) in self.panels[group].iter().zip((0..).step_by(PANEL)) {
            let width = panel.len() / depth;
            // SAFETY: the panel is `depth` by `width`, which lie inside a row of `carried` and of `products`.
            #[rustfmt::skip]
            unsafe {
                gemm::gemm(
                    width, rows, depth,
                    products[first..].as_mut_ptr(), columns as isize, 1, false,
                    panel.as_ptr(), width as isize, 1,
                    carried.as_ptr(), pitch as isize, 1,
                    F::one(), F::one(), false, false, false, gemm::Parallelism::None,
                );
            };
        }
    }
}

/// Ranges of rows and of cells that each fit the machine's registers.
fn blocks(rows: usize, cells: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let pieces =
        |len: usize, most: usize| (0..len).step_by(most).map(move |at| at..len.min(at + most));
    let across = |own: Range<usize>| pieces(cells, BLOCK).map(move |cells| (own.clone(), cells));
    pieces(rows, (BLOCK / cells).max(1)).flat_map(across).collect()
}
