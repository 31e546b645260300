//! The backward pass of a program, as another program.

use alloc::{vec, vec::Vec};
use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::{Binary, Node, Program, Step, Tape, Value};
use crate::formula::{Arithmetic, RealFunction};

const FRAC_1_SQRT_TAU: f64 = FRAC_1_SQRT_2 * FRAC_2_SQRT_PI / 2.0;

/// The gradient of one float of an output.
pub(crate) struct Seed<'t> {
    pub node: Node,
    pub grad: Value<'t>,
    pub is_reduced: bool,
}

/// The gradient that a step has accumulated so far.
#[derive(Clone, Copy, Default)]
struct Shares<'t> {
    /// The gradient at each position. A uniform step sums it over the reduced axes, adds `once` (which is
    /// already reduced) and passes on the total, so its arguments' gradients are computed once per sum.
    each: Option<Value<'t>>,
    once: Option<Value<'t>>,
}

fn plus<'t>(total: Option<Value<'t>>, share: Value<'t>) -> Option<Value<'t>> {
    Some(total.map_or(share, |total| total + share))
}

impl Program {
    /// Records each step again on `tape`, and returns the values. The result of each sum comes from `sums`.
    pub fn replay<'t>(
        &self,
        tape: &'t Tape,
        scalars: &[f64],
        operands: &[Vec<Value<'t>>],
        sums: &[Value<'t>],
    ) -> Vec<Value<'t>> {
        let (mut values, mut sums) = (Vec::<Value>::with_capacity(self.steps.len()), sums.iter());
        for &step in &self.steps {
            values.push(match step {
                Step::Input { operand, float } => operands[operand][float],
                Step::Scalar(at) => tape.scalar(scalars[at]),
                Step::Sum(_) => *sums.next().expect("a result for each sum"),
                step => tape.push(step.map(|argument| values[argument].node)),
            });
        }
        values
    }

    /// Whether each step passes a gradient on to a wanted operand.
    pub fn leads_to(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut leads = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            leads.push(match *step {
                Step::Input { operand, .. } => is_wanted(operand),
                Step::Frozen(_) | Step::Compare(..) => false,
                _ => step.arguments().iter().any(|&argument| leads[argument]),
            });
        }
        leads
    }

    /// Whether the gradients of the wanted operands need the values of `operand`.
    pub fn gradient_reads(&self, operand: usize, wanted: &[bool]) -> bool {
        let leads = self.leads_to(|at| wanted[at]);
        let slopes = (0..self.steps.len()).filter(|&node| leads[node]).flat_map(|node| match self
            .steps[node]
        {
            Step::Binary(Binary::Mul, [x, y]) => [leads[x].then_some(y), leads[y].then_some(x)],
            Step::Binary(Binary::Div, [_, y]) => [Some(y), leads[y].then_some(node)],
            Step::Select([mask, ..]) => [Some(mask), None],
            Step::Apply(..) => [Some(node), None],
            _ => [None; 2],
        });
        let needed = self.needs(&slopes.flatten().collect::<Vec<_>>(), |_| false);
        needed.into_iter().any(
            |node| matches!(self.steps[node], Step::Input { operand: own, .. } if own == operand),
        )
    }

    /// Calls `found(operand, float, gradient)` for each float of a wanted operand that has a gradient.
    /// `values` come from [`Self::replay`]. The gradient of a uniform value is summed over the reduced axes.
    pub fn differentiate<'t>(
        &self,
        values: &[Value<'t>],
        seeds: impl Iterator<Item = Seed<'t>>,
        leads: &[bool],
        mut found: impl FnMut(usize, usize, Value<'t>),
    ) {
        let mut shares = vec![Shares::default(); self.steps.len()];
        for Seed { node, grad, is_reduced } in seeds {
            let share = if is_reduced { &mut shares[node].once } else { &mut shares[node].each };
            *share = plus(*share, grad);
        }
        for node in (0..self.steps.len()).rev().filter(|&node| leads[node]) {
            let (Shares { each, once }, step, value) =
                (shares[node], self.steps[node], values[node]);
            let total = match each {
                Some(each) if value.varies() => Some(each),
                Some(each) => plus(once, each.sum()),
                None => once,
            };
            let Some(grad) = total else { continue };
            if let Step::Input { operand, float } = step {
                found(operand, float, grad);
            }
            let is_each = value.varies() || matches!(step, Step::Sum(_));
            for (position, &argument) in step.arguments().iter().enumerate() {
                if leads[argument] {
                    let Shares { each, once } = &mut shares[argument];
                    let share = if is_each { each } else { once };
                    *share = plus(*share, pull(step, position, values, value, grad));
                }
            }
        }
    }
}

/// The gradient of the argument at `position`, from that of the step's `result`.
fn pull<'t>(
    step: Step,
    position: usize,
    values: &[Value<'t>],
    result: Value<'t>,
    grad: Value<'t>,
) -> Value<'t> {
    let argument = |position: usize| values[step.arguments()[position]];
    match (step, position) {
        (Step::Neg(_), _) | (Step::Binary(Binary::Sub, _), 1) => -grad,
        (Step::Binary(Binary::Mul, _), _) => grad * argument(1 - position),
        (Step::Binary(Binary::Div, _), 0) => grad / argument(1),
        (Step::Binary(Binary::Div, _), _) if argument(0).is_one() => -(grad * result * result),
        (Step::Binary(Binary::Div, _), _) => -(grad / argument(1) * result),
        (Step::Select(_), 1) => grad.constant(0.0).replace(&argument(0), grad),
        (Step::Select(_), _) => grad.fill(&argument(0), 0.0),
        (Step::Apply(function, _), _) => {
            let x = argument(0);
            match function {
                RealFunction::Abs => grad * x.fill(&x.above(0.0), 1.0).fill(&x.below(0.0), -1.0),
                RealFunction::Floor | RealFunction::PowerOfTwo => grad.constant(0.0),
                RealFunction::Sqrt => grad / result.times(2.0),
                RealFunction::Exp => grad * result,
                RealFunction::Log => grad / x,
                RealFunction::Log1p => grad / x.plus(1.0),
                RealFunction::Sin => grad * x.cos(),
                RealFunction::Cos => -grad * x.sin(),
                RealFunction::Tanh => grad * (-result.square()).plus(1.0),
                RealFunction::Atan => grad / x.square().plus(1.0),
                RealFunction::NormalCdf => {
                    grad * x.square().times(-0.5).exp().times(FRAC_1_SQRT_TAU)
                }
            }
        }
        _ => grad,
    }
}
