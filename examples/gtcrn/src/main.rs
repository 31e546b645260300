//! Cleans speech with GTCRN (Rong et al., ICASSP 2024), from a checkpoint that its authors published.

mod blocks;
mod dual_path;
mod folding;
mod network;
mod stream;
mod weights;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use burn::backend::Flex;
use clap::Parser;
use denoise::Recording;

use stream::{HOP, SAMPLE_RATE, enhance};

/// A hop is thousands of tiny tensors, and the system's allocator would take a fifth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The hops that go through the network at once, unless it streams. Their maps stay in a core's cache.
const OFFLINE_HOPS: usize = 64;

/// Cleans speech with GTCRN.
#[derive(Parser)]
struct Arguments {
    /// One of the checkpoints of github.com/Xiaobin-Rong/gtcrn, such as model_trained_on_dns3.tar
    checkpoint: PathBuf,
    /// A WAV, FLAC or MP3 recording at 16 kHz
    #[arg(value_name = "IN.wav")]
    input: PathBuf,
    /// Where the cleaned recording is written
    #[arg(value_name = "OUT.wav")]
    output: PathBuf,
    /// Take one hop of 16 ms at a time, as a live call would
    #[arg(long)]
    stream: bool,
    /// Replace OUT.wav if it exists
    #[arg(long)]
    overwrite: bool,
}

fn main() -> Result<()> {
    let Arguments { checkpoint, input, output, stream, overwrite } = Arguments::parse();
    ensure!(
        overwrite || !output.exists(),
        "{} exists; pass --overwrite to replace it",
        output.display()
    );
    let mut network = weights::load::<Flex>(&checkpoint, &Default::default())?;
    network.fold();
    let mut recording = Recording::read(&input)?;
    recording.expect_rate(&input, SAMPLE_RATE, "GTCRN runs")?;
    let len = recording.channels[0].len();
    ensure!(len > HOP, "{} has {len} samples, but GTCRN needs more than {HOP}", input.display());

    let (chunk, start) = (if stream { HOP } else { OFFLINE_HOPS * HOP }, Instant::now());
    for channel in &mut recording.channels {
        *channel = enhance(&network, channel, chunk);
    }
    let (taken, length) = (start.elapsed().as_secs_f64(), len as f64 / f64::from(SAMPLE_RATE));
    let is_finite = recording.channels.iter().flatten().all(|sample| sample.is_finite());
    ensure!(
        is_finite,
        "the network gives NaN, so the weights in {} are damaged",
        checkpoint.display()
    );
    recording.write(&output)?;
    println!("Cleaned {length:.2} s in {taken:.3} s: a real-time factor of {:.4}", taken / length);
    Ok(())
}
