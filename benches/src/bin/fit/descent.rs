//! Least squares on the logarithms of times, by coordinate descent.

use burn_complex::contract::calibration::Prediction;

/// One plan for one size.
pub struct Trial {
    pub nanoseconds: f64,
    pub launches: Vec<Prediction>,
}

impl Trial {
    fn predicted(&self, weights: &[f64]) -> f64 {
        self.launches.iter().map(|(_, time)| time(weights)).sum()
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// How much slower the plan that `weights` choose is than the fastest, in the mean over the sizes.
pub fn regret(sizes: &[Vec<Trial>], weights: &[f64]) -> f64 {
    let ratio = |trials: &Vec<Trial>| {
        let chosen =
            trials.iter().min_by(|a, b| a.predicted(weights).total_cmp(&b.predicted(weights)));
        let fastest = trials.iter().map(|trial| trial.nanoseconds).fold(f64::INFINITY, f64::min);
        chosen.expect("each size has trials").nanoseconds / fastest
    };
    mean(&sizes.iter().map(ratio).collect::<Vec<_>>()) - 1.0
}

/// A model that does not predict nanoseconds only has to order the plans of each size.
pub fn fit(sizes: &[Vec<Trial>], start: &[f64], predicts_nanoseconds: bool) -> Vec<f64> {
    /// Keeps a weight where it was unless the trials speak against that.
    const STIFFNESS: f64 = 0.01;
    let loss = |weights: &[f64]| {
        let misfit = |trials: &Vec<Trial>| {
            let errors: Vec<_> = trials
                .iter()
                .map(|trial| (trial.predicted(weights) / trial.nanoseconds).ln())
                .collect();
            let offset = if predicts_nanoseconds { 0.0 } else { mean(&errors) };
            errors.iter().map(|error| (error - offset).powi(2)).sum::<f64>()
        };
        let drift = weights.iter().zip(start).map(|(new, old)| (new / old).ln().powi(2));
        sizes.iter().map(misfit).sum::<f64>() + STIFFNESS * drift.sum::<f64>()
    };
    let (mut weights, mut least, mut step) = (start.to_vec(), loss(start), 1.5f64);
    while step > 1.002 {
        let before = least;
        for (at, factor) in (0..start.len()).flat_map(|at| [(at, step), (at, step.recip())]) {
            let mut moved = weights.clone();
            moved[at] *= factor;
            let found = loss(&moved);
            if found < least {
                (weights, least) = (moved, found);
            }
        }
        step = if least < before { step } else { step.sqrt() };
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fit_finds_the_weights_behind_the_times() {
        let trial = |[loads, products]: [f64; 2]| {
            let time = move |weights: &[f64]| weights[0] * loads + weights[1] * products;
            Trial { nanoseconds: time(&[5.0, 1.0]), launches: vec![(&[], Box::new(time))] }
        };
        let sizes: Vec<_> = (2..40)
            .map(|size| [[size.into(), 1.0], [1.0, (2 * size).into()]].map(trial).into())
            .collect();
        let weights = fit(&sizes, &[1.0, 1.0], true);
        assert!((weights[0] - 5.0).abs() < 0.05 && (weights[1] - 1.0).abs() < 0.01, "{weights:?}");
        assert!(regret(&sizes, &[1.0, 1.0]) > 0.5 && regret(&sizes, &weights) == 0.0);
    }
}
