//! Records a formula over its operands as a [`Fused`].

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::{vec, vec::Vec};

use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::{Fused, Recorded, Tape, Value};
use crate::contract::dtype::{cast, working_dtype};
use crate::contract::{self, Form, Values, expect_one_device};
use crate::formula::program::{Step, Written};
use crate::ops::elementwise::broadcast_shape;
use crate::ops::sum::broadcasts_to;
use crate::plan::fused::Layout;
use crate::plan::storage::Format;

/// A tensor's form, and the shape in which a formula sees it. At no cost, that shape may split axes, and add
/// or drop axes of length 1. If it omits the last axis, each position has several floats.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The tensor's own format and shape.
    pub form: Form,
    /// The shape that the formula sees, which has the formula's rank.
    pub dims: Shape,
}

impl Port {
    /// A port that shows the tensor in its own shape.
    pub fn of(form: Form) -> Self {
        Self { dims: form.shape.clone(), form }
    }

    /// The number of floats per position in each buffer.
    pub(super) fn width(&self) -> usize {
        self.form.shape.num_elements() * self.form.format.floats_per_value()
            / self.dims.num_elements()
    }

    pub(super) fn floats(&self) -> usize {
        self.width() * self.form.format.parts()
    }

    fn layout_if_any(&self, strides: &[usize]) -> Option<Layout> {
        Layout::of(self.form.format.parts(), &self.form.storage_shape(), strides, &self.dims)
    }

    #[allow(dead_code, reason = "the features may list no backend")]
    pub(super) fn layout(&self, strides: &[usize]) -> Layout {
        self.layout_if_any(strides).expect("the port was checked")
    }

    fn is_valid(&self) -> bool {
        self.layout_if_any(&vec![0; self.form.shape.rank() + 1]).is_some()
    }
}

/// A tensor that a formula reads.
pub struct Operand<B: Backend> {
    /// Its values.
    pub values: Values<B>,
    /// The shape that the formula sees: see [`Port`].
    pub dims: Shape,
}

impl<B: Backend> Operand<B> {
    /// An operand that the formula sees in its own shape.
    pub fn of(values: Values<B>) -> Self {
        Self { dims: values.shape(), values }
    }

    /// How the formula sees it.
    pub fn port(&self) -> Port {
        Port { form: Form::of(&self.values), dims: self.dims.clone() }
    }
}

/// A tensor that a formula writes, in the full shape or the reduced one, as its port's `dims` say. If all its
/// floats are [frozen](Value::frozen), it is outside the autodiff graph.
pub struct Output<'t> {
    /// Its form and shape.
    pub port: Port,
    /// Its floats at one position, real parts first.
    pub floats: Vec<Value<'t>>,
}

/// Runs `formula` at every position, on each operand's floats there. It computes and returns the first
/// operand's dtype, widened to at least f32. Sums run over the axes along which `reduced` has length 1, or
/// over all axes without it. No operand may be empty.
pub fn evaluate<B: Backend>(
    name: &'static str,
    operands: Vec<Operand<B>>,
    reduced: Option<Shape>,
    formula: impl for<'t> FnOnce(&'t Tape, &[Vec<Value<'t>>]) -> Vec<Output<'t>>,
) -> Vec<Values<B>> {
    let (ports, inputs): (Vec<_>, Vec<_>) =
        operands.into_iter().map(|operand| (operand.port(), operand.values)).unzip();
    expect_one_device::<B>(name, &inputs);
    let dtype = working_dtype(inputs[0].dtype());
    run_formula::<B>(
        name,
        (ports, inputs.into_iter().map(Some).collect()),
        reduced,
        dtype,
        Box::new(formula),
    )
}

/// As [`evaluate`], in `dtype`. An operand that the formula does not read needs only its port.
pub(crate) fn run_formula<B: Backend>(
    name: &'static str,
    (ports, inputs): (Vec<Port>, Vec<Option<Values<B>>>),
    reduced: Option<Shape>,
    dtype: DType,
    formula: Formula<'_>,
) -> Vec<Values<B>> {
    let is_tracked =
        inputs.iter().flatten().take(1).any(|input| B::ad_enabled(&B::float_device(input.first())));
    let (fused, read) = Fused::record(name, ports, reduced, dtype, is_tracked, formula);
    let inputs = (inputs.into_iter().enumerate().filter(|(at, _)| read.contains(at)))
        .map(|(_, input)| input.expect("the operand is read").map(|part| cast::<B>(part, dtype)));
    let mut outputs = contract::run::<B, _>(&fused, inputs.collect());
    outputs.truncate(outputs.len() - usize::from(fused.0.saves_sums));
    outputs
}

/// Maps each operand's floats at one position to the outputs.
pub(crate) type Formula<'a> =
    Box<dyn for<'t> FnOnce(&'t Tape, &[Vec<Value<'t>>]) -> Vec<Output<'t>> + 'a>;

impl Fused {
    /// Returns the fused op, and the indices of the operands that it reads.
    pub(crate) fn record(
        name: &'static str,
        ports: Vec<Port>,
        reduced: Option<Shape>,
        dtype: DType,
        is_tracked: bool,
        formula: Formula<'_>,
    ) -> (Self, Vec<usize>) {
        let shape = broadcast_shape(ports.iter().map(|port| port.dims.clone()));
        let reduced = reduced.unwrap_or_else(|| shape.iter().map(|_| 1).collect());
        let tape = Tape::new(
            shape.num_elements() / reduced.num_elements(),
            dtype == DType::F64,
            is_tracked,
        );
        let floats = ports.iter().enumerate().map(|(operand, port)| {
            let varies = !broadcasts_to(&port.dims, &reduced);
            (0..port.floats()).map(|float| tape.input(operand, float, varies)).collect()
        });
        let outputs = formula(&tape, &floats.collect::<Vec<_>>());
        let (outputs, written) = (outputs.into_iter())
            .map(|Output { port, floats }| {
                let is_reduced = port.dims != shape;
                let floats = floats.iter().map(|float| float.node).collect();
                (port, Written { floats, is_reduced })
            })
            .unzip();
        let recorded = (ports, outputs, written);
        Self::finish(name, tape, [shape, reduced], recorded, is_tracked)
    }

    fn finish(
        name: &'static str,
        tape: Tape,
        [shape, reduced]: [Shape; 2],
        (ports, mut outputs, written): (Vec<Port>, Vec<Port>, Vec<Written>),
        is_tracked: bool,
    ) -> (Self, Vec<usize>) {
        let (mut program, scalars, read) = tape.finish(written);
        let is_frozen = |float: &usize| matches!(program.steps[*float], Step::Frozen(_));
        let mut is_differentiable: Vec<_> =
            program.outputs.iter().map(|output| !output.floats.iter().all(is_frozen)).collect();

        let sums: Vec<_> = program.sums().map(|(sum, _)| sum).collect();
        let saves_sums = is_tracked && !sums.is_empty();
        if saves_sums {
            let shape = [reduced.num_elements() * sums.len()].into();
            outputs
                .push(Port { form: Form { format: Format::Real, shape }, dims: reduced.clone() });
            program.outputs.push(Written { floats: sums, is_reduced: true });
            is_differentiable.push(false);
        }

        // The native bodies rely on these checks to stay inside their buffers.
        let fits = |port: &Port| port.is_valid() && broadcasts_to(&port.dims, &shape);
        let is_whole = |(port, written): (&Port, &Written)| {
            let is_uniform = written.floats.iter().all(|&float| !program.roles[float].varies);
            port.floats() == written.floats.len()
                && (!written.is_reduced || port.dims == reduced && is_uniform)
        };
        assert!(
            !read.is_empty()
                && broadcasts_to(&reduced, &shape)
                && ports.iter().chain(&outputs).all(fits)
                && outputs.iter().zip(&program.outputs).all(is_whole),
            "{name}: the operands {ports:?} and the results {outputs:?} do not suit sums of {reduced}"
        );
        let (operands, program) =
            (read.iter().map(|&at| ports[at].clone()).collect(), Arc::new(program));
        let recorded = Recorded {
            name,
            program,
            scalars,
            shape,
            reduced,
            operands,
            outputs,
            is_differentiable,
            saves_sums,
            starts_at_end: false,
        };
        (Self(Arc::new(recorded)), read)
    }
}
