//! The timing method: after a warm-up, the median of five runs of twenty calls and one sync.

use std::time::Instant;

use burn::prelude::*;
use serde::Serialize;

use crate::data::{Sampled, Samples};

const CALLS: usize = 20;
const RUNS: usize = 5;

#[derive(Serialize)]
pub struct Measurement {
    pub microseconds: f64,
    pub samples: Samples,
}

pub fn sync<B: Backend>() {
    B::sync(&Default::default()).expect("the device reported an error");
}

/// Microseconds for one call. Outputs live until the sync, or Fusion could skip their work.
pub fn time<T>(mut call: impl FnMut() -> T, sync: impl Fn()) -> f64 {
    time_prepared(|| (), |()| call(), sync)
}

/// The same, for a call that uses up an input, which is made before the clock starts.
pub fn time_prepared<Input, T>(
    prepare: impl Fn() -> Input,
    call: impl FnMut(Input) -> T,
    sync: impl Fn(),
) -> f64 {
    time_calls(CALLS, prepare, call, sync)
}

/// The same, with that many calls in each run.
pub fn time_calls<Input, T>(
    calls: usize,
    prepare: impl Fn() -> Input,
    mut call: impl FnMut(Input) -> T,
    sync: impl Fn(),
) -> f64 {
    let mut run = || {
        let inputs: Vec<_> = (0..calls).map(|_| prepare()).collect();
        sync();
        let start = Instant::now();
        let outputs: Vec<_> = inputs.into_iter().map(&mut call).collect();
        sync();
        let elapsed = start.elapsed();
        drop(outputs);
        sync();
        elapsed.as_secs_f64() * 1e6 / calls as f64
    };
    run();
    let mut runs = [(); RUNS].map(|()| run());
    runs.sort_by(f64::total_cmp);
    runs[RUNS / 2]
}

pub fn measure<B: Backend, T: Sampled>(call: impl FnMut() -> T) -> Measurement {
    measure_calls::<B, T>(CALLS, call)
}

pub fn measure_calls<B: Backend, T: Sampled>(
    calls: usize,
    mut call: impl FnMut() -> T,
) -> Measurement {
    sync::<B>();
    let microseconds = time_calls(calls, || (), |()| call(), sync::<B>);
    Measurement { microseconds, samples: call().samples() }
}
