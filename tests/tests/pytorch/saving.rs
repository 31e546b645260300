//! Saving state dicts.

use std::collections::BTreeMap;
use std::path::Path;

use burn::backend::Flex;
use burn::nn::{BiLstmConfig, LinearConfig, LinearLayout};
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex_nn::*;
use burn_complex_tests::parameters::{map_tensors, seeded, tensors_of};
use safetensors::{Dtype, SafeTensors};

use crate::files::{fixture, saved};

type Tensors = BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>;

pub fn read(path: &Path) -> Tensors {
    let bytes = std::fs::read(path).unwrap();
    let file = SafeTensors::deserialize(&bytes).unwrap();
    file.iter()
        .map(|(name, view)| (name.into(), (view.dtype(), view.shape().into(), view.data().into())))
        .collect()
}

pub fn written(module: &impl Module<Flex>) -> (Tensors, PyTorchWeights) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("saved.safetensors");
    save_state_dict(module, &path).unwrap();
    (read(&path), PyTorchWeights::open(path).unwrap())
}

#[test]
fn pytorchs_own_tensors_come_back_bit_for_bit() {
    let mut layer = BiLstmConfig::new(2, 2, true).init::<Flex>(&Default::default());
    saved("lstm").rename_prefix("both_ways.", "").allow_unused(true).load_into(&mut layer).unwrap();
    let (ours, theirs) = (written(&layer).0, read(&fixture("lstm.safetensors")));
    assert_eq!(ours.len(), 8);
    assert!(ours.iter().all(|(name, tensor)| *tensor == theirs[&format!("both_ways.{name}")]));

    let mut layer = ComplexLinearConfig::new(3, 3).init::<Flex>(&Default::default());
    saved("weights")
        .rename_prefix("module.linear.", "")
        .allow_unused(true)
        .load_into(&mut layer)
        .unwrap();
    let (ours, theirs) = (written(&layer).0, read(&fixture("weights.safetensors")));
    assert!(
        ["weight", "bias"]
            .iter()
            .all(|name| ours[*name] == theirs[&format!("module.linear.{name}")])
    );
}

#[test]
fn a_saved_module_loads_again() {
    let device = Default::default();
    let new = || {
        let linear = LinearConfig::new(2, 3).with_layout(LinearLayout::Col).init::<Flex>(&device);
        let norms = (
            PerPartBatchNormConfig::new(2).init(&device),
            ComplexBatchNormConfig::new(2).init(&device),
        );
        (
            linear,
            norms,
            ComplexLstmConfig::new(3, 2).init(&device),
            LruConfig::new(2, 3).init(&device),
        )
    };
    let (module, mut loaded) = (seeded(new(), 1), new());
    let (tensors, weights) = written(&module);
    assert_eq!(
        [&tensors["0.weight"].1[..], &tensors["1.0.re.weight"].1, &tensors["2.im.weight_ih_l0"].1],
        [&[3, 2][..], &[2], &[8, 3]]
    );
    weights.load_into(&mut loaded).unwrap();
    assert_eq!(tensors_of(&loaded), tensors_of(&module));
}

#[test]
fn complex_f64_is_refused_by_name() {
    let layer = map_tensors(
        ComplexLinearConfig::new(1, 1).init::<Flex>(&Default::default()),
        |_, tensor| tensor.cast(DType::F64),
    );
    let dir = tempfile::tempdir().unwrap();
    let message =
        save_state_dict(&layer, dir.path().join("wide.safetensors")).unwrap_err().to_string();
    assert!(message.contains("\"bias\" is f64"), "{message}");
}
