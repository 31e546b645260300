//! The two ways in which a complex tensor lies in memory.

/// The default layout: one float tensor of real parts, and one of imaginary parts.
///
/// It works on every backend, its parts cost nothing to take, and under Burn's Fusion a chain of
/// complex arithmetic becomes one kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Split;

/// One float tensor in which each real part is followed by its imaginary part.
///
/// This is how NumPy and PyTorch store complex numbers. Each element-wise op is a single kernel, so it is the
/// faster layout on backends without Fusion. The pairs take one more axis, which limits these tensors to rank
/// 5 on NdArray.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interleaved;

/// Unnameable outside this crate, which keeps the set of layouts closed.
pub trait Sealed {}
impl Sealed for Split {}
impl Sealed for Interleaved {}
