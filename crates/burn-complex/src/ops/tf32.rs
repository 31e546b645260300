//! The switch between speed and precision on tensor cores.

use core::sync::atomic::{AtomicBool, Ordering};

static IS_ALLOWED: AtomicBool = AtomicBool::new(true);

/// Says whether large f32 products and convolutions may run on tensor cores, as they do at first.
///
/// TF32 keeps 11 bits of each factor, which gives a relative error near 3e-4 and several times the
/// speed. The setting holds for the whole process, and for the gradient of each op made under it.
/// It cannot reach the portable [path](crate::backend::path), where Burn's real ops decide.
///
/// ```
/// burn_complex::allow_tf32(false);
/// assert!(!burn_complex::is_tf32_allowed());
/// ```
pub fn allow_tf32(is_allowed: bool) {
    IS_ALLOWED.store(is_allowed, Ordering::Relaxed);
}

/// The setting of [`allow_tf32`].
pub fn is_tf32_allowed() -> bool {
    IS_ALLOWED.load(Ordering::Relaxed)
}
