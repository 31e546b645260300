//! The CPU bodies' computations. They work on slices and know nothing of Burn's tensors.

#[cfg(feature = "std")]
pub(crate) mod banded;
pub(crate) mod binary;
pub(crate) mod columns;
pub(crate) mod contraction;
pub(crate) mod copy;
pub(crate) mod fill;
pub(crate) mod filter;
pub(crate) mod fused;
pub(crate) mod gridding;
pub(crate) mod indexed;
#[cfg(feature = "linalg")]
pub(crate) mod linalg;
mod output;
#[cfg(all(feature = "std", feature = "flex"))]
pub(crate) mod pool;
pub(crate) mod prod;
pub(crate) mod random;
pub(crate) mod recurrent;
mod scaled;
pub(crate) mod scan;
pub(crate) mod strided;
mod threads;
#[cfg(all(feature = "std", target_arch = "x86_64"))]
pub mod vector;
pub(crate) mod windows;

use alloc::borrow::Cow;
use alloc::vec::Vec;

use burn_backend::Element;
use bytemuck::Pod;
#[cfg(not(feature = "linalg"))]
use core::marker::Sized as Factorable;
#[cfg(feature = "linalg")]
use faer::traits::RealField as Factorable;

use crate::plan::axes::{merged_axes, row_major};
use crate::plan::strides::Step;

/// The floats that CPU bodies compute in: f32 and f64.
pub trait CpuFloat: Element + Pod + num_traits::Float + num_traits::NumAssign + Factorable {}
impl CpuFloat for f32 {}
impl CpuFloat for f64 {}

/// A tensor's floats, borrowed in place, or a packed copy if they cannot be borrowed.
pub struct CpuView<'a, F: Clone> {
    /// Starts at the tensor's first element.
    pub data: Cow<'a, [F]>,
    /// The stride of each axis, in floats.
    pub strides: Vec<usize>,
}

impl<F: Clone> CpuView<'_, F> {
    pub(crate) fn packed(data: Vec<F>, shape: &[usize]) -> Self {
        Self { data: Cow::Owned(data), strides: row_major(shape) }
    }

    pub(crate) fn is_packed(&self, shape: &[usize]) -> bool {
        let axes = merged_axes(shape, [&self.strides[..]]);
        matches!(&axes[..], [only] if only.strides[0] == 1)
    }
}

impl<F: CpuFloat> CpuView<'_, F> {
    /// The same tensor in row-major order.
    pub fn into_packed(self, shape: &[usize]) -> Self {
        match self.is_packed(shape) {
            true => Self { data: self.data, ..Self::packed(Vec::new(), shape) },
            false => Self::packed(copy::packed(&self.data, shape, &self.strides), shape),
        }
    }
}

/// Compiles `work` for the processor's widest vectors. It and all that it calls must be `#[inline(always)]`.
///
/// The bound makes the closure a plain `FnOnce`. Any other kind is called through a shim that is not inlined.
#[inline(always)]
pub fn vectorised(work: impl FnOnce()) {
    pulp::Arch::new().dispatch(work);
}

/// A vector that straddles two cache lines takes twice as long to load or store.
const LINE_BYTES: usize = 64;

/// How many of `floats` lie before the first start of a cache line.
fn to_line_start<F>(floats: &[F]) -> usize {
    floats.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<F>()
}

/// Starts to load the cache lines of `len` floats. A processor's own prefetcher keeps few loads in flight for code
/// that touches its buffers in turns.
#[inline(always)]
fn prefetch<F>(start: *const F, len: usize) {
    for line in (0..len).step_by(LINE_BYTES / size_of::<F>()).map(|at| start.wrapping_add(at)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch never faults, and every x86-64 processor has the instruction.
        unsafe {
            core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T1 }>(line.cast());
        }
        _ = line;
    }
}

/// The sum of `terms`, in vector code.
#[inline(always)]
fn total<F: CpuFloat>(terms: &[F]) -> F {
    const LANES: usize = 16;
    let (whole, rest) = terms.as_chunks::<LANES>();
    let rest = rest.iter().fold(F::zero(), |sum, &term| sum + term);
    if whole.is_empty() {
        return rest;
    }
    let mut lanes = [F::zero(); LANES];
    for chunk in whole {
        lanes = plus(lanes, chunk);
    }
    // If the compiler saw the steps below, it would narrow the loop's vectors to match their last.
    let eight: [F; 8] = halved(&core::hint::black_box(lanes));
    let four: [F; 4] = halved(&eight);
    let two: [F; 2] = halved(&four);
    two[0] + two[1] + rest
}

#[inline(always)]
fn plus<F: CpuFloat, const N: usize>(mut sums: [F; N], terms: &[F]) -> [F; N] {
    for lane in 0..N {
        sums[lane] += terms[lane];
    }
    sums
}

/// The sum of the two halves of `lanes`.
#[inline(always)]
fn halved<F: CpuFloat, const N: usize>(lanes: &[F]) -> [F; N] {
    plus(*lanes.first_chunk().expect("there are two halves"), &lanes[N..])
}

/// The offset of element `index`. `axes` holds lengths and strides, innermost first.
#[inline]
fn offset(axes: &[Step], mut index: usize) -> usize {
    let (&(_, outer_stride), inner) = axes.split_last().expect("at least one axis");
    let mut offset = 0;
    for &(len, stride) in inner {
        offset += index % len * stride;
        index /= len;
    }
    offset + index * outer_stride
}
