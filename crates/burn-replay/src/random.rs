//! Random tensors that a replay draws again.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use burn::tensor::{DType, Distribution, Shape, Tensor};
use burn_backend::Backend;

/// One call of [`random`].
#[cfg_attr(not(feature = "gpu"), allow(dead_code))]
pub(crate) struct Draw {
    pub arguments: (Shape, Distribution, DType),
    pub again: Box<dyn Fn() -> Box<dyn Any> + Send + Sync>,
}

/// The state of the recording that this thread is making.
pub(crate) struct Drawing {
    /// Pauses or resumes the tape. Buffers allocated while it is paused become inputs of the recording.
    pub set_paused: Arc<dyn Fn(bool)>,
    pub draws: Vec<Draw>,
}

thread_local!(pub(crate) static DRAWING: RefCell<Option<Drawing>> = const { RefCell::new(None) });

/// `Tensor::random` for use in a recorded function; the same seed gives the same numbers. Burn's version
/// passes its seed as a launch argument, so no two recordings of it agree.
///
/// ```
/// # use burn::{backend::Flex, prelude::*, tensor::{DType, Distribution}};
/// let noise = burn_replay::random::<Flex, 2>([4, 3], Distribution::Default, &Default::default(), DType::F32);
/// assert!(noise.max().into_scalar() < 1.0);
/// ```
pub fn random<B: Backend, const D: usize>(
    shape: impl Into<Shape>,
    distribution: Distribution,
    device: &B::Device,
    dtype: DType,
) -> Tensor<B, D> {
    let (shape, device) = (shape.into(), device.clone());
    let arguments = (shape.clone(), distribution, dtype);
    let draw = move || Tensor::random(shape.clone(), distribution, (&device, dtype));
    let Some(set_paused) = DRAWING.with_borrow(|now| Some(now.as_ref()?.set_paused.clone())) else {
        return draw();
    };
    set_paused(true);
    let tensor = draw();
    set_paused(false);
    let draw = Draw { arguments, again: Box::new(move || Box::new(draw())) };
    DRAWING.with_borrow_mut(|now| now.as_mut().map(|now| now.draws.push(draw)));
    tensor
}
