//! One process of a data-parallel run.

use anyhow::{Context, Error, Result, anyhow, ensure};
use burn::backend::{Autodiff, Flex};
use burn::optim::GradientsParams;
use burn_collective::{
    AllReduceStrategy, CollectiveConfig, CollectiveError, PeerId, ReduceOperation,
    finish_collective, register,
};
use scale_out::BATCH;

use crate::train::Training;

#[derive(clap::Args)]
pub struct Worker {
    /// This worker's number, from 0
    #[arg(long)]
    rank: usize,
    /// How many workers there are
    #[arg(long)]
    workers: usize,
    /// Where `orchestrate` runs
    #[arg(long, value_name = "ws://HOST:PORT")]
    orchestrator: String,
    /// Where the other workers reach this one. It listens on that port
    #[arg(long, value_name = "ws://HOST:PORT")]
    address: String,
    #[command(flatten)]
    training: Training,
}

fn failure(error: CollectiveError) -> Error {
    anyhow!("the collective failed: {error:?}")
}

impl Worker {
    fn config(&self) -> Result<CollectiveConfig> {
        let port = self.address.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        let port =
            port.with_context(|| format!("--address {} must end in a port", self.address))?;
        Ok(CollectiveConfig::default()
            .with_num_nodes(self.workers.try_into()?)
            .with_global_address(self.orchestrator.parse().map_err(Error::msg)?)
            .with_node_address(self.address.parse().map_err(Error::msg)?)
            .with_data_service_port(port)
            // The default, a ring, cannot share a tensor whose axes are all shorter than the ring.
            .with_global_all_reduce_strategy(AllReduceStrategy::Tree(2)))
    }

    pub fn run(&self) -> Result<()> {
        let Self { rank, workers, ref training, .. } = *self;
        ensure!(rank < workers, "--rank {rank} must be below --workers {workers}");
        // Only over equal shares is the mean of the gradients that of the whole batch.
        ensure!(
            BATCH.is_multiple_of(workers),
            "--workers {workers} must divide the batch of {BATCH}"
        );
        let rows = rank * BATCH / workers..(rank + 1) * BATCH / workers;
        let (device, config) = (Default::default(), self.config()?);

        // ANCHOR: worker
        let model = training.load::<Autodiff<Flex>>(&device)?;
        let peer = PeerId::from(rank);
        register::<Flex>(peer, device, config).map_err(failure)?;
        let average = |gradients: GradientsParams| {
            gradients.all_reduce::<Flex>(peer, ReduceOperation::Mean).map_err(failure)
        };
        training.run(model, rows, average, &device)?;
        finish_collective::<Flex>(peer).map_err(failure)
        // ANCHOR_END: worker
    }
}
