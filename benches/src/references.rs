//! The same workloads on what a Burn user would otherwise reach for. Times are in microseconds.

use burn::prelude::*;
use burn::tensor::signal;
use num_complex::c32;
use rayon::prelude::*;

use crate::data::{Pool, value};
use crate::timing::{sync, time};
use crate::workload::Workload;

/// Burn's own `signal` functions, which take only powers of two.
pub fn burn_signal<B: Backend>(workload: &Workload, pool: &mut Pool<B>) -> Option<f64> {
    match *workload {
        Workload::Fft { shape } if shape[1].is_power_of_two() => {
            let (re, im) = (pool.real::<2>(0, &shape), pool.real::<2>(1, &shape));
            Some(time(|| signal::cfft(re.clone(), im.clone(), 1, None), sync::<B>))
        }
        Workload::Rfft { shape } if shape[1].is_power_of_two() => {
            let x = pool.real::<2>(0, &shape);
            Some(time(|| signal::rfft(x.clone(), 1, None), sync::<B>))
        }
        _ => None,
    }
}

/// Bare `rustfft` from one packed buffer to a new one, on as many threads as we use.
pub fn rustfft(workload: &Workload) -> Option<f64> {
    const TASK_LEN: usize = 1 << 14;
    let &Workload::Fft { shape: [rows, n] } = workload else { return None };
    let input: Vec<_> = (0..rows * n).map(|index| c32(value(0, index), value(1, index))).collect();
    let (plan, task_len) =
        (rustfft::FftPlanner::new().plan_fft_forward(n), TASK_LEN.next_multiple_of(n));
    let transform = || {
        let mut output = vec![c32(0.0, 0.0); input.len()];
        let scratch = || vec![c32(0.0, 0.0); plan.get_immutable_scratch_len()];
        (input.par_chunks(task_len).zip(output.par_chunks_mut(task_len)))
            .for_each_init(scratch, |scratch, (input, output)| {
                plan.process_immutable_with_scratch(input, output, scratch)
            });
        output
    };
    Some(time(transform, || ()))
}
