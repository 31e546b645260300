//! A formula as plain data: recorded once from ordinary code, and then run by a kernel, by the CPU or
//! as tensor ops.
//!
//! A program is evaluated at each position of a shape, and may sum over some axes, the *reduced* axes. A
//! value is *uniform* if it is the same along the reduced axes, as every sum is; otherwise it *varies*. A
//! value's *stage* is the number of rounds of reductions that must finish before it can be computed.
#![cfg_attr(
    not(any(feature = "cubecl", feature = "flex", feature = "ndarray")),
    allow(dead_code, reason = "only native bodies run a program in stages")
)]

mod gradient;
mod tape;

use alloc::{vec, vec::Vec};

use super::{Comparison, RealFunction};

pub(crate) use gradient::Seed;
pub use tape::{Tape, Value};

/// The position of a step in its program.
pub(crate) type Node = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// One of the floats that an operand has at each position.
    Input {
        operand: usize,
        float: usize,
    },
    /// A number that may change between runs.
    Scalar(usize),
    /// The bits of an f64.
    Constant(u64),
    Neg(Node),
    Apply(RealFunction, Node),
    Binary(Binary, [Node; 2]),
    Compare(Comparison, [Node; 2]),
    /// `[condition, value if true, value if false]`.
    Select([Node; 3]),
    /// The same value, through which no gradient flows.
    Frozen(Node),
    Sum(Node),
}

impl Step {
    pub fn arguments(&self) -> &[Node] {
        match self {
            Self::Input { .. } | Self::Scalar(_) | Self::Constant(_) => &[],
            Self::Neg(only) | Self::Apply(_, only) | Self::Frozen(only) | Self::Sum(only) => {
                core::slice::from_ref(only)
            }
            Self::Binary(_, pair) | Self::Compare(_, pair) => pair,
            Self::Select(triple) => triple,
        }
    }

    pub fn map(self, new: impl Fn(Node) -> Node) -> Self {
        match self {
            Self::Input { .. } | Self::Scalar(_) | Self::Constant(_) => self,
            Self::Neg(only) => Self::Neg(new(only)),
            Self::Apply(function, only) => Self::Apply(function, new(only)),
            Self::Binary(op, pair) => Self::Binary(op, pair.map(new)),
            Self::Compare(comparison, pair) => Self::Compare(comparison, pair.map(new)),
            Self::Select(triple) => Self::Select(triple.map(new)),
            Self::Frozen(only) => Self::Frozen(new(only)),
            Self::Sum(only) => Self::Sum(new(only)),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Role {
    pub varies: bool,
    pub stage: u8,
}

/// One tensor that a program writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Written {
    pub floats: Vec<Node>,
    /// Whether it has the reduced shape instead of the full shape.
    pub is_reduced: bool,
}

/// A recorded formula. Each step comes after its arguments, and contributes to an output.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    pub roles: Vec<Role>,
    pub outputs: Vec<Written>,
}

/// The work of one stage, done in one loop over all positions.
pub(crate) struct Stage {
    /// The full-shape outputs that this stage writes.
    pub outputs: Vec<usize>,
    /// The sums that this stage accumulates, as `(sum, summand)`.
    pub sums: Vec<(Node, Node)>,
    /// The nodes that this stage evaluates: the floats of `outputs` and the summands of `sums`.
    pub roots: Vec<Node>,
}

impl Program {
    /// Records a formula of `count` floats, which are those of one operand. Its results make one output.
    pub fn of(
        count: usize,
        is_double: bool,
        formula: impl for<'t> FnOnce(&[Value<'t>]) -> Vec<Value<'t>>,
    ) -> Self {
        let tape = Tape::new(1, is_double, false);
        let arguments: Vec<_> = (0..count).map(|float| tape.input(0, float, true)).collect();
        let floats = formula(&arguments).iter().map(|result| result.node).collect();
        tape.finish(vec![Written { floats, is_reduced: false }]).0
    }

    /// Each sum, as `(sum, summand)`.
    pub fn sums(&self) -> impl Iterator<Item = (Node, Node)> {
        self.steps.iter().enumerate().filter_map(|(node, step)| match step {
            Step::Sum(term) => Some((node, *term)),
            _ => None,
        })
    }

    pub fn last_stage(&self) -> u8 {
        self.roles.iter().map(|role| role.stage).max().unwrap_or(0)
    }

    /// The indices of the outputs that have the reduced shape.
    pub fn reduced_outputs(&self) -> impl Iterator<Item = usize> {
        (0..self.outputs.len()).filter(|&at| self.outputs[at].is_reduced)
    }

    /// The nodes that depend on the choice of reduced axes: the sums, and the floats of the reduced outputs.
    pub fn reductions(&self) -> Vec<Node> {
        self.sums().map(|(sum, _)| sum).chain(self.floats_of(self.reduced_outputs())).collect()
    }

    pub fn floats_of(&self, outputs: impl IntoIterator<Item = usize>) -> Vec<Node> {
        outputs.into_iter().flat_map(|at| &self.outputs[at].floats).copied().collect()
    }

    /// The outputs and sums that can first be computed once `stage` rounds of reductions have finished.
    pub fn stage(&self, stage: u8) -> Stage {
        let is_due = |&at: &usize| {
            let Written { floats, is_reduced } = &self.outputs[at];
            !is_reduced && floats.iter().map(|&node| self.roles[node].stage).max() == Some(stage)
        };
        let outputs: Vec<_> = (0..self.outputs.len()).filter(is_due).collect();
        let sums: Vec<_> =
            self.sums().filter(|&(_, term)| self.roles[term].stage == stage).collect();
        let mut roots = self.floats_of(outputs.iter().copied());
        roots.extend(sums.iter().map(|&(_, term)| term));
        Stage { outputs, sums, roots }
    }

    /// The steps that `roots` need, in order. The search stops at sums and at known values.
    pub fn needs(&self, roots: &[Node], is_known: impl Fn(Node) -> bool) -> Vec<Node> {
        let stops = |node: Node| is_known(node) || matches!(self.steps[node], Step::Sum(_));
        reached(&self.steps, roots, stops)
    }
}

fn reached(steps: &[Step], roots: &[Node], stops: impl Fn(Node) -> bool) -> Vec<Node> {
    let mut is_reached = vec![false; steps.len()];
    roots.iter().for_each(|&root| is_reached[root] = true);
    for node in (0..steps.len()).rev() {
        if is_reached[node] && !stops(node) {
            steps[node].arguments().iter().for_each(|&argument| is_reached[argument] = true);
        }
    }
    (0..steps.len()).filter(|&node| is_reached[node]).collect()
}
