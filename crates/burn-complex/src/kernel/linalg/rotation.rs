//! The unitary 2 × 2 matrices that make a 2 × 2 block diagonal.

use cubecl::prelude::*;

use crate::kernel::complex::Value;

/// `[[sine, cosine], [cosine, −conj(sine)]]`: a rotation, and then an exchange.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Rotation<F: Float> {
    pub sine: Value<F>,
    pub cosine: F,
}

#[cube]
impl<F: Float> Rotation<F> {
    /// Renormalises a sine and cosine whose norm is one but for rounding. A plain division would leave small
    /// rotations with a norm slightly above one, and over thousands of rotations that adds up.
    fn polished(sine: Value<F>, cosine: F) -> Rotation<F> {
        let one = F::new(1.0);
        let excess = ((cosine - one) * (cosine + one) + sine.power()) * F::new(0.5);
        Rotation::<F> { sine: sine.minus(sine.scaled(excess)), cosine: cosine - cosine * excess }
    }

    /// The row `[p, q]` times this.
    pub fn of_row(self, p: Value<F>, q: Value<F>) -> (Value<F>, Value<F>) {
        (
            p.times(self.sine).plus(q.scaled(self.cosine)),
            p.scaled(self.cosine).minus(q.times(self.sine.conj())),
        )
    }

    /// The adjoint of this, times the column `[p, q]`.
    pub fn of_column(self, p: Value<F>, q: Value<F>) -> (Value<F>, Value<F>) {
        Rotation::<F> { sine: self.sine.conj(), cosine: self.cosine }.of_row(p, q)
    }

    /// This rotation if `wanted`, or else `diag(1, −1)`, which only changes a sign.
    pub fn kept_if(self, wanted: bool) -> Rotation<F> {
        Rotation::<F> {
            sine: Value::<F>::real(F::new(1.0)).replaced_if(wanted, self.sine),
            cosine: select(wanted, self.cosine, F::new(0.0)),
        }
    }
}

/// The smaller rotation that diagonalises `[[a, b], [conj(b), d]]`. Entries must not be far above one.
#[cube]
pub(super) fn for_hermitian<F: Float>(a: F, b: Value<F>, d: F) -> Rotation<F> {
    let half_gap = (d - a) * F::new(0.5);
    // The 1e-22 is far below rounding error, and avoids a division by zero for a block of zeros.
    let reach = half_gap.abs() + (half_gap * half_gap + b.power()).sqrt() + F::new(1e-22);
    let tangent = b.scaled(select(half_gap < F::new(0.0), F::new(-1.0), F::new(1.0)) / reach);
    let cosine = F::new(1.0) / (F::new(1.0) + tangent.power()).sqrt();
    Rotation::<F>::polished(tangent.scaled(cosine), cosine)
}

/// The left and right rotations that diagonalise any `M = [[a, b], [c, d]]`. A unitary `W` first makes `Wᴴ·M`
/// Hermitian: `W` is `M + phase(det M)·adjugate(M)ᴴ`, normalised.
#[cube]
pub(super) fn for_general<F: Float>(
    a: Value<F>,
    b: Value<F>,
    c: Value<F>,
    d: Value<F>,
) -> (Rotation<F>, Rotation<F>) {
    let size = a.size() + b.size() + c.size() + d.size();
    let is_negligible = size < F::new(1e-30);
    let scale = F::new(1.0) / size;
    let a = a.scaled(scale).replaced_if(is_negligible, Value::<F>::real(F::new(1.0)));
    let b = b.scaled(scale).kept_if(!is_negligible);
    let c = c.scaled(scale).kept_if(!is_negligible);
    let d = d.scaled(scale).kept_if(!is_negligible);

    // W = [[first, second], [third, fourth]]
    let phase = a.times(d).minus(b.times(c)).direction();
    let (first, second) = (a.plus(phase.times(d.conj())), b.minus(phase.times(c.conj())));
    let scale = F::new(1.0) / (first.power() + second.power()).sqrt();
    let (first, second) = (first.scaled(scale), second.scaled(scale));
    let (third, fourth) =
        (phase.times(second.conj()).scaled(F::new(-1.0)), phase.times(first.conj()));
    let right = for_hermitian::<F>(
        first.conj().times(a).plus(third.conj().times(c)).re,
        first.conj().times(b).plus(third.conj().times(d)),
        second.conj().times(b).plus(fourth.conj().times(d)).re,
    );

    // The left rotation is `W` times the right one, apart from phases that stay on the diagonal.
    let (upper, _) = right.of_row(first, second);
    let (lower, _) = right.of_row(third, fourth);
    let turn = lower.direction().conj();
    (Rotation::<F>::polished(upper.times(turn), lower.times(turn).re), right)
}
