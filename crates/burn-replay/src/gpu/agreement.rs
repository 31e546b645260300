//! Compares two recordings of a step, and the results that they give.

use burn::tensor::{TensorData, try_read_sync};
use burn_backend::Backend;
use cubecl_runtime::kernel::KernelMetadata;

use super::program::{Buffer, Command, Launch, Origin};
use super::runtime::Inner;
use super::take::Take;
use crate::parts::{Part, Parts};

/// Relative tolerance on the output, for kernels that are fused or tuned differently.
const OF_OUTPUT: f64 = 1e-3;
/// Tolerance on the next state, relative to how much the step changes the state.
const OF_CHANGE: f64 = 1e-2;
/// Extra tolerance for rounding, in units of ε times the norm of the state and the output.
const EPSILONS: f64 = 16.0;

/// How two recordings differ, from the smallest difference to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Difference {
    /// Their constants are different allocations. A table that was rebuilt still has the same bits.
    Constants,
    /// A scalar, an upload or a random draw's arguments differ, which only a host value can cause.
    Values,
    /// Their kernels or buffers differ. A branch in the step can cause that, but so can Fusion.
    Structure,
}

fn of_buffers(one: &Buffer, other: &Buffer) -> Option<Difference> {
    match (&one.origin, &other.origin) {
        _ if one.size != other.size => Some(Difference::Structure),
        (Origin::Input(one), Origin::Input(other)) if one == other => None,
        (Origin::Constant(one, _), Origin::Constant(other, _)) => {
            (one != other).then_some(Difference::Constants)
        }
        (Origin::Temporary, Origin::Temporary) => None,
        _ => Some(Difference::Structure),
    }
}

fn of_commands<R: Inner>(one: &Command<R>, other: &Command<R>) -> Option<Difference> {
    let shape = |launch: &Launch<R>| {
        (launch.task.id(), launch.mode, launch.cubes, format!("{:?}", launch.tensor_maps))
    };
    match (one, other) {
        _ if one.spans() != other.spans() => Some(Difference::Structure),
        (Command::Launch(one), Command::Launch(other)) if shape(one) == shape(other) => {
            (one.info != other.info).then_some(Difference::Values)
        }
        (Command::Upload(one), Command::Upload(other)) => {
            (one != other).then_some(Difference::Values)
        }
        _ => Some(Difference::Structure),
    }
}

pub(super) fn difference<R: Inner>(one: &Take<R>, other: &Take<R>) -> Option<Difference> {
    let [own_draws, other_draws] =
        [one, other].map(|take| take.draws.iter().map(|draw| &draw.arguments));
    if own_draws.ne(other_draws) {
        return Some(Difference::Values);
    }
    let is_same_layout = one.layouts == other.layouts;
    let (one, other) = (&one.program, &other.program);
    if !is_same_layout
        || one.results != other.results
        || (one.commands.len(), one.buffers.len()) != (other.commands.len(), other.buffers.len())
    {
        return Some(Difference::Structure);
    }
    let buffers = one.buffers.iter().zip(&other.buffers).map(|(one, other)| of_buffers(one, other));
    let commands =
        one.commands.iter().zip(&other.commands).map(|(one, other)| of_commands(one, other));
    buffers.chain(commands).max().flatten()
}

fn read<B: Backend>(part: Part<B>) -> Option<TensorData> {
    match part {
        Part::Float(tensor) => try_read_sync(B::float_into_data(tensor)),
        Part::Int(tensor) => try_read_sync(B::int_into_data(tensor)),
        Part::Bool(tensor) => try_read_sync(B::bool_into_data(tensor)),
        Part::Quantized(_) => None,
    }?
    .ok()
}

/// Sums of squares over two lists of tensors.
#[derive(Default)]
struct Squares {
    of_difference: f64,
    of_values: f64,
    /// The sum of `(ε·value)²`, with the ε of each value's dtype.
    of_rounding: f64,
}

impl Squares {
    /// `None` if the two lists differ in length or shapes, or a tensor cannot be read.
    fn of<B: Backend>(one: &Parts<B>, other: &Parts<B>) -> Option<Self> {
        let mut sums = (one.tensors.len() == other.tensors.len()).then(Self::default)?;
        for (one, other) in one.tensors.iter().zip(&other.tensors) {
            let both = read(one.clone()).zip(read(other.clone()));
            let (one, other) = both.filter(|(one, other)| one.shape == other.shape)?;
            let epsilon = one.dtype.finfo().map_or(0.0, |dtype| dtype.epsilon);
            for (one, other) in one.iter::<f64>().zip(other.iter::<f64>()) {
                if one.is_finite() || other.is_finite() {
                    let square = one.abs().min(other.abs()).powi(2);
                    sums.of_difference += (one - other).powi(2);
                    sums.of_values += square;
                    sums.of_rounding += square * epsilon.powi(2);
                }
            }
        }
        Some(sums)
    }
}

/// Whether an old recording's `[next state, output]` still match a fresh run's, both from the state `before`.
pub(super) fn still_holds<B: Backend>(
    difference: Difference,
    before: &Parts<B>,
    replayed: &[Parts<B>; 2],
    fresh: &[Parts<B>; 2],
) -> bool {
    let [Some(state), Some(output)] = [0, 1].map(|at| Squares::of(&replayed[at], &fresh[at]))
    else {
        return false;
    };
    if difference != Difference::Structure {
        return difference == Difference::Constants
            && state.of_difference + output.of_difference == 0.0;
    }
    let change =
        Squares::of(before, &fresh[0]).map_or(state.of_values, |change| change.of_difference);
    let rounding = EPSILONS.powi(2) * (state.of_rounding + output.of_rounding);
    state.of_difference <= OF_CHANGE.powi(2) * change + rounding
        && output.of_difference <= OF_OUTPUT.powi(2) * output.of_values + rounding
}
