//! [`Parts`] as bare buffers, and the layout that two calls must have in common to share a recording.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use burn_backend::{Backend, DType, Shape};
use burn_cubecl::tensor::CubeTensor;
use cubecl::server::Handle;
use cubecl::zspace::Strides;
use cubecl::zspace::metadata::Metadata;

use super::copy::copy_of;
use super::primitive::{DeviceOf, Primitive};
use super::runtime::Inner;
use super::server::Link;
use crate::parts::{Part, Parts, Setting};

const ONE_PRIMITIVE: &str = "a CubeCL backend has one primitive for every kind";

/// The tensors of `parts`, with `None` for a quantised one.
fn primitives<B: Backend, P: Primitive>(parts: &Parts<B>) -> impl Iterator<Item = Option<&P>> {
    parts.tensors.iter().map(|part| {
        let tensor: &dyn Any = match part {
            Part::Float(tensor) => tensor,
            Part::Int(tensor) => tensor,
            Part::Bool(tensor) => tensor,
            Part::Quantized(_) => return None,
        };
        Some(tensor.downcast_ref().expect(ONE_PRIMITIVE))
    })
}

fn retyped<T: 'static>(tensor: impl Any) -> T {
    *(Box::new(tensor) as Box<dyn Any>).downcast().expect(ONE_PRIMITIVE)
}

pub(super) fn first_device<B: Backend, P: Primitive>(parts: &Parts<B>) -> Option<&DeviceOf<P>> {
    primitives::<B, P>(parts).flatten().next().map(P::device)
}

/// The dtypes, shapes and settings of a [`Parts`], which are known before Fusion has computed its tensors.
#[derive(Clone, PartialEq)]
pub(super) struct Outline {
    pub tensors: Vec<(DType, Shape)>,
    settings: VecDeque<Setting>,
}

impl Outline {
    /// `None` if a tensor is quantised, or is on another device.
    pub fn of<B: Backend, P: Primitive>(parts: &Parts<B>, device: &DeviceOf<P>) -> Option<Self> {
        let tensors = primitives::<B, P>(parts).map(|tensor| {
            tensor
                .filter(|tensor| tensor.device() == device)
                .map(|tensor| (tensor.dtype(), tensor.shape()))
        });
        Some(Self { tensors: tensors.collect::<Option<_>>()?, settings: parts.settings.clone() })
    }
}

#[derive(PartialEq)]
pub(super) struct Layout {
    pub outline: Outline,
    /// The strides and the size in bytes of each tensor.
    pub storage: Vec<(Strides, u64)>,
}

/// This lets `Arc` compare addresses first.
impl Eq for Layout {}

#[derive(Clone)]
pub(super) struct Raw {
    pub layout: Arc<Layout>,
    pub handles: Arc<[Handle]>,
    /// Whether the buffers belong to a graph, which will overwrite them.
    pub is_lent: bool,
}

impl Raw {
    pub fn of<B: Backend, P: Primitive>(
        parts: &Parts<B>,
        outline: Outline,
        device: &DeviceOf<P>,
    ) -> Self {
        let tensors = P::resolve(device, primitives::<B, P>(parts).flatten().cloned().collect());
        let storage = tensors
            .iter()
            .map(|tensor| (tensor.meta.strides().clone(), tensor.handle.size_in_used()));
        let layout = Arc::new(Layout { outline, storage: storage.collect() });
        Self {
            layout,
            handles: tensors.into_iter().map(|tensor| tensor.handle).collect(),
            is_lent: false,
        }
    }

    /// The same values, each in a whole allocation of its own.
    pub fn copied<R: Inner>(&self, link: &Link<R>) -> Self {
        let handles = self.handles.iter().map(|handle| copy_of(&link.client, handle)).collect();
        Self { layout: self.layout.clone(), handles, is_lent: false }
    }

    /// Wraps the buffers as tensors. Lent buffers are copied first, so that the tensors never change.
    pub fn to_parts<B: Backend, P: Primitive>(&self, link: &Link<P::Inner>) -> Parts<B> {
        if self.is_lent {
            return self.copied(link).to_parts::<B, P>(link);
        }
        let Layout { outline, storage } = &*self.layout;
        let each = outline.tensors.iter().zip(storage).zip(self.handles.iter());
        let tensors = each.map(|(((dtype, shape), (strides, _)), handle)| {
            let (client, device) = (link.client.clone(), link.device.clone());
            let meta = Metadata::new(shape.clone(), strides.clone());
            let tensor = P::wrap(CubeTensor::new(client, handle.clone(), meta, device, *dtype));
            match dtype {
                _ if dtype.is_float() => Part::Float(retyped(tensor)),
                DType::Bool(_) => Part::Bool(retyped(tensor)),
                _ => Part::Int(retyped(tensor)),
            }
        });
        Parts { tensors: tensors.collect(), settings: outline.settings.clone() }
    }
}
