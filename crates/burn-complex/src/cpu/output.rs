//! A result that all threads write at once.

use core::marker::PhantomData;

use crate::plan::storage::Storage;

/// Part `p` of the value at offset `at` is `parts[p][at · spacing]`.
pub(super) struct Output<'a, F> {
    parts: [*mut F; 2],
    pub count: usize,
    spacing: usize,
    values: usize,
    floats: PhantomData<&'a mut [F]>,
}

// SAFETY: only the unsafe methods touch the floats, and their callers take disjoint values.
unsafe impl<F: Send> Sync for Output<'_, F> {}

impl<'a, F: Copy> Output<'a, F> {
    pub fn new(floats: Storage<&'a mut [F]>) -> Self {
        let spacing = floats.format().floats_per_value();
        let (parts, count, values) = match floats {
            Storage::Real(values) => ([values.as_mut_ptr(); 2], 1, values.len()),
            Storage::Split { re, im } => {
                ([re.as_mut_ptr(), im.as_mut_ptr()], 2, re.len().min(im.len()))
            }
            Storage::Interleaved(pairs) => {
                let start = pairs.as_mut_ptr();
                ([start, start.wrapping_add(1)], 2, pairs.len() / 2)
            }
        };
        Self { parts, count, spacing, values, floats: PhantomData }
    }

    pub fn start(&self) -> *const F {
        self.parts[0]
    }

    /// `len` floats of a real result.
    ///
    /// # Safety
    /// Nothing else may touch them while the slice lives.
    #[allow(clippy::mut_from_ref, reason = "threads take disjoint slices")]
    pub unsafe fn slice(&self, offset: usize, len: usize) -> &mut [F] {
        assert!(self.count == 1 && offset + len <= self.values, "a write stays inside its output");
        // SAFETY: the floats lie inside the result, as was just checked, and are the caller's alone.
        unsafe { core::slice::from_raw_parts_mut(self.parts[0].add(offset), len) }
    }

    /// Writes one part of the values at `offset`, `offset + stride` and so on.
    ///
    /// # Safety
    /// No other thread may write those values meanwhile.
    #[inline(always)]
    pub unsafe fn write(&self, part: usize, offset: usize, stride: usize, floats: &[F]) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.write_each(part, offset, stride, floats.iter().copied()) }
    }

    /// As [`Self::write`], from an iterator.
    ///
    /// # Safety
    /// No other thread may write those values meanwhile.
    #[inline(always)]
    pub unsafe fn write_each(
        &self,
        part: usize,
        offset: usize,
        stride: usize,
        floats: impl ExactSizeIterator<Item = F>,
    ) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.update_each(part, offset, stride, floats, |_, new| new) }
    }

    /// As [`Self::write_each`], where `update` maps the old float and the given one to the new.
    ///
    /// # Safety
    /// No other thread may touch those values meanwhile.
    #[inline(always)]
    pub unsafe fn update_each(
        &self,
        part: usize,
        offset: usize,
        stride: usize,
        floats: impl ExactSizeIterator<Item = F>,
        update: impl Fn(F, F) -> F,
    ) {
        let Some(last) = floats.len().checked_sub(1) else { return };
        assert!(offset + last * stride < self.values, "a write stays inside its output");
        // SAFETY: the values lie inside the result, as was just checked, and are this thread's.
        unsafe {
            let start = self.parts[part].add(offset * self.spacing);
            // Plain loops: a closure may not be inlined, and would then not become vector code.
            match stride * self.spacing {
                1 => {
                    for (at, float) in (0..last + 1).zip(floats) {
                        *start.add(at) = update(*start.add(at), float);
                    }
                }
                step => {
                    for (at, float) in (0..last + 1).zip(floats) {
                        *start.add(at * step) = update(*start.add(at * step), float);
                    }
                }
            }
        }
    }
}
