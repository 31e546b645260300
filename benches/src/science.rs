//! IIR filters and non-uniform transforms, forward.

use std::f64::consts::PI;

use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use serde::Deserialize;

use crate::data::Pool;
use crate::passes::{Answer, INPUT, forward_only};

/// As in `science.py`.
const TOLERANCE: f64 = 1e-4;
/// Direct sums are slow, so only one of this many samples is checked.
const CHECKED_EVERY: usize = 23;

#[derive(Deserialize)]
pub struct Iir {
    /// In each timed run.
    calls: usize,
    shape: [usize; 2],
    sections: [[f32; 6]; 4],
}

impl Iir {
    pub fn measure<B: Backend>(&self, pool: &mut Pool<B>) -> Answer {
        let (signal, sections) =
            (pool.real::<2>(2 * INPUT, &self.shape), Tensor::<B, 2>::from(self.sections));
        forward_only::<B, _>(self.calls, || sosfilt(signal.clone(), sections.clone()))
    }
}

#[derive(Deserialize)]
pub struct Radial {
    /// In each timed run.
    calls: usize,
    /// The coils, and then the modes.
    shape: Vec<usize>,
    spokes: usize,
    is_adjoint: bool,
}

impl Radial {
    pub fn measure<B: FftBackend>(&self, pool: &mut Pool<B>) -> Answer {
        let mut answer = match self.shape[1..] {
            [rows, columns] => self.of::<B, 2, 4>([rows, columns], pool),
            _ => self.of::<B, 3, 5>(std::array::from_fn(|axis| self.shape[1 + axis]), pool),
        };
        answer.samples[0] = answer.samples[0].iter().copied().step_by(CHECKED_EVERY).collect();
        answer
    }

    fn of<B: FftBackend, const N: usize, const D: usize>(
        &self,
        modes: [usize; N],
        pool: &mut Pool<B>,
    ) -> Answer {
        let (samples, directions) = (2 * modes[0], pool.real::<3>(2, &[self.spokes, 1, N]));
        let steps = Tensor::arange(0..samples as i64, &directions.device())
            .float()
            .reshape([1, samples, 1]);
        let units = directions.clone() / directions.square().sum_dim(2).sqrt();
        let (points, count) =
            (units * ((steps * (2.0 / samples as f64) - 1.0) * PI), self.spokes * samples);
        let plan = Nufft::new(points.reshape([1, count, N]), modes, TOLERANCE);
        if self.is_adjoint {
            let values = pool.complex::<3, Split>(INPUT, &[1, self.shape[0], count]);
            return forward_only::<B, _>(self.calls, || plan.adjoint::<D, _>(values.clone()));
        }
        let image = pool.complex::<D, Split>(INPUT, &[&[1], &self.shape[..]].concat());
        forward_only::<B, _>(self.calls, || plan.forward(image.clone()))
    }
}
