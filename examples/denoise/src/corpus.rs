//! Folders of clean speech.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::audio::{COMPRESSED, Recording, centred, has_extension, rms};

const SHORTEST_SECONDS: f64 = 0.25;
/// −60 dBFS.
const QUIETEST_RMS: f32 = 1e-3;
const SAMPLE_RATES: std::ops::RangeInclusive<u32> = 2_000..=192_000;

/// Recordings of one sample rate.
pub struct Corpus {
    /// In hertz.
    pub sample_rate: u32,
    /// Mono, in the order of their paths.
    pub clips: Vec<Vec<f32>>,
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// How many recordings lie both under `training` and under `test`.
pub(crate) fn shared_files(training: &[PathBuf], test: &[PathBuf]) -> Result<usize> {
    let training: HashSet<_> = search(training)?.paths.iter().map(|path| identity(path)).collect();
    Ok(search(test)?.paths.iter().filter(|path| training.contains(&identity(path))).count())
}

#[derive(Default)]
struct Found {
    paths: Vec<PathBuf>,
    /// Links that lead nowhere, or in a circle.
    broken_links: usize,
    /// FLAC and MP3 files in a folder with WAV files, of which they are often copies.
    beside_wav: usize,
}

/// macOS keeps the attributes of `x.wav` in `._x.wav`, on disks and in archives with no place for them.
fn holds_attributes(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b"._")
}

fn search(dirs: &[PathBuf]) -> Result<Found> {
    let mut found = Found::default();
    for dir in dirs {
        let mut files = Vec::new();
        for entry in WalkDir::new(dir).follow_links(true) {
            match entry {
                Ok(entry) if !entry.file_type().is_file() || holds_attributes(&entry) => {}
                Ok(entry) => files.push(entry.into_path()),
                Err(error) if error.depth() > 0 && error.path().is_some_and(Path::is_symlink) => {
                    found.broken_links += 1;
                }
                Err(error) => Err(error).context(format!("cannot search {}", dir.display()))?,
            }
        }
        let [wav, compressed] = [&["wav"], COMPRESSED].map(|extensions| {
            files.iter().filter(|path| has_extension(path, extensions)).cloned().collect::<Vec<_>>()
        });
        if wav.is_empty() {
            ensure!(!compressed.is_empty(), "{} holds no WAV files, FLAC or MP3", dir.display());
            found.paths.extend(compressed);
        } else {
            found.beside_wav += compressed.len();
            found.paths.extend(wav);
        }
    }
    found.paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    // Links can lead to one file by several paths.
    let mut seen = HashSet::new();
    found.paths.retain(|path| seen.insert(identity(path)));
    Ok(found)
}

impl Corpus {
    /// Reads the recordings under `dirs`. Unless it is given, the first one sets the sample rate.
    pub fn read(role: &str, dirs: &[PathBuf], mut sample_rate: Option<u32>) -> Result<Self> {
        let (mut clips, mut empty, mut short, mut silent) = (Vec::new(), 0, 0, 0);
        let Found { paths, broken_links, beside_wav } = search(dirs)?;
        for path in paths {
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

        let mut skipped =
            format!("skipped {silent} silent, {empty} empty, {short} under {SHORTEST_SECONDS} s");
        let others = [(broken_links, "broken links"), (beside_wav, "FLAC or MP3 beside WAV files")];
        for (count, what) in others.into_iter().filter(|&(count, _)| count > 0) {
            skipped += &format!(", {count} {what}");
        }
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
