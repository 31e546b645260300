//! The LRU and S4D, against their definitions in f64.

use burn_complex_nn::{LruConfig, S4dConfig};

use super::prelude::*;
use crate::matrices::Dense;
use crate::parameters::seeded;

const DIMS: [usize; 3] = [2, 9, 3];

/// Asserts that a whole sequence, and a piece of it followed by single steps, both give `expected`.
fn assert_streams<B: Backend, State>(
    x: Tensor<B, 3>,
    expected: Vec<Complex64>,
    forward: impl Fn(Tensor<B, 3>, Option<State>) -> (Tensor<B, 3>, State),
    step: impl Fn(Tensor<B, 2>, Option<State>) -> (Tensor<B, 2>, State),
) {
    assert_l2("the whole sequence", &forward(x.clone(), None).0, &expected, 2e-6);
    let (head, state) = forward(x.clone().narrow(1, 0, 6), None);
    let (none, state) = forward(Tensor::empty([2, 0, 3], &x.device()), Some(state));
    assert_eq!(none.dims(), [2, 0, 3]);
    let (mut outputs, mut state) = (vec![head], Some(state));
    for at in 6..9 {
        let (output, next) = step(x.clone().narrow(1, at, 1).reshape([2, 3]), state.take());
        outputs.push(output.reshape([2, 1, 3]));
        state = Some(next);
    }
    assert_l2("a stream", &Tensor::cat(outputs, 1), &expected, 2e-6);
    assert_refused(&["the state is", "None"], || forward(x.clone().narrow(0, 0, 1), state));
    assert_refused(&["d_model = 3"], || forward(x.narrow(2, 0, 2), None));
}

pub fn an_lru_matches_its_definition<B: FftBackend>() {
    let (lru, x) = (
        LruConfig::new(3, 5).with_r_min(0.5).with_r_max(0.8).init::<B>(&Default::default()),
        random_real::<B, 3>(DIMS, 1),
    );
    let [nu, theta, gamma, skip] = [&lru.nu_log, &lru.theta_log, &lru.gamma_log, &lru.skip]
        .map(|parameter| parameter.val().values());
    let gates: Vec<_> = nu
        .iter()
        .zip(theta)
        .map(|(nu, theta)| (-nu.exp() + Complex64::I * theta.exp()).exp())
        .collect();
    for (gate, gamma) in gates.iter().zip(&gamma) {
        assert!(
            (0.4999..0.8001).contains(&gate.norm())
                && (gate.norm_sqr() + gamma.exp().norm_sqr() - 1.0).abs() < 1e-5
        );
    }
    let [input, output] = [&lru.input, &lru.output]
        .map(|weight| Dense { size: weight.dims(), values: weight.value().values() });
    let inputs = Dense { size: [18, 3], values: x.values() };
    let drive = &inputs * &input;
    let states = Dense::of([18, 5], |row, state| {
        (0..=row % 9)
            .map(|lag| {
                gates[state].powu(lag as u32) * gamma[state].exp() * drive.at(row - lag, state)
            })
            .sum()
    });
    let response = &states * &output;
    let expected = Dense::of([18, 3], |row, feature| {
        response.at(row, feature).re + skip[feature] * inputs.at(row, feature)
    });
    assert_streams(
        x,
        expected.values,
        |x, state| lru.forward(x, state),
        |x, state| lru.step(x, state),
    );
    assert_refused(&["Lru:", "r_max = 1.5"], || {
        LruConfig::new(1, 1).with_r_max(1.5).init::<B>(&Default::default())
    });
}

pub fn an_s4d_matches_its_kernel<B: FftBackend>() {
    let (s4d, x) =
        (S4dConfig::new(3, 4).init::<B>(&Default::default()), random_real::<B, 3>(DIMS, 1));
    let [log_dt, skip] = [&s4d.log_dt, &s4d.skip].map(|parameter| parameter.val().values());
    let weights = s4d.output.value().values();
    let kernel = |feature: usize, lag: usize| -> f64 {
        let term = |mode: usize| {
            let pole = c64(-0.5, std::f64::consts::PI * mode as f64);
            let exponent = pole * log_dt[feature].exp();
            2.0 * (weights[4 * feature + mode] * (exponent.exp() - 1.0) / pole
                * (exponent * lag as f64).exp())
            .re
        };
        (0..4).map(term).sum()
    };
    let inputs = Dense { size: [18, 3], values: x.values() };
    let expected = Dense::of([18, 3], |row, feature| {
        let response: Complex64 =
            (0..=row % 9).map(|lag| kernel(feature, lag) * inputs.at(row - lag, feature)).sum();
        response + skip[feature] * inputs.at(row, feature)
    });
    assert_streams(
        x,
        expected.values,
        |x, state| s4d.forward(x, state),
        |x, state| s4d.step(x, state),
    );
    assert_refused(&["S4d:", "dt_min = 0"], || {
        S4dConfig::new(1, 1).with_dt_min(0.0).init::<B>(&Default::default())
    });
}

/// Two whole chunks, and a rest that is a chunk of its own.
pub fn an_s4d_in_chunks_matches_its_steps<B: FftBackend>() {
    let run = |piece: usize| {
        let s4d = seeded(S4dConfig::new(2, 3).init::<Autodiff<B>>(&Default::default()), 1);
        let x = random_real::<Autodiff<B>, 3>([2, 84, 2], 2).detach().require_grad();
        let first = random::<Autodiff<B>, 3, Split>([2, 2, 3], 3).detach().require_grad();
        let (outputs, last) = x.clone().split(piece, 1).into_iter().fold(
            (vec![], first.clone()),
            |(mut outputs, state), x| {
                let (output, state) = s4d.forward(x, Some(state));
                outputs.push(output);
                (outputs, state)
            },
        );
        let output = Tensor::cat(outputs, 1);
        let grads = (probe_loss(last.clone())
            + (output.clone() * random_real([2, 84, 2], 4)).sum())
        .backward();
        let of_modes = [&s4d.log_decay, &s4d.frequency, &s4d.output.re]
            .map(|own| own.grad(&grads).unwrap().values());
        let of_inputs = [x.grad(&grads).unwrap().values(), first.grad(&grads).unwrap().values()];
        [&[output.values(), last.values()][..], &of_inputs, &of_modes].concat()
    };
    for (at, (actual, expected)) in run(84).iter().zip(run(14)).enumerate() {
        assert_l2(&format!("tensor {at}"), actual, &expected, 1e-5);
    }
}
