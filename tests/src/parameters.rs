//! Reads and sets the trainable tensors of any module.

use burn::module::{ModuleMapper, Param};
use burn::prelude::*;

use crate::check::random_real;

/// Maps each float tensor, flattened, with its place among them.
struct Each<F> {
    change: F,
    index: usize,
}

impl<B: Backend, F: FnMut(usize, Tensor<B, 1>) -> Tensor<B, 1>> ModuleMapper<B> for Each<F> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<B, D>>) -> Param<Tensor<B, D>> {
        let index = self.index;
        self.index += 1;
        let (id, tensor, mapper) = param.consume();
        let (shape, is_trained) = (tensor.shape(), tensor.is_require_grad());
        let changed = (self.change)(index, tensor.flatten(0, D - 1)).reshape(shape);
        Param::from_mapped_value(id, changed.detach().set_require_grad(is_trained), mapper)
    }
}

/// Replaces each float tensor of `module`, running statistics included.
pub fn map_tensors<B: Backend, M: Module<B>>(
    module: M,
    change: impl FnMut(usize, Tensor<B, 1>) -> Tensor<B, 1>,
) -> M {
    module.map(&mut Each { change, index: 0 })
}

/// `module` with seeded values in `[−1, 1)` in every tensor.
pub fn seeded<B: Backend, M: Module<B>>(module: M, seed: u64) -> M {
    map_tensors(module, |index, tensor| random_real(tensor.dims(), seed + index as u64))
}

/// The values of each float tensor of `module`.
pub fn tensors_of<B: Backend, M: Module<B>>(module: &M) -> Vec<Vec<f32>> {
    let mut tensors = Vec::new();
    map_tensors(module.clone(), |_, tensor| {
        tensors.push(tensor.to_data().iter().collect());
        tensor
    });
    tensors
}
