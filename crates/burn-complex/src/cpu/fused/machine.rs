//! Interprets a program over blocks of positions, so that each step is one short vectorised loop.

use alloc::{vec, vec::Vec};

use bytemuck::{cast, cast_slice};

use super::single;
use crate::cpu::CpuFloat;
use crate::cpu::scaled::power_of_two;
use crate::formula::program::{Binary, Node, Program, Step};
use crate::formula::{Comparison, RealFunction};

/// Positions per block: enough to amortise the dispatch of a step, and few enough for the L1 cache.
pub(in crate::cpu) const BLOCK: usize = 256;

/// A program's steps after register allocation. The first registers hold the sources and are never reused.
pub(in crate::cpu) struct Routine {
    pub sources: Vec<Node>,
    steps: Vec<(Step, usize)>,
    /// The register of each step of the program.
    homes: Vec<usize>,
    registers: usize,
}

impl Routine {
    /// Builds the routine that computes `roots` from the known nodes, which become its sources.
    pub fn new(program: &Program, roots: &[Node], is_known: impl Fn(Node) -> bool) -> Self {
        let (sources, computed): (Vec<_>, Vec<_>) =
            program.needs(roots, &is_known).into_iter().partition(|&node| is_known(node));
        let mut last_use = vec![0; program.steps.len()];
        for &node in &computed {
            program.steps[node].arguments().iter().for_each(|&argument| last_use[argument] = node);
        }
        sources.iter().chain(roots).for_each(|&node| last_use[node] = Node::MAX);

        let (mut homes, mut registers) = (vec![0; program.steps.len()], sources.len());
        sources.iter().enumerate().for_each(|(register, &node)| homes[node] = register);
        let (mut steps, mut free) = (Vec::new(), Vec::new());
        for node in computed {
            homes[node] = free.pop().unwrap_or(registers);
            registers = registers.max(homes[node] + 1);
            steps.push((program.steps[node].map(|argument| homes[argument]), homes[node]));
            for &argument in program.steps[node].arguments() {
                if last_use[argument] == node {
                    last_use[argument] = Node::MAX;
                    free.push(homes[argument]);
                }
            }
        }
        Self { sources, steps, homes, registers }
    }
}

pub(in crate::cpu) struct Machine<'a, F> {
    routine: &'a Routine,
    pub registers: Vec<Vec<F>>,
    /// For a source that is contiguous in memory, the slice to read in place of its register.
    pub borrowed: Vec<Option<&'a [F]>>,
}

impl<'a, F: CpuFloat> Machine<'a, F> {
    pub fn new(routine: &'a Routine, len: usize) -> Self {
        let registers = vec![vec![F::zero(); len.min(BLOCK)]; routine.registers];
        Self { routine, registers, borrowed: vec![None; routine.registers] }
    }

    #[inline(always)]
    fn register(&self, register: usize) -> &[F] {
        self.borrowed[register].unwrap_or(&self.registers[register])
    }

    /// The values of a root, after [`Self::run`].
    #[inline(always)]
    pub fn values(&self, node: Node) -> &[F] {
        self.register(self.routine.homes[node])
    }

    /// Calls `meanwhile` before each step.
    #[inline(always)]
    pub fn run(&mut self, len: usize, mut meanwhile: impl FnMut()) {
        for &(step, home) in &self.routine.steps {
            meanwhile();
            let mut result = core::mem::take(&mut self.registers[home]);
            self.compute(step, &mut result[..len]);
            self.registers[home] = result;
        }
    }

    /// Evaluates one step into `result`. A comparison gives one or zero.
    #[inline(always)]
    fn compute(&self, step: Step, result: &mut [F]) {
        let len = result.len();
        macro_rules! each {
            (|$($argument:ident),*| $value:expr) => {{
                $(let $argument = &self.register($argument)[..len];)*
                for at in 0..len {
                    $(let $argument = $argument[at];)*
                    result[at] = $value;
                }
            }};
        }
        let (yes, no, is_single) = (F::one(), F::zero(), size_of::<F>() == size_of::<f32>());
        match step {
            Step::Frozen(x) => each!(|x| x),
            Step::Neg(x) => each!(|x| -x),
            Step::Binary(Binary::Add, [x, y]) => each!(|x, y| x + y),
            Step::Binary(Binary::Sub, [x, y]) => each!(|x, y| x - y),
            Step::Binary(Binary::Mul, [x, y]) => each!(|x, y| x * y),
            Step::Binary(Binary::Div, [x, y]) => each!(|x, y| x / y),
            Step::Compare(Comparison::Less, [x, y]) => each!(|x, y| if x < y { yes } else { no }),
            Step::Compare(Comparison::Equal, [x, y]) => each!(|x, y| if x == y { yes } else { no }),
            Step::Compare(Comparison::Greater, [x, y]) => {
                each!(|x, y| if x > y { yes } else { no })
            }
            Step::Select([mask, x, y]) => each!(|mask, x, y| if mask == no { y } else { x }),
            Step::Apply(RealFunction::Abs, x) => each!(|x| x.abs()),
            Step::Apply(RealFunction::Floor, x) => each!(|x| x.floor()),
            Step::Apply(RealFunction::PowerOfTwo, x) if is_single => {
                each!(|x| cast(single::power_of_two(cast(x))))
            }
            Step::Apply(RealFunction::PowerOfTwo, x) => {
                each!(|x| F::from_elem(power_of_two(x.elem::<f64>() as i64)))
            }
            Step::Apply(RealFunction::Sqrt, x) => each!(|x| x.sqrt()),
            Step::Apply(RealFunction::Exp, x) if is_single => each!(|x| cast(single::exp(cast(x)))),
            Step::Apply(RealFunction::Exp, x) => each!(|x| x.exp()),
            Step::Apply(RealFunction::Log, x) if is_single => each!(|x| cast(single::log(cast(x)))),
            Step::Apply(RealFunction::Log, x) => each!(|x| x.ln()),
            Step::Apply(RealFunction::Log1p, x) => each!(|x| x.ln_1p()),
            Step::Apply(function @ (RealFunction::Sin | RealFunction::Cos), x)
                if is_single && single::are_moderate(cast_slice(&self.register(x)[..len])) =>
            {
                let quarters = u32::from(function == RealFunction::Cos);
                each!(|x| cast(single::sine(cast(x), quarters)))
            }
            Step::Apply(RealFunction::Sin, x) => each!(|x| x.sin()),
            Step::Apply(RealFunction::Cos, x) => each!(|x| x.cos()),
            Step::Apply(RealFunction::Tanh, x) if is_single => {
                each!(|x| cast(single::tanh(cast(x))))
            }
            Step::Apply(RealFunction::Tanh, x) => each!(|x| x.tanh()),
            Step::Apply(RealFunction::Atan, x) => each!(|x| x.atan()),
            Step::Apply(RealFunction::Erf, x) if is_single => each!(|x| cast(single::erf(cast(x)))),
            Step::Apply(RealFunction::Erf, x) => each!(|x| cast(libm::erf(cast(x)))),
            Step::Input { .. } | Step::Scalar(_) | Step::Constant(_) | Step::Sum(_) => {
                unreachable!("{step:?} is a source")
            }
        }
    }
}
