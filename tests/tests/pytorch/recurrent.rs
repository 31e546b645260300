//! Recurrent layers: stacked, bidirectional, and in pairs.

use burn::backend::Flex;
use burn::nn::gru::{BiGruConfig, GruConfig};
use burn::nn::{BiLstmConfig, BiRnnConfig, Linear, LinearConfig, Lstm, LstmConfig, RnnConfig};
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_nn::{ComplexLstm, ComplexLstmConfig, PartConvention, PyTorchWeights, recurrent};
use burn_complex_tests::check::{Z, assert_l2};

use crate::files::{assert_not_loaded, example, fixture, saved};
use crate::saving::{read, written};

/// Loads the two stacks of the fixture `kind`, and runs one after the other.
fn assert_stacks<One: Module<Flex>, Both: Module<Flex>>(
    kind: &str,
    mut stacks: (Vec<One>, [Both; 2]),
    one_way: impl Fn(Tensor<Flex, 3>, &One) -> Tensor<Flex, 3>,
    both_ways: impl Fn(Tensor<Flex, 3>, &Both) -> Tensor<Flex, 3>,
) {
    saved(kind).rename("stack.", "0.").rename("both_ways.", "1.").load_into(&mut stacks).unwrap();
    let [input, expected] = example::<3>(kind);
    let output = stacks.1.iter().fold(stacks.0.iter().fold(input.real(), one_way), both_ways);
    assert_l2(kind, &output, &expected.real(), 1e-5);
}

fn lstms<const N: usize>(inputs: [usize; N]) -> Vec<Lstm<Flex>> {
    inputs.map(|d_input| LstmConfig::new(d_input, 2, true).init(&Default::default())).into()
}

#[test]
fn stacked_lstms_give_pytorchs_output() {
    let both = [2, 4].map(|d_input| BiLstmConfig::new(d_input, 2, true).init(&Default::default()));
    assert_stacks(
        "lstm",
        (lstms([3, 2]), both),
        |x, layer| layer.forward(x, None).0,
        |x, layer| layer.forward(x, None).0,
    );
}

#[test]
fn stacked_grus_give_pytorchs_output() {
    let device = Default::default();
    let one = [3, 2].map(|d_input| GruConfig::new(d_input, 2, true).init(&device));
    let both = [2, 4].map(|d_input| BiGruConfig::new(d_input, 2, true).init(&device));
    assert_stacks(
        "gru",
        (one.into(), both),
        |x, layer| layer.forward(x, None),
        |x, layer| layer.forward(x, None).0,
    );
}

#[test]
fn our_own_stacks_take_pytorchs_names_and_give_them_back() {
    macro_rules! check {
        ($config:ty, $kind:literal) => {{
            let configs = [<$config>::new(3, 2), <$config>::new(2, 2).with_bidirectional(true)];
            let mut stacks =
                configs.map(|config| config.with_num_layers(2).init::<Flex>(&Default::default()));
            saved($kind)
                .rename("stack.", "0.")
                .rename("both_ways.", "1.")
                .load_into(&mut stacks)
                .unwrap();
            let [input, expected] = example::<3>($kind);
            let output = stacks.iter().fold(input.real(), |x, stack| stack.forward(x, None).0);
            assert_l2($kind, &output, &expected.real(), 1e-5);

            let (ours, theirs) =
                (written(&stacks[1]).0, read(&fixture(concat!($kind, ".safetensors"))));
            assert_eq!(ours.len(), 16);
            assert!(
                ours.iter().all(|(name, tensor)| *tensor == theirs[&format!("both_ways.{name}")])
            );
        }};
    }
    check!(recurrent::LstmConfig, "lstm");
    check!(recurrent::GruConfig, "gru");
}

#[test]
fn stacked_rnns_give_pytorchs_output() {
    let device = Default::default();
    let one = [3, 2].map(|d_input| RnnConfig::new(d_input, 2, true).init(&device));
    let both = [2, 4].map(|d_input| BiRnnConfig::new(d_input, 2, true).init(&device));
    assert_stacks(
        "rnn",
        (one.into(), both),
        |x, layer| layer.forward(x, None).0,
        |x, layer| layer.forward(x, None).0,
    );
}

#[test]
fn a_stack_of_another_depth_or_kind_is_refused() {
    let stack = |kind| saved(kind).rename("stack.", "");
    assert_not_loaded(stack("lstm"), lstms([3]), &["no place", "\"weight_ih_l1\""]);
    assert_not_loaded(stack("lstm"), lstms([3, 2, 2]), &["is missing", "\"weight_ih_l2\""]);
    assert_not_loaded(stack("gru"), lstms([3, 2]), &["is real [6, 3]", "needs real [8, 3]"]);
}

#[derive(Module, Debug)]
struct Enhance<B: Backend> {
    layers: Vec<ComplexLstm<B>>,
    projection: Projection<B>,
}

#[derive(Module, Debug)]
struct Projection<B: Backend> {
    re: Linear<B>,
    im: Linear<B>,
}

fn complex_lstms() -> Vec<ComplexLstm<Flex>> {
    [3, 2].map(|d_input| ComplexLstmConfig::new(d_input, 2).init(&Default::default())).into()
}

fn enhance() -> Enhance<Flex> {
    let [re, im] = [(); 2].map(|()| LinearConfig::new(2, 3).init(&Default::default()));
    Enhance { layers: complex_lstms(), projection: Projection { re, im } }
}

fn dccrn(lstms: PartConvention) -> PyTorchWeights {
    saved("dccrn_lstm")
        .rename("1.r_trans", "projection.r_trans")
        .rename("1.i_trans", "projection.i_trans")
        .rename("0.", "layers.0.")
        .rename("1.", "layers.1.")
        .parts_as("real_lstm", "imag_lstm", lstms)
        .parts_as("r_trans", "i_trans", PartConvention::Separate)
}

#[test]
fn dccrns_complex_lstms_and_projection_give_pytorchs_output() {
    let (mut model, [input, expected]) = (enhance(), example::<3>("dccrn_lstm"));
    dccrn(PartConvention::FourProducts).load_into(&mut model).unwrap();
    let (re, im) = model.layers.iter().fold(input, |z, lstm| lstm.forward(z, None).0).into_parts();
    let Projection { re: of_re, im: of_im } = model.projection;
    let output = Z::<Flex, 3, Split>::from_parts(of_re.forward(re), of_im.forward(im));
    assert_l2("output", &output, &expected, 1e-5);
}

#[test]
fn a_complex_lstm_takes_no_other_convention() {
    for convention in [PartConvention::ThreeProducts, PartConvention::Separate] {
        assert_not_loaded(dccrn(convention), enhance(), &["ComplexLstm", "FourProducts"]);
    }
}

#[test]
fn a_pair_of_stacks_is_not_a_stack_of_pairs() {
    let weights = saved("lstm").parts("stack", "both_ways").allow_unused(true);
    assert_not_loaded(weights, complex_lstms(), &["after every layer", "Vec<Lstm>"]);
}
