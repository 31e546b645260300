//! The recurrent op against its portable body, and the layers against Burn's own LSTMs and against themselves.

use burn::backend::Flex;
use burn::nn::activation::ActivationConfig;
use burn::nn::{Lstm, LstmState};
use burn_complex::backend::{ComplexTensorBackend, Format};
use burn_complex::contract;
use burn_complex::ops::movement::{stack, unstack};
use burn_complex::ops::recurrent::{Cell, LstmCell, recur};
use burn_complex_nn::recurrent::{GruConfig, LstmConfig};
use burn_complex_nn::{ComplexLstm, ComplexLstmConfig, ComplexLstmState};

use super::prelude::*;
use crate::agreement::{Bodies, Case, Operand, View, assert_agrees, results};
use crate::parameters::seeded;

const VIEWS: [View; 4] = [View::Packed, View::Sliced, View::Permuted, View::Broadcast];
const LSTM: Cell = Cell::Lstm(LstmCell::PLAIN);

/// Of `[groups, batch, steps, cells]`. The last group is reversed, and each operand has another view.
#[derive(Debug)]
struct RecurrentCase(Cell, [usize; 4]);

impl Case for RecurrentCase {
    fn operands(&self) -> Vec<Operand> {
        let [groups, batch, steps, cells] = self.1;
        let columns = self.0.gates() * cells;
        let shapes = [
            vec![cells, groups, columns],
            vec![groups, batch, 2 * cells],
            vec![batch, steps, groups, columns],
        ];
        let views = VIEWS.into_iter().cycle().skip(cells);
        let operand = |(shape, view)| Operand { format: Format::Real, shape, view };
        shapes.into_iter().zip(views).map(operand).collect()
    }

    fn apply<B: Backend>(
        &self,
        mut inputs: Vec<contract::Values<B>>,
        _: Bodies,
    ) -> Vec<contract::Values<B>> {
        // Larger weights would saturate the gates, and amplify rounding from step to step.
        let scale = (self.1[3] as f64).sqrt().recip();
        inputs[0] = inputs[0].clone().map(|weights| B::float_mul_scalar(weights, scale.into()));
        recur::<B>(self.0, &[false, true][2 - self.1[0]..], contract::exactly(inputs)).into()
    }
}

fn is_split<B: Backend, L: Layout<B>>() -> bool {
    L::Backend::FORMAT == Format::Split
}

/// The op has no layout, so each takes its own cases. The widest keep weights in registers, in shared
/// memory and in neither, and the longest takes several launches on an emulated device.
pub fn the_op_matches_its_portable_body<B: FftBackend, L: TestLayout<B>>() {
    let cases = match is_split::<B, L>() {
        true => [(LSTM, [1, 1, 1, 1]), (Cell::Gru, [2, 13, 3, 7]), (LSTM, [2, 1, 2, 128])],
        false => [(LSTM, [2, 1, 70, 2]), (LSTM, [1, 2, 4, 32]), (Cell::Gru, [2, 2, 2, 67])],
    };
    let cases = cases.map(|(cell, sizes)| RecurrentCase(cell, sizes));
    for case in &cases {
        assert_agrees::<Autodiff<B>>(case, Bodies::Best, DType::F32, 1e-5);
    }
    let run = || results::<Autodiff<B>>(&cases[1], Bodies::Best, DType::F32);
    assert!(run() == run());
}

/// On a GPU the first takes a larger cube, and the others take tiles, with loads of each width.
pub fn wide_layers_match_too<B: Backend>() {
    let cases = [
        (LSTM, [1, 1, 2, 259]),
        (Cell::Gru, [1, 3, 2, 513]),
        (LSTM, [2, 11, 3, 516]),
        (Cell::Gru, [1, 1, 2, 514]),
    ];
    for (cell, sizes) in cases {
        assert_agrees::<Autodiff<B>>(&RecurrentCase(cell, sizes), Bodies::Best, DType::F32, 1e-5);
    }
}

/// Without autodiff the op keeps no trace.
pub fn stacks_continue_from_their_state<B: FftBackend, L: TestLayout<B>>() {
    let (x, device) = (random_real::<B, 3>([2, 5, 3], 1), Default::default());
    macro_rules! check {
        ($config:ty, $name:literal) => {{
            let config = <$config>::new(3, 2).with_num_layers(2).with_bias(is_split::<B, L>());
            let whole = seeded(config.init::<Autodiff<B>>(&device), 2)
                .forward(Tensor::from_inner(x.clone()), None)
                .0;
            let stack = seeded(config.with_dropout(0.5).init::<B>(&device), 2);
            let (first, state) = stack.forward(x.clone().narrow(1, 0, 2), None);
            let (second, state) = stack.forward(x.clone().narrow(1, 2, 3), Some(state));
            assert_l2($name, &Tensor::cat(vec![first, second], 1), &whole, 1e-6);
            assert_refused(&[$name, "state", "[2, 1, 2]"], || {
                stack.forward(x.clone().narrow(0, 0, 1), Some(state))
            });
            assert_refused(&[$name, "d_input = 3"], || {
                stack.forward(x.clone().narrow(2, 0, 2), None)
            });
            assert_refused(&[$name, "num_layers"], || {
                <$config>::new(3, 2).with_num_layers(0).init::<B>(&device)
            });
            assert_eq!(stack.forward(Tensor::empty([2, 0, 3], &device), None).0.dims(), [2, 0, 2]);
        }};
    }
    check!(LstmConfig, "Lstm");
    check!(GruConfig, "Gru");
}

pub fn dropout_acts_between_layers<B: FftBackend, L: TestLayout<B>>() {
    let run = |layers: usize, seed: u64| {
        let config = GruConfig::new(3, 2).with_num_layers(layers).with_dropout(1.0);
        let gru = seeded(config.init::<Autodiff<B>>(&Default::default()), 1);
        gru.forward(random_real([2, 5, 3], seed), None).0.values()
    };
    assert!(run(1, 2) != run(1, 3) && run(2, 2) == run(2, 3));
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
    (has_bias_and_state, change): (bool, usize),
    forward: Forward<Autodiff<B>, L>,
) -> Vec<Vec<Complex64>> {
    let config = ComplexLstmConfig::new(3, 2).with_bias(has_bias_and_state);
    let mut layer = seeded(config.init::<Autodiff<B>>(&Default::default()), 1);
    change_options(&mut layer, change);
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
        let forget = (!lstm.input_forget).then_some(&lstm.forget_gate);
        for gate in [&lstm.input_gate, &lstm.cell_gate, &lstm.output_gate].into_iter().chain(forget)
        {
            for linear in [&gate.input_transform, &gate.hidden_transform] {
                all.extend(linear.weight.grad(&grads).map(|grad| grad.values()));
                all.extend(linear.bias.iter().filter_map(|bias| Some(bias.grad(&grads)?.values())));
            }
        }
    }
    all
}

fn change_options<B: Backend>(ComplexLstm { re, im }: &mut ComplexLstm<B>, change: usize) {
    let relu = || ActivationConfig::Relu.init(&Default::default());
    match change {
        1 => (re.reverse, im.output_gate.hidden_transform.bias) = (true, None),
        2 => (re.clip, re.input_forget, im.gate_activation) = (Some(0.2), true, relu()),
        3 => (re.cell_activation, im.hidden_activation) = (relu(), relu()),
        _ => {}
    }
}

fn assert_matches_burn<B: FftBackend, L: TestLayout<B>>(case: (bool, usize)) {
    let actual = everything::<B, L>(case, ComplexLstm::forward);
    let expected = everything::<Flex, Split>(case, by_burn);
    assert_eq!(actual.len(), expected.len());
    for (at, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert_l2(&format!("tensor {at} of {case:?}"), actual, expected, 2e-5);
    }
}

pub fn the_layer_matches_burns_lstms<B: FftBackend, L: TestLayout<B>>() {
    [(true, 0), (false, 0)].into_iter().for_each(assert_matches_burn::<B, L>);
}

pub fn burns_options_are_honoured<B: FftBackend, L: TestLayout<B>>() {
    let changes = if is_split::<B, L>() { 1..3 } else { 3..4 };
    changes.for_each(|change| assert_matches_burn::<B, L>((true, change)));
    let changed = |change: fn(&mut Lstm<B>)| {
        let mut layer = ComplexLstmConfig::new(3, 2).init::<B>(&Default::default());
        change(&mut layer.im);
        layer.forward(random::<B, 3, L>([1, 2, 3], 2), None)
    };
    assert_refused(&["ComplexLstm", "batch_first"], || changed(|lstm| lstm.batch_first = false));
    assert_refused(&["ComplexLstm", "Gelu", "ReLU"], || {
        changed(|lstm| lstm.cell_activation = ActivationConfig::Gelu.init(&Default::default()))
    });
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
    let case = match is_split::<B, L>() {
        true => RecurrentCase(Cell::Gru, [2, 2, 3, 5]),
        false => RecurrentCase(LSTM, [2, 2, 3, 128]),
    };
    assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F64, 1e-13);
}
