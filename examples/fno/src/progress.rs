//! Shows the `Learner`'s progress as a bar, with ten lines that stay. Burn's own choices are a
//! full-screen display, or a line for every step.

use burn::train::LearnerSummary;
use burn::train::metric::MetricDefinition;
use burn::train::renderer::*;
use indicatif::ProgressBar;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(epochs: usize) -> Self {
        Self(ProgressBar::new(epochs as u64))
    }
}

impl MetricsRendererTraining for Progress {
    /// Validation is one batch, so this is called once in each epoch.
    fn update_valid(&mut self, state: MetricState) {
        let (MetricState::Numeric(_, error), Self(bar)) = (state, self) else { return };
        bar.inc(1);
        let epoch = bar.position();
        if epoch.is_multiple_of(bar.length().unwrap_or(1).div_ceil(10)) {
            bar.suspend(|| println!("epoch {epoch:4}  validation error {:.4}", error.current()));
        }
    }

    fn on_train_end(
        &mut self,
        _: Option<LearnerSummary>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        self.0.finish_and_clear();
        Ok(())
    }

    fn update_train(&mut self, _: MetricState) {}
    fn render_train(&mut self, _: TrainingProgress, _: Vec<ProgressType>) {}
    fn render_valid(&mut self, _: TrainingProgress, _: Vec<ProgressType>) {}
}

impl MetricsRendererEvaluation for Progress {
    fn update_test(&mut self, _: EvaluationName, _: MetricState) {}
    fn render_test(&mut self, _: EvaluationProgress, _: Vec<ProgressType>) {}
}

impl MetricsRenderer for Progress {
    fn manual_close(&mut self) {}
    fn register_metric(&mut self, _: MetricDefinition) {}
}
