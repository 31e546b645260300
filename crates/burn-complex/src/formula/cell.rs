//! One step of an LSTM or a GRU at one cell, and its gradient.
//!
//! Both passes have the same form. A step multiplies the first values that it *carries* by a matrix, *reads*
//! some values of its own, and from all those computes what it carries on and what it *writes*.

use alloc::{vec, vec::Vec};

use super::real_functions::clamp;
use super::{Arithmetic, RealFunction, real_tanh};

/// The values of a cell's state: the hidden value, and then an LSTM's memory or the bias of a GRU's candidate.
pub const STATE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activation {
    Sigmoid,
    Tanh,
    Relu,
}

impl Activation {
    /// A shader's own `tanh` is NaN past 44 on Metal.
    fn of<R: Arithmetic>(self, x: R, is_shader: bool) -> R {
        match self {
            // A division would compile to a branch, which keeps a GPU from overlapping the gates.
            Self::Sigmoid => Self::Tanh.of(x.times(0.5), is_shader).times(0.5).plus(0.5),
            Self::Tanh if is_shader => real_tanh(x),
            Self::Tanh => x.apply(RealFunction::Tanh),
            Self::Relu => x.clone().fill(&x.below(0.0), 0.0),
        }
    }

    /// The gradient of the argument, from the result `y` and its gradient.
    fn back<R: Arithmetic>(self, y: &R, grad: R) -> R {
        match self {
            Self::Sigmoid => grad * (y.clone() * complement(y)),
            Self::Tanh => grad * complement(&y.clone().square()),
            Self::Relu => grad.fill(&y.is_zero(), 0.0),
        }
    }
}

fn complement<R: Arithmetic>(x: &R) -> R {
    x.constant(1.0) - x.clone()
}

fn first<R: Clone, const N: usize>(values: &[R]) -> [R; N] {
    core::array::from_fn(|at| values[at].clone())
}

/// The options of an LSTM, whose gates are in the order input, forget, candidate, output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LstmCell {
    /// Of the gates, of the candidate, and of the memory on its way out.
    pub activations: [Activation; 3],
    /// Whether the forget gate is one minus the input gate.
    pub is_coupled: bool,
    /// The bits of the f64 that bounds the memory.
    pub clip: Option<u64>,
}

impl LstmCell {
    /// PyTorch's.
    pub const PLAIN: Self = Self {
        activations: [Activation::Sigmoid, Activation::Tanh, Activation::Tanh],
        is_coupled: false,
        clip: None,
    };

    fn clipped<R: Arithmetic>(self, memory: R) -> R {
        self.clip.into_iter().fold(memory, |memory, bound| clamp(memory, f64::from_bits(bound)))
    }

    fn forward<R: Arithmetic>(self, [state, products, read]: [&[R]; 3], is_shader: bool) -> Vec<R> {
        let ([gate, squash, last], [hidden, memory]) = (self.activations, first(state));
        let activated =
            |by: Activation, at: usize| by.of(read[at].clone() + products[at].clone(), is_shader);
        let (input, candidate, output) =
            (activated(gate, 0), activated(squash, 2), activated(gate, 3));
        let forget = if self.is_coupled { complement(&input) } else { activated(gate, 1) };
        let next =
            self.clipped(forget.clone() * memory.clone() + input.clone() * candidate.clone());
        let shown = output.clone() * last.of(next.clone(), is_shader);
        vec![shown.clone(), next, shown, hidden, memory, input, forget, candidate, output]
    }

    fn backward<R: Arithmetic>(
        self,
        [grad, later]: [R; 2],
        trace: &[R],
        is_shader: bool,
    ) -> Vec<R> {
        let ([gate, squash, last], [_, memory, input, forget, candidate, output]) =
            (self.activations, first(trace));
        let next = forget.clone() * memory.clone() + input.clone() * candidate.clone();
        let shown = last.of(self.clipped(next.clone()), is_shader);
        let mut total = later + last.back(&shown, grad.clone() * output.clone());
        if let Some(bound) = self.clip {
            total = total.fill(&next.abs().above(f64::from_bits(bound)), 0.0);
        }
        let zero = total.constant(0.0);
        let (by_input, by_forget) = match self.is_coupled {
            true => (candidate.clone() - memory, zero.clone()),
            false => (candidate.clone(), gate.back(&forget, total.clone() * memory)),
        };
        let gates = [
            gate.back(&input, total.clone() * by_input),
            by_forget,
            squash.back(&candidate, total.clone() * input),
            gate.back(&output, grad * shown),
        ];
        [&gates[..], &[zero, total * forget], &gates].concat()
    }
}

/// The gates are in the order reset, update, candidate.
fn gru_forward<R: Arithmetic>([state, products, read]: [&[R]; 3], is_shader: bool) -> Vec<R> {
    let [hidden, bias] = first(state);
    let [reset, update] =
        [0, 1].map(|at| Activation::Sigmoid.of(read[at].clone() + products[at].clone(), is_shader));
    let recalled = products[2].clone() + bias.clone();
    let candidate =
        Activation::Tanh.of(read[2].clone() + reset.clone() * recalled.clone(), is_shader);
    let next = candidate.clone() + update.clone() * (hidden.clone() - candidate.clone());
    vec![next.clone(), bias, next, hidden, reset, update, candidate, recalled]
}

fn gru_backward<R: Arithmetic>([grad, of_bias]: [R; 2], trace: &[R]) -> Vec<R> {
    let [hidden, reset, update, candidate, recalled] = first(trace);
    let of_candidate = Activation::Tanh.back(&candidate, grad.clone() * complement(&update));
    let gates = [
        Activation::Sigmoid.back(&reset, of_candidate.clone() * recalled),
        Activation::Sigmoid.back(&update, grad.clone() * (hidden - candidate)),
        of_candidate.clone() * reset,
    ];
    let state = [grad * update, of_bias + gates[2].clone()];
    [&gates[..], &state, &gates[..2], &[of_candidate], &gates].concat()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    Lstm(LstmCell),
    Gru,
}

impl Cell {
    pub fn gates(self) -> usize {
        if self == Self::Gru { 3 } else { 4 }
    }

    /// The values that a step saves for its gradient, of which the first is the hidden value before it.
    fn traced(self) -> usize {
        if self == Self::Gru { 5 } else { 6 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pass {
    /// Carries the state, reads the input's share of each gate, and writes the hidden value.
    Inference,
    /// Also writes the trace.
    Forward,
    /// Carries the gradients of the products and of the state, and reads the trace and the hidden value's
    /// gradient. Writes the gradient of the input's shares, and then of the products if that differs.
    Backward,
}

/// What one step does at one cell. Its methods count values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Update {
    pub cell: Cell,
    pub pass: Pass,
}

impl Update {
    /// The carried values that the matrix takes, and the products that it gives.
    pub fn matrix(self) -> [usize; 2] {
        if self.pass == Pass::Backward { [self.cell.gates(), 1] } else { [1, self.cell.gates()] }
    }

    pub fn carried(self) -> usize {
        STATE + if self.pass == Pass::Backward { self.cell.gates() } else { 0 }
    }

    /// For each tensor that is read.
    pub fn reads(self) -> Vec<usize> {
        match self.pass {
            Pass::Backward => vec![self.cell.traced(), 1],
            _ => vec![self.cell.gates()],
        }
    }

    /// For each tensor that is written.
    pub fn writes(self) -> Vec<usize> {
        match self.pass {
            Pass::Inference => vec![1],
            Pass::Forward => vec![1, self.cell.traced()],
            Pass::Backward => vec![self.cell.gates(); 1 + usize::from(self.cell == Cell::Gru)],
        }
    }

    /// Maps the carried values, the products and the read values to the next carried and the written ones.
    pub fn apply<R: Arithmetic>(self, arguments: &[R], is_shader: bool) -> Vec<R> {
        let (carried, rest) = arguments.split_at(self.carried());
        let (products, read) = rest.split_at(self.matrix()[1]);
        let grads = || {
            let [hidden, other] = first(&carried[self.cell.gates()..]);
            [hidden + read[self.cell.traced()].clone() + products[0].clone(), other]
        };
        let mut results = match (self.cell, self.pass) {
            (Cell::Lstm(lstm), Pass::Backward) => lstm.backward(grads(), read, is_shader),
            (Cell::Lstm(lstm), _) => lstm.forward([carried, products, read], is_shader),
            (Cell::Gru, Pass::Backward) => gru_backward(grads(), read),
            (Cell::Gru, _) => gru_forward([carried, products, read], is_shader),
        };
        results.truncate(self.carried() + self.writes().iter().sum::<usize>());
        results
    }

    /// All that [`Self::apply`] takes.
    #[allow(dead_code, reason = "the features may list no backend")]
    pub fn arguments(self) -> usize {
        self.carried() + self.matrix()[1] + self.reads().iter().sum::<usize>()
    }
}
