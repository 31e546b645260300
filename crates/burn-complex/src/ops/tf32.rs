//! The switch between speed and precision on tensor cores.

use core::sync::atomic::{AtomicBool, Ordering};

static IN_PRODUCTS: AtomicBool = AtomicBool::new(false);
static IN_CONVOLUTIONS: AtomicBool = AtomicBool::new(true);

/// Says whether large f32 products and convolutions may round their factors to TF32. Until it is called,
/// convolutions may and products may not, as in PyTorch.
///
/// TF32 keeps 11 bits of each factor, which gives a relative error near 3e-4 and over twice the speed.
/// The setting holds for the whole process, and for the gradient of each op made under it.
///
/// ```
/// assert!(!burn_complex::is_tf32_allowed());
/// burn_complex::allow_tf32(true);
/// assert!(burn_complex::is_tf32_allowed());
/// ```
pub fn allow_tf32(is_allowed: bool) {
    let before =
        [&IN_PRODUCTS, &IN_CONVOLUTIONS].map(|flag| flag.swap(is_allowed, Ordering::Relaxed));
    if before != [is_allowed; 2] {
        #[cfg(feature = "std")]
        burn_replay::forget_recordings();
    }
}

/// Whether products may round to TF32: see [`allow_tf32`].
pub fn is_tf32_allowed() -> bool {
    IN_PRODUCTS.load(Ordering::Relaxed)
}

pub(super) fn is_tf32_allowed_in_convolutions() -> bool {
    IN_CONVOLUTIONS.load(Ordering::Relaxed)
}
