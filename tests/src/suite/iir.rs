//! IIR filters, against their difference equation in f64.

use burn_complex::contract::with_portable_bodies;

use super::prelude::*;

/// `a[0]·y[t] = Σ b[k]·x[t − k] − Σ a[k]·y[t − k]`.
fn by_definition(x: &[Complex64], b: &[Complex64], a: &[Complex64]) -> Vec<Complex64> {
    let mut y: Vec<Complex64> = Vec::new();
    for t in 0..x.len() {
        let fed: Complex64 = b.iter().zip(x[..=t].iter().rev()).map(|(b, x)| b * x).sum();
        let back: Complex64 = a[1..].iter().zip(y.iter().rev()).map(|(a, y)| a * y).sum();
        y.push((fed - back) / a[0]);
    }
    y
}

fn by_sections(x: &[Complex64], sections: &[Complex64]) -> Vec<Complex64> {
    sections.chunks(6).fold(x.into(), |x, section| by_definition(&x, &section[..3], &section[3..]))
}

/// Seeded coefficients, with a first one that keeps every pole well inside the circle.
fn stable<B: Backend, L: Layout<B>>(dims: [usize; 3], seed: u64) -> Z<B, 3, L> {
    let mut values = random_values(dims.iter().product(), seed);
    values.iter_mut().step_by(dims[2]).for_each(|first| *first += 1.5 * dims[2] as f64);
    tensor(&values, dims)
}

pub fn filters_match_their_definition<B: FftBackend, L: TestLayout<B>>() {
    for (steps, numerator, denominator) in [(1, 1, 1), (3, 6, 2), (150, 2, 5)] {
        let x = random::<B, 3, L>([steps, 3, 1], 1).swap_dims(0, 2);
        let (b, a) =
            (random::<B, 3, L>([2, 1, numerator], 2), stable::<B, L>([1, 3, denominator], 3));
        let expected = |[x, b, a]: [Vec<Complex64>; 3]| -> Vec<_> {
            let lines = |b| {
                x.chunks(steps)
                    .zip(a.chunks(denominator))
                    .flat_map(move |(x, a)| by_definition(x, b, a))
            };
            b.chunks(numerator).flat_map(lines).collect()
        };
        let all = [&x, &b, &a].map(|z| z.values());
        assert_l2("complex", &lfilter(x.clone(), b.clone(), a.clone()), &expected(all), 2e-6);
        let (b, a) = (b.real(), a.real());
        let all = [x.values(), b.values(), a.values()];
        assert_l2("real taps", &lfilter(x.clone(), b.clone(), a.clone()), &expected(all), 2e-6);
        let all = [x.clone().real().values(), b.values(), a.values()];
        assert_l2("real", &lfilter(x.real(), b, a), &expected(all), 2e-6);
    }
}

/// Long enough for a GPU to cut into chunks, whose states must be joined with more digits than f32 has.
pub fn poles_near_one_lose_no_more_than_a_loop<B: FftBackend>() {
    let (radius, angle) = (0.999_f32, 0.002_f32);
    let high_pass = [1.0, -2.0, 1.0, 1.0, -2.0 * radius * angle.cos(), radius * radius];
    let sections = Tensor::<B, 2>::from([high_pass, [0.2, 0.4, 0.2, 1.0, -0.4, 0.2]]);
    let x = random_real::<B, 2>([2, 20_001], 1);
    let expected: Vec<_> =
        x.values().chunks(20_001).flat_map(|x| by_sections(x, &sections.values())).collect();
    // A plain loop in f32 errs by 6e-4 here.
    assert_l2("sosfilt", &sosfilt(x, sections), &expected, 1.5e-3);
}

pub fn chunks_give_the_whole_signals_result_and_gradients<B: FftBackend, L: TestLayout<B>>() {
    let run = |cuts: &[usize]| {
        let x = random::<Autodiff<B>, 2, L>([2, 80], 1).require_grad();
        let sections =
            Tensor::cat(vec![random([1, 2, 3], 2), stable::<_, L>([1, 2, 3], 3)], 2).require_grad();
        let mut state = None;
        let chunks = x.clone().split_with_sizes(cuts.into(), 1).into_iter().map(|chunk| {
            let (y, last) = sosfilt_with_state(chunk, sections.clone(), state.take());
            state = Some(last);
            y
        });
        let y = if cuts.len() == 1 {
            sosfilt(x.clone(), sections.clone())
        } else {
            Tensor::cat(chunks.collect(), 1)
        };
        let grads = probe_loss(y.clone()).backward();
        [y.values(), x.grad(&grads).unwrap().values(), sections.grad(&grads).unwrap().values()]
    };
    let whole = run(&[80]);
    for other in [run(&[1, 70, 9]), with_portable_bodies(|| run(&[80]))] {
        other.iter().zip(&whole).for_each(|(other, whole)| assert_l2("chunks", other, whole, 1e-5));
    }

    // Without autodiff, the native bodies carry the state. There are more sections than one op takes.
    let (x, taps) = (random_real::<B, 1>([100], 1), stable::<B, L>([1, 18, 3], 2).real());
    let sections = Tensor::cat(vec![taps.clone(), taps.flip([1])], 2).squeeze_dim::<2>(0);
    let (first, state) = sosfilt_with_state(x.clone().slice(..70), sections.clone(), None);
    let (second, _) = sosfilt_with_state(x.clone().slice(70..), sections.clone(), Some(state));
    let expected = by_sections(&x.values(), &sections.values());
    assert_l2("stream", &Tensor::cat(vec![first, second], 0), &expected, 1e-5);
}

/// More sections than one group of the backward pass takes.
pub fn a_cascade_has_the_gradients_of_its_sections<B: FftBackend>() {
    let run = |at_once: usize| {
        let x = random::<Autodiff<B>, 2, Interleaved>([2, 40], 1);
        let sections =
            Tensor::cat(vec![random([2, 6, 3], 2), stable::<_, Interleaved>([2, 6, 3], 3)], 2);
        let sections = sections.detach().require_grad();
        let y = sections.clone().split(at_once, 1).into_iter().fold(x, sosfilt);
        sections.grad(&probe_loss(y).backward()).unwrap().values()
    };
    assert_l2("sections", &run(6), &run(1), 1e-5);
}

pub fn a_nan_spoils_only_what_follows_it<B: FftBackend>() {
    let x = random_real::<B, 1>([300], 1).slice_fill(200..201, f32::NAN);
    let y = lfilter(x, Tensor::<B, 1>::from([1.0]), Tensor::from([1.0, -0.5])).values();
    assert!(y.iter().enumerate().all(|(t, y)| y.is_nan() == (t >= 200)), "{y:?}");
}

pub fn bad_arguments_are_refused<B: FftBackend, L: TestLayout<B>>() {
    let (x, taps) = (random_real::<B, 2>([2, 9], 1), |dims| random_real::<B, 2>(dims, 2));
    assert_refused(&["lfilter:", "33", "sosfilt"], || {
        lfilter(x.clone(), taps([1, 34]), taps([1, 1]))
    });
    assert_refused(&["lfilter:", "[3, 2]", "broadcast"], || {
        lfilter(x.clone(), taps([3, 2]), taps([1, 2]))
    });
    assert_refused(&["sosfilt:", "[1, 5]", "6]"], || sosfilt(x.clone(), taps([1, 5])));
    assert_refused(&["sosfilt:", "from_real"], || sosfilt(x.clone(), random::<B, 2, L>([1, 6], 1)));
    assert_refused(&["sosfilt:", "2 values"], || {
        sosfilt_with_state(x.clone(), taps([1, 6]), Some(taps([2, 3])))
    });
    assert_refused(&["sosfiltfilt:", "9 samples"], || sosfiltfilt(x.clone(), taps([1, 6]), None));
    assert_refused(&["czt:", "count"], || czt(x.clone(), 0, 0.1, Complex64::ONE));
    let empty = Tensor::<B, 2>::empty([2, 0], &x.device());
    assert_eq!(sosfilt(empty, taps([1, 6])).dims(), [2, 0]);
}

pub fn a_real_signal_zooms_as_a_complex_one<B: FftBackend>() {
    let zoomed = |is_real: bool| {
        let x = random_real::<Autodiff<B>, 2>([2, 9], 1).detach().require_grad();
        let bins = match is_real {
            true => zoom_fft(x.clone(), [0.1, 0.3], 5, 1.0),
            false => zoom_fft(Z::<_, 2, Split>::from_real(x.clone()), [0.1, 0.3], 5, 1.0),
        };
        [bins.values(), x.grad(&probe_loss(bins).backward()).unwrap().values()].concat()
    };
    assert_l2("zoom_fft", &zoomed(true), &zoomed(false), 1e-6);
}
