//! Decodes WAV, FLAC and MP3 files with Symphonia.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use hound::{SampleFormat, WavSpec};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_PCM_F32LE, CODEC_ID_PCM_F64LE};
use symphonia::core::formats::TrackType;
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};

use crate::wav;

/// The WAV format nearest to the file's own, and the interleaved samples.
pub fn decode(file: Vec<u8>) -> Result<(WavSpec, Vec<f32>)> {
    let Some(wav) = wav::plain(&file)? else {
        // Symphonia would search any other file for MP3 frames, and samples can look like them.
        ensure!(
            matches!(file[..], [b'f', b'L', b'a', b'C', ..] | [b'I', b'D', b'3', ..] | [0xFF, ..]),
            "it is in none of these formats; convert it, for example with `ffmpeg -i IN OUT.wav`"
        );
        return decode_stream(file);
    };
    let (spec, samples) = decode_stream(wav.bytes)?;
    Ok((WavSpec { channels: wav.channels as u16, ..spec }, samples))
}

fn decode_stream(bytes: Vec<u8>) -> Result<(WavSpec, Vec<f32>)> {
    // If it can seek, Symphonia guesses the length of an MP3 file and drops what lies beyond.
    let source = Box::new(ReadOnlySource::new(Cursor::new(bytes)));
    let stream = MediaSourceStream::new(source, Default::default());
    let mut reader = symphonia::default::get_probe().probe(
        &Default::default(),
        stream,
        Default::default(),
        Default::default(),
    )?;
    let track = reader.default_track(TrackType::Audio).context("it holds no audio")?.clone();
    let codec = track.codec_params.as_ref().and_then(|codec| codec.audio());
    let codec = codec.context("it holds no audio")?;
    let spec = nearest_spec(codec).context("it gives no sample rate or channels")?;
    let mut decoder =
        symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default())?;

    let (mut samples, mut block) = (Vec::new(), Vec::new());
    let end = track.num_frames.map(|len| len + u64::from(track.padding.unwrap_or(0)));
    while let Some(packet) = reader.next_packet().context("its samples are cut short or damaged")? {
        ensure!(
            end.is_none_or(|end| packet.pts.get() < end as i64),
            "it is longer than its header says, as if files were joined"
        );
        let decoded = decoder.decode(&packet).context("its samples are damaged")?;
        decoded.copy_to_vec_interleaved(&mut block);
        samples.append(&mut block);
    }
    let len = samples.len() as u64 / u64::from(spec.channels);
    ensure!(len >= track.num_frames.unwrap_or(0), "its samples are cut short or damaged");
    Ok((spec, samples))
}

fn nearest_spec(codec: &AudioCodecParameters) -> Option<WavSpec> {
    let (sample_format, bits_per_sample) = match (codec.codec, codec.bits_per_sample) {
        (CODEC_ID_PCM_F32LE | CODEC_ID_PCM_F64LE, _) => (SampleFormat::Float, 32),
        (_, Some(bits @ 1..)) => (SampleFormat::Int, bits.next_multiple_of(8) as u16),
        _ => (SampleFormat::Int, 16),
    };
    let channels = codec.channels.as_ref()?.count() as u16;
    Some(WavSpec { channels, sample_rate: codec.sample_rate?, bits_per_sample, sample_format })
}
