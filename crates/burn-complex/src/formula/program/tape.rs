//! Records the steps that a formula takes.

use alloc::{vec, vec::Vec};
use core::cell::RefCell;
use core::ops::{Add, Div, Mul, Neg, Sub};

use super::{Binary, Node, Program, Role, Step, Written, reached};
use crate::formula::{Arithmetic, Comparison, Parts, RealFunction};

/// A program that is being recorded.
pub struct Tape {
    steps: RefCell<Vec<(Step, Role)>>,
    scalars: RefCell<Vec<f64>>,
    /// The number of terms in each sum.
    terms: usize,
    is_double: bool,
    is_tracked: bool,
}

/// A real value of a formula being recorded. It stands for one float at each position.
#[derive(Clone, Copy)]
pub struct Value<'t> {
    tape: &'t Tape,
    pub(crate) node: Node,
}

impl Tape {
    pub(crate) fn new(terms: usize, is_double: bool, is_tracked: bool) -> Self {
        let steps = RefCell::new(Vec::with_capacity(128));
        Self { steps, scalars: RefCell::default(), terms, is_double, is_tracked }
    }

    pub(super) fn push(&self, step: Step) -> Value<'_> {
        let mut role = Role::default();
        for &argument in step.arguments() {
            let Role { varies, stage } = self.steps.borrow()[argument].1;
            role = Role { varies: role.varies || varies, stage: role.stage.max(stage) };
        }
        if let Step::Sum(_) = step {
            role = Role { varies: false, stage: role.stage + 1 };
        }
        self.push_as(step, role)
    }

    fn push_as(&self, step: Step, role: Role) -> Value<'_> {
        let mut steps = self.steps.borrow_mut();
        steps.push((step, role));
        Value { tape: self, node: steps.len() - 1 }
    }

    pub(crate) fn input(&self, operand: usize, float: usize, varies: bool) -> Value<'_> {
        self.push_as(Step::Input { operand, float }, Role { varies, stage: 0 })
    }

    /// A number passed at run time, so that changing it needs no new kernel.
    pub fn scalar(&self, value: f64) -> Value<'_> {
        let mut scalars = self.scalars.borrow_mut();
        scalars.push(value);
        self.push(Step::Scalar(scalars.len() - 1))
    }

    /// Drops the steps that `outputs` do not need. Returns the program, the values of its scalars, and the
    /// original indices of the operands that it reads. Steps, scalars and operands are renumbered.
    pub(crate) fn finish(self, mut outputs: Vec<Written>) -> (Program, Vec<f64>, Vec<usize>) {
        let (recorded, roles): (Vec<_>, Vec<_>) = self.steps.into_inner().into_iter().unzip();
        let roots: Vec<_> = outputs.iter().flat_map(|output| &output.floats).copied().collect();
        let (kept, given) = (reached(&recorded, &roots, |_| false), self.scalars.into_inner());

        let (mut renamed, mut scalars, mut operands) = (vec![0; recorded.len()], vec![], vec![]);
        let mut steps = Vec::with_capacity(kept.len());
        for &node in &kept {
            renamed[node] = steps.len();
            steps.push(match recorded[node] {
                Step::Scalar(at) => {
                    scalars.push(given[at]);
                    Step::Scalar(scalars.len() - 1)
                }
                Step::Input { operand, float } => {
                    if operands.last() != Some(&operand) {
                        operands.push(operand);
                    }
                    Step::Input { operand: operands.len() - 1, float }
                }
                step => step.map(|argument| renamed[argument]),
            });
        }
        for float in outputs.iter_mut().flat_map(|output| &mut output.floats) {
            *float = renamed[*float];
        }
        let roles = kept.iter().map(|&node| roles[node]).collect();
        (Program { steps, roles, outputs }, scalars, operands)
    }
}

impl Value<'_> {
    pub(crate) fn varies(self) -> bool {
        self.tape.steps.borrow()[self.node].1.varies
    }

    pub(super) fn is_one(self) -> bool {
        self.tape.steps.borrow()[self.node].0 == Step::Constant(1f64.to_bits())
    }

    /// The sum over the reduced axes.
    pub fn sum(self) -> Self {
        self.tape.push(Step::Sum(self.node))
    }

    /// The mean over the reduced axes.
    pub fn mean(self) -> Self {
        self.sum() / self.tape.scalar(self.tape.terms as f64)
    }

    /// The same value, through which no gradient flows.
    pub fn frozen(self) -> Self {
        self.tape.push(Step::Frozen(self.node))
    }

    /// [`Tape::scalar`] of this value's tape.
    pub fn scalar(self, value: f64) -> Self {
        self.tape.scalar(value)
    }

    /// `max(self, floor)`, except that a NaN stays NaN.
    pub fn at_least(self, floor: Self) -> Self {
        self.replace(&self.compare(Comparison::Less, &floor), floor)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator for Value<'_> {
            type Output = Self;

            fn $method(self, rhs: Self) -> Self {
                self.tape.push(Step::Binary(Binary::$operator, [self.node, rhs.node]))
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.tape.push(Step::Neg(self.node))
    }
}

impl Arithmetic for Value<'_> {
    type Mask = Self;

    fn is_double(&self) -> bool {
        self.tape.is_double
    }

    fn is_tracked(&self) -> bool {
        self.tape.is_tracked
    }

    fn constant(&self, value: f64) -> Self {
        self.tape.push(Step::Constant(value.to_bits()))
    }

    fn apply(self, function: RealFunction) -> Self {
        self.tape.push(Step::Apply(function, self.node))
    }

    fn compare(&self, comparison: Comparison, rhs: &Self) -> Self {
        self.tape.push(Step::Compare(comparison, [self.node, rhs.node]))
    }

    fn replace(self, mask: &Self, other: Self) -> Self {
        self.tape.push(Step::Select([mask.node, other.node, self.node]))
    }
}

impl<'t> Parts<Value<'t>> {
    /// `z / |z|` and `|z|`. At zero the direction is zero with a zero gradient, and the magnitude is 1.
    /// Unlike `sign` and `magnitude`, both can be differentiated step by step there.
    pub fn direction_and_magnitude(self) -> (Self, Value<'t>) {
        // Neither result depends on the scale, which only keeps the squares in range.
        let at_origin = self.is_zero();
        let least = if self.re.is_double() { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
        let size = self.re.abs().at_least(self.im.abs());
        let scale = size
            .fill(&size.below(least), least)
            .fill(&at_origin, 1.0)
            .fill(&size.above(1.0 / least), 1.0 / least);
        let (scale, inverse) = (scale.frozen(), scale.frozen().recip());
        let scaled = self.map(|part| part.fill(&at_origin, 0.0) * inverse);
        let length = scaled.dot(scaled).fill(&at_origin, 1.0).sqrt();
        (scaled.scale(length.recip()), length * scale)
    }

    /// `|z|`, whose gradient at zero is zero.
    pub fn modulus(self) -> Value<'t> {
        let halves = self.re.abs().times(0.5) + self.im.abs().times(0.5);
        let finite = self.direction_and_magnitude().1.fill(&self.is_zero(), 0.0);
        finite.replace(&halves.above(self.re.largest()), self.size())
    }
}
