//! The memory that Flex's native ops keep between calls.

/// Frees the buffers of dropped results. Ops on Flex keep up to 1 GiB of them for reuse.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// let z = Tensor::<Flex, 1, Complex>::ones([1 << 16], &Default::default());
/// drop(z.clone() * z);
/// burn_complex::backend::release_cpu_memory();
/// ```
pub fn release_cpu_memory() {
    crate::cpu::pool::release();
}
