//! Lets the `fit` program time the plans that a cost model ranks, and ask what other weights would predict.

use std::cell::RefCell;

/// Declares the weights of a cost model, with their fitted values.
#[doc(hidden)]
#[macro_export]
macro_rules! cost_weights {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $value:expr,)* }) => {
        $(#[$about])*
        pub struct $name {
            $($(#[$doc])* pub $field: f64,)*
        }

        impl $name {
            pub const FITTED: Self = Self { $($field: $value,)* };

            /// Wraps `time` as a function of a slice of weights, in the order of their declaration.
            pub fn prediction(time: impl Fn(&Self) -> f64 + 'static) -> $crate::contract::calibration::Prediction {
                let time = move |values: &[f64]| {
                    let [$($field),*] = values.try_into().expect("a value for each weight");
                    time(&Self { $($field),* })
                };
                (&[$((stringify!($field), $value)),*], Box::new(time))
            }
        }
    };
}

/// The names and values of a model's weights, and the time of one launch under any other values.
pub type Prediction = (&'static [(&'static str, f64)], Box<dyn Fn(&[f64]) -> f64>);

thread_local!(static PREDICTIONS: RefCell<Vec<Prediction>> = RefCell::default());

/// Returns the cheapest plan. In a [trial](super::limits::Limits::trial), returns the plan of that rank
/// instead, and records its prediction.
pub fn choose<T>(
    mut plans: Vec<(f64, T)>,
    trial: Option<usize>,
    predict: impl FnOnce(&T) -> Prediction,
) -> Option<(f64, T)> {
    let by_cost = |a: &(f64, T), b: &(f64, T)| a.0.total_cmp(&b.0);
    let Some(rank) = trial else { return plans.into_iter().min_by(by_cost) };
    plans.sort_by(by_cost);
    plans.dedup_by_key(|plan| plan.0);
    let chosen = plans.into_iter().take(rank + 1).next_back()?;
    PREDICTIONS.with_borrow_mut(|noted| noted.push(predict(&chosen.1)));
    Some(chosen)
}

/// Takes the predictions that this thread's trials have recorded since the last call, one per launch.
pub fn take_predictions() -> Vec<Prediction> {
    PREDICTIONS.take()
}
