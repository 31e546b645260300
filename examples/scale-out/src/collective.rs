//! Averages gradients across processes.
//!
//! Across processes, `burn-collective` 0.21 completes one `all_reduce` for each registration: its
//! barrier is never cleared, so a second call waits for ever. Each step therefore registers anew,
//! and sends all its gradients as one tensor. One worker may begin a step before another has left
//! the last, so steps take turns between two ports.

use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow};
use burn::module::{AutodiffModule, ModuleVisitor, Param};
use burn::optim::GradientsParams;
use burn::prelude::*;
use burn::tensor::TensorPrimitive;
use burn::tensor::backend::AutodiffBackend;
use burn_collective::{
    AllReduceStrategy, CollectiveConfig, PeerId, ReduceOperation, all_reduce, finish_collective,
    register, start_global_orchestrator,
};

/// A host, with two ports in a row.
#[derive(Clone)]
pub struct Endpoint {
    host: String,
    ports: [u16; 2],
}

fn with_next(port: u16) -> Result<[u16; 2]> {
    Ok([port, port.checked_add(1).context("the next port is needed too; choose a lower one")?])
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(address: &str) -> Result<Self> {
        let parts = address.strip_prefix("ws://").and_then(|rest| rest.rsplit_once(':'));
        let (host, port) = parts.context("expected ws://HOST:PORT")?;
        Ok(Self { host: host.into(), ports: with_next(port.parse()?)? })
    }
}

/// Introduces workers to each other, until the process is stopped.
pub fn orchestrate(port: u16) -> Result<()> {
    let (runtime, [even, odd]) = (tokio::runtime::Runtime::new()?, with_next(port)?);
    runtime.spawn(start_global_orchestrator(odd));
    runtime.block_on(start_global_orchestrator(even));
    Ok(())
}

/// One worker's place among the others.
#[derive(clap::Args)]
pub struct Collective {
    /// This worker's number, from 0
    #[arg(long)]
    pub rank: u32,
    /// How many workers there are
    #[arg(long)]
    pub workers: u32,
    /// Where `orchestrate` runs
    #[arg(long, value_name = "ws://HOST:PORT")]
    orchestrator: Endpoint,
    /// Where the other workers reach this one. It listens on that port and the next
    #[arg(long, value_name = "ws://HOST:PORT")]
    address: Endpoint,
}

impl Collective {
    /// The mean of every worker's `gradients`. All must call this at each step, on the same model.
    pub fn average<B: AutodiffBackend>(
        &self,
        step: u64,
        model: &impl AutodiffModule<B>,
        gradients: GradientsParams,
    ) -> Result<GradientsParams> {
        let mut joiner = Joiner::<B> { gradients: &gradients, parts: Vec::new() };
        model.visit(&mut joiner);
        let joined = self.mean(step, Tensor::cat(joiner.parts, 0))?;
        let mut splitter = Splitter::<B> { gradients, joined, start: 0 };
        model.visit(&mut splitter);
        Ok(splitter.gradients)
    }

    // ANCHOR: mean
    fn mean<B: Backend>(&self, step: u64, values: Tensor<B, 1>) -> Result<Tensor<B, 1>> {
        let port = |endpoint: &Endpoint| endpoint.ports[(step % 2) as usize];
        let address = |endpoint: &Endpoint| {
            format!("ws://{}:{}", endpoint.host, port(endpoint)).parse().map_err(Error::msg)
        };
        let config = CollectiveConfig::default()
            .with_num_nodes(self.workers)
            .with_global_address(address(&self.orchestrator)?)
            .with_node_address(address(&self.address)?)
            .with_data_service_port(port(&self.address))
            .with_global_all_reduce_strategy(AllReduceStrategy::Tree(2));

        let (peer, failure) = (PeerId(self.rank), |error| anyhow!("step {step}: {error:?}"));
        register::<B>(peer, values.device(), config).map_err(failure)?;
        let mean = all_reduce::<B>(peer, values.into_primitive().tensor(), ReduceOperation::Mean);
        finish_collective::<B>(peer).map_err(failure)?;
        Ok(Tensor::from_primitive(TensorPrimitive::Float(mean.map_err(failure)?)))
    }
    // ANCHOR_END: mean
}

/// Lists the gradients in the order of the model's fields.
struct Joiner<'a, B: AutodiffBackend> {
    gradients: &'a GradientsParams,
    parts: Vec<Tensor<B::InnerBackend, 1>>,
}

impl<B: AutodiffBackend> ModuleVisitor<B> for Joiner<'_, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let gradient = self.gradients.get::<B::InnerBackend, D>(param.id);
        self.parts.extend(gradient.map(|gradient| gradient.reshape([-1])));
    }
}

/// Replaces each gradient by its share of `joined`.
struct Splitter<B: AutodiffBackend> {
    gradients: GradientsParams,
    joined: Tensor<B::InnerBackend, 1>,
    start: usize,
}

impl<B: AutodiffBackend> ModuleVisitor<B> for Splitter<B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let Some(own) = self.gradients.remove::<B::InnerBackend, D>(param.id) else { return };
        let len = own.shape().num_elements();
        let share = self.joined.clone().narrow(0, self.start, len).reshape(own.dims());
        self.gradients.register(param.id, share);
        self.start += len;
    }
}
