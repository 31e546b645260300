//! What the bodies of the linear-algebra ops agree on.

/// The triangle of a matrix that [`solve_triangular`](crate::linalg::solve_triangular) reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// The diagonal and what lies below it.
    Lower,
    /// The diagonal and what lies above it.
    Upper,
    /// What lies below the diagonal. The diagonal is taken to hold ones.
    UnitLower,
    /// What lies above the diagonal. The diagonal is taken to hold ones.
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

/// The system `A·X = B`. A missing `B` is the identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct System {
    /// The triangle of `A` that is read, or `None` for all of `A`.
    pub triangle: Option<Triangle>,
    /// Whether `A` is replaced by its conjugate transpose.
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
    /// If true, the lower triangle is read, `U` is `V`, and the values ascend. Otherwise they descend.
    pub is_hermitian: bool,
    /// Whether the values are followed by `U`, and by `Vᴴ` unless the matrix is Hermitian.
    pub has_vectors: bool,
}

impl Spectrum {
    /// How many matrices of vectors there are.
    pub fn sides(self) -> usize {
        usize::from(self.has_vectors) * (2 - usize::from(self.is_hermitian))
    }
}

/// Takes an upper triangular matrix, and gives another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OfTriangle {
    /// Its square root. The input's diagonal holds the roots already. An entry between two zeros there is zero.
    Root,
    Logarithm,
    /// Its eigenvectors, none of whose entries is much over one.
    Eigenvectors,
}

/// This many square roots bring any spectrum that the dtype resolves to within 0.3 of one.
pub(crate) fn roots_before_logarithm(float_bytes: usize) -> u32 {
    if float_bytes == 8 { 7 } else { 5 }
}

/// The nodes and weights of Gauss's rule of eight points on `[0, 1]`.
pub(crate) fn gauss_rule() -> impl Iterator<Item = [f64; 2]> {
    const LOWER_HALF: [[f64; 2]; 4] = [
        [0.019_855_071_751_231_884, 0.050_614_268_145_188_13],
        [0.101_666_761_293_186_64, 0.111_190_517_226_687_23],
        [0.237_233_795_041_835_5, 0.156_853_322_938_943_63],
        [0.408_282_678_752_175_1, 0.181_341_891_689_181],
    ];
    LOWER_HALF.into_iter().flat_map(|[node, weight]| [[node, weight], [1.0 - node, weight]])
}

/// Each round of balancing about halves the logarithm of a dense matrix's imbalance.
pub(crate) const BALANCING_ROUNDS: usize = 8;

/// The exponential halves a matrix until its 1-norm is at most one, but no more often than this.
pub(crate) const MOST_SQUARINGS: usize = 30;

/// The exponential stores a power's diagonal entry `x` as `x − 1` while that is at most this in size.
pub(crate) const NEAR_ONE: f64 = 0.25;

/// The degree at which the exponential's Taylor series is exact to rounding, for a 1-norm of at most one.
pub(crate) fn series_degree(float_bytes: usize) -> usize {
    if float_bytes == 8 { 18 } else { 11 }
}

/// The QR sweeps after which a Schur form counts as failed. A random matrix takes under three for each row.
pub(crate) fn most_sweeps(n: usize) -> usize {
    8 * n + 60
}

/// The multiple of the last subdiagonal entry that is added to a sweep's shift. Now and then it is not zero, since
/// Wilkinson's shift alone makes no progress on some matrices, such as a cyclic permutation.
pub(crate) const fn nudge(sweep: usize) -> f64 {
    if sweep % NUDGE_PERIOD == NUDGE_PERIOD - 1 { NUDGE } else { 0.0 }
}

pub(crate) const NUDGE: f64 = 0.75;
pub(crate) const NUDGE_PERIOD: usize = 10;
