//! Keeps the memory of dropped results for later ones.
//!
//! An allocator gives large blocks back to the system, and the page faults of the next result then
//! cost more than most ops do.

use core::any::Any;
use core::mem::{MaybeUninit, take};
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use burn_std::{AllocationController, AllocationProperty, Bytes};

use super::CpuFloat;

/// Smaller blocks are not pooled, since allocators reuse them anyway.
const LEAST_BYTES: usize = 64 << 10;
/// The limit on idle memory lies in this range. It follows the peak in use, since a training step frees that much
/// at its end, and the next step needs it again.
const IDLE_BYTES: [usize; 2] = [256 << 20, 1 << 30];

/// Vectors of either float type with their capacities in bytes, from the oldest to the newest.
#[derive(Default)]
struct Pool {
    idle: VecDeque<(usize, Box<dyn Any + Send>)>,
    bytes: usize,
    /// The bytes that tensors hold, and the most that they have held.
    lent: usize,
    peak: usize,
}

impl Pool {
    /// Takes the newest vector that fits `len` with little waste, since it may still be in the cache.
    fn take<F: CpuFloat>(&mut self, len: usize) -> Option<Vec<F>> {
        let fitting = len * size_of::<F>()..=(len + len / 8) * size_of::<F>();
        let at = (self.idle.iter())
            .rposition(|(bytes, floats)| fitting.contains(bytes) && floats.is::<Vec<F>>())?;
        let (bytes, floats) = self.idle.remove(at)?;
        self.bytes -= bytes;
        floats.downcast().ok().map(|floats| *floats)
    }

    fn keep<F: CpuFloat>(&mut self, floats: Vec<F>, most_bytes: usize) {
        let bytes = floats.capacity() * size_of::<F>();
        if bytes > most_bytes {
            return;
        }
        self.idle.push_back((bytes, Box::new(floats)));
        self.bytes += bytes;
        while self.bytes > most_bytes
            && let Some((oldest, _)) = self.idle.pop_front()
        {
            self.bytes -= oldest;
        }
    }
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> =
        Mutex::new(Pool { idle: VecDeque::new(), bytes: 0, lent: 0, peak: 0 });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A pooled vector of `len` floats with stale contents, if one fits.
pub(super) fn reuse<F: CpuFloat>(len: usize) -> Option<Vec<F>> {
    if len < LEAST_BYTES / size_of::<F>() {
        return None;
    }
    let mut floats = pool().take(len)?;
    floats.resize(len, F::zero());
    Some(floats)
}

/// Wraps `floats` as `Bytes`. If they are large, their memory returns to the pool on drop.
pub(crate) fn lend<F: CpuFloat>(floats: Vec<F>) -> Bytes {
    let len = size_of_val(&floats[..]);
    if len < LEAST_BYTES {
        return Bytes::from_elems(floats);
    }
    let mut pool = pool();
    pool.lent += len;
    pool.peak = pool.peak.max(pool.lent);
    drop(pool);
    // SAFETY: the controller's memory is the vector's `len` initialised bytes.
    unsafe { Bytes::from_controller(Box::new(Lent(floats)), len) }
}

pub(crate) fn release() {
    let mut pool = pool();
    *pool = Pool { lent: pool.lent, peak: pool.lent, ..Pool::default() };
}

struct Lent<F: CpuFloat>(Vec<F>);

impl<F: CpuFloat> AllocationController for Lent<F> {
    fn alloc_align(&self) -> usize {
        align_of::<F>()
    }

    fn property(&self) -> AllocationProperty {
        AllocationProperty::Native
    }

    fn memory(&self) -> &[MaybeUninit<u8>] {
        // SAFETY: these are the bytes of the floats, and any byte is a `MaybeUninit<u8>`.
        unsafe { core::slice::from_raw_parts(self.0.as_ptr().cast(), size_of_val(&self.0[..])) }
    }

    unsafe fn memory_mut(&mut self) -> &mut [MaybeUninit<u8>] {
        let len = size_of_val(&self.0[..]);
        // SAFETY: as above. The caller writes only initialised bytes, and any of those make a float.
        unsafe { core::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), len) }
    }
}

impl<F: CpuFloat> Drop for Lent<F> {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.lent -= size_of_val(&self.0[..]);
        // A reused vector may be an eighth too long.
        let most_bytes =
            (pool.peak + pool.peak / 8 - pool.lent).clamp(IDLE_BYTES[0], IDLE_BYTES[1]);
        pool.keep(take(&mut self.0), most_bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_is_reused_for_its_own_type_and_nearly_its_own_length() {
        let mut pool = Pool::default();
        pool.keep(vec![1.0_f32; 1000], usize::MAX);
        assert_eq!(pool.take::<f64>(500), None);
        assert_eq!(pool.take::<f32>(1001), None);
        assert_eq!(pool.take::<f32>(800), None);
        assert_eq!(pool.take::<f32>(900), Some(vec![1.0; 1000]));
        assert_eq!((pool.idle.len(), pool.bytes), (0, 0));
    }

    #[test]
    fn the_oldest_vectors_make_room() {
        let mut pool = Pool::default();
        (1..=3).for_each(|value| pool.keep(vec![f64::from(value); 10], 200));
        pool.keep(vec![4.0_f64; 26], 200);
        let taken: Vec<_> = core::iter::from_fn(|| pool.take::<f64>(10)).collect();
        assert_eq!(taken, [[3.0; 10], [2.0; 10]]);
        assert_eq!(pool.bytes, 0);
    }
}
