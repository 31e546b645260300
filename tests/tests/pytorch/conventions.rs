//! Complex layers that a library builds of two real ones.

use burn::backend::Flex;
use burn::nn::LinearConfig;
use burn_complex::prelude::*;
use burn_complex_nn::PartConvention::{FourProducts, Separate, ThreeProducts};
use burn_complex_nn::*;
use burn_complex_tests::check::{Z, assert_each, assert_l2, tensor};

use crate::files::{assert_not_loaded, example, saved, written};

const RE: &[f32] = &[1.0, 3.0, 5.0, 7.0];
const IM: &[f32] = &[2.0, 4.0, 6.0, 8.0];

/// `W = [[1+2i, 3+4i], [5+6i, 7+8i]]` and the biases `[1, 2]` and `[10, 20]`, as two real layers.
fn pair(re: &str, im: &str) -> PyTorchWeights {
    written(&[
        (&format!("{re}.weight"), &[2, 2], RE),
        (&format!("{im}.weight"), &[2, 2], IM),
        (&format!("{re}.bias"), &[2], &[1.0, 2.0]),
        (&format!("{im}.bias"), &[2], &[10.0, 20.0]),
    ])
}

fn linear() -> ComplexLinear<Flex> {
    ComplexLinearConfig::new(2, 2).init(&Default::default())
}

fn input() -> Z<Flex, 1, Split> {
    tensor(&[c64(1.0, 0.0), c64(0.0, 1.0)], [2])
}

#[track_caller]
fn assert_maps(weights: PyTorchWeights, mut layer: ComplexLinear<Flex>, expected: [(f64, f64); 2]) {
    weights.load_into(&mut layer).unwrap();
    assert_each("output", &layer.forward(input()), &expected.map(|(re, im)| c64(re, im)), 0.0);
}

const BY_FOUR: [(f64, f64); 2] = [(-12.0, 16.0), (-21.0, 35.0)];
const BY_THREE: [(f64, f64); 2] = [(-12.0, 5.0), (-21.0, 13.0)];

#[test]
fn four_products_are_the_default() {
    assert_maps(pair("re", "im"), linear(), BY_FOUR);
    for (re, im) in [("fc_r", "fc_i"), ("conv_r", "conv_i"), ("a", "b")] {
        assert_maps(pair(re, im).parts(re, im), linear(), BY_FOUR);
    }
}

#[test]
fn three_products_leave_no_imaginary_bias() {
    for (re, im) in [("linear_r", "linear_i"), ("conv_r", "conv_i"), ("re", "im")] {
        assert_maps(pair(re, im).parts(re, im).parts_as(re, im, ThreeProducts), linear(), BY_THREE);
    }
}

#[test]
fn separate_layers_load_only_as_real_ones() {
    let weights = || pair("r_trans", "i_trans");
    let mut layers = [(); 2].map(|()| LinearConfig::new(2, 2).init::<Flex>(&Default::default()));
    weights().rename("r_trans", "0").rename("i_trans", "1").load_into(&mut layers).unwrap();
    let (re, im) = input().into_parts();
    let output = Z::<Flex, 1, Split>::from_parts(layers[0].forward(re), layers[1].forward(im));
    assert_each("output", &output, &[c64(2.0, 14.0), c64(7.0, 28.0)], 0.0);

    let words = ["Separate", "two real layers"];
    assert_not_loaded(weights().parts("r_trans", "i_trans"), linear(), &words);
    let unbiased = ComplexLinear { bias: None, ..linear() };
    assert_not_loaded(weights().parts("r_trans", "i_trans").allow_unused(true), unbiased, &words);
    assert_not_loaded(pair("a", "b").parts_as("a", "b", Separate), linear(), &words);
}

#[test]
fn names_that_show_another_convention_are_refused() {
    for (re, im, given, words) in [
        ("linear_r", "linear_i", FourProducts, ["complextorch 1.x", "ThreeProducts"]),
        ("convt_r", "convt_i", FourProducts, ["complextorch 1.x", "ThreeProducts"]),
        ("fc_r", "fc_i", ThreeProducts, ["complexPyTorch", "FourProducts"]),
        ("conv_tran_r", "conv_tran_i", ThreeProducts, ["complexPyTorch", "FourProducts"]),
        ("real_conv", "imag_conv", ThreeProducts, ["DCCRN", "FourProducts"]),
        ("r_trans", "i_trans", ThreeProducts, ["DCCRN", "Separate"]),
    ] {
        assert_not_loaded(pair(re, im).parts_as(re, im, given), linear(), &words);
        let renamed = pair(re, im).rename(re, "re").rename(im, "im");
        assert_not_loaded(renamed.parts_as("re", "im", given), linear(), &words);
    }
}

#[test]
fn a_model_that_only_borrows_the_names_can_be_trusted() {
    let weights = || pair("linear_r", "linear_i").parts("linear_r", "linear_i");
    assert_not_loaded(weights(), linear(), &["parts_as", "trust_conventions"]);
    assert_maps(weights().trust_conventions(true), linear(), BY_FOUR);
}

#[test]
fn without_biases_the_products_agree() {
    let weights = written(&[("linear_r.weight", &[2, 2], RE), ("linear_i.weight", &[2, 2], IM)]);
    let unbiased = ComplexLinear { bias: None, ..linear() };
    assert_maps(weights.parts("linear_r", "linear_i"), unbiased, [(-3.0, 5.0), (-3.0, 13.0)]);
}

#[test]
fn a_bias_beside_the_pair_is_added_once() {
    let weights = written(&[
        ("linear_r.weight", &[2, 2], RE),
        ("linear_i.weight", &[2, 2], IM),
        ("bias_r", &[2], &[1.0, 2.0]),
        ("bias_i", &[2], &[10.0, 20.0]),
    ]);
    assert_maps(weights.parts("linear_r", "linear_i"), linear(), [(-2.0, 15.0), (-1.0, 33.0)]);
}

type Layers = (ComplexConv2d<Flex>, ComplexConvTranspose2d<Flex>, ComplexLinear<Flex>);

fn layers() -> Layers {
    let device = Default::default();
    (
        ComplexConv2dConfig::new([1, 2], [2, 2]).init(&device),
        ComplexConvTranspose2dConfig::new([2, 1], [2, 2]).init(&device),
        ComplexLinearConfig::new(4, 3).init(&device),
    )
}

fn assert_gives_output(library: &str, names: [&str; 3], convention: PartConvention) {
    let weights = names.iter().fold(saved(library), |weights, name| {
        weights.parts_as(&format!("{name}_r"), &format!("{name}_i"), convention)
    });
    let (mut layers, [input, expected]) = (layers(), example::<4>(library));
    weights.load_into(&mut layers).unwrap();
    let output = layers.2.forward(layers.1.forward(layers.0.forward(input)));
    assert_l2(library, &output, &expected, 1e-5);
}

#[test]
fn complextorchs_layers_give_its_output() {
    assert_gives_output("complextorch", ["conv", "convt", "linear"], ThreeProducts);
}

#[test]
fn complexpytorchs_layers_give_its_output() {
    assert_gives_output("complexpytorch", ["conv", "conv_tran", "fc"], FourProducts);
}

#[test]
fn the_rest_of_the_file_shows_whose_convolution_it_is() {
    for (library, given, name) in [
        ("complextorch", FourProducts, "complextorch 1.x"),
        ("complexpytorch", ThreeProducts, "complexPyTorch"),
    ] {
        let weights = saved(library).parts_as("conv_r", "conv_i", given).allow_unused(true);
        assert_not_loaded(weights, vec![layers().0], &["\"0.conv_r.bias\"", name]);
    }
}

#[test]
fn a_norm_shows_it_too_unless_the_file_mixes_libraries() {
    let beside = |others: &[(&str, &[usize], &[f32])]| {
        let conv: [(&str, &[usize], &[f32]); 4] = [
            ("conv_r.weight", &[2, 2], RE),
            ("conv_i.weight", &[2, 2], IM),
            ("conv_r.bias", &[2], &[1.0, 2.0]),
            ("conv_i.bias", &[2], &[10.0, 20.0]),
        ];
        written(&[&conv, others].concat()).parts("conv_r", "conv_i").allow_unused(true)
    };
    let whitening: (&str, &[usize], &[f32]) = ("norm.running_var", &[2, 2, 1], RE);
    assert_not_loaded(beside(&[whitening]), linear(), &["complextorch 1.x", "norm.running_var"]);
    assert_maps(beside(&[("norm.running_var", &[4], RE)]), linear(), BY_FOUR);
    assert_maps(beside(&[whitening, ("head.fc_r.weight", &[2, 2], RE)]), linear(), BY_FOUR);
}
