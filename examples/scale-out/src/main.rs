//! Trains a complex model here, on a `burn-remote` server, or across processes with `burn-collective`.

mod collective;
mod listen;
mod train;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use burn::backend::remote::RemoteDevice;
use burn::backend::{Autodiff, Flex, RemoteBackend};
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use clap::Parser;
use scale_out::{BATCH, Filter, ModelFile};
use tracing_subscriber::filter::LevelFilter;

use collective::Collective;
use listen::Listening;
use train::{Training, ensure_new};

/// Trains a complex model on a remote server, or across processes.
///
/// `serve`, `orchestrate` and `work` listen on every interface, with no authentication. They refuse
/// to, unless there is only loopback or --listen-everywhere is given.
#[derive(Parser)]
enum Command {
    /// Writes a new model, for every process to start from
    Init {
        #[arg(value_name = "FILE.mpk")]
        model: PathBuf,
    },
    /// Trains in this process, or on a server
    Train {
        /// Where `serve` runs
        #[arg(long, value_name = "ws://HOST:PORT")]
        server: Option<String>,
        #[command(flatten)]
        training: Training,
    },
    /// Runs the tensor ops that clients send
    Serve {
        #[arg(long)]
        port: u16,
        #[command(flatten)]
        listening: Listening,
    },
    /// Introduces workers to each other, on this port and the next
    Orchestrate {
        #[arg(long)]
        port: u16,
        #[command(flatten)]
        listening: Listening,
    },
    /// Trains on a share of each batch, and averages gradients with the other workers
    Work {
        #[command(flatten)]
        collective: Collective,
        #[command(flatten)]
        listening: Listening,
        #[command(flatten)]
        training: Training,
    },
}

fn train_alone<B: FftBackend>(training: &Training, device: &B::Device) -> Result<()> {
    training.run::<Autodiff<B>>(0..BATCH, |_, _, gradients| Ok(gradients), device)
}

fn work(collective: &Collective, training: &Training) -> Result<()> {
    let (rank, workers) = (collective.rank as usize, collective.workers as usize);
    ensure!(rank < workers, "--rank {rank} must be below --workers {workers}");
    // Only over equal shares is the mean of the gradients that of the whole batch.
    ensure!(BATCH.is_multiple_of(workers), "--workers {workers} must divide the batch of {BATCH}");
    training.run::<Autodiff<Flex>>(
        rank * BATCH / workers..(rank + 1) * BATCH / workers,
        |step, model, gradients| collective.average(step, model, gradients),
        &Default::default(),
    )
}

fn main() -> Result<()> {
    // On several threads, `burn-collective` can miss a peer's signal and wait for ever.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("TOKIO_WORKER_THREADS", "1") };
    // Left to themselves, Burn's servers log every message.
    tracing_subscriber::fmt().with_max_level(LevelFilter::WARN).init();
    match Command::parse() {
        Command::Init { model } => {
            ensure_new(&model)?;
            Filter::<Flex>::new(&Default::default())
                .save_file(&model, &ModelFile::new())
                .with_context(|| format!("cannot write {}", model.display()))?
        }
        Command::Train { server: None, training } => {
            train_alone::<Flex>(&training, &Default::default())?
        }
        Command::Train { server: Some(address), training } => {
            train_alone::<RemoteBackend>(&training, &RemoteDevice::new(&address))?
        }
        Command::Serve { port, listening } => {
            listening.ensure_allowed()?;
            burn::server::start_websocket::<Flex>(Default::default(), port)
        }
        Command::Orchestrate { port, listening } => {
            listening.ensure_allowed()?;
            collective::orchestrate(port)?
        }
        Command::Work { collective, listening, training } => {
            listening.ensure_allowed()?;
            work(&collective, &training)?
        }
    }
    Ok(())
}
