//! Running sums, running products, and the linear recurrence that has both as special cases.

mod balanced;
mod portable;
mod product;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::elementwise::broadcast_shape;
use super::fused::{Arithmetic, map};
use super::sum::{broadcasts_to, sum};
use crate::contract::dtype::{cast, promote};
use crate::contract::floats::window_of;
use crate::contract::{self, expect_one_device, prelude::*, zero_storage};
use crate::plan::scan::{Kind, Operands};
use crate::plan::storage::Format;

pub(crate) use balanced::Balanced;
pub(crate) use product::{Prod, prod};

/// A scan along one axis of operands that broadcast, with complex results.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    kind: Kind,
    dim: usize,
    /// Whether it starts from the far end.
    reverse: bool,
    format: Format,
}

/// The running sums of complex values.
pub(crate) fn cumsum<B: Backend>(values: Values<B>, dim: usize) -> Values<B> {
    Scan { kind: Kind::Sum, dim, reverse: false, format: values.format() }.apply::<B>(vec![values])
}

/// The running products of complex values.
pub(crate) fn cumprod<B: Backend>(values: Values<B>, dim: usize) -> Values<B> {
    Scan { kind: Kind::Product, dim, reverse: false, format: values.format() }
        .apply::<B>(vec![values])
}

/// Checks the operands, and gives every `h[t] = gate[t]·h[t − 1] + input[t]` in their widest dtype. Messages
/// call the op `name`.
pub fn recurrence<B: Backend>(
    name: &str,
    [gate, input]: [Values<B>; 2],
    initial: Option<Values<B>>,
    (dim, reverse): (usize, bool),
    format: Format,
) -> Values<B> {
    let inputs: Vec<_> = [gate, input].into_iter().chain(initial).collect();
    let shapes: Vec<_> = inputs.iter().map(TensorMetadata::shape).collect();
    let agree = |axis: usize| {
        let mut lens = shapes.iter().map(|shape| shape[axis]).filter(|&len| len != 1);
        lens.next().is_none_or(|first| lens.all(|len| len == first))
    };
    assert!(
        (0..shapes[0].rank()).all(agree),
        "{name}: the gate, the input and any initial state are {:?}; along each axis the sizes must \
         be equal, or 1",
        shapes.iter().map(|shape| &shape[..]).collect::<Vec<_>>()
    );
    if let Some(initial) = shapes.get(2) {
        assert!(
            initial[dim] == 1,
            "{name}: the initial state is {initial}, but must have length 1 along dim {dim}"
        );
    }
    expect_one_device::<B>(name, &inputs);
    Scan { kind: Kind::Recurrence, dim, reverse, format }.apply::<B>(promote::<B>(inputs))
}

/// Multiplies non-finite factors by NaN, so that their own gradients are NaN too, as in PyTorch.
pub(crate) fn spoiled<B: Backend>(factors: Values<B>) -> Values<B> {
    if !B::ad_enabled(&B::float_device(factors.first())) || factors.shape().contains(&0) {
        return factors;
    }
    let (dtype, format) = (factors.dtype(), factors.format());
    // A compiler would fold a product by a constant zero.
    let spoiled = map::<B, 1>("prod", [factors], format, |[z]| {
        z.scale((z.re * z.re.scalar(0.0) + z.im * z.im.scalar(0.0)).plus(1.0).frozen())
    });
    spoiled.map(|part| cast::<B>(part, dtype))
}

/// The lines and the steps of `shape` along `dim`, and their plan for a device.
#[cfg(feature = "cubecl")]
fn tiling(
    shape: &Shape,
    dim: usize,
) -> ([usize; 2], impl FnOnce(&contract::Limits) -> Option<crate::plan::scan::Tiling> + use<>) {
    let extent @ [lines, steps] = [shape.num_elements() / shape[dim], shape[dim]];
    let along_steps = shape[dim + 1..].iter().product::<usize>() < 4;
    (extent, move |limits| crate::plan::scan::Tiling::new(lines, steps, along_steps, limits))
}

fn shape_of(inputs: &[Form]) -> Shape {
    broadcast_shape(inputs.iter().map(|input| input.shape.clone()))
}

impl Scan {
    fn apply<B: Backend>(self, inputs: Vec<Values<B>>) -> Values<B> {
        let shape = broadcast_shape(inputs.iter().map(TensorMetadata::shape));
        match shape.contains(&0) {
            true => zero_storage::<B>(self.format, shape, inputs[0].dtype(), inputs[0].first()),
            false => only(contract::run::<B, _>(&self, inputs)),
        }
    }

    /// The step that the scan starts with.
    fn first_step<B: Backend>(&self, values: Values<B>) -> Values<B> {
        let first = if self.reverse { values.shape()[self.dim] - 1 } else { 0 };
        window_of::<B>(values, self.dim, first..first + 1)
    }
}

impl Op for Scan {
    fn name(&self) -> &'static str {
        match self.kind {
            Kind::Sum => "cumsum",
            Kind::Product => "cumprod",
            Kind::Recurrence | Kind::Adjoint => "linear_recurrence",
        }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let counts = match self.kind {
            Kind::Sum | Kind::Product => 1..=1,
            Kind::Recurrence => 2..=3,
            Kind::Adjoint => 3..=4,
        };
        let shape = shape_of(inputs);
        counts.contains(&inputs.len())
            && (self.dim < shape.rank() && self.format != Format::Real)
            && inputs.iter().all(|input| broadcasts_to(&input.shape, &shape))
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![
            Form { format: self.format, shape: shape_of(inputs) };
            1 + usize::from(self.kind == Kind::Adjoint)
        ]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        portable::scan::<B>(*self, inputs)
    }

    fn has_backward(&self) -> bool {
        self.kind != Kind::Adjoint
    }

    fn halves(&self) -> Halves {
        Halves::Loaded
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        match tensor {
            _ if self.kind == Kind::Sum => false,
            Kept::Input(input) => input != 1,
            Kept::Output(_) => wanted[0],
        }
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (grad, backward) = (only(grads), Self { reverse: !self.reverse, ..*self });
        if self.kind == Kind::Sum {
            return vec![Some(only(contract::run::<B, _>(&backward, vec![grad])))];
        }
        let gate = saved.get(Kept::Input(0));
        let Operands { initial, .. } = self.kind.operands(0..saved.forms.len());
        let initial = match self.kind {
            Kind::Product => Some(portable::ones_like::<B>(&gate)),
            _ => initial.map(|at| saved.get(Kept::Input(at))),
        };
        // Only the gate's gradient reads the states, so if it is not wanted any tensor will do.
        let states = if saved.wanted[0] { saved.get(Kept::Output(0)) } else { grad.clone() };
        let inputs = [gate.clone(), grad, states].into_iter().chain(initial).collect();
        let [of_input, of_gate] =
            exactly(contract::run::<B, _>(&Self { kind: Kind::Adjoint, ..backward }, inputs));
        saved.each_wanted(|input| {
            let grad = match input {
                0 => of_gate.clone(),
                1 => of_input.clone(),
                _ => {
                    let firsts =
                        [of_input.clone(), gate.clone()].map(|values| self.first_step::<B>(values));
                    map::<B, 2>(self.name(), firsts, self.format, |[grad, gate]| {
                        grad.mul_conj(gate)
                    })
                }
            };
            let Form { format, shape } = saved.forms[input].clone();
            sum::<B>(grad, shape).into_format::<B>(format)
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        let shape = broadcast_shape(inputs.iter().map(TensorMetadata::shape));
        let (extent, plan) = tiling(&shape, self.dim);
        super::bodies::cube::run(
            self,
            inputs,
            &[self.dim],
            plan,
            |client, dtype, tiling, tensors| {
                // SAFETY: every input broadcasts to the shape of the outputs.
                unsafe {
                    crate::kernel::scan::launch(
                        client,
                        dtype,
                        (self.kind, self.reverse, tiling),
                        extent,
                        tensors,
                    )
                }
            },
        )
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        super::bodies::cpu::run::<B, F>(self, inputs, &[self.dim], |sources, outputs| {
            let extent = portable::three_axes(&outputs[0].shape, self.dim);
            Some(crate::cpu::scan::scan((self.kind, self.reverse), sources, self.format, extent))
        })
    }
}
