//! The launches of an op on a GPU, which each thread remembers. Under Fusion one thread prepares
//! every launch, and it sets the pace of any kernel shorter than about 30 µs.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::Contracted;
use crate::contract::{Form, only};
use crate::plan::contraction::{Contraction, Strided};
use crate::plan::limits::Limits;
use crate::plan::method::Method;

/// For each type of op. A thread that meets more starts afresh.
const MOST_PLANS: usize = 1024;

type Plans<O> = HashMap<(O, Vec<Strided>, Limits), Rc<Plan>>;

pub(super) struct Plan {
    pub output: Form,
    pub launches: Vec<(Contraction, Method)>,
}

impl Plan {
    pub fn new(
        op: &impl Contracted,
        inputs: &[Strided],
        method: impl Fn(&Contraction) -> Method,
    ) -> Rc<Self> {
        let form = |input: &Strided| Form { format: input.format, shape: input.shape[..].into() };
        let output = only(op.outputs(&inputs.iter().map(form).collect::<Vec<_>>()));
        let contractions = op.contractions(inputs, &Strided::packed(output.format, &output.shape));
        let methods: Vec<_> = contractions.iter().map(method).collect();
        Rc::new(Self { output, launches: contractions.into_iter().zip(methods).collect() })
    }

    pub fn remembered<O: Contracted>(op: &O, inputs: Vec<Strided>, limits: Limits) -> Rc<Self> {
        thread_local!(static TABLES: RefCell<Vec<Box<dyn Any>>> = RefCell::default());
        TABLES.with_borrow_mut(|tables| {
            if !tables.iter().any(|table| table.is::<Plans<O>>()) {
                tables.push(Box::new(Plans::<O>::new()));
            }
            let plans = tables.iter_mut().find_map(|table| table.downcast_mut::<Plans<O>>());
            let plans = plans.expect("each type of op has a table");
            if plans.len() > MOST_PLANS {
                plans.clear();
            }
            let plan = plans.entry((op.clone(), inputs, limits)).or_insert_with_key(|key| {
                Self::new(op, &key.1, |contraction| {
                    Method::new(contraction, op.allows_tf32(), &limits)
                })
            });
            plan.clone()
        })
    }
}
