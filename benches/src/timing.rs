//! The timing method: after a warm-up, the median of five runs of twenty calls and one sync.

use std::time::Instant;

use burn::prelude::*;
use serde::Serialize;

use crate::data::Sampled;

const CALLS: usize = 20;
const RUNS: usize = 5;

#[derive(Serialize)]
pub struct Measurement {
    microseconds: f64,
    samples: Vec<[f32; 2]>,
}

pub fn sync<B: Backend>() {
    B::sync(&Default::default()).expect("the device reported an error");
}

/// Microseconds for one call. Outputs live until the sync, or Fusion could skip their work.
pub fn time<T>(mut call: impl FnMut() -> T, sync: impl Fn()) -> f64 {
    let mut run = || {
        let start = Instant::now();
        let outputs: Vec<_> = (0..CALLS).map(|_| call()).collect();
        sync();
        let elapsed = start.elapsed();
        drop(outputs);
        sync();
        elapsed.as_secs_f64() * 1e6 / CALLS as f64
    };
    run();
    let mut runs = [(); RUNS].map(|()| run());
    runs.sort_by(f64::total_cmp);
    runs[RUNS / 2]
}

pub fn measure<B: Backend, T: Sampled>(mut call: impl FnMut() -> T) -> Measurement {
    sync::<B>();
    Measurement { microseconds: time(&mut call, sync::<B>), samples: call().samples() }
}
