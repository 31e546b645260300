//! Views a tensor of any format and strides as a batch of lines or matrices.

use alloc::vec::Vec;

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::std::FastDivmod;

use super::bind;
use super::complex::{Pair, Value};
use super::precision::{Precision, Stored, working_type};
use crate::plan::storage::{Format, Storage};
use crate::plan::strides::{Step, Strides};

/// Axes from the innermost outwards. The last needs no length.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Axes {
    start: usize,
    lens: Sequence<FastDivmod<usize>>,
    strides: Sequence<usize>,
}

#[cube]
impl Axes {
    pub fn offset(&self, index: usize) -> usize {
        let mut rest = index;
        let mut offset = self.start;
        #[unroll]
        for axis in 0..comptime![self.lens.len()] {
            let (outer, position) = self.lens.index(axis).div_mod(rest);
            offset += position * self.strides[axis];
            rest = outer;
        }
        offset + rest * self.strides[comptime![self.lens.len()]]
    }
}

pub(super) fn axes<R: Runtime>(start: usize, steps: &[Step]) -> AxesLaunch<R> {
    let lens = steps[..steps.len() - 1].iter().map(|&(len, _)| len);
    AxesLaunch::new(start, lens.collect(), steps.iter().map(|&(_, stride)| stride).collect())
}

/// A tensor in a kernel. An absent optional tensor has no arrays: it reads as zero and ignores writes.
#[derive(CubeLaunch, CubeType)]
pub(super) struct View<F: Float> {
    _stored: Precision<Stored>,
    _computed: Precision<F>,
    /// The buffers of a real or split tensor. An interleaved tensor uses `pairs` instead.
    parts: Sequence<Array<Stored>>,
    pairs: Sequence<Array<Pair<Stored>>>,
    pub outer: Axes,
    pub down: usize,
    pub across: usize,
}

#[cube]
impl<F: Float> View<F> {
    pub fn read(&self, at: usize) -> Value<F> {
        if comptime![self.pairs.len() == 1] {
            Value::<F>::from_pair(Pair::<F>::cast_from(self.pairs.index(0usize)[at]))
        } else if comptime![self.parts.len() == 2] {
            Value::<F>::new(
                F::cast_from(self.parts.index(0usize)[at]),
                F::cast_from(self.parts.index(1usize)[at]),
            )
        } else if comptime![self.parts.len() == 1] {
            Value::<F>::real(F::cast_from(self.parts.index(0usize)[at]))
        } else {
            Value::<F>::zero()
        }
    }

    pub fn write(&mut self, at: usize, value: Value<F>) {
        if comptime![self.pairs.len() == 1] {
            let pairs = self.pairs.index_mut(0usize);
            pairs[at] = Pair::<Stored>::cast_from(value.pair());
        }
        if comptime![self.parts.len() == 1 || self.parts.len() == 2] {
            let re = self.parts.index_mut(0usize);
            re[at] = Stored::cast_from(value.re);
        }
        if comptime![self.parts.len() == 2] {
            let im = self.parts.index_mut(1usize);
            im[at] = Stored::cast_from(value.im);
        }
    }
}

/// A tensor's buffers and strides. Interleaved pairs must be aligned.
#[derive(Clone)]
pub(crate) struct Bound {
    pub buffers: Storage<Handle>,
    /// The offset of the first value, in floats.
    pub start: usize,
    pub strides: Strides,
}

#[cfg(feature = "linalg")]
impl Bound {
    /// The block of each matrix from this row and column on.
    pub(super) fn at(&self, row: usize, column: usize) -> Self {
        let [down, across] = self.strides.inner;
        Self { start: self.start + row * down + column * across, ..self.clone() }
    }

    pub(super) fn transposed(&self) -> Self {
        let mut transposed = self.clone();
        transposed.strides.inner.reverse();
        transposed
    }

    /// The start of its buffers, as `count` packed matrices of this size.
    pub(super) fn packed(self, count: usize, [rows, columns]: [usize; 2]) -> Self {
        let width = self.buffers.format().floats_per_value();
        let (outer, inner) = ([(count, rows * columns * width)].into(), [columns * width, width]);
        Self { start: 0, strides: Strides { outer, inner }, ..self }
    }
}

pub(super) fn view<F: Float, R: Runtime>(
    tensor: Option<&Bound>,
    dtype: StorageType,
) -> ViewLaunch<F, R> {
    let Some(Bound { buffers, start, strides }) = tensor else {
        return ViewLaunch::new(
            dtype,
            working_type(dtype),
            SequenceArg::new(),
            SequenceArg::new(),
            axes(0, &[(1, 0)]),
            0,
            0,
        );
    };
    let (is_paired, width) =
        (buffers.format() == Format::Interleaved, buffers.format().floats_per_value());
    let arrays = |wanted: bool| buffers.as_ref().into_vec().into_iter().filter(move |_| wanted);
    let outer: Vec<_> = strides.outer.iter().map(|&(len, stride)| (len, stride / width)).collect();
    ViewLaunch::new(
        dtype,
        working_type(dtype),
        arrays(!is_paired).map(|buffer| bind(buffer, dtype)).collect(),
        arrays(is_paired).map(|buffer| bind(buffer, dtype)).collect(),
        axes(start / width, &outer),
        strides.inner[0] / width,
        strides.inner[1] / width,
    )
}

/// The narrowest address type that can index all of `tensors`.
pub(super) fn addresses<'a>(
    tensors: impl IntoIterator<Item = &'a Bound>,
    dtype: StorageType,
) -> AddressType {
    let lens = tensors.into_iter().map(|tensor| tensor.buffers.first().size_in_used() as usize);
    AddressType::from_len_signed(lens.fold(0, usize::max) / dtype.size())
}
