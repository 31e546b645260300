//! Runs PyTorch's parity cases through the public API, in both layouts.

mod case;
mod filters;
mod layers;
mod linalg;
mod ops;
mod second;
mod signal;
mod transforms;
mod value;
mod verdict;

use burn_complex::{Interleaved, Split};
use burn_complex_fft::FftBackend;

pub use case::Family;
pub use second::second_derivative_errors;
pub use verdict::Rules;
use verdict::{WrongOutput, judge};

use crate::check::CATCHES_PANICS;

/// How some cases went.
#[derive(Default)]
pub struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
    /// A line for each layout in which a case failed.
    pub failures: Vec<String>,
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

impl Tally {
    /// Runs the cases of `family` that are of one of `ops`, or all if there are no `ops`.
    pub fn run<B: FftBackend>(&mut self, family: &Family, ops: &[String], rules: Rules) {
        for case in family.cases.iter().filter(|case| ops.is_empty() || ops.contains(&case.op)) {
            if case.refused && !CATCHES_PANICS {
                self.skipped += 1;
                continue;
            }
            let verdicts = [
                ("Split", judge::<B, Split>(case, family, rules)),
                ("Interleaved", judge::<B, Interleaved>(case, family, rules)),
            ];
            let mut errors = verdicts.iter().filter_map(|(_, verdict)| verdict.as_ref().err());
            let may_differ = case.signed_zero && !rules.has_signed_zeros;
            if errors.clone().next().is_none() {
                self.passed += 1;
            } else if may_differ && errors.all(anyhow::Error::is::<WrongOutput>) {
                self.skipped += 1;
            } else {
                self.failed += 1;
                self.failures.extend(verdicts.into_iter().filter_map(|(layout, verdict)| {
                    Some(format!("{}/{} ({layout}): {:#}", family.name, case.name, verdict.err()?))
                }));
            }
        }
    }
}
