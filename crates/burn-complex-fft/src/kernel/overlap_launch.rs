//! The launches of the small kernels around a short-time transform.

use burn_complex::contract::cube::INDEPENDENT_THREADS;
use cubecl::server::Handle;
use cubecl::{calculate_cube_count_elemwise, prelude::*};

use super::REVISION;
use super::launch::{End, Gpu};
use super::overlap::{FramingLaunch, envelope_gains, fold_margins, overlap_add};
use crate::plan::Overlap;

impl<R: Runtime> Gpu<'_, R> {
    /// Overlap-adds packed frames `[rows, frames, n, width]` into packed `[rows, samples, width]`,
    /// where the width is the signal's step.
    pub fn overlap_add(
        &self,
        frames: &End,
        signal: &End,
        window: &Handle,
        overlap: Overlap,
        rows: usize,
    ) {
        let margins = if overlap.keeps_margins { 2 * signal.pad } else { 0 };
        let count = rows * (signal.len + margins) * signal.step;
        for (source, target) in frames.buffers.iter().zip(&signal.buffers) {
            // SAFETY: threads past `count` stop at once, and the others read only frames that exist.
            unsafe {
                overlap_add::launch_unchecked::<R>(
                    self.client,
                    calculate_cube_count_elemwise(self.client, count, INDEPENDENT_THREADS),
                    INDEPENDENT_THREADS,
                    self.address_type([source, target]),
                    self.bind(source),
                    self.bind(window),
                    self.bind(target),
                    count,
                    FramingLaunch::new(
                        frames.len,
                        overlap.n,
                        overlap.hop,
                        signal.pad,
                        signal.len,
                        signal.step,
                    ),
                    overlap.normalize,
                    overlap.keeps_margins,
                    REVISION,
                    self.dtype,
                );
            }
        }
    }

    /// The reciprocal of the window envelope, from the start of the first frame to the end of the last.
    pub fn gains(&self, window: &Handle, signal: &End, overlap: Overlap, frames: usize) -> Handle {
        let Overlap { n, hop, .. } = overlap;
        let span = (frames - 1) * hop + n;
        let gains = self.client.empty(span * self.dtype.size());
        // SAFETY: threads past `span` stop at once, and the others read the window where a frame has it.
        unsafe {
            envelope_gains::launch_unchecked::<R>(
                self.client,
                calculate_cube_count_elemwise(self.client, span, INDEPENDENT_THREADS),
                INDEPENDENT_THREADS,
                self.address_type([&gains]),
                self.bind(window),
                self.bind(&gains),
                FramingLaunch::new(frames, n, hop, signal.pad, signal.len.min(span), 1),
                REVISION,
                self.dtype,
            );
        }
        gains
    }

    /// Adds the [kept margins](Overlap::keeps_margins) of packed signals onto those signals. The padding must
    /// be shorter than a signal.
    pub fn fold(&self, signal: &End, rows: usize, reflects: bool) {
        let count = rows * 2 * (signal.pad + 1) * signal.step;
        for buffer in &signal.buffers {
            // SAFETY: threads past the last row stop at once, and the others keep to their own signal
            // and its margins.
            unsafe {
                fold_margins::launch_unchecked::<R>(
                    self.client,
                    calculate_cube_count_elemwise(self.client, count, INDEPENDENT_THREADS),
                    INDEPENDENT_THREADS,
                    self.address_type([buffer]),
                    self.bind(buffer),
                    rows,
                    FramingLaunch::new(0, 0, 0, signal.pad, signal.len, signal.step),
                    reflects,
                    REVISION,
                    self.dtype,
                );
            }
        }
    }
}
