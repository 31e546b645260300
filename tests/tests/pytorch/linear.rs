//! Burn's `Linear`, in either of its layouts.

use burn::backend::{Autodiff, Flex};
use burn::nn::{LinearConfig, LinearLayout};
use burn::prelude::*;
use burn_complex_tests::check::assert_each;

use crate::files::{assert_not_loaded, written};

const WEIGHT: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

fn config(d_output: usize, layout: LinearLayout) -> LinearConfig {
    LinearConfig::new(2, d_output).with_bias(false).with_layout(layout)
}

fn assert_first_column<const N: usize>(expected: [f64; N]) {
    let device = Default::default();
    let weights = written(&[("weight", &[N, 2], &WEIGHT[..2 * N])]);
    let input = Tensor::<Flex, 2>::from_floats([[1.0, 0.0]], &device);
    for layout in [LinearLayout::Row, LinearLayout::Col] {
        let mut linear = config(N, layout).init::<Flex>(&device);
        // Burn reports another shape for a weight that has not been used yet.
        for state in ["new", "used"] {
            weights.load_into(&mut linear).unwrap();
            let what = format!("{state} {layout:?}");
            assert_each(&what, &linear.forward(input.clone()), &expected, 0.0);
        }
        let restored = config(N, layout).init(&device).load_record(linear.into_record());
        assert_each("from a record", &restored.forward(input.clone()), &expected, 0.0);
    }
}

#[test]
fn a_square_weight_loads_in_either_layout() {
    assert_first_column([1.0, 3.0]);
}

#[test]
fn an_oblong_weight_loads_in_either_layout() {
    assert_first_column([1.0, 3.0, 5.0]);
}

#[test]
fn a_transposed_weight_is_refused_in_either_layout() {
    for layout in [LinearLayout::Row, LinearLayout::Col] {
        let linear = config(3, layout).init(&Default::default());
        assert_not_loaded(written(&[("weight", &[2, 3], &WEIGHT)]), linear, &["needs real [3, 2]"]);
    }
}

#[test]
fn a_loaded_weight_keeps_its_id_and_trains_unless_frozen() {
    let (device, weights) = (Default::default(), written(&[("weight", &[3, 2], &WEIGHT)]));
    for layout in [LinearLayout::Row, LinearLayout::Col] {
        let mut linear = config(3, layout).init::<Autodiff<Flex>>(&device);
        let id = linear.weight.id;
        weights.load_into(&mut linear).unwrap();
        assert_eq!(linear.weight.id, id);
        let grads = linear.forward(Tensor::<_, 2>::ones([1, 2], &device)).sum().backward();
        assert_each("gradient", &linear.weight.grad(&grads).unwrap(), &[1.0; 6], 0.0);

        let mut frozen = linear.no_grad();
        weights.load_into(&mut frozen).unwrap();
        assert!(!frozen.weight.is_require_grad());
    }
}
