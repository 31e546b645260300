//! How the checkpoint's tensors map to the network's.

use std::path::Path;

use anyhow::Result;
use burn::prelude::*;
use burn_complex_nn::PyTorchWeights;

use crate::network::Gtcrn;

pub fn load<B: Backend>(path: &Path, device: &B::Device) -> Result<Gtcrn<B>> {
    let mut weights = PyTorchWeights::open(path)?
        .under("model")?
        .rename_prefix("encoder.en_convs.0", "down1")
        .rename_prefix("encoder.en_convs.1", "down2")
        .rename_prefix("decoder.de_convs.3", "up1")
        .rename_prefix("decoder.de_convs.4", "up2")
        .rename_prefix("erb.erb_fc", "to_bands")
        .rename_prefix("erb.ierb_fc", "to_bins")
        .rename_prefix("dpgrnn1", "paths.0")
        .rename_prefix("dpgrnn2", "paths.1")
        .rename(".rnn1.", ".0.")
        .rename(".rnn2.", ".1.");
    for block in 0..3 {
        let decoder = format!("decoder.{block}");
        weights = weights
            .rename_prefix(&format!("encoder.en_convs.{}", block + 2), &format!("encoder.{block}"))
            .rename_prefix(&format!("decoder.de_convs.{block}"), &decoder)
            // With a stride of 1, a transposed convolution is a plain one with its kernel turned round.
            .transform(&format!("{decoder}.point_conv1.weight"), |w: Tensor<B, 4>| {
                w.swap_dims(0, 1)
            })
            .transform(&format!("{decoder}.depth_conv.weight"), |w: Tensor<B, 4>| w.flip([2, 3]))
            .transform(&format!("{decoder}.point_conv2.weight"), |w: Tensor<B, 4>| {
                w.swap_dims(0, 1)
            });
    }
    // Stacking each band with its two neighbours, and then mixing the channels, is a kernel of 3.
    weights = weights.transform("point_conv1.weight", |w: Tensor<B, 4>| w.reshape([0, -1, 1, 3]));

    let mut network = Gtcrn::new(device);
    weights.load_into(&mut network)?;
    Ok(network)
}
