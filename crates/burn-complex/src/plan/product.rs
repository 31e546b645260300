//! Matrix products as contractions.

use alloc::vec::Vec;

use super::contraction::{Contraction, Index, Member, Move, Strided};

/// `lhs·rhs + bias`. The operands and the output have the same rank; the bias is a vector along the given
/// axis of the output. Leading axes broadcast, and are summed over where the output has length 1.
pub fn matmul(
    [lhs, rhs]: [&Strided; 2],
    adjoint: [bool; 2],
    bias: Option<(&Strided, usize)>,
    output: &Strided,
) -> Contraction {
    let last = output.shape.len() - 1;
    let along = |tensor: &Strided, axis: usize| (tensor.shape[axis] > 1).then_some((axis, 1));
    let mut indices: Vec<_> = (0..last - 1)
        .map(|axis| Index {
            len: lhs.shape[axis].max(rhs.shape[axis]),
            lhs: along(lhs, axis),
            rhs: along(rhs, axis),
            output: along(output, axis),
            bias: None,
        })
        .collect();

    let axes = |adjoint: bool| if adjoint { [last, last - 1] } else { [last - 1, last] };
    let ([lhs_row, lhs_depth], [rhs_depth, rhs_column]) = (axes(adjoint[0]), axes(adjoint[1]));
    let (step, none) = (|axis: usize| -> Move { Some((axis, 1)) }, Index::default());
    let bias_along = |axis: usize| step(0).filter(|_| bias.is_some_and(|(_, own)| own == axis));
    indices.extend([
        Index {
            len: output.shape[last - 1],
            lhs: step(lhs_row),
            bias: bias_along(last - 1),
            output: step(last - 1),
            ..none
        },
        Index {
            len: output.shape[last],
            rhs: step(rhs_column),
            bias: bias_along(last),
            output: step(last),
            ..none
        },
        Index { len: lhs.shape[lhs_depth], lhs: step(lhs_depth), rhs: step(rhs_depth), ..none },
    ]);
    Contraction::new(
        &indices,
        [&Member::new(lhs, adjoint[0]), &Member::new(rhs, adjoint[1])],
        bias.map(|(bias, _)| Member::new(bias, false)).as_ref(),
        &Member::new(output, false),
    )
}
