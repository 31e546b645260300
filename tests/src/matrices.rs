//! Matrices in f64 on the host, with the plainest algebra.

use std::ops::Mul;

use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::prelude::*;

use crate::check::{Values, Z, l2_error, random_values};

/// One matrix.
#[derive(Clone, Debug)]
pub struct Dense {
    /// The rows and the columns.
    pub size: [usize; 2],
    /// Row by row.
    pub values: Vec<Complex64>,
}

impl Dense {
    /// From its entry at each row and column.
    pub fn of(size: [usize; 2], entry: impl Fn(usize, usize) -> Complex64) -> Self {
        Self {
            size,
            values: (0..size[0] * size[1]).map(|at| entry(at / size[1], at % size[1])).collect(),
        }
    }

    /// Of seeded values.
    pub fn random(size: [usize; 2], seed: u64) -> Self {
        Self { size, values: random_values(size[0] * size[1], seed) }
    }

    /// With ones on its diagonal.
    pub fn identity(size: [usize; 2]) -> Self {
        Self::of(size, |row, column| f64::from(row == column).into())
    }

    /// The entry at a row and a column.
    pub fn at(&self, row: usize, column: usize) -> Complex64 {
        self.values[row * self.size[1] + column]
    }

    /// The conjugate transpose.
    pub fn h(&self) -> Self {
        Self::of([self.size[1], self.size[0]], |row, column| self.at(column, row).conj())
    }

    /// With each column times its weight.
    pub fn weighted(&self, weights: &[Complex64]) -> Self {
        Self::of(self.size, |row, column| self.at(row, column) * weights[column])
    }

    /// Frobenius's norm.
    pub fn norm(&self) -> f64 {
        self.values.iter().fold(0.0, |norm, z| z.norm().hypot(norm))
    }

    /// The norm of the difference.
    pub fn distance(&self, other: &Self) -> f64 {
        Self::of(self.size, |row, column| self.at(row, column) - other.at(row, column)).norm()
    }

    /// How far its columns are from orthonormal, in their mean.
    pub fn skew(&self) -> f64 {
        l2_error(&(&self.h() * self).values, &Self::identity([self.size[1]; 2]).values)
    }

    /// Times a seeded unitary matrix from the left, which is dense and made of three reflections.
    pub fn turned(self, seed: u64) -> Self {
        (3 * seed..3 * seed + 3).fold(self, |matrix, seed| {
            let normal = Self::random([matrix.size[0], 1], seed);
            let (shares, weight) = (&normal.h() * &matrix, 2.0 / normal.norm().powi(2));
            Self::of(matrix.size, |row, column| {
                matrix.at(row, column) - normal.values[row] * shares.values[column] * weight
            })
        })
    }

    /// `U·diag(values)·Vᴴ`, where one seed for both gives a Hermitian matrix.
    pub fn with_spectrum(size: [usize; 2], values: &[f64], [left, right]: [u64; 2]) -> Self {
        let diagonal = Self::of([size[1], size[0]], |row, column| {
            if row == column { values[row].into() } else { Complex64::ZERO }
        });
        diagonal.turned(right).h().turned(left)
    }
}

impl Mul for &Dense {
    type Output = Dense;

    fn mul(self, rhs: Self) -> Dense {
        Dense::of([self.size[0], rhs.size[1]], |row, column| {
            let (mut re, mut im, mut inner) = (0.0, 0.0, 0);
            // Iterators and operators take several times as long in a debug build.
            let (left, right) = (&self.values[row * self.size[1]..], &rhs.values[..]);
            while inner < self.size[1] {
                let (a, b) = (left[inner], right[inner * rhs.size[1] + column]);
                (re, im, inner) =
                    (re + a.re * b.re - a.im * b.im, im + a.re * b.im + a.im * b.re, inner + 1);
            }
            c64(re, im)
        })
    }
}

/// Matrices of one size as a tensor.
pub fn batch<B: Backend, L: Layout<B>>(matrices: &[Dense], dtype: DType) -> Z<B, 3, L> {
    let (values, [rows, columns]): (Vec<_>, _) =
        (matrices.iter().flat_map(|matrix| matrix.values.clone()).collect(), matrices[0].size);
    Tensor::from_complex(&values, [matrices.len(), rows, columns], (&Default::default(), dtype))
}

/// The matrices of a real or complex tensor.
pub fn each<B: Backend, K: burn::tensor::BasicOps<B>>(tensor: &Tensor<B, 3, K>) -> Vec<Dense>
where
    Tensor<B, 3, K>: Values,
{
    let [_, rows, columns] = tensor.dims();
    tensor
        .values()
        .chunks(rows * columns)
        .map(|values| Dense { size: [rows, columns], values: values.into() })
        .collect()
}
