//! Second derivatives on a registered backend. Registering lasts as long as the process, so it has its own.

use std::path::Path;

use burn::backend::{Autodiff, Flex};
use burn::module::Param;
use burn::tensor::Tensor;
use burn_complex::Derivatives;
use burn_complex::backend::register;
use burn_complex::contract::with_portable_bodies;
use burn_complex::linalg::*;
use burn_complex::prelude::*;
use burn_complex_tests::check::{Z, assert_l2, assert_refused, probe_loss, random, random_real};
use burn_complex_tests::parity::{Family, second_derivative_errors};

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
    let pairs: [(_, Loss, Loss); 7] = [
        ("pinv", |a| probe_loss(pinv(a, None)), |a| probe_loss(inv(a))),
        (
            "lstsq",
            |a| probe_loss(lstsq(a.clone(), a.exp(), None)),
            |a| probe_loss(solve(a.clone(), a.exp())),
        ),
        ("logm", |a| probe_loss(matrix_exp(logm(a)).square()), |a| probe_loss(a.square())),
        (
            "sqrtm",
            |a| probe_loss(sqrtm(a.clone()).matmul(sqrtm(a)).square()),
            |a| probe_loss(a.square()),
        ),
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

fn assert_finite_differences(is_chosen: impl Fn(&String) -> bool) {
    let cases = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/parity/cases"));
    let families = Family::names(cases).unwrap().into_iter().filter(is_chosen);
    let mut errors: Vec<_> = families
        .flat_map(|name| {
            second_derivative_errors::<Flex, Split>(&Family::read(cases, &name).unwrap())
        })
        .collect();
    assert!(errors.len() > 50, "only {} cases ran", errors.len());
    errors.retain(|(_, error)| !error.as_ref().is_ok_and(|&error| error < 1e-5));
    assert!(errors.is_empty(), "{errors:?}");
}

#[test]
fn each_op_of_parity_matches_finite_differences() {
    register::<Twice>();
    assert_finite_differences(|family| family != "nan");
}

#[test]
fn the_portable_tensor_ops_do_too() {
    with_portable_bodies(|| assert_finite_differences(|family| family == "tensor"));
}

/// Plane waves, `exp(i·x·K)`, whose derivatives are products with the rows of `K`.
#[test]
fn a_fields_derivatives_are_right_and_train_the_model() {
    type B = Autodiff<Flex>;
    let (points, model) =
        (random_real::<B, 2>([5, 3], 1), Param::from_tensor(random_real::<B, 2>([3, 2], 2)));
    let field = Derivatives::new(&model, points.clone(), &[2], |numbers, x| {
        Z::<_, 2, Interleaved>::from_angle(x.matmul(numbers.val()))
    });
    let ours =
        [field.value(), field.first(0), field.first(2), field.second(2, 2), field.second(1, 2)];

    let waves = Z::<B, 2, Split>::from_angle(points.clone().matmul(model.val()));
    let along = |z: Z<B, 2, _>, axis: usize| z.mul_real(model.val().narrow(0, axis, 1)) * I;
    let slope = along(waves.clone(), 2);
    let exact =
        [waves.clone(), along(waves, 0), slope.clone(), along(slope.clone(), 2), along(slope, 1)];
    ours.iter().zip(&exact).for_each(|(ours, exact)| assert_l2("a derivative", ours, exact, 1e-5));
    let [ours, exact] = [ours, exact]
        .map(|all| model.grad(&probe_loss(Tensor::cat(all.into(), 0)).backward()).unwrap());
    assert_l2("the model's gradient", &ours, &exact, 1e-5);

    assert_refused(&["Derivatives:", "0 and 1", "[2]"], || field.second(0, 1));
    assert_refused(&["Derivatives:", "axis 3"], || field.first(3));

    // Its imaginary part is constant, and so is the slope of its real part.
    let linear = Derivatives::new(&model, points.clone(), &[0], |numbers, x| {
        Z::<_, 2, Split>::from_real(x.matmul(numbers.val()))
    });
    assert_l2("a slope", &linear.first(1), &model.val().narrow(0, 1, 1).expand([5, 2]), 1e-6);
    assert_eq!(linear.second(0, 0).to_complex_vec::<f32>(), [c32(0.0, 0.0); 10]);
}
