//! The glue from an op to its kernel, and to its code for the CPU.

/// Defines an op's native methods. `$task` maps the op and its inputs' forms to the kernel's task.
macro_rules! native_bodies {
    (cube: $task:expr $(, cpu: $body:expr)? $(,)?) => {
        #[cfg(feature = "cubecl")]
        unsafe fn cube<R: burn_cubecl::CubeRuntime>(
            &self,
            inputs: &[$crate::contract::cube::CubeValues<R>],
        ) -> Option<Vec<$crate::contract::cube::CubeValues<R>>> {
            use $crate::kernel::linalg::Task;
            // SAFETY: the caller's promise is the same, and the task is this op's.
            unsafe { super::native::cube(self, inputs, $task) }
        }

        $(super::native::native_bodies!(cpu: $body);)?
    };
    (cpu: $body:expr) => {
        #[cfg(any(feature = "flex", feature = "ndarray"))]
        fn cpu<B: $crate::contract::cpu::CpuBackend, F: $crate::contract::cpu::CpuFloat>(
            &self,
            inputs: &[Values<B>],
        ) -> Option<Vec<Values<B>>> {
            use $crate::cpu::linalg as cpu;
            super::native::cpu::<B, F, _, _>(self, inputs, $body)
        }
    };
}

pub(super) use native_bodies;

#[cfg(any(feature = "cubecl", feature = "flex", feature = "ndarray"))]
use {
    super::size,
    crate::contract::{self, Form, Op},
    crate::ops::bodies,
    alloc::vec::Vec,
};

/// The row and column axes, and the number of matrices.
#[cfg(any(feature = "cubecl", feature = "flex", feature = "ndarray"))]
pub(super) fn batch_of(op: &impl Op, inputs: &[Form]) -> ([usize; 2], usize) {
    let shape = op.outputs(inputs).remove(0).shape;
    let rows = shape.rank() - 2;
    ([rows, rows + 1], shape[..rows].iter().product())
}

/// # Safety
/// `op` must accept the inputs, and the task must be the one that gives its outputs.
#[cfg(feature = "cubecl")]
pub(super) unsafe fn cube<R: burn_cubecl::CubeRuntime, O: Op>(
    op: &O,
    inputs: &[contract::cube::CubeValues<R>],
    task: impl FnOnce(&O, &[Form]) -> crate::kernel::linalg::Task,
) -> Option<Vec<contract::cube::CubeValues<R>>> {
    use crate::kernel::linalg::blocked::{Batch, takes};
    use crate::kernel::linalg::launch;
    use crate::plan::limits::Limits;

    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    let ((axes, count), size, task) = (batch_of(op, &forms), size(&forms[0]), task(op, &forms));
    let plan = |limits: &Limits| match task.teams(count, size, limits) {
        None if !takes(task, count, size, limits) => None,
        teams => Some((teams, *limits)),
    };
    bodies::cube::run(op, inputs, &axes, plan, |client, dtype, (teams, limits), tensors| {
        // SAFETY: the plan was made for these sizes, which the caller vouches for.
        unsafe {
            match teams {
                Some(teams) => launch(client, dtype, (task, teams, size[1]), tensors),
                None => Batch { client, dtype, limits: &limits, count }.run(task, size, tensors),
            }
        }
    })
}

#[cfg(any(feature = "flex", feature = "ndarray"))]
pub(super) fn cpu<B: contract::cpu::CpuBackend, F: contract::cpu::CpuFloat, O: Op, R>(
    op: &O,
    inputs: &[contract::Values<B>],
    body: impl FnOnce(crate::cpu::linalg::Batch<F>, &O) -> R,
) -> Option<Vec<contract::Values<B>>>
where
    R: Into<Option<Vec<crate::plan::storage::Storage<Vec<F>>>>>,
{
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    let (axes, count) = batch_of(op, &forms);
    bodies::cpu::run::<B, F>(op, inputs, &axes, |sources, outputs| {
        let inputs = sources.iter().zip(forms.iter().map(size)).collect();
        let outputs = outputs.iter().map(|output| (output.format, size(output))).collect();
        body(crate::cpu::linalg::Batch { count, inputs, outputs }, op).into()
    })
}
