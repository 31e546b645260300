//! Loads a state dict that PyTorch wrote, from `fixtures/pytorch/make.py`.

use burn::backend::Flex;
use burn::module::{Param, ParamId};
use burn::nn::activation::ActivationConfig;
use burn::nn::{Linear, LinearConfig, PReluConfig};
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::io::SafetensorsReader;
use burn_complex::prelude::*;
use burn_complex_nn::*;
use burn_complex_tests::check::{Z, assert_l2};
use burn_complex_tests::parameters::{seeded, tensors_of};
use safetensors::{Dtype, tensor::TensorView};

use crate::files::{fixture, written};

#[derive(Module, Debug)]
struct Network<B: Backend> {
    convs: Vec<ComplexConv2d<B>>,
    norm: PerPartBatchNorm<B>,
    activation: ComplexPReLU<B>,
    up: ComplexConvTranspose2d<B>,
    lstm: ComplexLstm<B>,
    linear: ComplexLinear<B>,
    gain: ComplexParam<B, 1>,
    head: Option<Linear<B>>,
}

fn network() -> Network<Flex> {
    let device = Default::default();
    Network {
        convs: vec![ComplexConv2dConfig::new([1, 2], [3, 2]).with_stride([2, 1]).init(&device)],
        norm: PerPartBatchNormConfig::new(2).init(&device),
        activation: ComplexPReLUConfig::new().with_num_parameters(2).init(&device),
        up: ComplexConvTranspose2dConfig::new([2, 1], [3, 2]).with_stride([2, 1]).init(&device),
        lstm: ComplexLstmConfig::new(4, 3).init(&device),
        linear: ComplexLinearConfig::new(3, 3).init(&device),
        gain: ComplexInitializer::Zeros.init_with([3], 1, 1, &device),
        head: Some(LinearConfig::new(3, 3).init(&device)),
    }
}

fn weights() -> PyTorchWeights {
    PyTorchWeights::open(fixture("weights.safetensors"))
        .unwrap()
        .rename("module.", "")
        .parts("real", "imag")
}

#[test]
fn a_loaded_model_gives_pytorchs_output() {
    let (mut model, device) = (network(), Default::default());
    weights().load_into(&mut model).unwrap();
    let example = SafetensorsReader::open(fixture("example.safetensors")).unwrap();
    let z: Z<Flex, 4, Split> = example.tensor("input", &device).unwrap();
    let expected: Z<Flex, 3, Split> = example.tensor("output", &device).unwrap();

    let z =
        model.up.forward(model.activation.forward(model.norm.forward(model.convs[0].forward(z))));
    let z = model.linear.forward(model.lstm.forward(z.squeeze_dim(1), None).0);
    let (re, im) = (z * model.gain.val().unsqueeze()).into_parts();
    let output = Z::<Flex, 3, Split>::from_parts(model.head.unwrap().forward(re), im);
    assert_l2("output", &output, &expected, 1e-5);
}

#[test]
fn a_fault_names_its_tensor_and_changes_nothing() {
    let device = Default::default();
    let wider = ComplexLinearConfig::new(3, 4).init(&device);
    for (weights, model, words) in [
        (weights().rename("gain", "scale"), network(), ["\"gain\" is missing", "\"scale\""]),
        (
            weights(),
            Network { linear: wider, ..network() },
            ["\"linear.weight\"", "complex [4, 3]"],
        ),
        (weights(), Network { head: None, ..network() }, ["\"head.bias\"", "allow_unused"]),
        (weights().rename("imag", "real"), network(), ["both renamed", "weights.safetensors"]),
        (
            weights().rename("up.imag.bias", "spare").allow_unused(true),
            network(),
            ["\"up.imag.bias\"", "is missing"],
        ),
        (
            weights().rename("up.real.bias", "spare"),
            network(),
            ["\"up.real.bias\" is missing", "spare"],
        ),
    ] {
        let mut model = seeded(model, 1);
        let before = tensors_of(&model);
        let message = weights.load_into(&mut model).unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{words:?}: {message}");
        assert_eq!(tensors_of(&model), before);
    }
    weights().allow_unused(true).load_into(&mut Network { head: None, ..network() }).unwrap();
}

#[test]
fn variants_have_no_name_and_each_tensor_keeps_its_dtype() {
    let device = Default::default();
    let mut model = (
        ActivationConfig::PRelu(PReluConfig::new()).init::<Flex>(&device),
        Param::from_tensor(Tensor::<Flex, 1>::zeros([1], (&device, DType::F16))),
        Param::initialized(ParamId::new(), Tensor::<Flex, 1, Int>::zeros([1], &device)),
    );
    written(&[("0.weight", &[1], &[0.5]), ("1", &[1], &[2.0]), ("2", &[], &[3.0])])
        .load_into(&mut model)
        .unwrap();
    assert_eq!(tensors_of(&model), [[0.5], [2.0]]);
    assert_eq!(model.1.dtype(), DType::F16);
    assert_eq!(model.2.val().into_scalar(), 3);
}

#[test]
fn unreadable_files_are_errors() {
    let message = |result: Result<(), _>| ToString::to_string(&result.unwrap_err());
    assert!(message(PyTorchWeights::open(fixture("absent")).map(drop)).contains("absent"));
    assert!(message(PyTorchWeights::open(fixture("make.py")).map(drop)).contains("torch.save"));

    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("bytes.safetensors");
    let bias = TensorView::new(Dtype::F8_E4M3, vec![2], &[1, 2]).unwrap();
    safetensors::serialize_to_file([("bias", bias)], None, &path).unwrap();
    let mut layer = ModReLUConfig::new(2).init::<Flex>(&Default::default());
    assert!(
        message(PyTorchWeights::open(path).unwrap().load_into(&mut layer))
            .contains("\"bias\" is F8_E4M3")
    );
}
