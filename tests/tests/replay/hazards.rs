//! What could make a replay stale.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use burn::prelude::*;
use burn::tensor::Distribution;
use burn_complex::allow_tf32;
use burn_complex::replay::{self, Reason, Recorded};
use burn_complex_tests::check::random_real;

use crate::functions::{CALLS, assert_same, vector};
use crate::{assert_replayed, assert_unrecorded, bits};

pub fn a_captured_scalar_that_changes<B: Backend>() {
    type Use<B> = fn(Tensor<B, 1>, f32) -> Tensor<B, 1>;
    let uses: [Use<B>; 4] = [
        |x, count| {
            replay::random(
                [8],
                Distribution::Normal(0.0, 1.0 + f64::from(count)),
                &x.device(),
                x.dtype(),
            )
        },
        |x, count| x * count,
        |x, count| Tensor::from_floats([count], &x.device()) + x,
        |x, count| if count % 2.0 == 0.0 { x.abs() } else { -x },
    ];
    for with in uses {
        let status = assert_same((), vector, || {
            let count = AtomicU32::new(0);
            move |(), x| ((), with(x, count.fetch_add(1, Ordering::Relaxed) as f32))
        });
        assert_unrecorded::<B>(status, Reason::RecordingsDiffer);
    }
}

pub fn burns_random_tensors<B: Backend>() {
    let noisy = |(), x: Tensor<B, 1>| ((), x.random_like(Distribution::Default) + x);
    assert_unrecorded::<B>(assert_same((), vector, || noisy), Reason::RecordingsDiffer);
}

pub fn reading_back_and_syncing<B: Backend>() {
    // The first inputs are equal, so that their recordings are too.
    let input = |call: u64| vector::<B>(call.max(5));
    let scaled = |(), x: Tensor<B, 1>| ((), x.clone() * x.narrow(0, 0, 1).into_scalar());
    assert_unrecorded::<B>(assert_same((), input, || scaled), Reason::ReadsBack);
    let synced = |(), x: Tensor<B, 1>| (B::sync(&x.device()).unwrap(), -x);
    assert_unrecorded::<B>(assert_same((), input, || synced), Reason::ReadsBack);
}

pub fn work_on_another_thread<B: Backend>() {
    let elsewhere = |(), x: Tensor<B, 1>| {
        let device = x.device();
        let negated = std::thread::spawn(move || (-x.clone(), B::sync(&device).unwrap(), x));
        let (negated, (), x) = negated.join().unwrap();
        ((), negated * x)
    };
    assert_unrecorded::<B>(assert_same((), vector, || elsewhere), Reason::OtherThread);

    let made_elsewhere = |call| std::thread::spawn(move || vector::<B>(call)).join().unwrap();
    assert_replayed::<B>(assert_same((), made_elsewhere, || |(), x: Tensor<B, 1>| ((), -x)));
}

pub fn an_upload_that_is_overwritten<B: Backend>() {
    let add = |(), x: Tensor<B, 1>| ((), Tensor::from_floats([1.0; 8], &x.device()) + x);
    assert_replayed::<B>(assert_same((), vector, || add));
}

pub fn shapes_that_change<B: Backend>() {
    let total = |sum: Tensor<B, 1>, x: Tensor<B, 1>| {
        let sum = sum + x.narrow(0, 1, 1);
        (sum.clone(), sum)
    };
    assert_replayed::<B>(assert_same(
        vector(1),
        |call| random_real([3 + 2 * (call as usize % 3)], call),
        || total,
    ));

    let mut recorded = Recorded::new((), |(), x: Tensor<B, 1>| ((), -x));
    for len in (1..200).step_by(2) {
        let x = random_real::<B, 1>([len], 1);
        assert_eq!(bits(recorded.call(x.clone())), bits(-x));
    }
    assert_unrecorded::<B>(recorded.status(), Reason::ShapesChange);
}

/// As a cache does with a table that it later makes again.
pub fn a_constant_that_is_let_go<B: Backend>() {
    let cache = Arc::new(Mutex::new(None));
    let input = |call| {
        cache.lock().unwrap().take_if(|_| call == 6);
        [call, call + 50, call + 100].map(vector::<B>)
    };
    let status = assert_same((), input, || {
        let cache = cache.clone();
        move |(), [x, ..]: [Tensor<B, 1>; 3]| {
            ((), x * cache.lock().unwrap().get_or_insert_with(|| vector(999)).clone())
        }
    });
    assert_replayed::<B>(status);
}

pub fn the_tf32_switch_ends_a_recording<B: Backend>() {
    let mut recorded = Recorded::new(vector::<B>(1), |x: Tensor<B, 1>, ()| (-x, ()));
    for is_allowed in [true, false] {
        (0..6).for_each(|_| recorded.call(()));
        assert_replayed::<B>(recorded.status());
        allow_tf32(is_allowed);
        (0..2).for_each(|_| recorded.call(()));
        assert_unrecorded::<B>(recorded.status(), Reason::Recording);
    }
    assert_eq!(bits(recorded.state()), bits(vector::<B>(1)));
}

#[cfg_attr(not(any(feature = "cuda", feature = "wgpu")), allow(dead_code))]
pub fn a_late_change_panics<B: Backend>() {
    type Use<B> = fn(Tensor<B, 1>, u32) -> Tensor<B, 1>;
    let uses: [Use<B>; 2] =
        [|x, flag| x * (1.0 + 1e-5 * flag as f32), |x, flag| if flag == 0 { x.abs() } else { -x }];
    for with in uses {
        let flag = Arc::new(AtomicU32::new(0));
        let captured = flag.clone();
        let mut recorded =
            Recorded::new((), move |(), x| ((), with(x, captured.load(Ordering::Relaxed))));
        burn_complex_tests::check::assert_refused(&["stale", "input"], || {
            for call in 0..CALLS {
                flag.store((call > 8).into(), Ordering::Relaxed);
                recorded.call(vector::<B>(call));
            }
        });
    }
}

pub fn an_upload_that_comes_early_or_late<B: Backend>() {
    let status = assert_same((), vector, || {
        let count = AtomicU32::new(0);
        move |(), x: Tensor<B, 1>| {
            let x = (0..100).fold(x, |x, _| x.flip([0]));
            // In this time, Fusion's thread launches most of those.
            std::thread::sleep(
                Duration::from_millis(30) * (count.fetch_add(1, Ordering::Relaxed) % 2),
            );
            ((), Tensor::from_floats([1.0; 8], &x.device()) + x)
        }
    });
    assert_replayed::<B>(status);
}
