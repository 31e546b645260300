//! Slices, flips, new axes and padding wait for their first use. Any sequence of them must still give what Burn's ops give.

use burn::tensor::ops::PadMode;
use burn::tensor::{Element, Numeric, Slice, s};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::prelude::*;
use super::structure::same_on_parts;

pub fn borders_and_joins_of_slices<B: FftBackend, L: TestLayout<B>>() {
    same_on_parts!(
        |t| t.pad([(0, 0), (2, 3)], PadMode::Reflect),
        |t| t.flip([2]).slice(s![.., 1.., ..;2]).narrow(2, 1, 2),
        |t| Tensor::cat(vec![t.clone().narrow(1, 0, 3), t.flip([1]).narrow(1, 0, 2)], 1),
    );
}

pub fn joins_of_tensors_with_new_axes<B: FftBackend, L: TestLayout<B>>() {
    same_on_parts!(
        |t| Tensor::stack::<4>(vec![t; 11], 2),
        |t| Tensor::stack::<4>(vec![t.narrow(1, 1, 1)], 1),
        |t| Tensor::stack::<4>(vec![t.clone().narrow(1, 2, 1), t.narrow(1, 0, 1)], 2),
        |t| Tensor::cat(vec![t.unsqueeze_dim::<4>(1); 2], 2),
        |t| Tensor::cat(vec![t.clone().unsqueeze::<4>() * 2.0, t.unsqueeze()], 0),
    );
}

/// A slice of `len` positions of an axis of `size`, with any step that fits.
fn some_slice(size: usize, len: usize, random: &mut StdRng) -> Slice {
    let step = random.random_range(1..=((size - 1) / (len - 1).max(1)).clamp(1, 3));
    let reach = (len - 1) * step + 1;
    let (start, sign) = (random.random_range(0..=size - reach), [1, -1][random.random_range(0..2)]);
    Slice::new(start as isize, Some((start + reach) as isize), sign * step as isize)
}

/// Joins the results of some seeded steps, each of which takes earlier results.
fn shuffled<B: Backend, K: Numeric<B, Elem: Element>>(
    input: Tensor<B, 3, K>,
    seed: u64,
) -> Tensor<B, 1, K> {
    let (random, mut made) = (&mut StdRng::seed_from_u64(seed), vec![input]);
    for _ in 0..12 {
        let [mut t, other] = [(); 2].map(|()| made[random.random_range(0..made.len())].clone());
        let (dims, dim) = (t.dims(), random.random_range(0..3));
        let lens: [_; 3] =
            std::array::from_fn(|at| random.random_range(1..=dims[at].min(other.dims()[at])));
        let piece = |dims: [usize; 3], random: &mut StdRng| -> [Slice; 3] {
            std::array::from_fn(|at| some_slice(dims[at], lens[at], random))
        };
        let step = random.random_range(0..6);
        made.push(match step {
            0 => t.slice(piece(dims, random)),
            1 => t.flip([dim as isize]),
            2 => Tensor::cat(
                [t, other].map(|t| t.clone().slice(piece(t.dims(), random))).into(),
                dim,
            ),
            3 => t.pad([(dims[1] / 2, 0), (0, dims[2] - 1)], PadMode::Reflect),
            _ => {
                t = if step == 4 { t.zeros_like() } else { t };
                (0..random.random_range(1..12)).fold(t, |t, _| {
                    let values = other.clone().slice(piece(other.dims(), random));
                    t.slice_assign(piece(dims, random), values)
                })
            }
        });
    }
    Tensor::cat(made.into_iter().map(|t| t.flatten(0, 2)).collect(), 0)
}

pub fn seeded_sequences_match_burns<B: FftBackend, L: TestLayout<B>>() {
    for seed in 0..60 {
        same_on_parts!(|t| shuffled(t, seed));
    }
}

pub fn a_slice_keeps_its_values<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<B, 2, L>([9, 4], 1) * 2.0;
    let (expected, row) = (z.values(), z.clone().narrow(0, 1, 1));
    let changed = z.slice_assign(s![1..2], random([1, 4], 2));
    assert_l2("the new row", &changed.narrow(0, 1, 1), &random::<B, 2, L>([1, 4], 2), 0.0);
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| assert_l2("the old row", &row, &expected[4..8].to_vec(), 0.0));
        }
    });
}

pub fn products_read_conjugates_from_their_sources<B: FftBackend, L: TestLayout<B>>() {
    let results = |is_taken: bool| {
        let [a, b] = [1, 2].map(|seed| random::<Autodiff<B>, 2, L>([3, 4], seed).require_grad());
        let taken = |z: Z<_, 2, L>| if is_taken { z.reshape([12]).reshape([3, 4]) } else { z };
        let flipped = |z: &Z<_, 2, L>| match is_taken {
            true => z.clone().conj().transpose(),
            false => z.clone().adjoint(),
        };
        let products =
            a.clone() * taken(b.clone().conj()) + taken(a.clone().conj()) * taken(b.clone().conj());
        let products = taken(b.clone().conj()) * products;
        let total = flipped(&a).matmul(products).matmul(flipped(&b));
        let grads = probe_loss(total.clone()).backward();
        [total.inner(), a.grad(&grads).unwrap(), b.grad(&grads).unwrap()]
    };
    for (actual, expected) in results(false).iter().zip(results(true)) {
        assert_l2("a product of conjugates", actual, &expected, 1e-6);
    }
}

/// Large enough for a GPU to scale it with a kernel of ours.
pub fn scaled_conjugates<B: FftBackend, L: TestLayout<B>>() {
    let [rows, columns] = [1031, 1021];
    let (row, column) =
        (random::<Autodiff<B>, 2, L>([1, columns], 1), random::<Autodiff<B>, 2, L>([rows, 1], 2));
    let z = (row.clone() + column.clone()).require_grad();
    let (values, weights) = (z.values(), (row.clone() * column.clone()).values());
    let expected: Vec<_> = values.iter().map(|z| z.conj() * 2.5).collect();
    let total = z.clone().conj() * 2.0 + (z.clone().adjoint() / 2.0).transpose();
    assert_l2("scaled conjugates", &total, &expected, 2e-7);
    let grads = (total * (row * column)).real().sum().backward();
    let expected: Vec<_> = weights.iter().map(|weight| weight * 2.5).collect();
    assert_l2("their gradient", &z.grad(&grads).unwrap(), &expected, 2e-7);
}
