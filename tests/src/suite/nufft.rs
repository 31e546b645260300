//! Non-uniform transforms, against direct sums in f64.

use std::f64::consts::PI;

use burn_complex::contract::with_portable_bodies;

use super::prelude::*;

/// Seeded points past one period, of which every third is in one crowded spot.
fn points<B: Backend>(dims: [usize; 3]) -> Tensor<B, 3> {
    let values = random_values(dims.iter().product(), 5).into_iter().enumerate();
    let values =
        values.map(|(at, z)| z.re * if (at / dims[2]).is_multiple_of(3) { 0.01 } else { 1.5 * PI });
    Tensor::from_data(TensorData::new(values.collect(), dims), &Default::default())
}

/// `exp(−i·k·x)` for each mode.
fn waves(point: &[Complex64], modes: &[usize]) -> Vec<Complex64> {
    point.iter().zip(modes).fold(vec![Complex64::ONE], |waves, (x, &len)| {
        let along = |wave: Complex64| {
            (0..len).map(move |at| wave * Complex64::cis(((len / 2) as f64 - at as f64) * x.re))
        };
        waves.into_iter().flat_map(along).collect()
    })
}

fn check<B: FftBackend, L: TestLayout<B>, const N: usize, const D: usize>(
    dims: [usize; D],
    [batch, count]: [usize; 2],
    tolerance: f64,
) {
    let modes: [usize; N] = std::array::from_fn(|axis| dims[2 + axis]);
    let (x, image, values) = (
        points::<B>([batch, count, N]),
        random::<B, D, L>(dims, 1),
        random::<B, 3, L>([dims[0], dims[1], count], 2),
    );
    let waves: Vec<_> = x.values().chunks(N).map(|point| waves(point, &modes)).collect();
    let of_line = |line: usize| &waves[line / dims[1] % batch * count..][..count];
    let (mut samples, mut adjoint): (Vec<Complex64>, Vec<Complex64>) = Default::default();
    for (line, (image, values)) in
        image.values().chunks(waves[0].len()).zip(values.values().chunks(count)).enumerate()
    {
        samples.extend(
            of_line(line)
                .iter()
                .map(|wave| wave.iter().zip(image).map(|(w, f)| w * f).sum::<Complex64>()),
        );
        adjoint.extend((0..image.len()).map(|k| {
            of_line(line).iter().zip(values).map(|(w, c)| w[k].conj() * c).sum::<Complex64>()
        }));
    }

    let plan = Nufft::new(x.clone(), modes, tolerance);
    let (forward, back) = (plan.forward(image.clone()), plan.adjoint::<D, L>(values.clone()));
    assert_l2("type 2", &forward, &samples, tolerance);
    assert_l2("type 1", &back, &adjoint, tolerance);
    let [there, here] = [dot(&forward, &values), dot(&image, &back)];
    assert!(
        (there - here).abs() < 2e-6 * (dot(&forward, &forward) * dot(&values, &values)).sqrt(),
        "{there} and {here}"
    );
    assert_eq!(Nufft::new(x, modes, tolerance).adjoint::<D, L>(values).values(), back.values());
}

pub fn both_types_meet_their_tolerance_and_are_adjoint<B: FftBackend, L: TestLayout<B>>() {
    check::<B, L, 1, 3>([1, 1, 1], [1, 75], 1e-2);
    check::<B, L, 1, 3>([2, 9, 41], [2, 75], 1e-4);
    check::<B, L, 2, 4>([2, 1, 25, 6], [1, 75], 1e-3);
    check::<B, L, 3, 5>([1, 2, 4, 3, 7], [1, 75], 1e-5);
}

/// More points in a tile, and more coils and columns, than one round of any body takes.
pub fn crowded_tiles_and_many_coils<B: FftBackend>() {
    check::<B, Split, 2, 4>([1, 17, 2, 35], [1, 450], 1e-4);
    check::<B, Split, 3, 5>([2, 1, 5, 4, 6], [2, 450], 1e-1);
}

pub fn the_widest_window_reaches_its_tolerance<B: FftBackend, L: TestLayout<B>>() {
    let (x, modes) = (points::<B>([1, 20, 3]).cast(DType::F64), [2, 3, 4]);
    let values = random::<B, 3, L>([1, 1, 20], 2).cast(DType::F64);
    let waves: Vec<_> = x.values().chunks(3).map(|point| waves(point, &modes)).collect();
    let terms = |k: usize| waves.iter().zip(values.values()).map(move |(w, c)| w[k].conj() * c);
    let image: Vec<Complex64> = (0..24).map(|k| terms(k).sum()).collect();
    let sample = |wave: &Vec<_>| image.iter().zip(wave).map(|(f, w)| f * w).sum();

    let plan = Nufft::new(x, modes, 1e-14);
    let back = plan.adjoint::<5, _>(values.clone());
    assert_l2("type 1", &back, &image, 3e-14);
    let samples: Vec<Complex64> = waves.iter().map(sample).collect();
    assert_l2("type 2", &plan.forward(back), &samples, 3e-14);
}

pub fn gradients_match_the_portable_bodys<B: FftBackend, L: TestLayout<B>>() {
    let run = || {
        let (x, image) = (
            points::<Autodiff<B>>([1, 30, 2]).require_grad(),
            random::<_, 4, L>([2, 2, 5, 4], 1).require_grad(),
        );
        let plan = Nufft::new(x.clone(), [5, 4], 1e-5);
        let result = plan.adjoint::<4, L>(plan.forward(image.clone()).square());
        let grads = probe_loss(result.clone()).backward();
        [result.values(), x.grad(&grads).unwrap().values(), image.grad(&grads).unwrap().values()]
    };
    run()
        .iter()
        .zip(&with_portable_bodies(run))
        .for_each(|(own, other)| assert_l2("nufft", own, other, 1e-4));
}

pub fn weights_undo_the_density_and_toeplitz_is_the_normal_operator<B: FftBackend>() {
    let plan = Nufft::new(points::<B>([1, 900, 2]), [6, 7], 1e-3);
    let (weights, image) = (plan.density_weights(10), random::<B, 4, Split>([1, 2, 6, 7], 1));
    let normal = plan.adjoint::<4, _>(plan.forward(image.clone()).mul_real(weights.clone()));
    assert_l2("toeplitz", &plan.toeplitz(Some(weights)).apply(image.clone()), &normal, 2e-3);
    assert_l2("weighted adjoint", &normal, &image, 0.2);
}

pub fn a_nan_shows_and_bad_arguments_are_refused<B: FftBackend>() {
    let x = Tensor::<B, 3>::from([[[0.5], [f32::NAN], [1.0]]]);
    let (plan, z) = (Nufft::new(x.clone(), [4], 1e-2), |dims| random::<B, 3, Split>(dims, 1));
    assert_eq!(
        plan.forward(z([1, 1, 4])).values().iter().map(|z| z.is_nan()).collect::<Vec<_>>(),
        [false, true, false]
    );
    assert!(plan.adjoint::<3, _>(z([1, 1, 3])).values().iter().all(|z| z.is_nan()));

    assert_refused(&["Nufft:", "[1, 3, 1]", "[4, 4]"], || Nufft::new(x.clone(), [4, 4], 1e-3));
    assert_refused(&["Nufft:", "1e-9", "1e-6"], || Nufft::new(x.clone(), [4], 1e-9));
    assert_refused(&["Nufft:", "forward", "[1, 1, 5]"], || plan.forward(z([1, 1, 5])));
    assert_refused(&["Nufft:", "adjoint", "[1, 1, 4]"], || plan.adjoint::<3, _>(z([1, 1, 4])));
}
