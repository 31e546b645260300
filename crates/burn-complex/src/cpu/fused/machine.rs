//! Interprets a program over blocks of positions, so that each step is one short vectorised loop.

use alloc::{vec, vec::Vec};
use core::f64::consts::FRAC_1_SQRT_2;

use bytemuck::{cast, cast_slice};

use super::routine::{Instruction, Routine};
use super::single;
use crate::cpu::scaled::power_of_two;
use crate::cpu::{CpuFloat, LINE_BYTES, to_line_start};
use crate::formula::program::{Binary, Node, Step};
use crate::formula::{Comparison, RealFunction};

/// The fewest positions per block: enough to amortise the dispatch of a step, and few enough for the L1 cache.
pub(in crate::cpu) const BLOCK: usize = 512;

/// The positions per block of a routine. One with few registers has room for more.
pub(super) fn block_len(routine: &Routine) -> usize {
    BLOCK << (16 / routine.registers).clamp(1, 4).ilog2()
}

pub(in crate::cpu) struct Machine<'a, F> {
    routine: &'a Routine,
    /// The registers, `pitch` floats apart from `start` on.
    floats: Vec<F>,
    start: usize,
    pitch: usize,
    /// For a value that is contiguous in memory, the slice to read in place of its register.
    pub borrowed: Vec<Option<&'a [F]>>,
    /// For a step whose result is an output, the slice to write in the next run, in place of its register.
    pub targets: Vec<Option<&'a mut [F]>>,
}

impl<'a, F: CpuFloat> Machine<'a, F> {
    /// For blocks of up to `len` positions.
    pub fn new(routine: &'a Routine, len: usize) -> Self {
        let line = LINE_BYTES / size_of::<F>();
        let pitch = len.next_multiple_of(line);
        let floats = vec![F::zero(); routine.registers * pitch + line];
        let start = to_line_start(&floats);
        let targets = routine.steps.iter().map(|_| None).collect();
        Self { routine, floats, start, pitch, borrowed: vec![None; routine.registers], targets }
    }

    /// The register of a source, by its position among the routine's.
    #[inline(always)]
    pub fn source(&mut self, at: usize) -> &mut [F] {
        &mut self.floats[self.start + at * self.pitch..][..self.pitch]
    }

    /// The values of a root, after [`Self::run`].
    #[inline(always)]
    pub fn values(&self, node: Node) -> &[F] {
        let home = self.routine.homes[node];
        self.borrowed[home].unwrap_or(&self.floats[self.start + home * self.pitch..][..self.pitch])
    }

    /// Computes `padded` positions, of which only the first `len` count. Calls `meanwhile` before each step.
    #[inline(always)]
    pub fn run(&mut self, [len, padded]: [usize; 2], mut meanwhile: impl FnMut()) {
        let (registers, pitch) = (&mut self.floats[self.start..], self.pitch);
        for (&(step, home), target) in self.routine.steps.iter().zip(&mut self.targets) {
            meanwhile();
            let (before, rest) = registers.split_at_mut(home * pitch);
            let ((register, after), mut target) = (rest.split_at_mut(pitch), target.take());
            let others =
                Arguments { around: [before, after], home, pitch, borrowed: &self.borrowed };
            others.compute(step, target.as_deref_mut().unwrap_or(&mut register[..padded]), len);
            self.borrowed[home] = target.map(|written| &*written);
        }
    }
}

/// The registers before and after the one that a step writes.
struct Arguments<'a, F> {
    around: [&'a [F]; 2],
    home: usize,
    pitch: usize,
    borrowed: &'a [Option<&'a [F]>],
}

impl<F: CpuFloat> Arguments<'_, F> {
    #[inline(always)]
    fn register(&self, register: usize) -> &[F] {
        match self.borrowed[register] {
            Some(floats) => floats,
            None if register < self.home => &self.around[0][register * self.pitch..],
            None => &self.around[1][(register - self.home - 1) * self.pitch..],
        }
    }

    /// Evaluates one step into `result`, of which the first `wanted` floats count. A comparison gives one or zero.
    #[inline(always)]
    fn compute(&self, instruction: Instruction, result: &mut [F], wanted: usize) {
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
        macro_rules! compared {
            ($how:ident, |$x:ident, $y:ident $(, $more:ident)*| $then:ident, $or_else:ident) => {
                match $how {
                    Comparison::Less => each!(|$x, $y $(, $more)*| if $x < $y { $then } else { $or_else }),
                    Comparison::AtMost => each!(|$x, $y $(, $more)*| if $x <= $y { $then } else { $or_else }),
                    Comparison::Equal => each!(|$x, $y $(, $more)*| if $x == $y { $then } else { $or_else }),
                    Comparison::Greater => each!(|$x, $y $(, $more)*| if $x > $y { $then } else { $or_else }),
                }
            };
        }
        let step = match instruction {
            Instruction::Step(step) => step,
            Instruction::Choose(how, [x, y, then, or_else]) => {
                return compared!(how, |x, y, then, or_else| then, or_else);
            }
        };
        match step {
            Step::Neg(x) => each!(|x| -x),
            Step::Binary(Binary::Add, [x, y]) => each!(|x, y| x + y),
            Step::Binary(Binary::Sub, [x, y]) => each!(|x, y| x - y),
            Step::Binary(Binary::Mul, [x, y]) => each!(|x, y| x * y),
            Step::Binary(Binary::Div, [x, y]) => each!(|x, y| x / y),
            Step::Compare(how, [x, y]) => compared!(how, |x, y| yes, no),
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
                if is_single && single::are_moderate(cast_slice(&self.register(x)[..wanted])) =>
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
            Step::Apply(RealFunction::NormalCdf, x) if is_single => {
                each!(|x| cast(single::normal_cdf(cast(x))))
            }
            Step::Apply(RealFunction::NormalCdf, x) => {
                each!(|x| cast(libm::erfc(-cast::<F, f64>(x) * FRAC_1_SQRT_2) / 2.0))
            }
            Step::Input { .. }
            | Step::Scalar(_)
            | Step::Constant(_)
            | Step::Sum(_)
            | Step::Frozen(_) => {
                unreachable!("a routine does not compute {step:?}")
            }
        }
    }
}
