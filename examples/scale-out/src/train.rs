//! One training loop, for a single device or for one of several workers.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use burn::optim::{GradientsParams, Optimizer, SgdConfig};
use burn::prelude::*;
use burn_complex_fft::AutodiffFftBackend;
use scale_out::{Filter, ModelFile, RATE};

/// Refuses to replace a model, as Burn's recorder would.
pub fn ensure_new(model: &Path) -> Result<()> {
    let file = model.with_extension("mpk");
    ensure!(!file.exists(), "{} already exists; remove it, or choose another name", file.display());
    Ok(())
}

#[derive(clap::Args)]
pub struct Training {
    /// The file that `init` wrote
    #[arg(long, value_name = "FILE.mpk")]
    model: PathBuf,
    /// Where the trained model is written, which must be a new file
    #[arg(long, value_name = "FILE.mpk")]
    out: PathBuf,
    #[arg(long, default_value = "100")]
    steps: NonZeroU64,
}

impl Training {
    /// Trains on `rows` of each batch, and passes every step's gradients through `share`.
    pub fn run<B: AutodiffFftBackend>(
        &self,
        rows: Range<usize>,
        share: impl Fn(u64, &Filter<B>, GradientsParams) -> Result<GradientsParams>,
        device: &B::Device,
    ) -> Result<()> {
        ensure_new(&self.out)?;
        let mut model = Filter::new(device)
            .load_file(&self.model, &ModelFile::new(), device)
            .with_context(|| format!("cannot load {}", self.model.display()))?;
        let (mut optimizer, steps) = (SgdConfig::new().init(), self.steps.get());
        for step in 1..=steps {
            let loss = model.loss(step, rows.clone(), device);
            let gradients =
                share(step, &model, GradientsParams::from_grads(loss.backward(), &model))?;
            model = optimizer.step(RATE, model, gradients);
            if step.is_multiple_of(steps.div_ceil(10)) {
                println!("step {step:4}  loss {:.6}", loss.into_scalar());
            }
        }
        model
            .save_file(&self.out, &ModelFile::new())
            .with_context(|| format!("cannot write {}", self.out.display()))
    }
}
