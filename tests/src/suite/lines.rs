//! Indexing, slicing and products, on lines of every kind that the native bodies tell apart.

use burn::backend::Flex;
use burn::tensor::IndexingUpdateOp::Add;
use burn::tensor::ops::PadMode;
use burn_complex::contract::with_portable_bodies;

use super::prelude::*;

pub(super) type Binary<B, L> = fn(Z<B, 3, L>, Z<B, 3, L>) -> Z<B, 3, L>;

/// A function, and the shapes of its operands.
pub(super) type Call<B, L> = (Binary<B, L>, [[usize; 3]; 2]);

/// Many of them repeat, and many rows get none.
pub(super) fn places<B: Backend, const D: usize>(
    dims: [usize; D],
    limit: usize,
) -> Tensor<B, D, Int> {
    let places = (0..dims.iter().product()).map(|at: usize| (at * at % limit) as i64).collect();
    Tensor::from_data(TensorData::new(places, dims), &Default::default())
}

/// The output and both gradients of each call.
pub(super) fn results<B: FftBackend, L: TestLayout<B>>(
    calls: &[Call<Autodiff<B>, L>],
) -> Vec<Vec<Complex64>> {
    let run = |&(call, dims): &Call<Autodiff<B>, L>| {
        let [a, b] = [0, 1]
            .map(|at| random::<Autodiff<B>, 3, L>(dims[at], at as u64).detach().require_grad());
        let output = call(a.clone(), b.clone());
        let grads = probe_loss(output.clone()).backward();
        [output.values(), a.grad(&grads).unwrap().values(), b.grad(&grads).unwrap().values()]
    };
    calls.iter().flat_map(run).collect()
}

pub(super) fn assert_match(
    actual: Vec<Vec<Complex64>>,
    expected: Vec<Vec<Complex64>>,
    tolerance: f64,
) {
    for (at, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert_l2(&format!("tensor {} of call {}", at % 3, at / 3), actual, expected, tolerance);
    }
}

fn indexing<B: Backend, L: Layout<B>>() -> [Call<B, L>; 5] {
    [
        // Adjacent steps, and a last cube that is not full.
        (|a, b| a.gather(2, places([1, 13, 70], 330)) * b, [[1, 13, 330], [1, 13, 70]]),
        // Adjacent lines, in two segments.
        (|a, b| a.scatter(1, places([1, 45, 9], 499), b, Add), [[1, 499, 9], [1, 45, 9]]),
        // One list, and a permuted view.
        (|a, b| a.swap_dims(0, 2).select(0, places([50], 37)) * b, [[11, 12, 37], [50, 12, 11]]),
        (|a, b| a.select_assign(2, places([900], 4099), b, Add), [[1, 1, 4099], [1, 1, 900]]),
        // Too long for shared memory.
        (|a, b| a.select(1, places([5], 4001)) * b, [[1, 4001, 5], [1, 5, 5]]),
    ]
}

pub fn indexing_matches_burns<B: FftBackend, L: TestLayout<B>>() {
    let expected = with_portable_bodies(|| results::<Flex, Split>(&indexing()));
    assert_match(results::<B, L>(&indexing()), expected, 1e-6);
}

/// A GPU cannot refuse an index without waiting for it.
pub fn a_stray_index_shows_on_a_gpu<B: FftBackend>() {
    let (z, places) =
        (random::<B, 1, Split>([4], 1), Tensor::from_ints([1, 4, -1], &Default::default()));
    let nans = |z: Z<B, 1, Split>| z.values().iter().map(|z| z.is_nan()).collect::<Vec<_>>();
    assert_eq!(nans(z.clone().select(0, places.clone())), [false, true, true]);
    assert_eq!(nans(z.select_assign(0, places, random([3], 2), Add)), [true, false, false, false]);
}

fn products<B: Backend, L: Layout<B>>() -> [Call<B, L>; 3] {
    // Some lines have no zero, some have one, and some have more.
    fn factors<B: Backend, L: Layout<B>>(a: Z<B, 3, L>, period: usize) -> Z<B, 3, L> {
        let mask = places(a.dims(), period).equal_elem(1).float();
        (a * 0.2 + 1.0).mul_real(1.0 - mask)
    }
    [
        (|a, b| factors(a, 401).prod_dim(2) * b, [[2, 5, 133], [2, 5, 1]]),
        (|a, b| factors(a, 53).prod_dim(1) * b, [[3, 19, 21], [3, 1, 21]]),
        // The running product overflows on the way.
        (
            |a, b| Tensor::cat(vec![(a + 2.0) * 1e20, (b + 2.0) * 1e-21], 2).prod_dim(2),
            [[1, 2, 6], [1, 2, 6]],
        ),
    ]
}

pub fn products_match_running_ones<B: FftBackend, L: TestLayout<B>>() {
    let expected = with_portable_bodies(|| results::<Flex, Split>(&products()));
    assert_match(results::<B, L>(&products()), expected, 1e-5);
}

fn slicing<B: Backend, L: Layout<B>>() -> [Call<B, L>; 4] {
    [
        (
            |a, b| {
                (0..4).fold(b, |all, step| {
                    let own = a.clone().narrow(1, step, 1) * a.clone().narrow(1, 2 * step, 1);
                    all.slice_assign(s![.., step..step + 1], own)
                })
            },
            [[2, 8, 260]; 2],
        ),
        (|a, b| a.roll_dim(3, 2).pad([(2, 1)], PadMode::Reflect) * b, [[2, 3, 7], [2, 3, 10]]),
        // The gradient so far is that of `b` too, and must not change.
        (|a, b| (a.clone() + b) + a.clone().flip([2]) + a.slice(s![..;-1]), [[2, 3, 700]; 2]),
        // Both parts are one tensor.
        (
            |a, b| {
                let twice = Z::<B, 3, L>::from_parts(a.clone().real(), a.real());
                twice.clone().flip([1]) * b + twice.clone().flip([2]) * twice
            },
            [[2, 3, 4]; 2],
        ),
    ]
}

/// Slices add to a gradient in place, and assignments write in place, wherever nothing else holds the tensor.
pub fn slices_share_their_gradient<B: FftBackend, L: TestLayout<B>>() {
    let expected = with_portable_bodies(|| results::<Flex, Split>(&slicing()));
    assert_match(results::<B, L>(&slicing()), expected, 1e-6);

    let held = random::<B, 2, L>([9, 3], 1) * 2.0;
    let before = held.values();
    let changed = held.clone().slice_assign(s![2..3], random([1, 3], 2));
    assert!(changed.values() != before && held.values() == before);
}
