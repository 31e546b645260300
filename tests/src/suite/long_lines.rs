//! Ordinary calls on tensors that are long enough for a CPU to take bodies of its own.

use burn::backend::Flex;
use burn::tensor::{Distribution, IndexingUpdateOp};
use burn_complex::contract::with_portable_bodies;

use super::lines::{Binary, Call, assert_match, places, results};
use super::prelude::*;

const DIMS: [usize; 3] = [5, 41, 103];

fn calls<B: Backend, L: Layout<B>>() -> [Call<B, L>; 7] {
    let calls: [Binary<B, L>; 7] = [
        |a, b| (-a.conj() * 3.0 + 2.0 - b) / 7.0,
        |a, b| {
            a.select(1, places([60], 41))
                + b.swap_dims(1, 2).select(2, places([60], 41)).swap_dims(1, 2)
        },
        |a, b| a.select_assign(2, places([103], 103), b, IndexingUpdateOp::Add),
        |a, b| a.gather(1, places(DIMS, 41)) * b.gather(2, places(DIMS, 103)),
        |a, b| a.scatter(1, places(DIMS, 41), b, IndexingUpdateOp::Add),
        |a, b| a.mask_where(places([1, 41, 103], 3).equal_elem(0), b),
        |a, b| a.mask_fill_complex(places(DIMS, 3).equal_elem(1), c64(1.0, 2.0)) * b.flip([2]),
    ];
    calls.map(|call| (call, [DIMS; 2]))
}

pub fn match_their_portable_bodies<B: FftBackend, L: TestLayout<B>>() {
    let expected = with_portable_bodies(|| results::<Flex, Split>(&calls()));
    assert_match(results::<B, L>(&calls()), expected, 1e-6);
    let short = random::<B, 2, L>([2, 3], 1);
    assert_l2(
        "a short mask",
        &(-short.clone()).mask_where(places([1, 3], 1).equal_elem(0), short.clone()),
        &short,
        0.0,
    );
    assert_refused(&["select:", "index 41", "0 to 40"], || {
        random::<B, 3, L>(DIMS, 1).select(1, Tensor::from_ints([3, 41], &Default::default()))
    });
}

pub fn draws_differ_and_have_their_distribution<B: FftBackend, L: TestLayout<B>>() {
    let draw = |distribution| {
        Z::<B, 2, L>::random([4, 1 << 14], distribution, &Default::default()).values()
    };
    let (normal, uniform) = (draw(Distribution::Normal(1.0, 2.0)), draw(Distribution::Default));
    let count = normal.len() as f64;
    let mean = normal.iter().sum::<Complex64>() / count;
    assert!((mean - c64(1.0, 1.0)).norm() < 0.06, "{mean}");
    // At these lags, a generator that started again for each task or part would repeat itself.
    for (lag, expected) in [(0, 8.0), (1 << 13, 0.0), (1 << 14, 0.0)] {
        let products =
            normal.iter().zip(&normal[lag..]).map(|(a, b)| (a - mean) * (b - mean).conj());
        assert!((products.sum::<Complex64>() / count - expected).norm() < 0.3, "at {lag}");
    }
    assert!(
        normal.iter().map(|z| (z.re - mean.re) * (z.im - mean.im)).sum::<f64>().abs()
            < 0.15 * count
    );
    assert!(
        uniform.iter().all(|z| (0.0..1.0).contains(&z.re))
            && uniform != draw(Distribution::Default)
    );
}
