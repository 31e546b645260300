//! Burn misreads some views of real tensors, so no real result is one.

use super::prelude::*;

/// Holds Burn's sums of the first two rows and of the first column, and a reshape, to the values themselves.
fn check<B: Backend>(what: &str, x: Tensor<B, 2>) {
    let (values, [rows, columns]) = (x.values(), x.dims());
    let sums: Vec<_> = (0..columns).map(|at| values[at] + values[columns + at]).collect();
    let top = x.clone().narrow(0, 0, 2);
    assert_l2(what, &top.clone().sum_dim(0), &sums, 1e-6);
    assert_l2(what, &top.sum(), &[sums.iter().sum::<Complex64>()], 1e-6);
    let first: Vec<_> = (0..rows).map(|row| values[row * columns]).collect();
    assert_l2(what, &x.clone().narrow(1, 0, 1).sum(), &[first.iter().sum::<Complex64>()], 1e-6);
    assert_l2(what, &x.reshape([1, rows, columns, 1]), &values, 0.0);
}

pub fn spectrograms_sum_rightly<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let (flat, options) =
        (Window::from_values(&[1.0; 4], &device), StftOptions::new(4).hop_length(4).center(false));
    let levels: Tensor<B, 2> =
        spectrogram(Tensor::<B, 1>::ones([16], &device), &flat, options, 1.0);
    assert_each("steady", &levels.narrow(0, 0, 2).sum_dim(0), &[4.0; 4], 1e-6);

    let (x, window) = (random_real::<B, 1>([64], 1), Window::hann(16, true, &device));
    check(
        "mels",
        mel_spectrogram(x.clone(), &window, StftOptions::new(16), MelOptions::new(8000, 3)),
    );
    check("real parts", stft_as::<L, B, 1, 2>(x, &window, StftOptions::new(16)).real());
    check("whisper", whisper_log_mel(random_real::<B, 2>([1, 800], 2), 80).squeeze_dim(0));
}

pub fn parts_of_views_sum_rightly<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<B, 2, L>([4, 3], 1);
    let views = [
        ("transposed", z.clone().transpose()),
        ("expanded across", random::<B, 2, L>([4, 1], 2).expand([4, 2])),
        ("expanded down", random::<B, 2, L>([1, 4], 3).expand([4, 4])),
    ];
    for (what, view) in views {
        check(what, view.clone().real());
        check(what, view.clone().imag());
        check(what, view.magnitude_squared());
    }
    let column = z.narrow(1, 0, 1).real();
    assert_l2("a column", &column.clone().reshape([1, 4, 1, 1]), &column.values(), 0.0);
    check(
        "pairs",
        Z::<B, 1, L>::from_pairs(random_real::<B, 2>([2, 3], 4).transpose()).into_pairs(),
    );
}

/// A sum gives a complex leaf or product a broadcast view for its gradient, and a real tensor never.
pub fn gradients_of_sums_reach_users_whole<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<Autodiff<B>, 2, L>([4, 4], 1).require_grad();
    let grad = z.grad(&z.clone().mean_dim(0).imag().sum().backward()).unwrap();
    assert_each("of a mean", &grad, &[c64(0.0, 0.25); 16], 0.0);
    check("of a complex leaf", grad.imag());

    let x = random_real::<Autodiff<B>, 2>([4, 4], 2).detach().require_grad();
    let sums = Z::<_, 2, L>::from_parts(x.clone(), x.zeros_like()).sum_dim(0);
    check("of a real leaf", x.grad(&probe_loss(sums).backward()).unwrap());

    // Long enough for a CPU to add the gradients itself. Taking the parts leaves the oracle no views.
    let gradient = |is_packed: bool| {
        let z = random::<Autodiff<B>, 2, L>([70, 60], 3).require_grad();
        let square = z.clone() * z.clone();
        let (re, im) = square.clone().into_parts();
        let square = if is_packed { Tensor::from_parts(re, im) } else { square };
        let centred = square.clone() - square.clone().mean_dim(0) + square.sum_dim(1);
        z.grad(&probe_loss(centred + z.clone().sum_dim(0)).backward()).unwrap()
    };
    assert_l2("of a tensor used thrice", &gradient(false), &gradient(true), 1e-6);
}

/// The gradient of a large `cat` is a view where it can be. Burn would load the first rows as vectors, though only one
/// starts at a vector, and would misread a reshape of the second.
pub fn gradients_of_joins_are_read_rightly<B: FftBackend, L: TestLayout<B>>() {
    for [rows, left, right] in [[2048, 16, 17], [1 << 15, 1, 3]] {
        let [a, b] =
            [left, right].map(|len| random::<Autodiff<B>, 2, L>([rows, len], 1).require_grad());
        let weights = random::<Autodiff<B>, 2, L>([rows, left + right], 2);
        let loss = (Tensor::cat(vec![a.clone(), b], 1) * weights.clone().conj()).real().sum();
        let (grad, weights) = (a.grad(&loss.backward()).unwrap(), weights.values());
        let expected: Vec<_> =
            weights.chunks(left + right).flat_map(|row| &row[..left]).map(|z| z * 2.0).collect();
        let split = [1, rows, left.isqrt(), left.isqrt()];
        assert_l2("split rows", &(grad.clone().reshape(split) * 2.0), &expected, 1e-7);
        let reals: Vec<_> = expected.iter().map(|z| c64(z.re, 0.0)).collect();
        assert_l2("their real parts", &(grad.real().reshape(split) * 2.0), &reals, 1e-7);
    }
}

type Use<'a, T> = &'a dyn Fn(T) -> T;

/// Holds all that may follow to the values of `view`, a gradient of `[batch, rows, columns]`.
fn check_gradient<B: FftBackend, L: TestLayout<B>>(view: Z<B, 3, L>, values: Vec<Complex64>) {
    let dims @ [batch, rows, columns] = view.dims();
    assert_l2("the gradient", &view, &values, 1e-7);
    let packed = Z::<B, 3, L>::from_complex(&values, dims, &view.device());
    let uses: [(_, Use<Z<B, 3, L>>); 10] = [
        ("twice", &|z| z.clone() + z),
        ("reshaped", &|z| z.reshape([1, 1, batch * rows * columns]) * 2.0),
        ("with more axes", &|z| (z.unsqueeze_dim::<4>(3) * 2.0).reshape(dims)),
        ("sliced", &|z| z.narrow(0, 0, 1).narrow(1, 0, rows / 4 * 4) * 2.0),
        ("unfolded", &|z| z.reshape([1, batch * rows * columns]).unfold(1, 4, 4) * 2.0),
        ("squared", &|z| z.clone() * z),
        ("summed", &|z| z.sum_dim(1)),
        ("multiplied", &|z| z.clone().adjoint().matmul(z)),
        ("transformed", &|z| fft(z, 2)),
        ("as reals", &|z| Z::from_real(z.clone().imag().sum_dim(2) + z.real().sum_dim(2))),
    ];
    for (what, apply) in uses {
        assert_l2(what, &apply(view.clone()), &apply(packed.clone()), 1e-5);
    }
}

/// These gradients are views that start between two vectors, and those of pairs skip every other float.
pub fn gradients_that_start_anywhere_are_read_rightly<B: FftBackend, L: TestLayout<B>>() {
    for dims @ [batch, rows, columns] in
        [[2, 5, 3], [1, 4, 1], [1, 32769, 1], [2, 1103, 15], [3, 405, 30]]
    {
        let leaf = || random::<Autodiff<B>, 3, L>(dims, 1).require_grad();
        let (z, weights) = (leaf(), random::<Autodiff<B>, 3, L>([batch, 2 * rows, columns], 2));
        let loss = (Tensor::cat(vec![leaf(), z.clone()], 1) * weights.clone().conj()).real().sum();
        let weights = weights.narrow(1, rows, rows);
        check_gradient(z.grad(&loss.backward()).unwrap(), weights.values());

        let (z, wider) = (leaf(), Tensor::cat(vec![leaf().detach(), weights.clone()], 2));
        let loss = (Tensor::cat(vec![leaf(), z.clone()], 2) * wider.conj()).real().sum();
        check_gradient(z.grad(&loss.backward()).unwrap(), weights.values());

        let (z, pairs) = (leaf(), weights.clone().into_pairs::<4>());
        let loss = (z.clone().into_pairs() * pairs.clone()).sum();
        check_gradient(z.grad(&loss.backward()).unwrap(), weights.values());

        // A kernel reads one such view, and another is added to its result.
        let loss = ((z.clone() * z.clone()).into_pairs() + z.clone().into_pairs()) * pairs;
        let slope = z.clone().conj() * 2.0 + 1.0;
        let grad = z.grad(&loss.sum().backward()).unwrap();
        assert_l2("of a square", &grad, &(slope * weights).values(), 1e-6);
    }
}

/// Large enough for a CPU to keep the order of transposed operands, or to pack them first, and to sum by columns.
pub fn large_transposed_operands<B: FftBackend, L: TestLayout<B>>() {
    let [rows, columns] = [399, 330];
    let (a, b) = (random::<B, 2, L>([columns, rows], 1), random::<B, 2, L>([rows, columns], 2));
    let (stored, others) = (a.values(), b.values());
    let values: Vec<_> =
        (0..rows * columns).map(|at| stored[at % columns * rows + at / columns]).collect();
    let each = |f: &dyn Fn(usize) -> Complex64| (0..values.len()).map(f).collect::<Vec<_>>();
    let a = a.transpose();
    assert_l2("alike", &(a.clone() * a.clone()).exp(), &each(&|at| values[at].powi(2).exp()), 1e-6);
    assert_l2("mixed", &(a.clone() * b.clone()), &each(&|at| values[at] * others[at]), 1e-6);
    check("a real result", a.magnitude_squared());

    let weights = Z::<B, 3, L>::from_complex(
        &[1.0, 2.0, 3.0, 4.0, 8.0].map(|w| c64(w, 0.0)),
        [1, 5, 1],
        &b.device(),
    );
    let terms = b.clone().reshape([7, 1, rows * columns / 7]) * weights;
    assert_l2("means of columns", &terms.mean_dim(1), &each(&|at| others[at] * 3.6), 1e-6);
}

/// Large enough for Fusion to join the real product's gradient to a cast.
pub fn gradients_of_many_pairs<B: FftBackend, L: TestLayout<B>>() {
    let row = random::<Autodiff<B>, 2, L>([1, 2050], 1);
    let z = Z::<Autodiff<B>, 2, L>::ones([1024, 2050], &row.device()).require_grad();
    let loss = (z.clone().into_pairs::<3>() * 2.0 * row.clone().into_pairs()).sum();
    // Doubling is exact, so every row is.
    let errors = z.grad(&loss.backward()).unwrap() - row.inner() * 2.0;
    assert_eq!(errors.magnitude_squared().sum().values(), [c64(0.0, 0.0)]);
}
