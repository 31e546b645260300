//! Batch norms, under each library's names.

use burn::backend::{Autodiff, Flex};
use burn::module::AutodiffModule;
use burn::nn::BatchNormConfig;
use burn_complex::prelude::*;
use burn_complex_nn::{ComplexBatchNormConfig, ComplexLayerNormConfig};
use burn_complex_tests::check::{Z, assert_each, assert_l2, random_real};

use crate::files::{assert_not_loaded, example, saved, written};

#[test]
fn a_whitening_norm_is_reordered_and_outlasts_earlier_training() {
    let device = Default::default();
    let mut norm = ComplexBatchNormConfig::new(1).init::<Autodiff<Flex>>(&device);
    norm.forward(Z::<_, 2, Split>::random_normal([4, 1], 1.0, &device));
    written(&[
        ("weight", &[1, 3], &[1.0, 2.0, 3.0]),
        ("bias", &[1, 2], &[4.0, 5.0]),
        ("running_mean", &[1, 2], &[6.0, 7.0]),
        ("running_covar", &[1, 3], &[8.0, 9.0, 0.5]),
    ])
    .load_into(&mut norm)
    .unwrap();
    let norm = norm.valid();
    assert_each("gamma", &norm.gamma.val(), &[1.0, 3.0, 2.0], 0.0);
    assert_each("beta", &norm.beta.val::<Split>(), &[c64(4.0, 5.0)], 0.0);
    assert_each("mean", &norm.running_mean.value(), &[6.0, 7.0], 0.0);
    assert_each("covariance", &norm.running_covariance.value(), &[8.0, 0.5, 9.0], 0.0);
}

#[test]
fn the_statistics_of_burns_norm_outlast_earlier_training() {
    let mut norm = BatchNormConfig::new(1).init::<Autodiff<Flex>>(&Default::default());
    norm.forward(random_real([4, 1, 2], 1));
    written(&[
        ("weight", &[1], &[1.0]),
        ("bias", &[1], &[2.0]),
        ("running_mean", &[1], &[3.0]),
        ("running_var", &[1], &[4.0]),
    ])
    .load_into(&mut norm)
    .unwrap();
    let norm = norm.valid();
    assert_each("mean", &norm.running_mean.value(), &[3.0], 0.0);
    assert_each("variance", &norm.running_var.value(), &[4.0], 0.0);
}

#[test]
fn dccrns_whitening_norm_gives_pytorchs_output() {
    let new = |features| ComplexBatchNormConfig::new(features).init::<Flex>(&Default::default());
    let (mut norm, [input, expected]) = (new(3), example::<2>("dccrn_norm"));
    saved("dccrn_norm").load_into(&mut norm).unwrap();
    assert_l2("output", &norm.forward(input), &expected, 1e-5);

    assert_not_loaded(saved("dccrn_norm"), new(6), &["\"Wrr\" is real [3]", "needs real [6]"]);
    assert_not_loaded(saved("dccrn_norm").rename("RVri", "x"), new(3), &["\"RVri\" is missing"]);
}

#[test]
fn complextorchs_norms_are_refused_with_the_reason() {
    let device = Default::default();
    let weights =
        || written(&[("weight", &[2, 2, 1], &[1.0, 2.0, 3.0, 4.0]), ("bias", &[2, 1], &[0.0; 2])]);
    let words = ["complextorch", "symmetric"];
    assert_not_loaded(weights(), ComplexBatchNormConfig::new(1).init(&device), &words);
    assert_not_loaded(weights(), ComplexLayerNormConfig::new(1).init(&device), &words);
}
