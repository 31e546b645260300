//! Cached launch plans of an op on a GPU. Under Fusion one host thread prepares every launch, and that thread
//! is the bottleneck for any kernel shorter than about 30 µs.

use std::sync::Arc;

use super::Contracted;
use crate::contract::{Cache, Form, only};
use crate::plan::contraction::{Contraction, Strided};
use crate::plan::limits::Limits;
use crate::plan::method::Method;

pub(in crate::ops) type Plans<O> = Cache<(O, Vec<Strided>, Limits), Arc<Plan>>;

pub(in crate::ops) struct Plan {
    pub output: Form,
    pub launches: Vec<(Contraction, Method)>,
}

impl Plan {
    pub(super) fn new(
        op: &impl Contracted,
        inputs: &[Strided],
        method: impl Fn(&Contraction) -> Method,
    ) -> Arc<Self> {
        let form = |input: &Strided| Form { format: input.format, shape: input.shape[..].into() };
        let output = only(op.outputs(&inputs.iter().map(form).collect::<Vec<_>>()));
        let contractions = op.contractions(inputs, &Strided::packed(output.format, &output.shape));
        let methods: Vec<_> = contractions.iter().map(method).collect();
        Arc::new(Self { output, launches: contractions.into_iter().zip(methods).collect() })
    }

    pub fn remembered<O: Contracted>(op: &O, inputs: Vec<Strided>, limits: Limits) -> Arc<Self> {
        O::plans().get_or_insert((op.clone(), inputs, limits), |(_, inputs, _)| {
            (Self::new(op, inputs, |each| Method::new(each, op.allows_tf32(), &limits)), 0)
        })
    }
}
