//! Batches of matrices of any rank and format, with the algebra that bodies and gradients are written in.

use alloc::{vec, vec::Vec};
use core::ops::{Add, Mul, Range, Sub};

use burn_backend::{Backend, DType, Shape, TensorMetadata, get_device_settings};

use super::{norm, resized, size};
use crate::contract::floats::untracked;
use crate::contract::{self, Form, Values, only, zero_storage};
use crate::ops::elementwise::broadcast_shape;
use crate::ops::fused::{self, Arithmetic, Z};
use crate::ops::movement::{Movement, Span, cat, reshape};
use crate::ops::product::Product;
use crate::ops::sum::{spread, sum};
use crate::ops::table::table;
use crate::plan::linalg::Triangle;
use crate::plan::storage::{Format, Storage};

/// Real or complex matrices along the last two axes. No axis is empty. The conjugate transpose is a lazy
/// flag, since products and formulas apply it for free.
#[derive(Clone)]
pub(crate) struct Matrix<B: Backend> {
    values: Values<B>,
    is_adjoint: bool,
}

/// Applies `formula` to the entries of matrices that broadcast. The result is in the format of the first
/// that is complex, and real if none is.
pub(crate) fn zip<B: Backend, const N: usize>(
    matrices: [&Matrix<B>; N],
    formula: impl for<'t> FnOnce([Z<'t>; N]) -> Z<'t>,
) -> Matrix<B> {
    let mut formats = matrices.iter().map(|matrix| matrix.format());
    zip_as(
        formats.find(|&format| format != Format::Real).unwrap_or(Format::Real),
        matrices,
        formula,
    )
}

/// [`zip`], with a result in `format`.
pub(super) fn zip_as<B: Backend, const N: usize>(
    format: Format,
    matrices: [&Matrix<B>; N],
    formula: impl for<'t> FnOnce([Z<'t>; N]) -> Z<'t>,
) -> Matrix<B> {
    let operands = matrices.map(Matrix::transposed_view);
    Matrix::new(fused::map::<B, N>("linalg", operands, format, |stored| {
        formula(entries(matrices, stored))
    }))
}

/// [`zip_as`], for a formula that sums the matrices down to `size`.
pub(super) fn zip_summed<B: Backend, const N: usize>(
    format: Format,
    size: [usize; 2],
    matrices: [&Matrix<B>; N],
    formula: impl for<'t> FnOnce([Z<'t>; N]) -> Z<'t>,
) -> Matrix<B> {
    let operands = matrices.map(Matrix::transposed_view);
    let shape = broadcast_shape(operands.iter().map(TensorMetadata::shape));
    let output = resized(&Form { format, shape }, format, size);
    Matrix::new(fused::reduce::<B, N>("linalg", operands, output, |stored| {
        formula(entries(matrices, stored))
    }))
}

/// Conjugates the entries of the adjoint matrices, which [`Matrix::transposed_view`] only transposes.
fn entries<'t, B: Backend, const N: usize>(
    matrices: [&Matrix<B>; N],
    stored: [Z<'t>; N],
) -> [Z<'t>; N] {
    core::array::from_fn(|at| if matrices[at].is_adjoint { stored[at].conj() } else { stored[at] })
}

/// `z` where `mask` holds, and zero elsewhere.
pub(super) fn only_where<'t>(z: Z<'t>, mask: fused::Value<'t>) -> Z<'t> {
    z.map(|part| part.constant(0.0).replace(&mask, part))
}

/// Zero, with the derivative of `z`. `z` must be zero, or a NaN caused by an infinity, which is masked.
pub(super) fn vanishing(z: Z<'_>) -> Z<'_> {
    z.map(|part| part.constant(0.0).replace(&part.is_zero(), part))
}

/// The values at `spans`, followed by zeros up to `shape`.
fn padded<B: Backend>(mut values: Values<B>, spans: Vec<Span>, shape: Shape) -> Values<B> {
    if spans.iter().any(|span| span.len == 0) {
        return zero_storage::<B>(values.format(), shape, values.dtype(), values.first());
    }
    if spans != Span::whole(&values.shape()) {
        values = Movement::Slice(spans).of::<B>(values);
    }
    match values.shape() {
        own if own == shape => values,
        own => Movement::Embed(Span::whole(&own), shape).of::<B>(values),
    }
}

impl<B: Backend> Matrix<B> {
    pub fn new(values: Values<B>) -> Self {
        Self { values, is_adjoint: false }
    }

    pub fn into_values(self) -> Values<B> {
        if self.is_adjoint { zip([&self], |[z]| z).values } else { self.values }
    }

    /// The values, transposed if this is an adjoint, but not conjugated.
    fn transposed_view(&self) -> Values<B> {
        let rows = self.row_axis();
        let swapped =
            |part| if self.is_adjoint { B::float_swap_dims(part, rows, rows + 1) } else { part };
        self.values.clone().map(swapped)
    }

    /// The conjugate transpose.
    pub fn h(&self) -> Self {
        Self { values: self.values.clone(), is_adjoint: !self.is_adjoint }
    }

    pub fn form(&self) -> Form {
        let mut form = Form::of(&self.values);
        if self.is_adjoint {
            form.shape.swap(self.row_axis(), self.row_axis() + 1);
        }
        form
    }

    pub fn format(&self) -> Format {
        self.values.format()
    }

    /// The rows and the columns.
    pub fn size(&self) -> [usize; 2] {
        size(&self.form())
    }

    pub fn row_axis(&self) -> usize {
        self.values.shape().rank() - 2
    }

    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    pub fn epsilon(&self) -> f64 {
        if self.dtype() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() }
    }

    /// Whether Burn's autodiff may be recording ops on these matrices.
    pub fn may_be_tracked(&self) -> bool {
        B::ad_enabled(&B::float_device(self.values.first()))
    }

    /// The same values outside the autodiff graph.
    pub fn frozen(&self) -> Self {
        Self { values: self.values.clone().map(untracked::<B>), ..*self }
    }

    /// The differential `dA`: zero in value, but tracked by autodiff. Adding a linear function of it to a
    /// [frozen](Self::frozen) result makes that function the result's derivative.
    pub fn change(&self) -> Self {
        zip([self, &self.frozen()], |[z, at]| vanishing(z - at))
    }

    /// The Hermitian part of the [change](Self::change), which makes the gradient Hermitian.
    pub fn hermitian_change(&self) -> Self {
        let change = self.change();
        zip([&change, &change.h()], |[z, mirror]| (z + mirror).map(|part| part.times(0.5)))
    }

    /// A submatrix, padded with zeros where the ranges go past the end.
    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let (mut shape, axis) = (self.values.shape(), self.row_axis());
        let mut spans = Span::whole(&shape);
        let ranges = if self.is_adjoint { [columns, rows] } else { [rows, columns] };
        for (axis, range) in (axis..).zip(ranges) {
            spans[axis] =
                Span::new(range.start, range.end.min(shape[axis]).saturating_sub(range.start));
            shape[axis] = range.len();
        }
        Self { values: padded::<B>(self.values.clone(), spans, shape), ..*self }
    }

    pub fn rows(&self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.size()[1])
    }

    pub fn columns(&self, columns: Range<usize>) -> Self {
        self.block(0..self.size()[0], columns)
    }

    fn joined(pieces: impl IntoIterator<Item = Self>, axis: usize) -> Self {
        let pieces: Vec<_> = pieces.into_iter().map(Self::into_values).collect();
        let dim = pieces[0].shape().rank() - 2 + axis;
        Self::new(cat::<B>(pieces, dim))
    }

    /// Concatenates vertically.
    pub fn stacked(pieces: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(pieces, 0)
    }

    /// Concatenates horizontally.
    pub fn abreast(pieces: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(pieces, 1)
    }

    pub fn reshaped(self, shape: impl Into<Shape>) -> Self {
        Self::new(reshape::<B>(self.into_values(), shape.into()))
    }

    /// The same matrices, repeated for the whole batch of `form`.
    pub fn spread_over(self, form: &Form) -> Self {
        let shape = resized(form, form.format, self.size()).shape;
        Self::new(spread::<B>(self.into_values(), shape))
    }

    /// Sums over broadcast axes and converts the format, to give the gradient of a tensor of `form`.
    pub fn into_gradient(self, form: &Form) -> Values<B> {
        sum::<B>(self.into_values(), form.shape.clone()).into_format::<B>(form.format)
    }

    /// Sums over the rows, the columns or both, down to `size`.
    pub fn summed(self, size: [usize; 2]) -> Self {
        let shape = resized(&self.form(), self.format(), size).shape;
        Self::new(sum::<B>(self.into_values(), shape))
    }

    /// The largest entry in each column of real matrices.
    pub fn column_maxima(&self) -> Self {
        Self::new(self.clone().into_values().map(|part| B::float_max_dim(part, self.row_axis())))
    }

    /// The norm of this order over the rows, the columns or both, down to `size`.
    pub fn norm(&self, order: f64, size: [usize; 2]) -> Self {
        let axes = (self.row_axis()..).zip(size).filter(|&(_, len)| len == 1);
        let dims: Vec<_> = axes.map(|(axis, _)| axis).collect();
        Self::new(norm::<B>(self.clone().into_values(), order, &dims))
    }

    /// One real column that holds `0..len`, with the rank of `self`.
    pub fn numbers(&self, len: usize) -> Self {
        let shape: Vec<_> = core::iter::repeat_n(1, self.row_axis()).chain([len, 1]).collect();
        let numbers = (0..len).map(|number| number as f64);
        Self::new(Storage::Real(table::<B>(numbers, shape, self.values.first())))
    }

    /// The number of each row as a column, and of each column as a row.
    fn coordinates(&self, [rows, columns]: [usize; 2]) -> [Self; 2] {
        let down = self.numbers(rows);
        let across = if rows == columns { down.h() } else { self.numbers(columns).h() };
        [down, across]
    }

    /// Applies `formula` to the entries of two matrices and their height above the diagonal, `column − row`.
    pub fn by_diagonals(
        [first, second]: [&Self; 2],
        formula: impl for<'t> FnOnce([Z<'t>; 2], fused::Value<'t>) -> Z<'t>,
    ) -> Self {
        let [rows, columns] = size(&Form {
            shape: broadcast_shape([first, second].iter().map(|m| m.form().shape)),
            ..first.form()
        });
        let [down, across] = first.coordinates([rows, columns]);
        zip([first, second, &down, &across], |[first, second, row, column]| {
            formula([first, second], column.re - row.re)
        })
    }

    /// Keeps `triangle` and zeros the rest, including the diagonal for a unit triangle.
    pub fn triangle(&self, triangle: Triangle) -> Self {
        let margin = if triangle.is_unit() { -0.5 } else { 0.5 };
        Self::by_diagonals([self, self], |[z, _], height| {
            only_where(
                z,
                if triangle.is_lower() { height.below(margin) } else { height.above(-margin) },
            )
        })
    }

    /// The Hermitian matrices that have this lower triangle.
    pub fn mirrored(&self) -> Self {
        Self::by_diagonals([self, &self.h()], |[lower, upper], height| {
            lower
                .replace(&height.above(0.0), upper)
                .replace(&height.is_zero(), Z::from_real(lower.re))
        })
    }

    /// The diagonal as a row, padded with zeros to the number of columns.
    pub fn diagonal(&self) -> Self {
        let (form, [rows, columns]) = (self.form(), self.size());
        let flat = resized(&form, form.format, [1, rows * columns]).shape;
        let mut spans = Span::whole(&flat);
        spans[flat.rank() - 1] = Span { step: columns + 1, ..Span::new(0, rows.min(columns)) };
        let shape = resized(&form, form.format, [1, columns]).shape;
        Self::new(padded::<B>(self.clone().reshaped(flat).values, spans, shape))
    }

    /// One matrix of this rank and format, with ones on its diagonal.
    pub fn identity(&self, [rows, columns]: [usize; 2]) -> Self {
        zip_as(self.format(), self.coordinates([rows, columns]).each_ref(), |[row, column]| {
            Z::from_real(row.re.constant(0.0).fill(&(row.re - column.re).is_zero(), 1.0))
        })
    }

    /// Permutes the rows: row `i` of the result is row `order[i]`.
    pub fn in_order(self, order: &Self) -> Self {
        let (axis, order) =
            (self.row_axis(), untracked::<B>(order.clone().into_values().into_first()));
        let dtype = get_device_settings::<B>(&B::float_device(&order)).int_dtype;
        let shape = self.format().storage_shape(order.shape());
        let ones = shape.iter().enumerate().map(|(at, &len)| if at > axis { 1 } else { len });
        let numbers =
            B::float_into_int(contract::floats::reshape::<B>(order, ones.collect()), dtype);
        Self::new(self.into_values().map(|part| {
            let numbers = B::int_expand(numbers.clone(), part.shape());
            B::float_gather(axis, part, numbers)
        }))
    }
}

/// The matrix product, never rounded to TF32.
impl<B: Backend> Mul for &Matrix<B> {
    type Output = Matrix<B>;

    fn mul(self, rhs: Self) -> Matrix<B> {
        let size = [self.size()[0], rhs.size()[1]];
        let shape = broadcast_shape(
            [self, rhs].iter().map(|side| resized(&side.form(), Format::Real, size).shape),
        );
        let format = if self.format() == Format::Real { rhs.format() } else { self.format() };
        let (adjoint, output) = ([self.is_adjoint, rhs.is_adjoint], Form { format, shape });
        let op = Product { adjoint, allows_tf32: false, ..Product::new(output) };
        Matrix::new(only(contract::run::<B, _>(&op, vec![self.values.clone(), rhs.values.clone()])))
    }
}

impl<B: Backend> Add for &Matrix<B> {
    type Output = Matrix<B>;

    fn add(self, rhs: Self) -> Matrix<B> {
        zip([self, rhs], |[lhs, rhs]| lhs + rhs)
    }
}

impl<B: Backend> Sub for &Matrix<B> {
    type Output = Matrix<B>;

    fn sub(self, rhs: Self) -> Matrix<B> {
        zip([self, rhs], |[lhs, rhs]| lhs - rhs)
    }
}
