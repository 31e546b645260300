//! A recurrent layer in float ops and a product for each step of each group.

use alloc::{vec, vec::Vec};

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, TensorMetadata};

use super::Recurrent;
use crate::contract::Values;
use crate::contract::floats::{Real, cat, reshape, window};
use crate::contract::route::runs_shaders;
use crate::plan::recurrent::{Layer, Walk};
use crate::plan::storage::Storage;

impl Recurrent {
    pub(super) fn by_steps<B: Backend>(&self, inputs: &[Values<B>]) -> Vec<Values<B>> {
        let groups: Vec<_> =
            (0..self.walk.layer.groups).map(|group| self.of_group::<B>(inputs, group)).collect();
        let joined = |output: usize| {
            let pieces = groups.iter().map(|outputs| outputs[output].clone());
            Storage::Real(cat::<B>(pieces.collect(), if output == 0 { 0 } else { 2 }))
        };
        (0..groups[0].len()).map(joined).collect()
    }

    /// Each output, with an axis of one group.
    fn of_group<B: Backend>(&self, inputs: &[Values<B>], group: usize) -> Vec<FloatTensor<B>> {
        let Walk { layer: Layer { update, cells, .. }, batch, steps, .. } = self.walk;
        let own = |input: &Values<B>, dim: usize, rows: usize| {
            let floats =
                window::<B>(input.first().clone(), dim, group as isize..group as isize + 1);
            let columns = floats.shape().num_elements() / rows;
            reshape::<B>(floats, [rows, columns].into())
        };
        let values = |row: FloatTensor<B>| cut::<B>(row, cells).into_iter().map(Real::<B>);
        let row = |values: &[Real<B>]| cat::<B>(values.iter().map(|x| x.0.clone()).collect(), 1);

        let matrix = Storage::Real(own(&inputs[0], 1, self.walk.layer.matrix()[0]));
        let is_shader = runs_shaders::<B>(&B::float_device(matrix.first()));
        let mut carried: Vec<_> = values(own(&inputs[1], 0, batch)).collect();
        let reads: Vec<_> = inputs[2..]
            .iter()
            .map(|input| cut::<B>(own(input, 2, batch), input.shape()[3]))
            .collect();
        let mut written = vec![Vec::new(); steps];
        for step in (0..steps).map(|taken| self.walk.step(group, taken)) {
            let vector = Storage::Real(row(&carried[..update.matrix()[0]]));
            carried.extend(values(self.product::<B>([vector, matrix.clone()]).into_first()));
            carried.extend(reads.iter().flat_map(|tensor| values(tensor[step].clone())));
            carried = update.apply(&carried, is_shader);
            written[step] = carried.split_off(update.carried());
        }

        let last = reshape::<B>(row(&carried), [1, batch, carried.len() * cells].into());
        let tensors = update.writes().into_iter().map(|count| {
            let all: Vec<_> = written.iter_mut().flat_map(|step| step.drain(..count)).collect();
            reshape::<B>(row(&all), [batch, steps, 1, count * cells].into())
        });
        [last].into_iter().chain(tensors).collect()
    }
}

/// Cuts a matrix into pieces of `len` columns. It halves recursively: a slice's gradient is as large as the
/// tensor that it was cut from, so one slice for each step would take quadratic time.
fn cut<B: Backend>(all: FloatTensor<B>, len: usize) -> Vec<FloatTensor<B>> {
    let columns = all.shape()[1];
    if columns == len {
        return vec![all];
    }
    let middle = (columns / len / 2 * len) as isize;
    let halves = [0..middle, middle..columns as isize].into_iter();
    halves.flat_map(|half| cut::<B>(window::<B>(all.clone(), 1, half), len)).collect()
}
