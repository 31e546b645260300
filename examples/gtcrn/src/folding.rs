//! Fewer ops with the same result. One hop is so little work that their number sets its time.

use burn::module::Param;
use burn::nn::BatchNorm;
use burn::nn::conv::{Conv2d, ConvTranspose2d};
use burn::prelude::*;
use burn_complex_nn::recurrent::{Gru, RecurrentWeights};

/// A convolution, into which the norm after it can be moved.
pub trait Foldable<B: Backend> {
    /// Multiplies the weights of each output channel by its `scale`, and returns the bias.
    fn scaled(&mut self, scale: Tensor<B, 1>) -> &mut Option<Param<Tensor<B, 1>>>;

    fn fold(&mut self, norm: &mut Option<BatchNorm<B>>) {
        let Some(norm) = norm.take() else { return };
        let scale = norm.gamma.val() / (norm.running_var.value() + norm.epsilon).sqrt();
        let bias = self.scaled(scale.clone());
        let shift = bias.iter().fold(-norm.running_mean.value(), |shift, bias| shift + bias.val());
        *bias = Some(Param::from_tensor(shift * scale + norm.beta.val()));
    }
}

impl<B: Backend> Foldable<B> for Conv2d<B> {
    fn scaled(&mut self, scale: Tensor<B, 1>) -> &mut Option<Param<Tensor<B, 1>>> {
        self.weight = Param::from_tensor(self.weight.val() * scale.reshape([-1, 1, 1, 1]));
        &mut self.bias
    }
}

impl<B: Backend> Foldable<B> for ConvTranspose2d<B> {
    fn scaled(&mut self, scale: Tensor<B, 1>) -> &mut Option<Param<Tensor<B, 1>>> {
        let (dims @ [inputs, outputs, rows, columns], groups) = (self.weight.dims(), self.groups);
        let by_group =
            self.weight.val().reshape([groups, inputs / groups, outputs, rows * columns]);
        self.weight =
            Param::from_tensor((by_group * scale.reshape([groups, 1, outputs, 1])).reshape(dims));
        &mut self.bias
    }
}

/// Makes one GRU of two, with block-diagonal weights. Each has one layer.
pub fn join_grus<B: Backend>(grus: &mut Vec<Gru<B>>) {
    let [first, second] = &mut grus[..] else { return };
    let (own, other) = (&mut first.layers[0], &second.layers[0]);
    join(&mut own.forward, &other.forward);
    own.reverse.iter_mut().zip(&other.reverse).for_each(|(own, other)| join(own, other));
    grus.truncate(1);
}

fn join<B: Backend>(own: &mut RecurrentWeights<B>, other: &RecurrentWeights<B>) {
    // Each of the three gates has the rows of one, and then those of the other.
    let by_gate = |halves: [Tensor<B, 2>; 2]| {
        let columns = halves[0].dims()[1] as i32;
        Tensor::cat(halves.map(|half| half.reshape([3, -1, columns])).into(), 1).flatten::<2>(0, 1)
    };
    for (own, other) in
        [(&mut own.weight_ih, &other.weight_ih), (&mut own.weight_hh, &other.weight_hh)]
    {
        let columns = own.dims()[1];
        *own = Param::from_tensor(by_gate([
            own.val().pad([(0, columns)], 0.0),
            other.val().pad([(columns, 0)], 0.0),
        ]));
    }
    for (own, other) in [(&mut own.bias_ih, &other.bias_ih), (&mut own.bias_hh, &other.bias_hh)] {
        let (Some(own), Some(other)) = (own, other) else { continue };
        *own = Param::from_tensor(
            by_gate([own.val(), other.val()].map(|bias| bias.unsqueeze_dim(1))).squeeze_dim(1),
        );
    }
}
