//! Moves values between scattered points and a fine grid, as non-uniform transforms do.

mod density;
mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::filter::joined;
use super::fused::{Z, reduce};
use crate::contract::floats::{reshape_of, untracked};
use crate::contract::{self, prelude::*, zero_storage};
use crate::plan::storage::Format;

pub use crate::plan::lattice::{Lattice, MOST_POINTS, WIDEST, beta};
pub(crate) use density::Density;

/// Takes positions as `[batch, points, axes]`. Gives them sorted by bin and then by index, each followed by that
/// index, and for each bin and one more the number of points before it, as `[batch, 1, bins + 1]`.
#[derive(Clone, Copy, Debug)]
pub struct Sort(Lattice);

/// Takes complex values on a grid, `[batch, coils, cells]`, to the points, or with `spreads` back again. The other
/// inputs are the positions and the results of their [`Sort`], whose batch may be one.
#[derive(Clone, Copy, Debug)]
pub struct Gridding {
    lattice: Lattice,
    spreads: bool,
    /// The axis along which the window is replaced by its derivative by the position.
    slope: Option<usize>,
}

/// Sorted points.
#[derive(Clone, Debug)]
pub struct Points<B: Backend> {
    lattice: Lattice,
    tables: [Values<B>; 3],
}

impl<B: Backend> Points<B> {
    /// There must be some positions, in f32 or f64.
    pub fn new(lattice: Lattice, positions: Values<B>) -> Self {
        let frozen = positions.clone().map(untracked::<B>);
        let [sorted, starts] = exactly(contract::run::<B, _>(&Sort(lattice), vec![frozen]));
        Self { lattice, tables: [positions, sorted, starts] }
    }

    /// The windowed sum of the grid around each point.
    pub fn interpolate(&self, grid: Values<B>) -> Values<B> {
        Gridding { lattice: self.lattice, spreads: false, slope: None }.of::<B>(grid, &self.tables)
    }

    /// The adjoint of [`Self::interpolate`]. Each cell adds its terms in the same order every time.
    pub fn spread(&self, values: Values<B>) -> Values<B> {
        Gridding { lattice: self.lattice, spreads: true, slope: None }.of::<B>(values, &self.tables)
    }
}

impl Gridding {
    fn of<B: Backend>(self, data: Values<B>, tables: &[Values<B>]) -> Values<B> {
        only(contract::run::<B, _>(&self, [&[data], tables].concat()))
    }
}

/// Positions get their gradient past the sort. Only a nested backend tracks its tables too, and needs zeros for them.
fn no_gradient<B: Backend>(saved: &Saved<B>, input: usize, like: &Values<B>) -> Option<Values<B>> {
    let shape = saved.forms[input].shape.clone();
    saved.wanted[input].then(|| zero_storage::<B>(Format::Real, shape, like.dtype(), like.first()))
}

impl Op for Sort {
    fn name(&self) -> &'static str {
        "Nufft"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        matches!(inputs, [Form { format: Format::Real, shape }]
            if matches!(shape[..], [_, ..=MOST_POINTS, axes] if axes == self.0.axes))
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let [batch, points, axes] = inputs[0].shape.dims();
        let shapes = [[batch, points, axes + 1], [batch, 1, self.0.bin_count() + 1]];
        shapes.map(|shape| Form { format: Format::Real, shape: shape.into() }).into()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        portable::sort::<B>(self.0, only(inputs))
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        vec![no_gradient(saved, 0, &grads[0])]
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        let [batch, points, _] = inputs[0].shape().dims();
        super::bodies::cube::run(
            self,
            inputs,
            &[1, 2],
            |_| Some(()),
            |client, dtype, (), tensors| {
                // SAFETY: the op accepts the positions, and these are its outputs.
                unsafe {
                    crate::kernel::gridding::sort(client, dtype, self.0, [batch, points], tensors)
                }
            },
        )
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        let [batch, points, _] = inputs[0].shape().dims();
        super::bodies::cpu::run::<B, F>(self, inputs, &[1, 2], |sources, _| {
            Some(crate::cpu::gridding::sort(self.0, &sources[0], [batch, points]))
        })
    }
}

impl Op for Gridding {
    fn name(&self) -> &'static str {
        "Nufft"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let ([data, positions, tables @ ..], sort) = (inputs, Sort(self.lattice)) else {
            return false;
        };
        let len = || if self.spreads { positions.shape[1] } else { self.lattice.size() };
        sort.accepts(&inputs[1..2])
            && tables == sort.outputs(&inputs[1..2])
            && data.format != Format::Real
            && matches!(data.shape[..], [batch, _, own] if own == len() && [1, batch].contains(&positions.shape[0]))
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let mut output = inputs[0].clone();
        output.shape[2] = if self.spreads { self.lattice.size() } else { inputs[1].shape[1] };
        vec![output]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let [data, positions, ..] = exactly::<_, 4>(inputs);
        vec![portable::grid::<B>(*self, data, positions)]
    }

    fn has_backward(&self) -> bool {
        self.slope.is_none()
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        matches!(tensor, Kept::Input(input) if input > 0 || wanted[1])
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (grad, tables) = (only(grads), [1, 2, 3].map(|input| saved.get(Kept::Input(input))));
        let of_data = || Self { spreads: !self.spreads, ..*self }.of::<B>(grad.clone(), &tables);
        let of_positions = || {
            let (data, [batch, points, axes]) =
                (saved.get(Kept::Input(0)), saved.forms[1].shape.dims());
            let [grid, values] = if self.spreads { [&grad, &data] } else { [&data, &grad] };
            let along = |axis| {
                let slopes = Self { spreads: false, slope: Some(axis), ..*self }
                    .of::<B>(grid.clone(), &tables);
                let form = Form { format: Format::Real, shape: Shape::from([batch, 1, points]) };
                let sums = reduce::<B, 2>(
                    self.name(),
                    [slopes, values.clone()],
                    form,
                    |[slope, value]| Z::from_real(slope.dot(value).sum()),
                );
                reshape_of::<B>(sums, [batch, points, 1])
            };
            joined::<B>((0..axes).map(along).collect())
        };
        let [sorted, starts] = [2, 3].map(|input| no_gradient(saved, input, &grad));
        vec![saved.wanted[0].then(of_data), saved.wanted[1].then(of_positions), sorted, starts]
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        let ([batch, coils, _], points) = (inputs[0].shape().dims(), inputs[1].shape()[1]);
        super::bodies::cube::run(
            self,
            inputs,
            &[1, 2],
            |&limits| Some(limits),
            |client, dtype, limits, tensors| {
                let task = (self.lattice, self.spreads, self.slope);
                // SAFETY: the op accepts the inputs, and the kernels clamp every index that they read from a table.
                unsafe {
                    crate::kernel::gridding::grid(
                        client,
                        (dtype, limits),
                        task,
                        [batch, coils, points],
                        tensors,
                    )
                }
            },
        )
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        use {
            super::conversion::converted,
            crate::cpu::gridding::{Job, grid},
        };
        // One packed buffer for each part keeps a window's row contiguous.
        let split = converted::<B>(inputs[0].clone(), Format::Split, false);
        let (shape, points) = (split.shape(), inputs[1].shape()[1]);
        let [re, im, sorted, starts] = exactly(
            split
                .as_ref()
                .into_vec()
                .into_iter()
                .chain([inputs[2].first(), inputs[3].first()])
                .collect(),
        )
        .map(|floats| B::view::<F>(floats).into_packed(&floats.shape()).data);
        let job = Job {
            lattice: self.lattice,
            sizes: [shape[0], shape[1], points],
            data: [&re, &im],
            sorted: &sorted[..inputs[2].shape().num_elements()],
            starts: &starts[..inputs[3].shape().num_elements()],
        };
        let [re, im] = grid(&job, self.spreads, self.slope);
        let Form { format, shape } =
            only(self.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>()));
        let [re, im] =
            [re, im].map(|part| B::from_vec(part, shape.clone(), &B::float_device(split.first())));
        Some(vec![converted::<B>(Values::<B>::Split { re, im }, format, false)])
    }
}
