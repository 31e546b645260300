//! Folders of clean speech.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::audio::{Recording, centred, rms};

const SHORTEST_SECONDS: f64 = 0.25;
/// −60 dBFS.
const QUIETEST_RMS: f32 = 1e-3;
const SAMPLE_RATES: std::ops::RangeInclusive<u32> = 2_000..=192_000;

pub struct Corpus {
    pub sample_rate: u32,
    /// Mono, in the order of their paths.
    pub clips: Vec<Vec<f32>>,
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// How many WAV files lie both under `training` and under `test`.
pub fn shared_files(training: &[PathBuf], test: &[PathBuf]) -> Result<usize> {
    let training: HashSet<_> = wav_paths(training)?.iter().map(|path| identity(path)).collect();
    Ok(wav_paths(test)?.iter().filter(|path| training.contains(&identity(path))).count())
}

fn wav_paths(dirs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for dir in dirs {
        let found = paths.len();
        for entry in WalkDir::new(dir).follow_links(true) {
            let entry = entry.with_context(|| format!("cannot search {}", dir.display()))?;
            let is_wav = entry
                .path()
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("wav"));
            if is_wav && entry.file_type().is_file() {
                paths.push(entry.into_path());
            }
        }
        ensure!(paths.len() > found, "{} holds no WAV files", dir.display());
    }
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    // Links can lead to one file by several paths.
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(identity(path)));
    Ok(paths)
}

impl Corpus {
    /// Reads every WAV file under `dirs`. Unless it is given, the first one sets the sample rate.
    pub fn read(role: &str, dirs: &[PathBuf], mut sample_rate: Option<u32>) -> Result<Self> {
        let (mut clips, mut empty, mut short, mut silent) = (Vec::new(), 0, 0, 0);
        for path in wav_paths(dirs)? {
            let has_bytes = path.metadata().is_ok_and(|metadata| metadata.len() > 0);
            let recording = has_bytes.then(|| Recording::read(&path)).transpose()?;
            let Some(recording) = recording.filter(|recording| recording.len() > 0) else {
                empty += 1;
                continue;
            };
            let (clip, rate) = (recording.mixed_down(), recording.spec.sample_rate);
            if rms(&centred(&clip)) < QUIETEST_RMS {
                silent += 1;
            } else if (clip.len() as f64) < SHORTEST_SECONDS * f64::from(rate) {
                short += 1;
            } else {
                ensure!(
                    SAMPLE_RATES.contains(&rate),
                    "{} is sampled at {rate} Hz, outside {SAMPLE_RATES:?}",
                    path.display()
                );
                recording.expect_rate(
                    &path,
                    *sample_rate.get_or_insert(rate),
                    "the first training file is",
                )?;
                clips.push(clip);
            }
        }

        let skipped =
            format!("skipped {silent} silent, {empty} empty, {short} under {SHORTEST_SECONDS} s");
        let sample_rate = sample_rate.filter(|_| !clips.is_empty());
        let sample_rate = sample_rate
            .with_context(|| format!("no usable {role} speech in {dirs:?}: {skipped}"))?;
        let minutes =
            clips.iter().map(Vec::len).sum::<usize>() as f64 / f64::from(sample_rate) / 60.0;
        println!(
            "Read {} {role} files, {minutes:.1} min at {sample_rate} Hz; {skipped}",
            clips.len()
        );
        Ok(Self { sample_rate, clips })
    }
}
