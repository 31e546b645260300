//! Loads, changes and saves the models of `fixtures/pytorch/checkpoints.py`, which has PyTorch load the results.

use burn::backend::Flex;
use burn::nn::attention::{MhaInput, MultiHeadAttention, MultiHeadAttentionConfig};
use burn::nn::conv::{Conv1d, Conv1dConfig, ConvTranspose1d, ConvTranspose1dConfig};
use burn::nn::{
    BatchNorm, BatchNormConfig, LayerNorm, LayerNormConfig, Linear, LinearConfig, Lstm, LstmConfig,
    PaddingConfig1d,
};
use burn::prelude::*;
use burn_complex::io::{SafetensorsReader, SafetensorsWriter};
use burn_complex::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::recurrent::{Gru, GruConfig};
use burn_complex_nn::*;
use burn_complex_tests::check::{assert_l2, random_real};
use burn_complex_tests::parameters::{map_tensors, seeded, tensors_of};

use crate::files::{fixture, out_folder, written};

#[derive(Module, Debug)]
struct Port<B: Backend> {
    conv: ComplexConv1d<B>,
    mixer: ComplexConv1d<B>,
    old_norm: Conv1d<B>,
    new_norm: ConvTranspose1d<B>,
    batch_norm: BatchNorm<B>,
    line: SpectralConv1d<B>,
    plane: SpectralConv2d<B>,
    volume: SpectralConv3d<B>,
    lstm: Vec<Lstm<B>>,
    attention: MultiHeadAttention<B>,
    norm: LayerNorm<B>,
    pointwise: Linear<B>,
}

impl<B: FftBackend> Port<B> {
    fn new() -> Self {
        let (device, same) = (Default::default(), PaddingConfig1d::Same);
        let spectral = |modes: &[usize]| SpectralConvConfig::new([2, 2], modes.into());
        Self {
            conv: ComplexConv1dConfig::new(2, 2, 3).with_padding(same.clone()).init(&device),
            mixer: ComplexConv1dConfig::new(2, 2, 1).init(&device),
            old_norm: Conv1dConfig::new(2, 2, 3).with_padding(same).init(&device),
            new_norm: ConvTranspose1dConfig::new([2, 2], 3).with_padding(1).init(&device),
            batch_norm: BatchNormConfig::new(2).init(&device),
            line: spectral(&[5]).init(&device),
            plane: spectral(&[2, 3]).init(&device),
            volume: spectral(&[1, 2, 2]).init(&device),
            lstm: (0..2).map(|_| LstmConfig::new(4, 4, true).init(&device)).collect(),
            attention: MultiHeadAttentionConfig::new(4, 2).init(&device),
            norm: LayerNormConfig::new(30 * 4).init(&device),
            pointwise: LinearConfig::new(4, 4).init(&device),
        }
    }

    fn forward(&self, z: Tensor<B, 3, Complex>) -> Tensor<B, 3> {
        let x = self.old_norm.forward(self.mixer.forward(self.conv.forward(z)).magnitude());
        let x = self.line.forward(self.batch_norm.forward(self.new_norm.forward(x)));
        let x = self.plane.forward(x.reshape([-1, 2, 6, 10]));
        let x = self.volume.forward(x.reshape([-1, 2, 3, 5, 4])).reshape([-1, 30, 4]);
        let x = self.lstm.iter().fold(x, |x, layer| layer.forward(x, None).0);
        let x = x.clone() + self.attention.forward(MhaInput::self_attn(x)).context;
        self.pointwise.forward(self.norm.forward(x.flatten::<2>(1, 2)).reshape([-1, 30, 4]))
    }
}

fn example() -> (Tensor<Flex, 3, Complex>, Tensor<Flex, 3>) {
    let (file, device) =
        (SafetensorsReader::open(fixture("port-example.safetensors")).unwrap(), Default::default());
    (file.tensor("input", &device).unwrap(), file.real_tensor("output", &device).unwrap())
}

fn named(weights: PyTorchWeights) -> PyTorchWeights {
    weights
        .rename_prefix("model.", "")
        .rename_prefix("encoder.0.", "conv.")
        .parts("real_conv", "imag_conv")
        .transform_both_ways(
            "pointwise.weight",
            |kernel: Tensor<Flex, 3>| kernel.squeeze_dim::<2>(2),
            |matrix| matrix.unsqueeze_dim(2),
        )
}

fn loaded(weights: &PyTorchWeights) -> Port<Flex> {
    let mut model = Port::new();
    weights.load_into(&mut model).unwrap();
    model
}

fn checkpoint() -> PyTorchWeights {
    named(PyTorchWeights::open(fixture("port.ckpt")).unwrap().under("state_dict").unwrap())
}

#[test]
fn a_checkpoint_gives_pytorchs_output() {
    let (input, expected) = example();
    assert_l2("output", &loaded(&checkpoint()).forward(input), &expected, 1e-5);
}

#[test]
fn a_tuned_model_goes_back_under_its_own_names() {
    let (weights, (folder, _kept)) = (checkpoint(), out_folder());
    let tuned = map_tensors(loaded(&weights), |index, tensor| {
        tensor.clone() + random_real(tensor.dims(), index as u64) * 0.2
    });
    let output = tuned.forward(example().0);
    SafetensorsWriter::new()
        .with_real("port", &output)
        .save(folder.join("port-outputs.safetensors"))
        .unwrap();

    for name in ["port.ckpt", "port.safetensors"] {
        weights.save_from(&tuned, folder.join(name)).unwrap();
        let mut again = PyTorchWeights::open(folder.join(name)).unwrap();
        if name.ends_with("ckpt") {
            again = again.under("state_dict").unwrap();
        }
        let [mut ours, mut theirs] = [again.shapes(), weights.shapes()];
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs);
        assert_l2(name, &loaded(&named(again)).forward(example().0), &output, 1e-5);
    }
}

#[derive(Module, Debug)]
struct Plain<B: Backend> {
    linear: ComplexLinear<B>,
    gru: Gru<B>,
    attention: MultiHeadAttention<B>,
}

#[test]
fn a_model_of_our_own_is_saved_in_both_formats() {
    let (device, (folder, _kept)) = (Default::default(), out_folder());
    let new = || Plain::<Flex> {
        linear: ComplexLinearConfig::new(60, 60).init(&device),
        gru: GruConfig::new(4, 2).with_num_layers(2).with_bidirectional(true).init(&device),
        attention: MultiHeadAttentionConfig::new(4, 2).init(&device),
    };
    let model = seeded(new(), 1);
    let (x, _) =
        model.gru.forward(model.linear.forward(example().0).imag().reshape([-1, 30, 4]), None);
    let output = model.attention.forward(MhaInput::self_attn(x)).context;
    SafetensorsWriter::new()
        .with_real("plain", &output)
        .save(folder.join("plain-outputs.safetensors"))
        .unwrap();

    for name in ["plain.pt", "plain.safetensors"] {
        let mut again = new();
        save_state_dict(&model, folder.join(name)).unwrap();
        PyTorchWeights::open(folder.join(name)).unwrap().load_into(&mut again).unwrap();
        assert_eq!(tensors_of(&again), tensors_of(&model));
    }
}

#[track_caller]
fn assert_not_saved(weights: PyTorchWeights, module: &impl Module<Flex>, words: &str) {
    let dir = tempfile::tempdir().unwrap();
    let message = weights.save_from(module, dir.path().join("a.pt")).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);
}

#[test]
fn what_would_not_load_as_it_is_is_not_saved() {
    let layer = seeded(ModReLUConfig::new(2).init::<Flex>(&Default::default()), 1);
    let weights = || written(&[("bias", &[2], &[1.0, 2.0])]);
    let double = |bias: Tensor<Flex, 1>| bias * 2.0;
    assert_not_saved(weights().transform("bias", double), &layer, "transform_both_ways");
    assert_not_saved(weights().transform_both_ways("bias", double, double), &layer, "not inverses");
    assert_not_saved(weights().transform("ias", double), &layer, "ends with \"ias\"");
    assert_not_saved(weights().rename("bias", "shift"), &layer, "\"bias\" is missing");

    let pair = written(&[
        ("re.weight", &[1, 1], &[1.0]),
        ("im.weight", &[1, 1], &[2.0]),
        ("re.bias", &[1], &[3.0]),
        ("im.bias", &[1], &[4.0]),
    ]);
    let layer = seeded(ComplexLinearConfig::new(1, 1).init::<Flex>(&Default::default()), 1);
    let three = pair.parts_as("re", "im", PartConvention::ThreeProducts);
    assert_not_saved(three, &layer, "`ThreeProducts` has none");
}

#[test]
fn a_row_of_zeros_keeps_a_direction_to_divide_by() {
    let (dir, device) = (tempfile::tempdir().unwrap(), Default::default());
    let weights = written(&[
        ("weight_g", &[2, 1], &[10.0, 0.0]),
        ("weight_v", &[2, 2], &[3.0, 4.0, 1.0, 0.0]),
    ]);
    let mut layer = LinearConfig::new(2, 2).with_bias(false).init::<Flex>(&device);
    weights.load_into(&mut layer).unwrap();
    weights.save_from(&layer, dir.path().join("a.pt")).unwrap();
    PyTorchWeights::open(dir.path().join("a.pt")).unwrap().load_into(&mut layer).unwrap();
    assert_eq!(tensors_of(&layer), [[6.0, 0.0, 8.0, 0.0]]);
}
