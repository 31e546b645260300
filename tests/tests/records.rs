//! Every module that has tensors goes through Burn's recorders and `burn-store`, and opens the
//! record that an earlier release wrote.

use std::path::Path;

use burn::backend::Flex;
use burn::prelude::*;
use burn::record::{BinBytesRecorder, FullPrecisionSettings, NamedMpkFileRecorder, Recorder};
use burn_complex_nn::*;
use burn_complex_tests::parameters::{seeded, tensors_of};
use burn_store::{BurnpackStore, ModuleSnapshot, ModuleStore, SafetensorsStore};

fn through_store<M: Module<Flex>, S: ModuleStore>(
    module: &M,
    mut blank: M,
    store: impl Fn() -> S,
) -> M {
    module.save_into(&mut store()).unwrap();
    assert!(blank.load_from(&mut store()).unwrap().is_success());
    blank
}

fn assert_kept<M: Module<Flex>>(name: &str, new: impl Fn() -> M) {
    let (module, device, dir) =
        (seeded(new(), 1), Default::default(), tempfile::tempdir().unwrap());
    let (named, binary) = (
        NamedMpkFileRecorder::<FullPrecisionSettings>::new(),
        BinBytesRecorder::<FullPrecisionSettings>::new(),
    );
    let path = |extension: &str| dir.path().join(name).with_extension(extension);
    module.clone().save_file(path("mpk"), &named).unwrap();
    let bytes = binary.record(module.clone().into_record(), ()).unwrap();

    // A new module's fixture is written on request, and never again.
    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/records/{name}.mpk"));
    if !fixture.exists() && std::env::var_os("WRITE_NEW_FIXTURES").is_some() {
        std::fs::copy(path("mpk"), &fixture).unwrap();
    }
    for (way, loaded) in [
        ("the fixture", new().load_file(fixture, &named, &device).unwrap()),
        ("MessagePack", new().load_file(path("mpk"), &named, &device).unwrap()),
        ("bincode", new().load_record(binary.load(bytes, &device).unwrap())),
        ("burnpack", through_store(&module, new(), || BurnpackStore::from_file(path("bpk")))),
        (
            "safetensors",
            through_store(&module, new(), || SafetensorsStore::from_file(path("safetensors"))),
        ),
    ] {
        assert_eq!(tensors_of(&loaded), tensors_of(&module), "{name}, from {way}");
    }
}

macro_rules! records {
    ($($name:ident: $config:expr $(=> $module:ty)?,)*) => {$(
        #[test]
        fn $name() {
            assert_kept$(::<$module>)?(stringify!($name), || $config.init(&Default::default()));
        }
    )*};
}

records! {
    linear: ComplexLinearConfig::new(3, 2),
    conv1d: ComplexConv1dConfig::new(2, 1, 3),
    conv2d: ComplexConv2dConfig::new([2, 1], [3, 2]),
    conv_transpose1d: ComplexConvTranspose1dConfig::new([2, 1], 3),
    conv_transpose2d: ComplexConvTranspose2dConfig::new([2, 1], [3, 2]),
    batch_norm: ComplexBatchNormConfig::new(2),
    per_part_batch_norm: PerPartBatchNormConfig::new(2),
    layer_norm: ComplexLayerNormConfig::new(2),
    group_norm: ComplexGroupNormConfig::new(1, 2),
    instance_norm: ComplexInstanceNormConfig::new(2),
    rms_norm: ComplexRmsNormConfig::new(2),
    mod_relu: ModReLUConfig::new(2),
    prelu: ComplexPReLUConfig::new(),
    lstm: ComplexLstmConfig::new(2, 1),
    real_lstm: recurrent::LstmConfig::new(2, 1).with_num_layers(2),
    gru: recurrent::GruConfig::new(2, 1).with_bidirectional(true),
    lru: LruConfig::new(2, 3),
    s4d: S4dConfig::new(2, 3),
    spectral_conv: SpectralConvConfig::new([2, 1], vec![1, 2]) => SpectralConv2d<Flex>,
}

/// Modules with no tensors still take a place in the record of the model that holds them.
#[derive(Module, Debug)]
struct Stateless<B: Backend> {
    dropout: ComplexDropout,
    average: (ComplexAvgPool1d, ComplexAvgPool2d),
    max: (ComplexMaxPool1d, ComplexMaxPool2d),
    spectral: loss::MultiResolutionStftLoss,
    last: ModReLU<B>,
}

#[test]
fn stateless() {
    assert_kept("stateless", || Stateless {
        dropout: ComplexDropoutConfig::new(0.5).init(),
        average: (
            ComplexAvgPool1dConfig::new(2).init(),
            ComplexAvgPool2dConfig::new([2, 2]).init(),
        ),
        max: (ComplexMaxPool1dConfig::new(2).init(), ComplexMaxPool2dConfig::new([2, 2]).init()),
        spectral: loss::MultiResolutionStftLossConfig::new().init(),
        last: ModReLUConfig::new(2).init(&Default::default()),
    });
}

#[test]
fn layers_print_their_settings() {
    let device = Default::default();
    let conv = ComplexConv2dConfig::new([4, 6], [5, 2])
        .with_stride([2, 1])
        .with_groups(2)
        .init::<Flex>(&device);
    assert_eq!(
        conv.to_string(),
        "ComplexConv2d {channels_in: 4, channels_out: 6, kernel_size: [5, 2], stride: [2, 1], \
         dilation: [1, 1], groups: 2, padding: Valid, bias: true, params: 252}"
    );
    assert_eq!(conv.weight.to_string(), "ComplexParam {shape: [6, 2, 5, 2], params: 240}");
    assert_eq!(
        LruConfig::new(2, 3).init::<Flex>(&device).to_string(),
        "Lru {d_model: 2, d_state: 3, params: 35}"
    );
    assert_eq!(
        ComplexMaxPool1dConfig::new(3).init().to_string(),
        "ComplexMaxPool1d {kernel_size: 3, stride: 3, padding: 0}"
    );
}
