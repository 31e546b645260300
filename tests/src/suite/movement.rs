//! Slices, joins, rolls and reshapes against Burn's own, on views and at sizes that take every kernel.

use burn::backend::Flex;
use burn::tensor::TensorMetadata;
use burn_complex::backend::Format;
use burn_complex::contract;
use burn_complex::ops::movement::{Movement, Region, Span};
use burn_complex_nn::linear_along;

use super::native::format;
use super::prelude::*;
use crate::agreement::{Bodies, Case, Operand, View, assert_agrees};

#[derive(Debug)]
struct MovementCase(Movement, Vec<Operand>);

impl Case for MovementCase {
    fn operands(&self) -> Vec<Operand> {
        self.1.clone()
    }

    fn apply<B: Backend>(
        &self,
        inputs: Vec<contract::Values<B>>,
        _: Bodies,
    ) -> Vec<contract::Values<B>> {
        let dtype = inputs[0].dtype();
        let outputs = self.0.apply::<B>(inputs);
        assert!(outputs.iter().all(|output| output.dtype() == dtype));
        outputs
    }
}

/// Every kind of movement of a tensor of `shape`, each on another kind of view.
fn cases(
    format: Format,
    shape @ [batch, rows, columns]: [usize; 3],
    turn: usize,
) -> Vec<MovementCase> {
    let inner = vec![Span::new(0, batch), Span::new(1, rows - 2), Span::new(4, columns - 4)];
    let strided = vec![
        Span { is_reversed: true, ..inner[0] },
        inner[1],
        Span { start: 1, step: 2, len: columns / 2, is_reversed: true },
    ];
    let lens = |spans: &[Span]| [0, 1, 2].map(|axis| spans[axis].len);
    // The first input is read twice in places, and the output keeps some zeros.
    let (row, at) = (
        |start| vec![inner[0], Span::new(start, 1), strided[2]],
        |tensor, spans| Region { tensor, spans },
    );
    let margin = |start| vec![inner[0], inner[1], Span::new(start, 3)];
    let boxes = vec![
        [at(0, row(1)), at(0, row(0))],
        [at(1, Span::whole(&lens(&inner))), at(0, inner.clone())],
        [at(0, margin(2)), at(0, margin(0))],
    ];
    let ops = [
        (Movement::Slice(inner.clone()), vec![shape]),
        (Movement::Slice(strided.clone()), vec![shape]),
        (Movement::Assign(inner.clone()), vec![shape, lens(&inner)]),
        (Movement::Assign(strided.clone()), vec![shape, lens(&strided)]),
        (
            Movement::Cat { dim: 1, gives_views: turn % 2 == 1 },
            vec![shape, [batch, 1, columns], shape],
        ),
        (Movement::Place(boxes, vec![shape.into()]), vec![shape, lens(&inner)]),
        (Movement::Reshape(shape.into(), [batch, rows * columns].into()), vec![shape]),
        (Movement::Add(strided.clone()), vec![shape, lens(&strided)]),
        (Movement::Take(inner.clone()), vec![shape]),
    ];
    let views = [View::Packed, View::Permuted, View::Sliced, View::Broadcast];
    let case = |(at, (op, shapes)): (usize, (_, Vec<[usize; 3]>))| {
        let view = views[(at + turn) % views.len()];
        MovementCase(
            op,
            shapes.iter().map(|shape| Operand { format, shape: shape.into(), view }).collect(),
        )
    };
    ops.into_iter().enumerate().map(case).collect()
}

pub fn small_movements_match_burns<B: FftBackend, L: TestLayout<B>>() {
    let format = format::<B, L>();
    for case in cases(format, [2, 5, 7], format.floats_per_value()) {
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 2e-7);
    }
    // More pieces than one launch takes.
    let piece = Operand { format, shape: vec![2, 3], view: View::Packed };
    let case = MovementCase(Movement::Cat { dim: 1, gives_views: false }, vec![piece; 18]);
    assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 0.0);
}

/// Large enough for vectors, tiles and threads. Portable backends have none of those.
pub fn large_movements_match_burns<B: FftBackend>() {
    let mut all = cases(Format::Split, [34, 50, 48], 3);
    all.extend(cases(Format::Interleaved, [3, 130, 101], 0));
    let columns = [1, 3, 2].map(|len| Operand {
        format: Format::Split,
        shape: vec![7000, len],
        view: View::Packed,
    });
    all.push(MovementCase(Movement::Cat { dim: 1, gives_views: false }, columns.into()));
    // Every other column, to the end of the rows or short of it.
    for [start, len] in [[0, 51], [1, 50], [3, 7]] {
        let spans = vec![Span::new(0, 700), Span { step: 2, ..Span::new(start, len) }];
        let rows = Operand { format: Format::Split, shape: vec![700, 101], view: View::Packed };
        all.push(MovementCase(Movement::Slice(spans), vec![rows]));
    }
    for case in all {
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 1e-6);
    }

    // On a GPU, a large transposed operand leaves its order to the result.
    let (tile, gain) =
        (random::<B, 3, Split>([1, 64, 36], 1), random::<B, 3, Split>([1, 36, 1], 2));
    let large = tile.clone().repeat_dim(0, 1 << 10).transpose() * gain.clone();
    assert_l2("transposed", &large.narrow(0, 1000, 1), &(tile.transpose() * gain), 1e-6);
}

pub fn halves_move_as_they_are<B: FftBackend, L: TestLayout<B>>() {
    for (case, dtype) in
        cases(format::<B, L>(), [2, 5, 7], 0).iter().zip([DType::F16, DType::BF16].repeat(5))
    {
        assert_agrees::<Autodiff<B>>(case, Bodies::Best, dtype, 1e-2);
    }
}

/// The output and each gradient. Burn's own ops are the oracle only on Flex, since a GPU misreads these views.
fn linear_results<B: Backend>(dims: [usize; 3], dim: usize, is_ours: bool) -> [Vec<Complex64>; 4] {
    let input = random_real::<Autodiff<B>, 3>(dims, 1).detach().require_grad();
    let weight = random_real::<Autodiff<B>, 2>([dims[dim], 9], 2).detach().require_grad();
    let bias = random_real::<Autodiff<B>, 1>([9], 3).detach().require_grad();
    let output = if is_ours {
        linear_along(input.clone(), weight.clone(), Some(bias.clone()), dim as isize)
    } else {
        let terms =
            input.clone().swap_dims(dim, 2).unsqueeze_dim::<4>(3) * weight.clone().unsqueeze();
        (terms.sum_dim(2).squeeze_dim::<3>(2) + bias.clone().unsqueeze()).swap_dims(dim, 2)
    };
    let grads = (output.clone() * random_real(output.dims(), 4)).sum().backward();
    let (of_input, of_weight) = (input.grad(&grads).unwrap(), weight.grad(&grads).unwrap());
    [output.values(), of_input.values(), of_weight.values(), bias.grad(&grads).unwrap().values()]
}

pub fn real_linear_layers_apply_along_any_axis<B: FftBackend>() {
    for (dims, dim) in [([3, 5, 40], 1), ([1, 40, 2], 0), ([30, 2, 5], 2)] {
        for (actual, expected) in
            linear_results::<B>(dims, dim, true)
                .iter()
                .zip(linear_results::<Flex>(dims, dim, false))
        {
            assert_l2("linear_along", actual, &expected, 1e-6);
        }
    }
    assert_refused(&["linear_along:", "[2, 3]", "dim -1", "4 inputs"], || {
        linear_along(random_real::<B, 2>([2, 3], 1), random_real([4, 1], 2), None, -1)
    });
}
