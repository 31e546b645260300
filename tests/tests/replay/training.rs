//! Trainers, beside the loop that they stand for.

use burn::backend::Autodiff;
use burn::module::{AutodiffModule, ModuleVisitor, Param};
use burn::nn::{BatchNorm, BatchNormConfig};
use burn::optim::{
    Adam, AdamConfig, AdamWConfig, GradientsParams, Optimizer, record::AdaptorRecord,
};
use burn::prelude::*;
use burn::record::{FullPrecisionSettings, NamedMpkBytesRecorder, Record, Recorder};
use burn_complex::prelude::*;
use burn_complex::replay::Reason;
use burn_complex_fft::prelude::*;
use burn_complex_nn::*;
use burn_complex_tests::check::{assert_l2, random, random_real};

use crate::{assert_replayed, assert_unrecorded, bits};

#[derive(Module, Debug)]
struct Network<B: Backend> {
    conv: ComplexConv1d<B>,
    whitening: ComplexBatchNorm<B>,
    dropout: ComplexDropout,
    lstm: ComplexLstm<B>,
    gru: recurrent::Gru<B>,
    tied: [ComplexLinear<B>; 2],
    frozen: ComplexLinear<B>,
    burns: BatchNorm<B>,
}

impl<B: FftBackend> Network<B> {
    fn new(seed: u64) -> Self {
        let device = Default::default();
        B::seed(&device, seed);
        let linear = || ComplexLinearConfig::new(2, 2).with_bias(false).init(&device);
        let tied = linear();
        Self {
            conv: ComplexConv1dConfig::new(3, 2, 2).init(&device),
            whitening: ComplexBatchNormConfig::new(2).init(&device),
            dropout: ComplexDropoutConfig::new(0.2).init(),
            lstm: ComplexLstmConfig::new(2, 2).init(&device),
            gru: recurrent::GruConfig::new(2, 1).with_bidirectional(true).init(&device),
            tied: [tied.clone(), tied],
            frozen: linear().no_grad(),
            burns: BatchNormConfig::new(4).init(&device),
        }
    }

    fn loss(&self, signals: Tensor<B, 2>) -> Tensor<B, 1> {
        let frames = stft(
            signals,
            Window::hann(4, true, &Default::default()),
            StftOptions::new(4).hop_length(4),
        );
        let z = self.dropout.forward(self.whitening.forward(self.conv.forward(frames)));
        let z = self.lstm.forward(z.swap_dims(1, 2), None).0;
        let z = self.tied.iter().chain([&self.frozen]).fold(z, |z, layer| layer.forward(z));
        (self.burns.forward(z.clone().real()) - self.gru.forward(z.imag(), None).0).square().mean()
    }
}

type States<B, M> = <FusedAdam<M, Autodiff<B>> as Optimizer<M, Autodiff<B>>>::Record;

/// Each parameter and running statistic, and after a parameter its steps and its moments.
fn floats<B: Backend, M: AutodiffModule<Autodiff<B>>>(
    model: &M,
    states: States<B, M>,
) -> Vec<Vec<u32>> {
    struct List<B: Backend, M: AutodiffModule<Autodiff<B>>>(States<B, M>, Vec<Vec<u32>>);

    impl<B: Backend, M: AutodiffModule<Autodiff<B>>> ModuleVisitor<Autodiff<B>> for List<B, M> {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<Autodiff<B>, D>>) {
            self.1.push(bits(param.val()));
            let record: Option<AdaptorRecord<Adam, _>> = self.0.remove(&param.id);
            if let Some(state) = record.map(|record| record.into_state::<D>().momentum) {
                self.1.extend([
                    vec![state.time as u32],
                    bits(state.moment_1),
                    bits(state.moment_2),
                ]);
            }
        }
    }

    // This applies the latest update of Burn's running states.
    model.valid();
    let mut list = List::<B, M>(states, Vec::new());
    model.visit(&mut list);
    list.1
}

fn reloaded<B: Backend, R: Record<B>>(record: R) -> R {
    let recorder = NamedMpkBytesRecorder::<FullPrecisionSettings>::default();
    let bytes = Recorder::<B>::record(&recorder, record, ()).unwrap();
    Recorder::<B>::load(&recorder, bytes, &Default::default()).unwrap()
}

fn rate(step: u64) -> f64 {
    0.01 / (1.0 + step as f64 / 50.0)
}

pub fn two_hundred_steps<B: FftBackend>() {
    let config = FusedAdamConfig::new().with_decoupled_weight_decay(Some(0.1));
    let batch = |step: u64| random_real([if step % 15 == 14 { 2 } else { 3 }, 16], step);
    let validate =
        |model: &Network<Autodiff<B>>| bits(model.valid().loss(random_real([3, 16], 1000)));

    let (mut model, mut adam) = (Network::<Autodiff<B>>::new(1), config.init());
    let (mut losses, mut scores) = (Vec::new(), Vec::new());
    for step in 0..200 {
        let loss = model.loss(batch(step));
        let mut gradients = GradientsParams::from_grads(loss.backward(), &model);
        clip_grad_norm(&model, &mut gradients, 0.5);
        model = adam.step(rate(step), model, gradients);
        losses.push(bits(loss));
        scores.extend((step % 50 == 49).then(|| validate(&model)));
    }

    let mut trainer =
        Trainer::new(Network::new(1), config.init(), Network::loss).with_max_norm(0.5);
    let (mut own_losses, mut snapshots, mut replays) = (Vec::new(), Vec::new(), 0);
    for step in 0..200 {
        own_losses.push(trainer.step(rate(step), batch(step)));
        replays += usize::from(trainer.status().is_replayed());
        if step % 50 == 49 {
            snapshots.push(trainer.model());
            assert_eq!(
                validate(&snapshots[snapshots.len() - 1]),
                scores[snapshots.len() - 1],
                "step {step}"
            );
        }
        if step == 110 {
            trainer.set_model(trainer.model().load_record(reloaded(trainer.model().into_record())));
            trainer.load_optimizer_record(reloaded::<Autodiff<B>, _>(trainer.optimizer_record()));
        }
    }
    assert_replayed::<B>(trainer.status());
    assert!(replays >= 175 || !trainer.status().is_replayed(), "{replays}");
    assert_eq!(own_losses.into_iter().map(bits).collect::<Vec<_>>(), losses);
    assert_eq!(snapshots.iter().map(validate).collect::<Vec<_>>(), scores);
    assert_eq!(
        floats(&trainer.model(), trainer.optimizer_record()),
        floats(&model, adam.to_record())
    );
}

type Heads<B> = [ComplexParam<Autodiff<B>, 1>; 3];

fn heads<B: Backend>() -> Heads<B> {
    [1, 2, 3].map(|seed| ComplexParam::from_tensor(random::<_, 1, Split>([1], seed)))
}

/// The batch's length picks the head that joins the first.
fn loss_of_heads<B: Backend>(
    heads: &Heads<B>,
    z: Tensor<Autodiff<B>, 1, Complex>,
) -> Tensor<Autodiff<B>, 1> {
    let head = heads[z.dims()[0] - 2].value();
    (z * head - heads[0].value()).magnitude_squared().sum()
}

pub fn parameters_that_step_at_different_times<B: Backend>() {
    // The two heads' counts keep meeting and parting.
    let batch = |step: u64| random([3 + usize::from(step % 7 < 3 + step / 7 % 2)], step);
    let (mut model, mut adam) = (heads::<B>(), FusedAdamConfig::new().init());
    let mut trainer = Trainer::new(heads::<B>(), adam.clone(), loss_of_heads);
    for step in 0..60 {
        let gradients =
            GradientsParams::from_grads(loss_of_heads(&model, batch(step)).backward(), &model);
        model = adam.step(rate(step), model, gradients);
        trainer.step(rate(step), batch(step));
    }
    assert_replayed::<B>(trainer.status());
    assert_eq!(
        floats(&trainer.model(), trainer.optimizer_record()),
        floats(&model, adam.to_record())
    );
}

pub fn decoupled_decay_is_adamws<B: Backend>() {
    let (mut model, mut adamw) = (heads::<B>(), AdamWConfig::new().with_weight_decay(2.0).init());
    let fused = FusedAdamConfig::new().with_decoupled_weight_decay(Some(2.0)).init();
    let mut trainer = Trainer::new(heads::<B>(), fused, loss_of_heads);
    for step in 0..8 {
        let gradients = GradientsParams::from_grads(
            loss_of_heads(&model, random([3], step)).backward(),
            &model,
        );
        model = adamw.step(rate(step), model, gradients);
        trainer.step(rate(step), random([3], step));
    }
    for (own, burns) in trainer.into_model().iter().zip(&model) {
        assert_l2("a head", &own.value(), &burns.value(), 1e-5);
    }
}

pub fn burns_own_adam<B: Backend>() {
    let (mut model, mut adam) = (heads::<B>(), AdamConfig::new().init());
    let mut trainer = Trainer::new(heads::<B>(), adam.clone(), loss_of_heads);
    for step in 0..8 {
        let gradients = GradientsParams::from_grads(
            loss_of_heads(&model, random([3], step)).backward(),
            &model,
        );
        model = adam.step(rate(step), model, gradients);
        trainer.step(rate(step), random([3], step));
    }
    assert_unrecorded::<B>(trainer.status(), Reason::Optimizer);
    assert_eq!(
        floats(&trainer.model(), trainer.optimizer_record()),
        floats(&model, adam.to_record())
    );
}
