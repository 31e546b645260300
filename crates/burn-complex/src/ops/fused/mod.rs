//! Any formula as one fused op: element-wise arithmetic on operands that broadcast, with sums over some axes
//! anywhere in it. Norms, activations and losses are such formulas. The backward pass is derived from the
//! formula, and runs as fused ops too.

mod backward;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod cpu;
#[cfg(feature = "cubecl")]
mod cube;
mod map;
mod order;
mod portable;
mod record;
#[cfg(all(test, feature = "flex", any(feature = "cuda", feature = "wgpu")))]
mod tests;

use alloc::sync::Arc;
use alloc::vec::Vec;

use burn_backend::{Backend, Shape};

use crate::contract::dtype::in_at_least_f32;
use crate::contract::prelude::*;
use crate::formula::program::Program;

pub use crate::formula::program::{Tape, Value};
pub use crate::formula::{Arithmetic, Comparison, Parts};
pub(crate) use backward::by_reduced_shape;
pub use map::{Z, map, reduce};
pub(crate) use record::{Formula, run_formula};
pub use record::{Operand, Output, Port, evaluate};

/// A recorded formula, with the shapes that it runs over.
#[derive(Clone, Debug)]
pub struct Fused(Arc<Recorded>);

#[derive(Debug)]
struct Recorded {
    name: &'static str,
    program: Arc<Program>,
    scalars: Vec<f64>,
    shape: Shape,
    /// The shape of the sums.
    reduced: Shape,
    operands: Vec<Port>,
    outputs: Vec<Port>,
    /// Whether each output passes gradients back.
    is_differentiable: Vec<bool>,
    /// Whether the last output holds every sum, for the backward pass.
    saves_sums: bool,
    /// Whether a GPU takes the last positions first.
    #[allow(dead_code, reason = "the features may list no GPU")]
    starts_at_end: bool,
}

impl Fused {
    /// Has a GPU take the last positions first. The op must not have been cloned.
    pub(crate) fn starting_at_the_end(self) -> Self {
        let recorded = Arc::into_inner(self.0).expect("the op was just recorded");
        Self(Arc::new(Recorded { starts_at_end: true, ..recorded }))
    }
}

impl Op for Fused {
    fn name(&self) -> &'static str {
        self.0.name
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        inputs.iter().eq(self.0.operands.iter().map(|port| &port.form))
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        self.0.outputs.iter().map(|port| port.form.clone()).collect()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        in_at_least_f32::<B>(inputs, |inputs| portable::run::<B>(&self.0, inputs))
    }

    /// A program sums to one shape, so every operand that a sum reads must have the full or reduced shape.
    fn has_backward(&self) -> bool {
        let Recorded { program, shape, reduced, operands, .. } = &*self.0;
        let leads = program.leads_to(|at| ![shape, reduced].contains(&&operands[at].dims));
        !program.reductions().into_iter().any(|node| leads[node])
    }

    fn is_differentiable(&self, output: usize) -> bool {
        self.0.is_differentiable[output]
    }

    fn takes_any_start(&self) -> bool {
        true
    }

    fn halves(&self) -> Halves {
        Halves::Loaded
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        match tensor {
            Kept::Input(input) => self.0.program.gradient_reads(input, wanted),
            Kept::Output(output) => self.0.saves_sums && output + 1 == self.0.outputs.len(),
        }
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        backward::gradients::<B>(&self.0, saved, grads)
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        // SAFETY: the caller's promise is the same.
        unsafe { cube::launch(&self.0, inputs) }
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        Some(cpu::run::<B, F>(&self.0, inputs))
    }
}
