//! The LSTM's recurrence against its portable body, and the layer against Burn's own LSTMs.

use burn::backend::Flex;
use burn::nn::activation::ActivationConfig;
use burn::nn::{Lstm, LstmState};
use burn_complex::backend::{ComplexTensorBackend, Format};
use burn_complex::contract;
use burn_complex::ops::lstm::recur;
use burn_complex::ops::movement::{stack, unstack};
use burn_complex_nn::{ComplexLstm, ComplexLstmConfig, ComplexLstmState};

use super::prelude::*;
use crate::agreement::{Bodies, Case, Operand, View, assert_agrees, results};
use crate::parameters::seeded;

const VIEWS: [View; 4] = [View::Packed, View::Sliced, View::Permuted, View::Broadcast];

/// Of `[batch, steps, cells]`. Each operand has the view after that of the one before.
#[derive(Debug)]
struct RecurrenceCase([usize; 3]);

impl Case for RecurrenceCase {
    fn operands(&self) -> Vec<Operand> {
        let [batch, steps, cells] = self.0;
        let forms = [
            (Format::Interleaved, [2, 4, batch * steps, cells]),
            (Format::Real, [2, 4, cells, cells]),
            (Format::Real, [2, 4, 2, cells]),
            (Format::Real, [2, 2, 2 * batch, cells]),
        ];
        let views = VIEWS.into_iter().cycle().skip(cells);
        let operand = |((format, shape), view)| Operand { format, shape: Vec::from(shape), view };
        forms.into_iter().zip(views).map(operand).collect()
    }

    fn apply<B: Backend>(
        &self,
        mut inputs: Vec<contract::Values<B>>,
        _: Bodies,
    ) -> Vec<contract::Values<B>> {
        // Larger weights would saturate the gates, and amplify rounding from step to step.
        let scale = (self.0[2] as f64).sqrt().recip();
        inputs[1] = inputs[1].clone().map(|weights| B::float_mul_scalar(weights, scale.into()));
        recur::<B>(self.0, contract::exactly(inputs)).into()
    }
}

fn is_split<B: Backend, L: Layout<B>>() -> bool {
    L::Backend::FORMAT == Format::Split
}

/// The op has no layout, so each takes its own sizes. The widest keep weights in registers, in shared
/// memory and in neither, and the longest takes several launches on an emulated device.
pub fn the_recurrence_matches_its_portable_body<B: FftBackend, L: TestLayout<B>>() {
    let sizes = match is_split::<B, L>() {
        true => [[1, 1, 1], [5, 3, 7], [1, 2, 128]],
        false => [[1, 70, 2], [2, 4, 32], [2, 2, 67]],
    };
    for case in sizes.map(RecurrenceCase) {
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 1e-5);
    }
    let run = || results::<Autodiff<B>>(&RecurrenceCase(sizes[1]), Bodies::Best, DType::F32);
    assert!(run() == run());
}

/// For a GPU, where the first takes a larger cube, and the second the portable body in both passes.
pub fn wide_recurrences_match_too<B: Backend>() {
    for case in [[1, 2, 259], [1, 2, 513]].map(RecurrenceCase) {
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 1e-5);
    }
}

#[derive(Debug)]
struct StackCase(Vec<usize>);

impl Case for StackCase {
    fn operands(&self) -> Vec<Operand> {
        VIEWS.map(|view| Operand { format: Format::Real, shape: self.0.clone(), view }).into()
    }

    fn apply<B: Backend>(
        &self,
        inputs: Vec<contract::Values<B>>,
        bodies: Bodies,
    ) -> Vec<contract::Values<B>> {
        match bodies {
            Bodies::Best => unstack::<B>(stack::<B>(inputs, &[2, 2]), 2),
            Bodies::Portable => inputs,
        }
    }
}

pub fn stacks_come_apart_again<B: FftBackend, L: TestLayout<B>>() {
    let shapes =
        if is_split::<B, L>() { [vec![3], vec![9, 31]] } else { [vec![1, 1], vec![2, 3, 5]] };
    for case in shapes.map(StackCase) {
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 1e-6);
    }
}

type Outcome<B, L> = (Z<B, 3, L>, ComplexLstmState<B>);
type Forward<B, L> = fn(&ComplexLstm<B>, Z<B, 3, L>, Option<ComplexLstmState<B>>) -> Outcome<B, L>;

fn by_burn<B: Backend, L: Layout<B>>(
    layer: &ComplexLstm<B>,
    z: Z<B, 3, L>,
    state: Option<ComplexLstmState<B>>,
) -> Outcome<B, L> {
    let (re_state, im_state) = state.map(|state| (state.re, state.im)).unzip();
    let both = Tensor::cat(<[_; 2]>::from(z.into_parts()).into(), 0);
    let (by_re, re) = layer.re.forward(both.clone(), re_state);
    let (by_im, im) = layer.im.forward(both, im_state);
    let [by_re, by_im] = [by_re, by_im].map(|output| output.chunk(2, 0));
    let parts = (by_re[0].clone() - by_im[1].clone(), by_re[1].clone() + by_im[0].clone());
    (Tensor::from_parts(parts.0, parts.1), ComplexLstmState { re, im })
}

/// The output, the last state, and the gradients of the input, the state and each parameter.
fn everything<B: FftBackend, L: TestLayout<B>>(
    has_bias_and_state: bool,
    forward: Forward<Autodiff<B>, L>,
) -> Vec<Vec<Complex64>> {
    let config = ComplexLstmConfig::new(3, 2).with_bias(has_bias_and_state);
    let layer = seeded(config.init::<Autodiff<B>>(&Default::default()), 1);
    let z = random::<Autodiff<B>, 3, L>([2, 3, 3], 2).detach().require_grad();
    let first = [3, 4, 5, 6].map(|seed| random_real([4, 2], seed).detach().require_grad());
    let part = |at: usize| LstmState::new(first[at].clone(), first[at + 1].clone());
    let state = has_bias_and_state.then(|| ComplexLstmState { re: part(0), im: part(2) });

    let (output, ComplexLstmState { re, im }) = forward(&layer, z.clone(), state);
    let last = Tensor::cat(vec![re.cell, re.hidden, im.cell, im.hidden], 0);
    let loss = probe_loss(output.clone()) + (last.clone() * random_real([16, 2], 7)).sum();
    let grads = loss.backward();

    let mut all =
        vec![output.values(), last.values(), z.grad(&grads).expect("it is used").values()];
    all.extend(first.iter().filter_map(|part| Some(part.grad(&grads)?.values())));
    for lstm in [&layer.re, &layer.im] {
        for gate in [&lstm.input_gate, &lstm.forget_gate, &lstm.cell_gate, &lstm.output_gate] {
            for linear in [&gate.input_transform, &gate.hidden_transform] {
                all.extend(linear.weight.grad(&grads).map(|grad| grad.values()));
                all.extend(linear.bias.iter().filter_map(|bias| Some(bias.grad(&grads)?.values())));
            }
        }
    }
    all
}

pub fn the_layer_matches_burns_lstms<B: FftBackend, L: TestLayout<B>>() {
    for has_bias_and_state in [true, false] {
        let actual = everything::<B, L>(has_bias_and_state, ComplexLstm::forward);
        let expected = everything::<Flex, Split>(has_bias_and_state, by_burn);
        assert_eq!(actual.len(), expected.len());
        for (at, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            assert_l2(&format!("tensor {at}"), actual, expected, 2e-5);
        }
    }
}

pub fn burns_options_are_honoured<B: FftBackend, L: TestLayout<B>>() {
    fn relu<B: Backend>() -> burn::nn::activation::Activation<B> {
        ActivationConfig::Relu.init(&Default::default())
    }
    let changes: [fn(&mut Lstm<B>); 8] = [
        |lstm| lstm.reverse = true,
        |lstm| lstm.clip = Some(0.05),
        |lstm| lstm.input_forget = true,
        |lstm| lstm.batch_first = false,
        |lstm| lstm.gate_activation = relu(),
        |lstm| lstm.cell_activation = relu(),
        |lstm| lstm.hidden_activation = relu(),
        |lstm| lstm.output_gate.hidden_transform.bias = None,
    ];
    let z = random::<B, 3, L>([1, 2, 3], 2);
    for (at, change) in changes.iter().enumerate() {
        let mut layer = seeded(ComplexLstmConfig::new(3, 2).init::<B>(&Default::default()), 1);
        change(if at % 2 == 0 { &mut layer.re } else { &mut layer.im });
        let (actual, expected) = (layer.forward(z.clone(), None), by_burn(&layer, z.clone(), None));
        assert_l2(&format!("change {at}"), &actual.0, &expected.0, 1e-5);
    }
}

pub fn half_precision_is_rounded_once<B: FftBackend, L: TestLayout<B>>() {
    let layer = seeded(ComplexLstmConfig::new(3, 2).init::<B>(&Default::default()), 1);
    let z = random::<B, 3, L>([2, 9, 3], 2).cast(DType::F16);
    let (output, state) = layer.forward(z.clone(), None);
    assert_eq!([output.dtype(), state.re.cell.dtype()], [DType::F16; 2]);
    let expected = layer.forward(z.cast(DType::F32), None).0.cast(DType::F16);
    assert_each("output", &output, &expected, 0.0);
}

pub fn f64_keeps_its_precision<B: FftBackend, L: TestLayout<B>>() {
    let case = RecurrenceCase([2, 3, if is_split::<B, L>() { 5 } else { 128 }]);
    assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F64, 1e-13);
}
