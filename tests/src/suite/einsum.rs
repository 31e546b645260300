//! `einsum` against its sum over every index, and the other products.

use std::collections::BTreeMap;

use burn_complex::linalg::{EinsumOperand, einsum, kron, trace};

use super::prelude::*;

/// Each operand has its letters, its lengths and its values.
fn by_definition(operands: &[(&str, Vec<usize>, Vec<Complex64>)], output: &str) -> Vec<Complex64> {
    let mut lens = BTreeMap::new();
    for (letter, &len) in operands.iter().flat_map(|(letters, dims, _)| letters.chars().zip(dims)) {
        lens.entry(letter).and_modify(|known: &mut usize| *known = len.max(*known)).or_insert(len);
    }
    let mut sums = vec![Complex64::ZERO; output.chars().map(|letter| lens[&letter]).product()];
    for mut rest in 0..lens.values().product::<usize>() {
        let mut index = BTreeMap::new();
        for (&letter, len) in &lens {
            index.insert(letter, rest % len);
            rest /= len;
        }
        let factors = operands.iter().map(|(letters, dims, values)| {
            values[letters
                .chars()
                .zip(dims)
                .fold(0, |at, (letter, len)| at * len + index[&letter] % len)]
        });
        sums[output.chars().fold(0, |at, letter| at * lens[&letter] + index[&letter])] +=
            factors.product::<Complex64>();
    }
    sums
}

pub fn equations_match_their_sums<B: FftBackend, L: TestLayout<B>>() {
    macro_rules! check {
        ($equation:literal, $($letters:literal: $operand:expr),* => $output:literal, $rank:literal) => {
            let expected = by_definition(&[$(($letters, $operand.dims().into(), $operand.values())),*], $output);
            let result: Z<B, $rank, L> = einsum($equation, [$(EinsumOperand::from($operand)),*]);
            assert_l2($equation, &result, &expected, 2e-6);
        };
    }
    let (z1, z2, z3) = (
        |len| random::<B, 1, L>([len], 1),
        |dims| random::<B, 2, L>(dims, 2),
        |dims| random::<B, 3, L>(dims, 3),
    );
    let x2 = |dims| random_real::<B, 2>(dims, 4);
    check!("bij,bjk->kbi", "bij": z3([2, 3, 4]), "bjk": z3([2, 4, 5]) => "kbi", 3);
    check!("ft,mft,nft->fmn", "ft": x2([3, 4]), "mft": z3([2, 3, 4]), "nft": z3([5, 3, 4]) => "fmn", 3);
    check!("...j, ...jk -> ...k", "abj": z3([2, 1, 4]), "bjk": z3([3, 4, 2]) => "abk", 3);
    check!("kj,ji", "kj": x2([2, 3]), "ji": x2([3, 4]) => "ik", 2);
    check!("iji->j", "iji": z3([3, 2, 3]) => "j", 1);
    check!("ii", "ii": z2([3, 3]) => "", 1);
    check!("i,jk->ij", "i": z1(3), "jk": z2([2, 4]) => "ij", 2);
    check!("ij,j->i", "ij": z2([2, 1]), "j": z1(3) => "i", 1);

    let (z, x) = (
        random::<Autodiff<B>, 2, L>([2, 3], 1).require_grad(),
        random_real::<Autodiff<B>, 2>([3, 2], 2).require_grad(),
    );
    let total: Z<_, 1, L> = einsum("ij,ji", [z.clone().into(), x.clone().into()]);
    let grads = total.real().backward();
    assert_l2("the complex gradient", &z.grad(&grads).unwrap(), &x.clone().transpose(), 1e-6);
    assert_l2("the real gradient", &x.grad(&grads).unwrap(), &z.real().transpose(), 1e-6);
    let none: Z<B, 1, L> =
        einsum("ij->i", [Z::<B, 2, L>::zeros([2, 0], &Default::default()).into()]);
    assert_each("no terms", &none, &[0.0; 2], 0.0);
}

/// From left to right, the first product would have 2³⁶ values.
pub fn the_order_of_operands_costs_nothing<B: FftBackend, L: TestLayout<B>>() {
    let [a, b] = [1, 2].map(|seed| random::<B, 1, L>([1 << 18], seed));
    let operands = [a.clone(), b.clone(), a.clone().conj(), b.clone().conj()];
    let product: Z<B, 1, L> = einsum("i,j,i,j", operands.map(Into::into));
    assert_l2("einsum", &product, &[dot(&a, &a) * dot(&b, &b)], 1e-5);
}

pub fn bad_equations_are_refused<B: FftBackend, L: TestLayout<B>>() {
    for (equation, words) in [
        ("ij", "names 1 operands, but 2"),
        ("ij,jk->ik", "has length 2, and another of its name 3"),
        ("ij,i->ij", "each axis of [2, 3]"),
        ("ij,ij->ii", "repeated"),
        ("ij,ij->ik", "no operand"),
        ("i1,ij->ij", "'1'"),
        ("ij,ij->i", "not of rank 2"),
    ] {
        assert_refused(&["einsum:", words], || {
            einsum::<B, 2, L>(equation, [1, 2].map(|seed| random::<B, 2, L>([2, 3], seed).into()))
        });
    }
}

pub fn kronecker_products_and_traces<B: FftBackend, L: TestLayout<B>>() {
    let (a, b) = (
        random::<Autodiff<B>, 2, L>([2, 3], 1).require_grad(),
        random::<Autodiff<B>, 2, L>([2, 4], 2).transpose(),
    );
    let operands = [("ij", a.dims().into(), a.values()), ("kl", b.dims().into(), b.values())];
    let product = kron(a.clone(), b.clone());
    assert_eq!(product.dims(), [8, 6]);
    assert_l2("kron", &product, &by_definition(&operands, "ikjl"), 1e-6);
    let total: Complex64 = b.values().iter().sum();
    assert_l2(
        "its gradient",
        &a.grad(&product.real().sum().backward()).unwrap(),
        &[total.conj(); 6],
        1e-6,
    );
    assert_l2("trace", &trace(b.clone()), &[b.values()[0] + b.values()[3]], 1e-6);
}
