//! Scans against a loop in f64.

use burn_complex::{ScanOptions, linear_recurrence};

use super::prelude::*;

type Dims = [usize; 3];

/// Where the value at `place` of a broadcast tensor lies.
fn offset(dims: Dims, place: Dims) -> usize {
    (0..3).fold(0, |at, axis| at * dims[axis] + place[axis] % dims[axis])
}

/// The states, and the gradients of the gate, the input and the initial state under [`probe_loss`].
fn by_loop(
    operands: [(Dims, Vec<Complex64>); 3],
    dims: Dims,
    dim: usize,
    reverse: bool,
) -> [Vec<Complex64>; 4] {
    let len = dims.iter().product();
    let (cotangent, mut states) = (random_values(len, COTANGENT_SEED), vec![Complex64::ZERO; len]);
    let mut grads = operands.each_ref().map(|(_, values)| vec![Complex64::ZERO; values.len()]);
    for start in (0..len)
        .map(|at| [at / dims[2] / dims[1], at / dims[2] % dims[1], at % dims[2]])
        .filter(|place| place[dim] == 0)
    {
        let place = |step: usize| {
            let mut place = start;
            place[dim] = if reverse { dims[dim] - 1 - step } else { step };
            place
        };
        let at = |operand: usize, step: usize| offset(operands[operand].0, place(step));
        let value = |operand: usize, step: usize| operands[operand].1[at(operand, step)];
        let mut line = vec![value(2, 0)];
        for step in 0..dims[dim] {
            line.push(value(0, step) * line[step] + value(1, step));
            states[offset(dims, place(step))] = line[step + 1];
        }
        let mut grad = Complex64::ZERO;
        for step in (0..dims[dim]).rev() {
            grad += cotangent[offset(dims, place(step))];
            grads[0][at(0, step)] += grad * line[step].conj();
            grads[1][at(1, step)] += grad;
            grad *= value(0, step).conj();
        }
        grads[2][at(2, 0)] += grad;
    }
    let [gate, input, initial] = grads;
    [states, gate, input, initial]
}

fn check<B: FftBackend, L: TestLayout<B>>(
    shapes: [Dims; 2],
    initial: Option<Dims>,
    dim: usize,
    reverse: bool,
) {
    let gates: Vec<_> = random_values(shapes[0].iter().product(), 1)
        .iter()
        .map(|z| Complex64::from_polar(0.95 + 0.05 * z.re, z.im))
        .collect();
    let gate = tensor::<Autodiff<B>, 3, L>(&gates, shapes[0]).require_grad();
    let [a, b, c] = shapes[1];
    let input = random::<Autodiff<B>, 3, L>([c, b, a], 2).swap_dims(0, 2).require_grad();
    let initial = initial.map(|dims| random::<Autodiff<B>, 3, L>(dims, 3).require_grad());
    let states = linear_recurrence(
        gate.clone(),
        input.clone(),
        initial.clone(),
        ScanOptions::dim(dim).reverse(reverse),
    );

    let leaves = [Some(gate), Some(input), initial];
    let operands = leaves.each_ref().map(|leaf| {
        leaf.as_ref().map_or(([1; 3], vec![Complex64::ZERO]), |z| (z.dims(), z.values()))
    });
    let (what, [expected, expected_grads @ ..]) =
        (format!("{shapes:?} along {dim}"), by_loop(operands, states.dims(), dim, reverse));
    assert_l2(&what, &states, &expected, 3e-6);
    let grads = probe_loss(states).backward();
    for (leaf, expected) in leaves
        .iter()
        .zip(&expected_grads)
        .filter_map(|(leaf, expected)| Some((leaf.as_ref()?, expected)))
    {
        assert_l2(&format!("a gradient of {what}"), &leaf.grad(&grads).unwrap(), expected, 1e-5);
    }
}

pub fn recurrences_match_a_loop<B: FftBackend, L: TestLayout<B>>() {
    check::<B, L>([[2, 301, 19]; 2], None, 1, false);
    check::<B, L>([[1, 1, 19], [2, 37, 19]], Some([2, 1, 19]), 1, true);
    check::<B, L>([[3, 1, 135], [1, 2, 135]], Some([1, 2, 1]), 2, true);
    check::<B, L>([[1, 2, 3]; 2], Some([1, 2, 3]), 0, false);
    let none = Z::<B, 2, L>::zeros([2, 0], &Default::default());
    assert_eq!(linear_recurrence(random([2, 1], 1), none, None, 1).dims(), [2, 0]);
}

/// A GPU cuts these into blocks.
pub fn long_lines<B: FftBackend, L: TestLayout<B>>() {
    const LEN: usize = 17_001;
    check::<B, L>([[1, LEN, 1], [1, LEN, 2]], Some([1, 1, 2]), 1, true);
    let turns: Vec<_> = (0..LEN).map(|at| Complex64::I.powu((at % 7) as u32)).collect();
    let running = |start, step: fn(Complex64, Complex64) -> Complex64| -> Vec<_> {
        let mut total = start;
        turns
            .iter()
            .map(|&z| {
                total = step(total, z);
                total
            })
            .collect()
    };
    assert_l2(
        "cumprod",
        &vector::<B, L>(&turns).cumprod(0),
        &running(Complex64::ONE, |a, b| a * b),
        0.0,
    );
    assert_l2(
        "cumsum",
        &vector::<B, L>(&turns).cumsum(0),
        &running(Complex64::ZERO, |a, b| a + b),
        0.0,
    );
}

pub fn a_zero_factor_has_a_gradient<B: FftBackend, L: TestLayout<B>>() {
    let z = vector::<Autodiff<B>, L>(&[c64(0.0, 2.0), c64(0.0, 0.0), c64(3.0, 0.0)]).require_grad();
    let grads = z.clone().cumprod(0).real().sum().backward();
    assert_each(
        "cumprod",
        &z.grad(&grads).unwrap(),
        &[c64(1.0, 0.0), c64(0.0, -8.0), c64(0.0, 0.0)],
        0.0,
    );
}

pub fn bad_arguments_are_refused<B: FftBackend, L: TestLayout<B>>() {
    let of = |dims| random::<B, 2, L>(dims, 1);
    assert_refused(&["linear_recurrence:", "[2, 3]", "[2, 4]"], || {
        linear_recurrence(of([2, 3]), of([2, 4]), None, 1)
    });
    assert_refused(&["linear_recurrence:", "initial", "length 1"], || {
        linear_recurrence(of([2, 3]), of([2, 3]), Some(of([2, 3])), 1)
    });
    assert_refused(&["linear_recurrence:", "dim -3"], || {
        linear_recurrence(of([2, 3]), of([2, 3]), None, -3)
    });
}
