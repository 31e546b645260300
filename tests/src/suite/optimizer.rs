//! `FusedAdam` against Burn's own.

use burn::optim::decay::WeightDecayConfig;
use burn::optim::{AdamConfig, GradientsParams, Optimizer};
use burn_complex::contract::floats::cat_tensors;
use burn_complex_nn::FusedAdamConfig;

use super::prelude::*;

type Weights<B> = Vec<ComplexParam<Autodiff<B>, 2>>;

/// Of the three that have one shape, the first has a gradient only in odd steps.
fn train<B: FftBackend, L: TestLayout<B>>(
    optimizer: &mut impl Optimizer<Weights<B>, Autodiff<B>>,
    weights: Weights<B>,
    steps: std::ops::Range<usize>,
) -> Weights<B> {
    steps.fold(weights, |weights, step| {
        let losses =
            weights[1 - step % 2..].iter().map(|weight| probe_loss(weight.val::<L>().exp()));
        let grads = cat_tensors(losses.collect(), 0).backward();
        let grads = GradientsParams::from_grads(grads, &weights);
        optimizer.step(0.1, weights, grads)
    })
}

pub fn fused_adam_steps_as_burns_does_and_shares_its_records<B: FftBackend, L: TestLayout<B>>() {
    let start: Weights<B> = (0..)
        .zip([[2, 3], [2, 3], [2, 3], [1, 4]])
        .map(|(seed, dims)| ComplexParam::from_tensor(random::<Autodiff<B>, 2, Split>(dims, seed)))
        .collect();
    let stock = || AdamConfig::new().with_weight_decay(Some(WeightDecayConfig::new(0.3))).init();
    let fused = || FusedAdamConfig::new().with_weight_decay(0.3).init();
    let expected = train::<B, L>(&mut stock(), start.clone(), 0..4);

    let mut first = fused();
    let weights = train::<B, L>(&mut first, start, 0..2);
    let mut second = stock().load_record(first.to_record());
    let weights = train::<B, L>(&mut second, weights, 2..3);
    let weights = train::<B, L>(&mut fused().load_record(second.to_record()), weights, 3..4);
    for (actual, expected) in weights.iter().zip(expected) {
        assert!(actual.re.val().is_require_grad());
        assert_l2("weights", &actual.val::<Split>(), &expected.val::<Split>(), 2e-5);
    }
    assert_refused(&["FusedAdam:", "beta_2", "got 1"], || {
        FusedAdamConfig::new().with_beta_2(1.0).init::<Autodiff<B>, Weights<B>>()
    });
}
