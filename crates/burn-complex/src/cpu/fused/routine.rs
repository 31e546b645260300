//! A program's steps, with a register for each.

use alloc::{vec, vec::Vec};

use crate::formula::Comparison;
use crate::formula::program::{Node, Program, Step};

/// One loop over a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Instruction {
    Step(Step),
    /// A `Select` that makes its own comparison, of the first two arguments. That saves a loop.
    Choose(Comparison, [Node; 4]),
}

impl Instruction {
    fn arguments(&self) -> &[Node] {
        match self {
            Self::Step(step) => step.arguments(),
            Self::Choose(_, arguments) => arguments,
        }
    }

    fn map(self, new: impl Fn(Node) -> Node) -> Self {
        match self {
            Self::Step(step) => Self::Step(step.map(new)),
            Self::Choose(comparison, arguments) => Self::Choose(comparison, arguments.map(new)),
        }
    }
}

/// The first registers hold the sources, and are never reused.
pub(in crate::cpu) struct Routine {
    pub sources: Vec<Node>,
    /// Each step, with registers for arguments, and the register of its result.
    pub(super) steps: Vec<(Instruction, usize)>,
    /// The register of each root.
    pub(super) homes: Vec<usize>,
    pub(super) registers: usize,
}

/// What the allocation knows of a node.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// The first node with the same value.
    original: Node,
    last_use: Node,
    home: usize,
    /// A linked list of the steps whose latest argument it is: its head, and the next after this node.
    first_user: Option<Node>,
    next_user: Option<Node>,
}

impl Routine {
    /// Builds the routine that computes `roots` from the known nodes, which become its sources. A value that the
    /// program repeats is computed once.
    pub fn new(program: &Program, roots: &[Node], is_known: impl Fn(Node) -> bool) -> Self {
        let (needed, mut facts) =
            (program.needs(roots, &is_known), vec![Facts::default(); program.steps.len()]);
        let (mut sources, mut steps) =
            (Vec::with_capacity(needed.len()), Vec::with_capacity(needed.len()));
        let step_of =
            |node: Node, facts: &[Facts]| program.steps[node].map(|at| facts[at].original);
        for node in needed {
            facts[node].original = match step_of(node, &facts) {
                step @ Step::Constant(_) => {
                    sources.iter().copied().find(|&source| program.steps[source] == step)
                }
                _ if is_known(node) => None,
                Step::Frozen(value) => Some(value),
                step => {
                    let head = facts[latest(&step)].first_user;
                    core::iter::successors(head, |&user| facts[user].next_user)
                        .find(|&user| step_of(user, &facts) == step)
                }
            }
            .unwrap_or(node);
            if facts[node].original == node && is_known(node) {
                (facts[node].home, facts[node].last_use) = (sources.len(), Node::MAX);
                sources.push(node);
            } else if facts[node].original == node {
                let step = step_of(node, &facts);
                facts[node].next_user = facts[latest(&step)].first_user.replace(node);
                steps.push((Instruction::Step(step), node));
            }
        }
        for &root in roots {
            let original = facts[root].original;
            facts[original].last_use = Node::MAX;
        }
        // Backwards, so that a comparison is known to be unused by the time that it is reached.
        for (instruction, node) in steps.iter_mut().rev() {
            if let Instruction::Step(Step::Select([mask, then, or_else])) = *instruction
                && let (Step::Compare(how, [lhs, rhs]), false) =
                    (step_of(mask, &facts), is_known(mask))
            {
                *instruction = Instruction::Choose(how, [lhs, rhs, then, or_else]);
            }
            let is_used = facts[*node].last_use > 0;
            for &argument in instruction.arguments().iter().filter(|_| is_used) {
                facts[argument].last_use = facts[argument].last_use.max(*node);
            }
        }
        steps.retain(|&(_, node)| facts[node].last_use > 0);

        let (mut registers, mut free) = (sources.len(), Vec::with_capacity(steps.len()));
        for entry in &mut steps {
            let ((step, node), home) = (*entry, free.pop().unwrap_or(registers));
            (facts[node].home, registers) = (home, registers.max(home + 1));
            *entry = (step.map(|argument| facts[argument].home), home);
            for &argument in step.arguments() {
                if facts[argument].last_use == node {
                    facts[argument].last_use = Node::MAX;
                    free.push(facts[argument].home);
                }
            }
        }
        let homes = facts.iter().map(|own| facts[own.original].home).collect();
        Self { sources, steps, homes, registers }
    }

    /// The position of the step that computes a root, unless that is a source.
    pub(super) fn step_of(&self, root: Node) -> Option<usize> {
        self.steps.iter().rposition(|&(_, home)| home == self.homes[root])
    }
}

fn latest(step: &Step) -> Node {
    step.arguments().iter().copied().max().expect("a step with no argument is a source")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::Arithmetic;

    #[test]
    fn repeated_values_are_computed_once() {
        let program = Program::of(2, false, |x| {
            let square = |at: usize| x[at].frozen().times(2.0) * x[at];
            vec![square(0), square(1), square(0)]
        });
        let roots = &program.outputs[0].floats;
        let routine = Routine::new(&program, roots, |at| program.steps[at].arguments().is_empty());
        assert_eq!((routine.sources.len(), routine.steps.len()), (3, 4));
        let [first, second, third] = [0, 1, 2].map(|at| routine.homes[roots[at]]);
        assert!(first == third && first != second);
    }
}
