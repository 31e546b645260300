//! A training step that is recorded once and replayed.

mod carried;

use core::any::Any;

use burn::module::AutodiffModule;
use burn::optim::{GradientsParams, LearningRate, Optimizer};
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use burn_complex::replay::{Parts, Reason, Replayer, Status, Tensors};

use crate::adam::tied;
use crate::{FusedAdam, clip_grad_norm};
use carried::Carried;

const MODEL_IS_LOST: &str = "Trainer: an earlier step panicked, and the model was lost with it";

/// A model, its optimiser and its loss. Each step is the forward pass, the backward pass and the update.
///
/// With [`FusedAdam`] on a `Recording` backend, steps are [replayed](burn_complex::replay), which for a small
/// model is many times faster. Anywhere else they simply run, and the numbers are the same.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::{ComplexLinear, ComplexLinearConfig, FusedAdamConfig, Trainer};
/// // On a GPU, `Autodiff<Recording<Cuda>>`.
/// type B = Autodiff<Flex>;
///
/// let device = Default::default();
/// let model = ComplexLinearConfig::new(2, 2).init::<B>(&device);
/// let error = |model: &ComplexLinear<B>, z: Tensor<B, 2, Complex>| {
///     (model.forward(z.clone()) - z * I).magnitude_squared().mean()
/// };
/// let mut trainer = Trainer::new(model, FusedAdamConfig::new().init(), error);
///
/// let losses: Vec<_> = (0..200).map(|_| trainer.step(0.05, Tensor::random_normal([16, 2], 1.0, &device))).collect();
/// assert!(losses[199].clone().into_scalar() < 1e-3);
/// assert_eq!(trainer.into_model().weight.dims(), [2, 2]);
/// ```
pub struct Trainer<B: AutodiffBackend, M, O, I> {
    /// While `carried` holds the current tensors, `model` and `optimizer` give only the structure.
    model: Option<M>,
    optimizer: O,
    carried: Option<Carried<B>>,
    objective: Objective<B, M, I>,
    status: Status,
}

type Loss<B, M, I> = Box<dyn Fn(&M, I) -> Tensor<B, 1> + Send>;

struct Objective<B: AutodiffBackend, M, I> {
    loss: Loss<B, M, I>,
    max_norm: Option<f64>,
}

impl<B: AutodiffBackend, M: AutodiffModule<B>, I: Tensors<B>> Objective<B, M, I> {
    fn evaluate(
        &self,
        model: &M,
        batch: Parts<B::InnerBackend>,
    ) -> (Tensor<B::InnerBackend, 1>, GradientsParams) {
        let loss = (self.loss)(model, I::join(&mut Parts::from_inner(batch)));
        let mut gradients = GradientsParams::from_grads(loss.backward(), model);
        if let Some(max_norm) = self.max_norm {
            clip_grad_norm(model, &mut gradients, max_norm);
        }
        (loss.inner(), gradients)
    }
}

fn fused<B: AutodiffBackend, M: AutodiffModule<B> + 'static>(
    optimizer: &mut dyn Any,
) -> Option<&mut FusedAdam<M, B>> {
    optimizer.downcast_mut()
}

impl<B, M, O, I> Trainer<B, M, O, I>
where
    B: AutodiffBackend,
    M: AutodiffModule<B> + 'static,
    O: Optimizer<M, B> + 'static,
    I: Tensors<B>,
{
    /// A new trainer. A replay does not call `loss`, so pass anything that changes between steps in the
    /// batch. If a value that `loss` captures changes at every step, no step is replayed.
    pub fn new(
        model: M,
        optimizer: O,
        loss: impl Fn(&M, I) -> Tensor<B, 1> + Send + 'static,
    ) -> Self {
        let objective = Objective { loss: Box::new(loss), max_norm: None };
        let status = Status::Unrecorded(Reason::Recording);
        Self { model: Some(tied(model)), optimizer, carried: None, objective, status }
    }

    /// Applies [`clip_grad_norm`] before each update.
    pub fn with_max_norm(mut self, max_norm: f64) -> Self {
        assert!(max_norm >= 0.0, "Trainer: max_norm must not be negative, got {max_norm}");
        self.unpack();
        self.objective.max_norm = Some(max_norm);
        self
    }

    /// Trains on one batch, and gives its loss without waiting for the device. No gradient reaches the batch.
    ///
    /// # Panics
    /// If a later recording shows that replays used a stale copy of a value that the loss captures.
    pub fn step(&mut self, rate: LearningRate, batch: I) -> Tensor<B::InnerBackend, 1> {
        let (batch, objective) = (batch.parts().inner(), &self.objective);
        let reason = match fused::<B, M>(&mut self.optimizer) {
            _ if !Replayer::<B::InnerBackend>::is_available() => Reason::Backend,
            None => Reason::Optimizer,
            Some(adam) => {
                let carried = self.carried.get_or_insert_with(|| {
                    Carried::new(self.model.as_ref().expect(MODEL_IS_LOST), adam)
                });
                let loss = carried.step(&mut self.model, adam, rate, batch, |model, batch| {
                    objective.evaluate(model, batch)
                });
                self.status = carried.status();
                return loss;
            }
        };
        if core::mem::replace(&mut self.status, Status::Unrecorded(reason)) != self.status {
            reason.log();
        }
        let model = self.model.take().expect(MODEL_IS_LOST);
        let (loss, gradients) = objective.evaluate(&model, batch);
        self.model = Some(self.optimizer.step(rate, model, gradients));
        loss
    }

    /// How the latest step ran.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The model and the optimiser as they are now.
    fn snapshot(&self) -> (M, O) {
        let mut model = tied(carried::independent(self.model.as_ref().expect(MODEL_IS_LOST)));
        let mut optimizer = self.optimizer.clone();
        if let Some((carried, adam)) = self.carried.as_ref().zip(fused(&mut optimizer)) {
            model = carried.fill(model, adam);
        }
        (model, optimizer)
    }

    /// Drops the recordings, which suit only this model and these settings, and moves the tensors back.
    fn unpack(&mut self) {
        if let Some((carried, adam)) = self.carried.take().zip(fused(&mut self.optimizer)) {
            self.model = self.model.take().map(|model| carried.fill(model, adam));
        }
    }

    /// A snapshot of the model, for validation or a checkpoint. Later steps do not change it.
    pub fn model(&self) -> M {
        self.snapshot().0
    }

    /// A snapshot of the optimiser's state. Later steps do not change it.
    pub fn optimizer_record(&self) -> O::Record {
        self.snapshot().1.to_record()
    }

    /// Continues with another model, or a changed one. The next few steps are recorded again.
    pub fn set_model(&mut self, model: M) {
        self.unpack();
        self.model = Some(tied(model));
    }

    /// Continues with another optimiser state. The next few steps are recorded again.
    pub fn load_optimizer_record(&mut self, record: O::Record) {
        self.unpack();
        self.optimizer = self.optimizer.clone().load_record(record);
    }

    /// The trained model.
    pub fn into_model(mut self) -> M {
        self.unpack();
        self.model.expect(MODEL_IS_LOST)
    }
}
