//! Pipe and Menon's weights. They are an op so that Fusion queues their many small steps as one.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, TensorMetadata};

use super::{Lattice, Points, Sort};
use crate::contract::{self, prelude::*};
use crate::ops::fill::full;
use crate::ops::fused::{Z, map};
use crate::plan::storage::Format;

/// Takes positions and the results of their [`Sort`]. Gives weights as `[batch, 1, points]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Density {
    lattice: Lattice,
    iterations: usize,
    gain: f64,
}

impl<B: Backend> Points<B> {
    /// `gain` times the weights, from `iterations` that each divide them by their density at the points.
    pub fn density_weights(&self, iterations: usize, gain: f64) -> Values<B> {
        /// A larger grid may not fit a buffer, which must panic at the call and not on Fusion's thread.
        const SMALL: usize = 1 << 22;
        let (op, tables) =
            (Density { lattice: self.lattice, iterations, gain }, self.tables.to_vec());
        only(match tables[0].shape()[0].saturating_mul(self.lattice.size()) <= SMALL {
            true => contract::run::<B, _>(&op, tables),
            false => op.portable::<B>(tables),
        })
    }
}

impl Op for Density {
    fn name(&self) -> &'static str {
        "Nufft"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let (sort, (positions, tables)) = (Sort(self.lattice), inputs.split_at(1));
        sort.accepts(positions) && tables == sort.outputs(positions)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let [batch, points, _] = inputs[0].shape.dims();
        vec![Form { format: Format::Real, shape: [batch, 1, points].into() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let (name, like) = (self.name(), &inputs[0]);
        let form = Form { format: Format::Split, ..only(self.outputs(&[Form::of(like)])) };
        let ones = full::<B>(form, [1.0, 0.0], &B::float_device(like.first()), like.dtype());
        let points = Points::<B> { lattice: self.lattice, tables: exactly(inputs) };
        let weights = (0..self.iterations).fold(ones, |weights, _| {
            let density = points.interpolate(points.spread(weights.clone()));
            map::<B, 2>(name, [weights, density], Format::Split, |[weight, density]| {
                Z::from_real(weight.re / density.re)
            })
        });
        vec![map::<B, 1>(name, [weights], Format::Real, |[z]| z.scale(z.re.scalar(self.gain)))]
    }

    fn has_backward(&self) -> bool {
        false
    }
}
