//! Functions that are replayed.

use std::sync::Mutex;

use burn::backend::Autodiff;
use burn::prelude::*;
use burn::tensor::{DType, Distribution};
use burn_complex::prelude::*;
use burn_complex::replay::{self, Recorded, Status, Tensors};
use burn_complex::{linalg, linear_recurrence};
use burn_complex_fft::prelude::*;
use burn_complex_tests::check::{random, random_real};

use crate::{assert_replayed, bits};

/// Past the first check of a recording.
pub const CALLS: u64 = 28;

/// Holds every output of a recorded function to that of the plain one, once all calls have run. Each is
/// made by `function`, and seeded alike.
#[track_caller]
pub fn assert_same<B: Backend, S: Tensors<B> + Clone, I: Tensors<B>, F>(
    state: S,
    input: impl Fn(u64) -> I,
    function: impl Fn() -> F,
) -> Status
where
    F: Fn(S, I) -> (S, Tensor<B, 1>) + Send + 'static,
{
    B::seed(&Default::default(), 1);
    let (plain, mut expected) = (function(), Vec::new());
    (0..CALLS).fold(state.clone(), |state, call| {
        let (state, output) = plain(state, input(call));
        expected.push(bits(output));
        state
    });
    B::seed(&Default::default(), 1);
    let mut recorded = Recorded::new(state, function());
    let outputs: Vec<_> = (0..CALLS).map(|call| recorded.call(input(call))).collect();
    for (call, (output, expected)) in outputs.into_iter().zip(expected).enumerate() {
        assert_eq!(bits(output), expected, "call {call}");
    }
    recorded.status()
}

pub fn vector<B: Backend>(seed: u64) -> Tensor<B, 1> {
    random_real([8], seed)
}

pub fn transforms_linear_algebra_and_scans<B: FftBackend>() {
    type Matrix<B> = Tensor<B, 2, Complex<Interleaved>>;
    let step = |state: Matrix<B>, z: Matrix<B>| {
        let hermitian = z.clone().matmul(z.clone().adjoint()) + Tensor::eye(3, &z.device());
        let solved = linalg::solve(hermitian.clone(), fft(state + z.clone(), 1));
        let next = linear_recurrence(z * 0.3, solved.sign(), None, 1);
        (next.clone(), (next.magnitude() + linalg::eigvalsh(hermitian)).flatten(0, 1))
    };
    assert_replayed::<B>(assert_same(random([3, 3], 99), |call| random([3, 3], call), || step));
}

pub fn eigenvalues_filters_and_moving_points<B: FftBackend>() {
    let step = |state: Tensor<B, 2>, x: Tensor<B, 1>| {
        let sections = Tensor::cat(vec![x.clone().narrow(0, 0, 3), [1.0, -0.5, 0.1].into()], 0);
        // Long enough for a GPU to cut into chunks.
        let signal = x.clone().repeat_dim(0, 260).unsqueeze();
        let (y, state) = sosfilt_with_state(signal, sections.unsqueeze::<2>(), Some(state));
        let values = Tensor::<B, 3, Complex>::from_real(y.slice(s![.., -4..]).unsqueeze());
        let plan = Nufft::new(x.reshape([1, 4, 2]), [2, 2], 1e-2);
        let modes = plan.forward(plan.adjoint::<4, _>(values));
        (state, linalg::eigvals(modes.reshape([2, 2])).magnitude().flatten(0, 1))
    };
    assert_replayed::<B>(assert_same(random_real([1, 2], 99), vector, || step));
}

pub fn gradients_of_indexing_slices_and_products<B: FftBackend>() {
    type Matrix<B> = Tensor<B, 2, Complex>;
    let step = |state: Matrix<B>, z: Matrix<B>| {
        let places = z.clone().real().argmax(1).flatten::<1>(0, 1);
        let leaf = Matrix::<Autodiff<B>>::from_inner(z + state).require_grad();
        let rows = leaf.clone().select(0, Tensor::from_inner(places)).prod_dim(0);
        let mixed = leaf.clone().roll_dim(1, 1).slice_assign(s![2..3], rows);
        let grads =
            (linalg::det(mixed).real().sum() + leaf.clone().flip([0]).real().sum()).backward();
        let grad = leaf.grad(&grads).unwrap();
        (grad.clone().sign(), grad.real().flatten(0, 1))
    };
    assert_replayed::<B>(assert_same(random([5, 5], 99), |call| random([5, 5], call), || step));
}

pub fn a_stream_of_frames<B: FftBackend>() {
    type Stream<B> = (StreamingStft<B, 1>, StreamingIstft<B, 2>);
    let device = Default::default();
    let (window, options) =
        (Window::<B>::hann(16, true, &device), StftOptions::new(16).hop_length(8));
    let stream: Stream<B> =
        (StreamingStft::new(&window, options), StreamingIstft::new(&window, options));
    let hop = |(mut analysis, mut synthesis): Stream<B>, samples: Tensor<B, 1>| {
        let frames = analysis.push::<2>(samples.clone());
        let filtered = frames.and_then(|frames| synthesis.push(frames.sign()));
        ((analysis, synthesis), filtered.unwrap_or(samples))
    };
    assert_replayed::<B>(assert_same(stream, vector, || hop));
}

pub fn held_tensors_never_change<B: FftBackend>() {
    let (start, input) = (vector::<B>(1), vector::<B>(2));
    let mut recorded =
        Recorded::new(start.clone(), |sum: Tensor<B, 1>, x: Tensor<B, 1>| (sum.clone() + x, sum));
    let held: Vec<_> =
        (0..CALLS).map(|_| [recorded.call(input.clone()), recorded.state()]).collect();
    assert_replayed::<B>(recorded.status());
    recorded.set_state(held[5][0].clone());
    assert_eq!(bits(recorded.call(input.clone())), bits(held[5][0].clone()));
    assert_replayed::<B>(recorded.status());

    assert_eq!(
        [bits(start.clone()), bits(input.clone())],
        [1, 2].map(|seed| bits(vector::<B>(seed)))
    );
    held.into_iter().fold(start, |before, [output, state]| {
        let after = before.clone() + input.clone();
        assert_eq!([bits(output), bits(state)], [bits(before), bits(after.clone())]);
        after
    });
}

pub fn states_may_swap_rest_or_be_views<B: FftBackend>() {
    let constant = vector::<B>(50);
    let status = assert_same(std::array::from_fn(|at| vector::<B>(at as u64 + 40)), vector, || {
        let constant = constant.clone();
        move |[a, b, fixed, twin, other, _]: [Tensor<B, 1>; 6], x: Tensor<B, 1>| {
            let output = Tensor::cat(vec![a.clone(), fixed.clone(), twin, other], 0);
            let sum = x + a.clone();
            ([b, a, fixed, sum.clone(), sum, constant.clone()], output)
        }
    });
    assert_replayed::<B>(status);

    // Its strides change at each call.
    let turn = |square: Tensor<B, 2>, x: Tensor<B, 1>| {
        (square.clone().transpose(), (square + x.unsqueeze()).flatten(0, 1))
    };
    assert_replayed::<B>(assert_same(random_real([8, 8], 1), vector, || turn));

    let data = random_real::<B, 1>([128 * (CALLS as usize + 1)], 3);
    let halves = |(), x: Tensor<B, 1>| ((), (x * 2.0).narrow(0, 128, 128));
    assert_replayed::<B>(assert_same(
        (),
        |call| data.clone().narrow(0, 128 * call as usize, 256),
        || halves,
    ));
}

/// On CUDA, this gradient is a view that starts between two vectors.
pub fn an_input_may_start_anywhere<B: FftBackend>() {
    const LEN: usize = (1 << 16) + 1;
    let gradient = |call| {
        let leaf = || random::<Autodiff<B>, 1, Split>([LEN], 1).require_grad();
        let z = leaf();
        let loss = Tensor::cat(vec![leaf(), z.clone()], 0) * random([2 * LEN], call);
        z.grad(&loss.real().sum().backward()).unwrap()
    };
    let most = |(), z: Tensor<B, 1, Complex>| ((), z.narrow(0, 0, LEN - 1).real());
    assert_replayed::<B>(assert_same((), gradient, || most));
}

pub fn an_input_may_also_be_captured<B: FftBackend>() {
    let first = vector::<B>(0);
    let input = |call| {
        if call < 5 { [first.clone(), first.clone()] } else { [call, call + 50].map(vector) }
    };
    let status = assert_same((), input, || {
        let first = first.clone();
        move |(), [x, y]: [Tensor<B, 1>; 2]| ((), Tensor::cat(vec![x, y, first.clone()], 0))
    });
    assert_replayed::<B>(status);
}

pub fn integers_and_masks<B: FftBackend>() {
    let count = |counts: Tensor<B, 1, Int>, mask: Tensor<B, 1, Bool>| {
        let counts = counts + mask.int();
        (counts.clone(), counts.float())
    };
    let mask = |call| random_real::<B, 1>([7], call).greater_elem(0.0);
    assert_replayed::<B>(assert_same(Tensor::zeros([7], &Default::default()), mask, || count));
}

pub fn random_draws_are_fresh<B: FftBackend>() {
    let walk = |position: Tensor<B, 1>, ()| {
        let draw = |distribution| replay::random([8], distribution, &position.device(), DType::F32);
        let next = (draw(Distribution::Normal(0.0, 1.0)) + position.clone())
            * draw(Distribution::Bernoulli(0.9));
        (next.clone(), next)
    };
    assert_replayed::<B>(assert_same(vector(1), |_| (), || walk));
}

pub fn one_inside_another<B: FftBackend>() {
    let status = assert_same((), vector, || {
        let inner = Mutex::new(Recorded::new((), |(), x: Tensor<B, 1>| ((), x * 2.0)));
        move |(), x: Tensor<B, 1>| ((), inner.lock().unwrap().call(x))
    });
    assert_replayed::<B>(status);
}

pub fn an_output_may_be_the_next_input<B: FftBackend>() {
    // Long enough for the host to run ahead.
    let slow = |x: Tensor<B, 1>| (0..60).fold(x, |x, _| x.flip([0])) + 1.0;
    let [mut first, mut second] = [(); 2].map(|()| Recorded::new((), move |(), x| ((), slow(x))));
    let end = (0..CALLS).fold(vector(1), |x, _| second.call(first.call(x)));
    assert_replayed::<B>(second.status());
    assert_eq!(bits(end), bits((0..2 * CALLS).fold(vector(1), |x, _| slow(x))));
}
