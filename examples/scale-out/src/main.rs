//! Trains a complex model here, on a `burn-remote` server, or across processes with `burn-collective`.

mod train;
mod worker;

use std::path::PathBuf;

use anyhow::{Context, Result};
use burn::backend::remote::RemoteDevice;
use burn::backend::{Autodiff, Flex, RemoteBackend};
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use clap::Parser;
use scale_out::{BATCH, Filter, ModelFile};

use train::Training;
use worker::Worker;

/// Trains a complex model on a remote server, or across processes.
///
/// `serve`, `orchestrate` and `work` listen on every interface, with no authentication.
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
    },
    /// Introduces workers to each other
    Orchestrate {
        #[arg(long)]
        port: u16,
    },
    /// Trains on a share of each batch, and averages gradients with the other workers
    Work(Worker),
}

fn train_alone<B: FftBackend>(training: &Training, device: &B::Device) -> Result<()> {
    training.run(training.load::<Autodiff<B>>(device)?, 0..BATCH, Ok, device)
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Init { model } => Filter::<Flex>::new(&Default::default())
            .save_file(&model, &ModelFile::new())
            .with_context(|| format!("cannot write {}", model.display()))?,
        Command::Train { server: None, training } => {
            train_alone::<Flex>(&training, &Default::default())?
        }
        Command::Train { server: Some(address), training } => {
            train_alone::<RemoteBackend>(&training, &RemoteDevice::new(&address))?
        }
        Command::Serve { port } => burn::server::start_websocket::<Flex>(Default::default(), port),
        Command::Orchestrate { port } => tokio::runtime::Runtime::new()?
            .block_on(burn_collective::start_global_orchestrator(port)),
        Command::Work(worker) => worker.run()?,
    }
    Ok(())
}
