//! From SciPy's and torchaudio's names and arguments to the signal tools.

use anyhow::{Context, Result, bail, ensure};
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;

use super::case::Args;
use super::transforms::{one_axis, stft_options};
use super::value::{Value, at_rank};

/// What works along the last axis takes any rank alike, so its cases run at this one.
const RANK: usize = 4;

pub fn evaluate<B: FftBackend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let rank = inputs[0].shape.len();
    if op.ends_with("dct") || op.ends_with("dst") {
        return at_rank!(rank, cosine::<B, L>(op, args, &inputs[0]));
    }
    ensure!(rank <= RANK, "the runner stops at signals of rank {RANK}");
    let signal = inputs[0].x::<RANK>();
    if op == "resample" {
        let mut options =
            ResampleOptions::new(args.require("orig_freq")?, args.require("new_freq")?);
        options = args
            .take("lowpass_filter_width")?
            .into_iter()
            .fold(options, ResampleOptions::lowpass_filter_width);
        options = args.take("rolloff")?.into_iter().fold(options, ResampleOptions::rolloff);
        return Ok(Value::from(resample(signal, options)).with_rank(rank));
    }
    let (window, options, power) =
        (inputs[1].x::<1>(), stft_options(args)?.0, args.take("power")?.unwrap_or(2.0));
    let levels: Tensor<B, { RANK + 1 }> = match op {
        "spectrogram" => spectrogram(signal, window, options, power),
        _ => mel_spectrogram(signal, window, options, mel_options(args)?.power(power)),
    };
    Ok(Value::from(levels).with_rank(rank + 1))
}

fn mel_options(args: &Args) -> Result<MelOptions> {
    let mut options = MelOptions::new(args.require("sample_rate")?, args.require("n_mels")?);
    options = args.take("f_min")?.into_iter().fold(options, MelOptions::f_min);
    options = args.take("f_max")?.into_iter().fold(options, MelOptions::f_max);
    let (scale, norm) = (args.take::<String>("mel_scale")?, args.take::<String>("norm")?);
    ensure!(matches!(norm.as_deref(), None | Some("slaney")), "unknown norm {norm:?}");
    Ok(options.equal_areas(norm.is_some()).scale(match scale.as_deref() {
        None | Some("htk") => MelScale::Htk,
        Some("slaney") => MelScale::Slaney,
        Some(other) => bail!("unknown mel_scale {other}"),
    }))
}

fn cosine<B: FftBackend, L: Layout<B>, const D: usize>(
    op: &str,
    args: &Args,
    input: &Value<B, L>,
) -> Result<Value<B, L>> {
    let number = args.take("type")?.unwrap_or(2);
    let types = (1..).zip([DctType::I, DctType::II, DctType::III, DctType::IV]);
    let (_, kind) = types.into_iter().find(|(own, _)| *own == number).context("unknown type")?;
    let transform = match op {
        "dct" => dct::<B, D>,
        "idct" => idct,
        "dst" => dst,
        _ => idst,
    };
    Ok(transform(input.x(), kind, one_axis(args)?).into())
}
