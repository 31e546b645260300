//! Shape and indexing ops, against the same op on each part.

use burn::tensor::IndexingUpdateOp::{Add, Assign, Max, Min, Mul};
use burn::tensor::ops::PadMode;
use burn::tensor::s;

use super::prelude::*;

/// Checks the value and the gradient of a real-linear expression in a `[3, 4, 5]` tensor.
macro_rules! same_on_parts {
    ($(|$t:ident| $op:expr),+ $(,)?) => {$({
        let z = random::<Autodiff<B>, 3, L>([3, 4, 5], 1).require_grad();
        let parts = random::<Autodiff<B>, 3, Split>([3, 4, 5], 1).require_grad();
        let output = { let $t = z.clone(); $op };
        let expected = Tensor::<_, _, Complex>::from_parts(
            { let $t = parts.clone().real(); $op },
            { let $t = parts.clone().imag(); $op },
        );
        assert_eq!(output.dims(), expected.dims(), stringify!($op));
        assert_l2(stringify!($op), &output, &expected, 1e-6);
        let grad = z.grad(&probe_loss(output).backward()).unwrap();
        assert_l2(stringify!($op), &grad, &parts.grad(&probe_loss(expected).backward()).unwrap(), 1e-6);
    })+};
}
pub(super) use same_on_parts;

pub fn shape_ops<B: FftBackend, L: TestLayout<B>>() {
    same_on_parts!(
        |t| t.reshape([6, 10]),
        |t| t.transpose(),
        |t| t.swap_dims(0, 2).reshape([20, 3]),
        |t| t.permute([2, 0, 1]),
        |t| t.flip([0, 2]),
        |t| t.slice(s![1.., ..;2, 1..4]),
        |t| t.slice(s![.., .., ..;-1]),
        |t| t.narrow(1, 1, 1).expand([2, 3, 4, 5]),
        |t| t.clone().slice_assign(s![0..1, .., 1..3], t.slice(s![2..3, .., 3..5])),
        |t| Tensor::cat(vec![t.clone().narrow(2, 1, 2), t], 2),
        |t| Tensor::stack::<4>(vec![t.clone().flip([1]), t], 1),
        |t| Tensor::stack::<4>(vec![t.clone() * 2.0, t], 3),
        |t| t.pad([(1, 0), (2, 1)], PadMode::Constant(0.0)),
        |t| t.roll_dim(2, 2),
        |t| t.unfold::<4, _>(2, 3, 2),
        |t| t.triu(1),
    );
}

pub fn indexing_ops<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let picks = || Tensor::<Autodiff<B>, 1, Int>::from_data([2, 0, 2, 1], &device);
    let grid = || picks().reshape([1, 4, 1]).repeat(&[3, 1, 5]);
    let places = || Tensor::<Autodiff<B>, 2, Int>::from_data([[0, 1], [2, 3]], &device);
    let mask = || random_real::<Autodiff<B>, 3>([3, 4, 5], 2).greater_elem(0.0);
    same_on_parts!(
        |t| t.select(2, picks()),
        |t| t.clone().select_assign(1, picks(), t, Add),
        |t| t.gather(1, grid()),
        |t| t.clone().scatter(1, grid(), t, Add),
        |t| t.gather_nd::<2, 2>(places()),
        |t| t.clone().scatter_nd(places(), t.reshape([12, 5]).narrow(0, 4, 2), Add),
        |t| t.clone().scatter_nd(places(), t.reshape([12, 5]).narrow(0, 4, 2), Assign),
        |t| t.clone().mask_where(mask(), t.flip([0])),
        |t| t.mask_fill(mask(), 0.0),
    );
}

pub fn fills_take_real_or_complex_values<B: FftBackend, L: TestLayout<B>>() {
    let (z, one) = (vector::<B, L>(&[c64(1.0, 1.0); 2]), c64(1.0, 1.0));
    let mask = Tensor::<B, 1>::from_floats([1.0, 0.0], &z.device()).greater_elem(0.5);
    assert_each("mask_fill", &z.clone().mask_fill(mask.clone(), 3.0), &[3.0.into(), one], 0.0);
    assert_each(
        "mask_fill_complex",
        &z.clone().mask_fill_complex(mask, I),
        &[Complex64::I, one],
        0.0,
    );
    assert_each("slice_fill", &z.slice_fill(1..2, 4.0), &[one, 4.0.into()], 0.0);
}

pub fn repeated_index_tuples_lose_no_term<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let places = Tensor::<Autodiff<B>, 2, Int>::from_data([[1, 2]], &device).expand([100, 2]);
    let z = Z::<Autodiff<B>, 2, L>::zeros([2, 3], &device).require_grad();
    let expected = [0.0, 0.0, 0.0, 0.0, 0.0, 100.0];
    let read = z.clone().gather_nd::<2, 1>(places.clone());
    assert_each("gather_nd", &z.grad(&read.real().sum().backward()).unwrap(), &expected, 0.0);
    let sums = z.scatter_nd(places, Z::<_, 1, L>::ones([100], &device), Add);
    assert_each("scatter_nd", &sums, &expected, 0.0);
}

pub fn scatter_nd_multiplies_complex_numbers<B: FftBackend, L: TestLayout<B>>() {
    let z = vector::<Autodiff<B>, L>(&[c64(1.0, 2.0), c64(3.0, 4.0)]).require_grad();
    let scatter = |update| {
        let places = Tensor::<_, 2, Int>::from_data([[1]], &z.device());
        z.clone().scatter_nd(places, vector::<Autodiff<B>, L>(&[Complex64::I]), update)
    };
    assert_each("value", &scatter(Mul), &[c64(1.0, 2.0), c64(-4.0, 3.0)], 0.0);
    let grad = z.grad(&scatter(Mul).real().sum().backward()).unwrap();
    assert_each("gradient", &grad, &[c64(1.0, 0.0), c64(0.0, -1.0)], 0.0);
    assert_refused(&["scatter_nd", "Min"], || scatter(Min));
    assert_refused(&["scatter_nd", "Max"], || scatter(Max));
    let picks = Tensor::<_, 1, Int>::from_data([0, 1], &z.device());
    assert_refused(&["select_assign", "Mul"], || z.clone().select_assign(0, picks, z.clone(), Mul));
}

pub fn repeat_has_the_right_gradient<B: FftBackend, L: TestLayout<B>>() {
    let z = vector::<Autodiff<B>, L>(&[c64(1.0, 5.0), c64(2.0, 6.0)]).require_grad();
    let repeated = z.clone().repeat_dim(0, 2);
    assert_each("value", &repeated, &z.values().repeat(2), 0.0);
    let weights = Tensor::from_floats([1.0, 2.0, 3.0, 4.0], &z.device());
    assert_each(
        "gradient",
        &z.grad(&(repeated.real() * weights).sum().backward()).unwrap(),
        &[4.0, 6.0],
        0.0,
    );
}

pub fn views_with_axes_of_length_one_reshape<B: FftBackend, L: TestLayout<B>>() {
    let view = random::<B, 3, L>([3, 1, 4], 1).swap_dims(0, 2);
    let leaf = random::<Autodiff<B>, 3, L>([6, 1, 1], 1).require_grad();
    let grads = probe_loss(leaf.clone().reshape([6, 1]).transpose()).backward();
    assert_each("fewer axes", &leaf.grad(&grads).unwrap(), &random_values(6, COTANGENT_SEED), 0.0);
    assert_each("more axes", &view.clone().reshape([4, 1, 3, 1]), &view, 0.0);
    assert_each("pairs", &Z::<B, 3, L>::from_pairs(view.clone().into_pairs::<4>()), &view, 0.0);
}

pub fn empty_tensors_pass_through<B: FftBackend, L: TestLayout<B>>() {
    let empty = random::<B, 2, L>([0, 3], 1);
    assert_eq!((empty.clone() * random([1, 3], 2)).exp().conj().dims(), [0, 3]);
    assert_eq!(empty.clone().magnitude().dims(), [0, 3]);
    assert_eq!(empty.clone().into_layout::<Interleaved>().into_pairs::<3>().dims(), [0, 3, 2]);
    assert_eq!(empty.clone().matmul(random([3, 2], 2)).dims(), [0, 2]);
    assert_each("product", &empty.clone().prod_dim(0), &[1.0; 3], 0.0);
    assert!(empty.values().is_empty());
}

pub fn ops_leave_shared_tensors_alone<B: FftBackend, L: TestLayout<B>>() {
    let (z, before) = (random::<B, 2, L>([4, 16], 1), random_values(64, 1));
    let results = [
        z.clone() * z.clone() + 1.0,
        (-z.clone()).exp() * 2.0,
        z.clone().slice_fill(0..1, 0.0),
        ifft(fft(z.clone(), 1), 0),
    ];
    for result in results {
        assert_ne!(result.values(), before);
        assert_eq!(z.values(), before);
    }
}
