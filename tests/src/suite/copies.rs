//! Clones of layers, and weights that two layers share.

use burn::module::{ModuleVisitor, Param};
use burn::optim::{GradientsParams, Optimizer};
use burn_complex_nn::*;

use super::prelude::*;

struct Parameters<B: Backend>(Vec<Tensor<B, 1>>);

impl<B: Backend> ModuleVisitor<B> for Parameters<B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        if param.is_require_grad() {
            self.0.push(param.val().flatten(0, D - 1));
        }
    }
}

fn check_clone<B: Backend>(name: &str, layer: impl burn::module::AutodiffModule<Autodiff<B>>) {
    let [own, cloned] = [&layer, &layer.clone()].map(|layer| {
        let mut parameters = Parameters(Vec::new());
        layer.visit(&mut parameters);
        parameters.0
    });
    let count = own.len();
    let [own, cloned] =
        [own, cloned].map(|all| burn_complex::contract::floats::cat_tensors(all, 0));
    assert_eq!(own.values(), cloned.values(), "{name}");
    assert_eq!(GradientsParams::from_grads(cloned.backward(), &layer).len(), count, "{name}");
}

pub fn a_clone_of_an_unused_layer_is_the_same_layer<B: FftBackend>() {
    let device = Default::default();
    macro_rules! check {
        ($($config:expr),* $(,)?) => {$(
            check_clone::<B>(stringify!($config), $config.init(&device));
        )*};
    }
    check!(
        ComplexLinearConfig::new(2, 3),
        ComplexConv1dConfig::new(1, 2, 2),
        ComplexConvTranspose2dConfig::new([1, 2], [1, 2]),
        ComplexLstmConfig::new(2, 1),
        LruConfig::new(2, 3),
        S4dConfig::new(2, 3),
        ModReLUConfig::new(2),
        ComplexPReLUConfig::new(),
        ComplexBatchNormConfig::new(2),
        PerPartBatchNormConfig::new(2),
        ComplexLayerNormConfig::new(2),
        ComplexRmsNormConfig::new(2),
        ComplexGroupNormConfig::new(1, 2),
        ComplexInstanceNormConfig::new(2),
    );
    check_clone::<B>("spectral", SpectralConvConfig::new([1, 2], vec![2]).init::<_, 3>(&device));
}

pub fn tied_weights_stay_tied<B: FftBackend, L: TestLayout<B>>() {
    let weight = ComplexParam::from_tensor(random::<Autodiff<B>, 1, Split>([3], 1));
    let loss = |first: &ComplexParam<_, 1>, second: &ComplexParam<_, 1>| {
        probe_loss(first.val::<L>().exp() * second.val()).backward()
    };
    let (mut tied, mut of_tied) = ([weight.clone(), weight.clone()], FusedAdamConfig::new().init());
    let (mut single, mut of_single) = (weight, FusedAdamConfig::new().init());
    for _ in 0..3 {
        let gradients = GradientsParams::from_grads(loss(&tied[0], &tied[1]), &tied);
        tied = of_tied.step(0.1, tied, gradients);
        let gradients = GradientsParams::from_grads(loss(&single, &single), &single);
        single = of_single.step(0.1, single, gradients);
    }
    for copy in tied {
        assert_l2("a copy", &copy.value(), &single.value(), 1e-6);
    }
}
