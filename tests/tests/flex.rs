//! The suite on Flex.

use burn::backend::Flex;
use burn_complex::Split;
use burn_complex_tests::check::{Values, assert_each, vector};

burn_complex_tests::testgen_all!(Flex);
burn_complex_tests::testgen_f64!(Flex);
burn_complex_tests::testgen_half!(Flex);
burn_complex_tests::testgen_ieee!(Flex);

#[test]
fn partial_products_stay_in_range() {
    let with_zero = vector::<Flex, Split>(&[0.0, 1e30, 1e30].values());
    assert_each("cumprod", &with_zero.cumprod(0), &[0.0; 3], 0.0);
    let alternating = vector::<Flex, Split>(&[1e20, 1e-20, 1e20, 1e-20].values());
    assert_each("prod", &alternating.prod(), &[1.0], 1e-6);
}
