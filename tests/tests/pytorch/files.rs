//! State dicts for the tests: those in `fixtures/pytorch`, and small ones written on the spot.

use std::path::PathBuf;

use burn::backend::Flex;
use burn::prelude::*;
use burn_complex::io::SafetensorsReader;
use burn_complex::prelude::*;
use burn_complex_nn::PyTorchWeights;
use burn_complex_tests::check::Z;
use safetensors::{Dtype, tensor::TensorView};

pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures", "pytorch", name].iter().collect()
}

/// A state dict that `libraries.py` wrote.
pub fn saved(model: &str) -> PyTorchWeights {
    PyTorchWeights::open(fixture(&format!("{model}.safetensors"))).unwrap()
}

/// An input of that model, and PyTorch's output.
pub fn example<const D: usize>(model: &str) -> [Z<Flex, D, Split>; 2] {
    let file = SafetensorsReader::open(fixture("outputs.safetensors")).unwrap();
    ["input", "output"]
        .map(|end| file.tensor(&format!("{model}.{end}"), &Default::default()).unwrap())
}

/// A state dict of these names, shapes and values.
pub fn written(tensors: &[(&str, &[usize], &[f32])]) -> PyTorchWeights {
    let bytes: Vec<Vec<u8>> = tensors
        .iter()
        .map(|(_, _, values)| values.iter().flat_map(|value| value.to_le_bytes()).collect())
        .collect();
    let views = tensors.iter().zip(&bytes).map(|((name, shape, _), bytes)| {
        (*name, TensorView::new(Dtype::F32, shape.to_vec(), bytes).unwrap())
    });
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("written.safetensors");
    safetensors::serialize_to_file(views, None, &path).unwrap();
    PyTorchWeights::open(path).unwrap()
}

#[track_caller]
pub fn assert_not_loaded(weights: PyTorchWeights, mut module: impl Module<Flex>, words: &[&str]) {
    let message = weights.load_into(&mut module).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?}: {message}");
}

/// A folder to save in: that which `checkpoints.py` names, so that PyTorch can load the files, or else a new one.
pub fn out_folder() -> (PathBuf, tempfile::TempDir) {
    let dir = tempfile::tempdir().unwrap();
    (std::env::var_os("KEEP_CHECKPOINTS").map_or_else(|| dir.path().into(), PathBuf::from), dir)
}
