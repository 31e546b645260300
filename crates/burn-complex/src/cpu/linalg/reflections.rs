//! Householder QR, built from `faer`'s primitives. `faer`'s own QR skips a column whose remainder is under
//! `16·rows·ε` of the column, which in f32 is every column of a tall enough matrix.

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as applying_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as apply_transposed,
    make_householder_in_place, upgrade_householder_factor,
};
use faer::linalg::matmul::{dot::inner_prod, matmul};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::prelude::*;
use faer::{Accum, Conj};
use num_complex::Complex;
use num_traits::{Float, One};

use super::{CpuFloat, Matrix};

/// One triangular factor per panel. With the vectors below the factored matrix's diagonal, they define `Q`.
pub(super) struct Reflections<F>(Matrix<F>);

impl<F: CpuFloat> Reflections<F> {
    pub fn scratch([rows, n]: [usize; 2]) -> StackReq {
        applying_scratch::<Complex<F>>(rows, recommended_block_size::<Complex<F>>(rows, n), n)
    }

    /// Leaves `R` in the upper triangle of the tall `a`.
    pub fn factor(a: &mut Matrix<F>, par: Par, stack: &mut MemStack) -> Self {
        let (rows, n) = a.shape();
        let block = recommended_block_size::<Complex<F>>(rows, n);
        let mut weights = Mat::zeros(block, n);
        for start in (0..n).step_by(block) {
            let width = block.min(n - start);
            let (mut panel, rest) = a.as_mut().get_mut(start.., start..).split_at_col_mut(width);
            let mut triangle = weights.as_mut().submatrix_mut(0, start, width, width);
            for step in 0..width {
                triangle[(step, step)] = reflect(panel.rb_mut().get_mut(step.., step..)).into();
            }
            upgrade_householder_factor(triangle.rb_mut(), panel.rb(), width, 1, par);
            if rest.ncols() > 0 {
                apply_transposed(panel.rb(), triangle.rb(), Conj::Yes, rest, par, stack);
            }
        }
        Self(weights)
    }

    /// Multiplies `x` by `Q` from the left.
    pub fn apply(&self, a: &Matrix<F>, x: &mut Matrix<F>, par: Par, stack: &mut MemStack) {
        apply(a.as_ref(), self.0.as_ref(), Conj::No, x.as_mut(), par, stack);
    }
}

/// Zeros column 0 below its first entry with `I − v·vᴴ / τ`, stores `v` there, and returns `τ`.
fn reflect<F: CpuFloat>(panel: MatMut<Complex<F>>) -> F {
    let (mut head, heads, vector, tails) = panel.split_at_mut(1, 1);
    let mut vector = vector.col_mut(0);
    let tau = make_householder_in_place(&mut head[(0, 0)], vector.rb_mut()).tau;
    for (head, tail) in heads.row_mut(0).iter_mut().zip(tails.col_iter_mut()) {
        let dot = *head + inner_prod(vector.rb().transpose(), Conj::Yes, tail.rb(), Conj::No);
        let share = dot.scale(Float::recip(tau));
        *head -= share;
        let (row, weight) = ([-share], Complex::one());
        let row = RowRef::from_slice(&row).as_mat();
        matmul(tail.as_mat_mut(), Accum::Add, vector.rb().as_mat(), row, weight, Par::Seq);
    }
    tau
}
