//! Changing the names of a state dict.

use burn::backend::Flex;
use burn::module::Param;
use burn::prelude::*;
use burn_complex_tests::parameters::tensors_of;

use crate::files::written;

#[derive(Module, Debug)]
struct Model<B: Backend> {
    attn_module: Vec<Param<Tensor<B, 1>>>,
}

fn model() -> Model<Flex> {
    Model { attn_module: (0..2).map(|_| Param::from_data([0.0], &Default::default())).collect() }
}

#[test]
fn a_prefix_is_replaced_only_at_the_start() {
    let mut model = model();
    written(&[("module.attn_module.0", &[1], &[1.0]), ("attn_module.1", &[1], &[2.0])])
        .rename_prefix("module.", "")
        .load_into(&mut model)
        .unwrap();
    assert_eq!(tensors_of(&model), [[1.0], [2.0]]);
}

#[test]
fn a_prefix_splits_no_word_and_renames_apply_in_order() {
    let mut model = model();
    written(&[("net_gain.1", &[1], &[1.0]), ("net_gain.10", &[1], &[2.0])])
        .rename_prefix("net_", "")
        .rename("gain.", "")
        .rename_prefix("1", "0")
        .rename_prefix("10", "1")
        .rename_prefix("", "attn_module.")
        .load_into(&mut model)
        .unwrap();
    assert_eq!(tensors_of(&model), [[1.0], [2.0]]);
}
