//! An unrolled reconstruction: convolutions that clean the image alternate with steps that fit the samples.

use burn::nn::PaddingConfig2d;
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::activation::crelu;
use burn_complex_nn::{ComplexConv2d, ComplexConv2dConfig, ComplexInitializer};

use crate::phantom::Images;
use crate::scan::{Scan, Trajectory};

const ROUNDS: usize = 4;
const CHANNELS: usize = 12;
/// Of conjugate gradients, before each round and after the last.
const STEPS: usize = 3;

#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    pub trajectory: Trajectory<B>,
    rounds: Vec<[ComplexConv2d<B>; 4]>,
}

impl<B: FftBackend> Network<B> {
    pub fn new(device: &B::Device) -> Self {
        let conv = |channels| {
            ComplexConv2dConfig::new(channels, [3, 3]).with_padding(PaddingConfig2d::Same)
        };
        let (first, middle) = (conv([1, CHANNELS]), conv([CHANNELS; 2]));
        // Each round starts as the identity, so the network starts as conjugate gradients.
        let last = conv([CHANNELS, 1]).with_initializer(ComplexInitializer::Zeros);
        let round = |_| [&first, &middle, &middle, &last].map(|config| config.init(device));
        Self { trajectory: Trajectory::radial(device), rounds: (0..ROUNDS).map(round).collect() }
    }

    /// Scans `objects` along its own trajectory, and reconstructs them from the samples.
    pub fn forward(&self, objects: Images<B>) -> Images<B> {
        let scan = Scan::new(objects, &self.trajectory, true);
        let fit = |images| scan.refine(images).nth(STEPS - 1).expect("it never ends");
        self.rounds.iter().fold(fit(scan.adjoint.zeros_like()), |images, [hidden @ .., last]| {
            let features =
                hidden.iter().fold(images.clone(), |maps, conv| crelu(conv.forward(maps)));
            fit(images + last.forward(features))
        })
    }
}
