//! Decodes WAV, FLAC and MP3 files with miniaudio.
//!
//! Like any player, it passes over damage without a word. So a file counts as read only if as many
//! samples come out as the file says it holds.

mod claim;

use anyhow::{Context, Result, ensure};
use hound::{SampleFormat, WavSpec};
use maudio::data_source::sources::decoder::{Decoder, DecoderBuilder, DecoderOps};
use maudio::pcm_frames::PcmFormat;

use claim::{Claim, DAMAGED, UNKNOWN, without_tags};

/// The WAV format nearest to the file's own, and the interleaved samples.
pub fn decode(file: &[u8]) -> Result<(WavSpec, Vec<f32>)> {
    let file = without_tags(file);
    let claim = Claim::of(file)?;
    match claim.format {
        SampleFormat::Float => {
            read(DecoderBuilder::new_f32().from_memory(file).context(UNKNOWN)?, claim, |x| x)
        }
        // Asked for floats, miniaudio puts the zero of 8-bit samples half a step off.
        SampleFormat::Int => {
            let decoder = DecoderBuilder::new_i32().from_memory(file).context(UNKNOWN)?;
            read(decoder, claim, |x| x as f32 / -(i32::MIN as f32))
        }
    }
}

fn read<F: PcmFormat, S>(
    mut decoder: Decoder<F, S>,
    claim: Claim,
    to_float: impl Fn(F::PcmUnit) -> f32,
) -> Result<(WavSpec, Vec<f32>)> {
    let format = decoder.data_format().context(UNKNOWN)?;
    let channels = format.channels as usize;
    let (mut samples, mut block) = (Vec::new(), vec![F::PcmUnit::default(); 4096 * channels]);
    while let Ok(len @ 1..) = decoder.read_pcm_frames_into(&mut block) {
        samples.extend(block[..len * channels].iter().copied().map(&to_float));
    }
    let len = (samples.len() / channels) as u64;
    let expected = claim.len.or_else(|| decoder.length_pcm().ok().filter(|&len| len > 0));
    ensure!(expected.map_or(len > 0, |expected| len == expected), DAMAGED);
    let spec = WavSpec {
        channels: channels as u16,
        sample_rate: format.sample_rate.into(),
        bits_per_sample: claim.bits.next_multiple_of(8),
        sample_format: claim.format,
    };
    Ok((spec, samples))
}
