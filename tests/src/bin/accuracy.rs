//! Checks the accuracy of the transforms over many lengths.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use burn_complex::{Interleaved, Split};
use burn_complex_fft::FftBackend;
use burn_complex_tests::accuracy::{KINDS, bound, error_of_rows};
use burn_complex_tests::{BackendName, Precision, on_backend};
use clap::Parser;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// Checks fft, ifft, rfft and irfft against a wider reference, alternating layouts.
#[derive(Parser)]
struct Arguments {
    #[arg(long, value_enum, default_value = "flex")]
    backend: BackendName,
    #[arg(long, value_enum, default_value = "f32")]
    precision: Precision,
    /// Check every length from 1 to this
    #[arg(long, default_value_t = 4200)]
    up_to: usize,
    /// How many longer lengths to draw: primes, their squares and doubles, smooth ones, and any
    #[arg(long, default_value_t = 40)]
    seeded: usize,
    /// The longest of those, which is checked too
    #[arg(long, default_value_t = 1 << 24)]
    longest: usize,
    /// Run one transform for each length, in turn. A GPU compiles a kernel for each
    #[arg(long)]
    alternate: bool,
    /// Transform at least this many lines at once. A CPU has another method for more than eight
    #[arg(long, default_value_t = 1)]
    rows: usize,
    /// Split the lengths among this many processes
    #[arg(long, default_value = "1")]
    shards: std::num::NonZeroUsize,
    /// Which of those this is, from 0
    #[arg(long, default_value_t = 0)]
    shard: usize,
}

fn prime_below(limit: usize) -> usize {
    (3..=limit)
        .rev()
        .find(|&n| (2..=n.isqrt()).all(|factor| !n.is_multiple_of(factor)))
        .unwrap_or(2)
}

fn lengths(&Arguments { up_to, seeded, longest, .. }: &Arguments) -> Vec<usize> {
    let mut rng = StdRng::seed_from_u64(0);
    let drawn = (0..seeded).map(|index| {
        let size = rng
            .random_range((up_to.clamp(4, longest) as f64).ln()..=(longest as f64).ln())
            .exp() as usize;
        match index % 5 {
            0 => prime_below(size),
            1 => prime_below(size.isqrt()).pow(2),
            2 => 2 * prime_below(size / 2),
            3 => burn_complex_fft::next_fast_len(size),
            _ => size,
        }
    });
    (1..=up_to).chain(drawn).chain([prime_below(longest), longest]).collect()
}

fn run<B: FftBackend>(arguments: &Arguments) -> Result<ExitCode> {
    anyhow::ensure!(arguments.longest >= 4, "--longest must be at least 4");
    anyhow::ensure!(arguments.shard < arguments.shards.get(), "--shard must be below --shards");
    let (dtype, mut passed, mut failed) = (arguments.precision.dtype(), 0, 0);
    let mut worst = BTreeMap::new();
    let lengths = lengths(arguments).into_iter().enumerate();
    for (index, n) in lengths.skip(arguments.shard).step_by(arguments.shards.get()) {
        let rows = 128usize.div_ceil(n).max(arguments.rows);
        // Three is coprime to the four kinds, so each kind meets odd and even lengths alike.
        let first = index + index / 3;
        for turn in first..first + if arguments.alternate { 1 } else { KINDS.len() } {
            let kind = KINDS[turn % KINDS.len()];
            let (layout, error) = match (turn / KINDS.len()).is_multiple_of(2) {
                true => ("Split", error_of_rows::<B, Split>(kind, n, rows, dtype)),
                false => ("Interleaved", error_of_rows::<B, Interleaved>(kind, n, rows, dtype)),
            };
            let bound = bound(n, dtype);
            let record = worst.entry(bound.to_bits()).or_insert((error, n));
            if error > record.0 {
                *record = (error, n);
            }
            if error <= bound {
                passed += 1;
            } else {
                failed += 1;
                println!("FAILED {kind:?} of {n} ({layout}): error {error:.2e} is over {bound:e}");
            }
        }
    }
    for (bound, (error, n)) in worst {
        println!(
            "Where the bound is {:e}, the largest error is {error:.2e}, at n = {n}",
            f64::from_bits(bound)
        );
    }
    println!("{passed} passed, {failed} failed");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    on_backend!(arguments.backend, run(&arguments))
}
