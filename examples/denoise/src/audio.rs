//! Recordings as floats in `[−1, 1]`.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hound::{SampleFormat, WavSpec, WavWriter};

/// The extensions of the formats that are read but not written.
pub const COMPRESSED: &[&str] = &["flac", "mp3"];

/// In bytes of samples, with room for a header.
const LARGEST_WAV: usize = 0xFFFF_0000;

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// Sound, in one or more channels.
pub struct Recording {
    /// The format to write it in.
    pub spec: WavSpec,
    /// The samples of each channel.
    pub channels: Vec<Vec<f32>>,
}

fn full_scale(spec: &WavSpec) -> f64 {
    2f64.powi(i32::from(spec.bits_per_sample) - 1)
}

impl Recording {
    /// One channel, to be written in 16 bits.
    pub fn mono(samples: Vec<f32>, sample_rate: u32) -> Self {
        let spec = WavSpec {
            channels: 1,
            sample_rate,
            bits_per_sample: 16,
            sample_format: SampleFormat::Int,
        };
        Self { spec, channels: vec![samples] }
    }

    /// Reads a WAV, FLAC or MP3 file.
    #[cfg(feature = "decode")]
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(path)
            .with_context(|| format!("cannot read {} as a WAV, FLAC or MP3 file", path.display()))
    }

    #[cfg(feature = "decode")]
    fn decode(path: &Path) -> Result<Self> {
        let (spec, samples) = crate::decode::decode(&std::fs::read(path)?)?;
        ensure!(samples.iter().all(|sample| sample.is_finite()), "it holds a NaN or an infinity");

        let count = usize::from(spec.channels);
        let channel = |at: usize| samples.chunks_exact(count).map(|frame| frame[at]).collect();
        Ok(Self { spec, channels: (0..count).map(channel).collect() })
    }

    /// Writes a WAV file.
    pub fn write(&self, path: &Path) -> Result<()> {
        let failed = || format!("cannot write {}", path.display());
        std::fs::write(path, self.encode().with_context(failed)?).with_context(failed)
    }

    /// The bytes of a WAV file.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let size = self.len() * self.channels.len() * usize::from(self.spec.bits_per_sample / 8);
        ensure!(size < LARGEST_WAV, "a WAV file holds at most 4 GB; split the recording");
        let mut file = Cursor::new(Vec::new());
        let (mut writer, scale) = (WavWriter::new(&mut file, self.spec)?, full_scale(&self.spec));
        for frame in 0..self.len() {
            for sample in self.channels.iter().map(|channel| channel[frame]) {
                match self.spec.sample_format {
                    SampleFormat::Float => writer.write_sample(sample)?,
                    SampleFormat::Int => {
                        writer.write_sample(
                            (f64::from(sample) * scale).round().clamp(-scale, scale - 1.0) as i32,
                        )?;
                    }
                }
            }
        }
        writer.finalize()?;
        Ok(file.into_inner())
    }

    pub(crate) fn len(&self) -> usize {
        self.channels[0].len()
    }

    /// The mean of the channels.
    pub fn mixed_down(&self) -> Vec<f32> {
        let mean = |frame: usize| {
            self.channels.iter().map(|channel| channel[frame]).sum::<f32>()
                / self.channels.len() as f32
        };
        (0..self.len()).map(mean).collect()
    }

    /// `whose` names what has the expected rate.
    pub fn expect_rate(&self, path: &Path, expected: u32, whose: &str) -> Result<()> {
        let rate = self.spec.sample_rate;
        ensure!(
            rate == expected,
            "{} is sampled at {rate} Hz, but {whose} at {expected} Hz; resample it, for example \
             with `sox IN.wav -r {expected} OUT.wav`",
            path.display()
        );
        Ok(())
    }
}

pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

pub fn mean(samples: &[f32]) -> f32 {
    (samples.iter().copied().map(f64::from).sum::<f64>() / samples.len().max(1) as f64) as f32
}

/// The samples less their mean.
pub fn centred(samples: &[f32]) -> Vec<f32> {
    let mean = mean(samples);
    samples.iter().map(|sample| sample - mean).collect()
}

pub fn rms(samples: &[f32]) -> f32 {
    (dot(samples, samples) / samples.len().max(1) as f64).sqrt() as f32
}

pub fn scaled(samples: &[f32], gain: f32) -> Vec<f32> {
    samples.iter().map(|sample| sample * gain).collect()
}

#[cfg(test)]
mod tests;
