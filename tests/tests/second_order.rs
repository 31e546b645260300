//! Second derivatives on a registered backend. Registering lasts as long as the process, so it has its own.

use burn::backend::{Autodiff, Flex};
use burn::tensor::Tensor;
use burn_complex::backend::register;
use burn_complex::linalg::{det, eigvalsh, svdvals};
use burn_complex::prelude::*;
use burn_complex_tests::check::{Z, assert_l2, probe_loss, random};

type Twice = Autodiff<Autodiff<Flex>>;
type Loss = fn(Z<Twice, 2, Split>) -> Tensor<Twice, 1>;

/// The gradient of a seeded function of the gradient.
fn second(loss: Loss) -> Z<Flex, 2, Split> {
    let inner = random::<Autodiff<Flex>, 2, Split>([2, 2], 1).require_grad();
    let outer = Z::<Twice, 2, Split>::from_inner(inner.clone()).require_grad();
    let first = outer.grad(&loss(outer.clone()).backward()).unwrap();
    inner.grad(&probe_loss(first).backward()).unwrap()
}

#[test]
fn spectra_and_determinants_have_second_derivatives() {
    register::<Twice>();
    let pairs: [(_, Loss, Loss); 3] = [
        (
            "eigvalsh",
            |a| eigvalsh(a.clone() + a.adjoint()).square().sum(),
            |a| (a.clone() + a.adjoint()).magnitude_squared().sum(),
        ),
        ("svdvals", |a| svdvals(a).square().sum(), |a| a.magnitude_squared().sum()),
        (
            "det",
            |a| det(a).real().sum(),
            |a| {
                let at = |index: usize| a.clone().flatten::<1>(0, 1).narrow(0, index, 1);
                (at(0) * at(3) - at(1) * at(2)).real()
            },
        ),
    ];
    for (name, loss, by_entries) in pairs {
        assert_l2(name, &second(loss), &second(by_entries), 1e-5);
    }
}
