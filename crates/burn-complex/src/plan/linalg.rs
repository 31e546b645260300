//! What the bodies of the linear-algebra ops agree on.

/// The part of a matrix that [`solve_triangular`](crate::linalg::solve_triangular) reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// The diagonal and what lies below it.
    Lower,
    /// The diagonal and what lies above it.
    Upper,
    /// What lies below the diagonal, which is taken to hold ones.
    UnitLower,
    /// What lies above the diagonal, which is taken to hold ones.
    UnitUpper,
}

impl Triangle {
    pub(crate) fn is_lower(self) -> bool {
        matches!(self, Self::Lower | Self::UnitLower)
    }

    pub(crate) fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
            Self::UnitLower => Self::UnitUpper,
            Self::UnitUpper => Self::UnitLower,
        }
    }

    pub(crate) fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }
}

/// `A·X = B`. With no `B`, it stands for the identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct System {
    /// The part of `A` that counts, if not all of it does.
    pub triangle: Option<Triangle>,
    /// Whether that part stands for its conjugate transpose.
    pub adjoint: bool,
}

impl System {
    /// Whether the matrix that multiplies `X` is lower triangular.
    pub fn runs_forwards(self) -> bool {
        self.triangle.is_some_and(|triangle| triangle.is_lower() != self.adjoint)
    }
}

/// A factorisation into `U·diag(values)·Vᴴ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spectrum {
    /// If so, the lower triangle is read, `U` is `V`, and the values rise. If not, they fall.
    pub is_hermitian: bool,
    /// Whether the results have `U`, and then `Vᴴ` if that differs, after the values.
    pub has_vectors: bool,
}

impl Spectrum {
    /// How many matrices of vectors there are.
    pub fn sides(self) -> usize {
        usize::from(self.has_vectors) * (2 - usize::from(self.is_hermitian))
    }
}

/// The exponential halves a matrix until its 1-norm is at most one, but no more often than this.
pub(crate) const MOST_SQUARINGS: usize = 30;

/// While a power's diagonal entry is within this of one, the exponential holds their difference.
pub(crate) const NEAR_ONE: f64 = 0.25;

/// The degree from which the exponential's series of such a matrix is exact to rounding.
pub(crate) fn series_degree(float_bytes: usize) -> usize {
    if float_bytes == 8 { 18 } else { 11 }
}
