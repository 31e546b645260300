//! The body of a fused kernel. In each stage a thread computes the uniform values and loops over its terms;
//! then the cube adds the threads' sums in a tree. There are no atomics, so results are deterministic.

use alloc::{vec, vec::Vec};

use cubecl::ir::{ManagedVariable, Variable};

use super::Signature;
use super::code::Code;
use super::tensors::{Cursor, Tensors};
use crate::formula::program::{Node, Program, Stage, Step};
use crate::plan::fused::Grid;

/// The most terms in one running sum.
const RUN: usize = 64;

pub(super) struct Arguments<'a> {
    pub tensors: Tensors<'a>,
    /// The partial sums, shaped `[sums, shares, outputs]`, if each stage is a launch of its own.
    pub partials: Option<Variable>,
    pub grid: Grid<Variable>,
    /// The lengths of the kept and of the summed axes, less the outermost.
    pub lens: [Vec<Variable>; 2],
    pub scalars: Vec<Variable>,
}

type Known = Vec<Option<Variable>>;

struct Thread<'a> {
    signature: &'a Signature,
    program: &'a Program,
    arguments: &'a Arguments<'a>,
    position: Variable,
    way: Variable,
    share: Variable,
    /// A surplus thread is clamped to the last output for reads, and writes nothing.
    output: Variable,
    is_live: Variable,
    shared: Option<Variable>,
}

pub(super) fn write(code: &mut Code<'_>, signature: &Signature, arguments: &Arguments<'_>) {
    let (thread, program) = (Thread::new(code, signature, arguments), &*signature.program);
    let mut origin = Cursor::at_output(code, &arguments.tensors, thread.output, &arguments.lens[0]);
    let mut uniform: Known = vec![None; program.steps.len()];
    if let Some(partials) = arguments.partials {
        let is_sum = |node: &Node| matches!(program.steps[*node], Step::Sum(_));
        let earlier: Vec<_> = signature.needs().into_iter().filter(is_sum).collect();
        for (&sum, total) in earlier.iter().zip(thread.gather(code, partials, &earlier)) {
            uniform[sum] = Some(total);
        }
    }

    for stage in signature.stages.clone() {
        let work = program.stage(stage);
        if work.roots.is_empty() {
            continue;
        }
        let mut needed = program.needs(&work.roots, |_| false);
        needed.retain(|&node| !program.roles[node].varies);
        thread.evaluate(code, &mut origin, 0, &needed, &mut uniform);
        let own = thread.walk(code, &origin, &work, &uniform);
        for (&(sum, _), total) in work.sums.iter().zip(thread.add_ways(code, &own)) {
            uniform[sum] = Some(total);
        }
        if let Some(partials) = arguments.partials {
            thread.as_first_way(code, |code| {
                for &(sum, _) in &work.sums {
                    let index = thread.partial(code, sum, thread.share);
                    code.write(partials, index, &values(&uniform, &[sum]));
                }
            });
        }
    }

    let reduced = signature.reduced_outputs();
    if !reduced.is_empty() {
        let is_first_share = code.below(thread.share, code.size(1));
        thread.as_first_way(code, |code| {
            code.when(is_first_share, |code| {
                let needed = program.needs(&program.floats_of(reduced.clone()), |_| false);
                thread.evaluate(code, &mut origin, 0, &needed, &mut uniform);
                for &output in &reduced {
                    let floats = values(&uniform, &program.outputs[output].floats);
                    origin.write(code, signature.tensor_of(output), &[floats]);
                }
            });
        });
    }
}

fn values(known: &Known, nodes: &[Node]) -> Vec<Variable> {
    nodes.iter().map(|&node| known[node].expect("a step comes after its arguments")).collect()
}

fn zeros(code: &mut Code<'_>, count: usize) -> Vec<ManagedVariable> {
    (0..count).map(|_| code.mutable(code.number(0.0))).collect()
}

impl<'a> Thread<'a> {
    fn new(code: &mut Code<'_>, signature: &'a Signature, arguments: &'a Arguments<'a>) -> Self {
        let (Grid { outputs, width, ways, cubes_across, shares, .. }, [position, cube]) =
            (arguments.grid, code.position());
        let (row, column) = (code.div(position, width), code.rem(position, width));
        let (way, band) = (code.rem(row, ways), code.div(row, ways));
        let (share, across) = (code.div(cube, cubes_across), code.rem(cube, cubes_across));
        let (own, per_cube) =
            (code.advance(column, band, width), code.div(code.size(signature.threads), ways));
        let wanted = code.advance(own, across, per_cube);

        let has_share = code.below(share, shares);
        let wanted = code.select(has_share, wanted, outputs);
        let share = match signature.is_reversed {
            true => {
                let later = code.add(share, code.size(1));
                code.sub(shares, later)
            }
            false => share,
        };
        let (is_live, last) = (code.below(wanted, outputs), code.sub(outputs, code.size(1)));
        let (output, program) = (code.min(wanted, last), &*signature.program);
        let slots = program.sums().count() * signature.threads;
        let shared = (slots > 0).then(|| *code.scope.create_shared_array(code.float, slots, None));
        Self { signature, program, arguments, position, way, share, output, is_live, shared }
    }

    fn as_first_way(&self, code: &mut Code<'_>, body: impl FnOnce(&mut Code<'_>)) {
        let is_first = code.below(self.way, code.size(1));
        code.when(self.is_live, |code| code.when(is_first, body));
    }

    fn evaluate(
        &self,
        code: &mut Code<'_>,
        cursor: &mut Cursor<'_>,
        lane: usize,
        nodes: &[Node],
        known: &mut Known,
    ) {
        for &node in nodes {
            if known[node].is_none() {
                known[node] = Some(match self.program.steps[node] {
                    Step::Input { operand, float } => cursor.read(code, operand, lane, float),
                    Step::Scalar(at) => self.arguments.scalars[at],
                    step => {
                        code.compute(&self.program.steps, step, &values(known, step.arguments()))
                    }
                });
            }
        }
    }

    /// Goes through this thread's terms, and returns its own share of each sum.
    fn walk(
        &self,
        code: &mut Code<'_>,
        origin: &Cursor<'_>,
        work: &Stage,
        uniform: &Known,
    ) -> Vec<ManagedVariable> {
        let (program, Grid { terms, ways, share_len, .. }) = (self.program, self.arguments.grid);
        let needed = program.needs(&work.roots, |_| false);
        let visit = |code: &mut Code<'_>, term: Variable, sums: &[ManagedVariable]| {
            let mut cursor = origin.at_term(code, term, &self.arguments.lens[1]);
            let mut lanes = vec![uniform.clone(); self.signature.lanes];
            for (lane, known) in lanes.iter_mut().enumerate() {
                self.evaluate(code, &mut cursor, lane, &needed, known);
            }
            for &output in &work.outputs {
                let floats = &program.outputs[output].floats;
                let lanes: Vec<_> = lanes.iter().map(|known| values(known, floats)).collect();
                cursor.write(code, self.signature.tensor_of(output), &lanes);
            }
            for (sum, &(_, term)) in sums.iter().zip(&work.sums) {
                let terms = lanes.iter().flat_map(|known| values(known, &[term]));
                let term = terms.reduce(|sum, term| code.add(sum, term));
                code.add_to(**sum, term.expect("there is a lane"));
            }
        };

        let start = code.mul(self.share, share_len);
        let (first, end) = (code.add(start, self.way), code.add(start, share_len));
        let end = code.min(end, terms);
        let end = code.select(self.is_live, end, code.size(0));
        if work.sums.is_empty() {
            code.repeat([first, end, ways], |code, term| visit(code, term, &[]));
            return Vec::new();
        }
        self.in_runs(code, [first, end], work.sums.len(), visit)
    }

    /// Accumulates `count` sums over this thread's terms of a range, [`RUN`] terms at a time for accuracy.
    fn in_runs(
        &self,
        code: &mut Code<'_>,
        [first, end]: [Variable; 2],
        count: usize,
        visit: impl Fn(&mut Code<'_>, Variable, &[ManagedVariable]),
    ) -> Vec<ManagedVariable> {
        let (totals, ways) = (zeros(code, count), self.arguments.grid.ways);
        let run_len = code.mul(ways, code.size(RUN));
        code.repeat([first, end, run_len], |code, start| {
            let (sums, run_end) = (zeros(code, count), code.add(start, run_len));
            let run_end = code.min(run_end, end);
            code.repeat([start, run_end, ways], |code, term| visit(code, term, &sums));
            totals.iter().zip(&sums).for_each(|(total, sum)| code.add_to(**total, **sum));
        });
        totals
    }

    fn partial(&self, code: &mut Code<'_>, sum: Node, share: Variable) -> Variable {
        let Grid { outputs, shares, .. } = self.arguments.grid;
        let earlier = self.program.sums().take_while(|&(other, _)| other < sum).count();
        let row = code.advance(share, code.size(earlier), shares);
        code.advance(self.output, row, outputs)
    }

    /// Adds up the partial sums that earlier launches wrote, one for each share.
    fn gather(&self, code: &mut Code<'_>, partials: Variable, sums: &[Node]) -> Vec<Variable> {
        if sums.is_empty() {
            return Vec::new();
        }
        let range = [self.way, self.arguments.grid.shares];
        let own = self.in_runs(code, range, sums.len(), |code, share, totals| {
            for (total, &sum) in totals.iter().zip(sums) {
                let index = self.partial(code, sum, share);
                let term = code.read(partials, index);
                code.add_to(**total, term);
            }
        });
        self.add_ways(code, &own)
    }

    /// Adds the sums of an output's reduction lanes (`ways`) in shared memory. Every lane gets the totals.
    fn add_ways(&self, code: &mut Code<'_>, own: &[ManagedVariable]) -> Vec<Variable> {
        let Some(shared) = self.shared.filter(|_| !own.is_empty()) else { return Vec::new() };
        let Grid { width, ways, levels, .. } = self.arguments.grid;
        let slots = |code: &mut Code<'_>, thread: Variable| -> Vec<_> {
            (0..own.len())
                .map(|sum| code.add(thread, code.size(sum * self.signature.threads)))
                .collect()
        };
        let own_slots = slots(code, self.position);
        own_slots.iter().zip(own).for_each(|(&slot, sum)| code.write(shared, slot, &[**sum]));
        code.sync();

        let half = code.mutable(ways);
        code.repeat([code.size(0), levels, code.size(1)], |code, _| {
            let halved = code.div(*half, code.size(2));
            code.assign(*half, halved);
            let adds = code.below(self.way, halved);
            code.when(adds, |code| {
                let partner = code.advance(self.position, halved, width);
                for ((other, &slot), sum) in
                    slots(code, partner).into_iter().zip(&own_slots).zip(own)
                {
                    let term = code.read(shared, other);
                    code.add_to(**sum, term);
                    code.write(shared, slot, &[**sum]);
                }
            });
            code.sync();
        });

        let distance = code.mul(self.way, width);
        let first_way = code.sub(self.position, distance);
        let totals =
            slots(code, first_way).into_iter().map(|slot| code.read(shared, slot)).collect();
        code.sync();
        totals
    }
}
